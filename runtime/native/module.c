/* protosmith._native: the same functions as protosmith._engine.python, which documents them. */
#include "message.h"
#include "objects/collector.h"
#include "objects/extensions.h"
#include "objects/free_lists.h"
#include "objects/reflection.h"

/* ---- Converters for PyArg_ParseTuple. Callers are all in this package. ---- */

static int refuse_argument(const char *expected)
{
    PyErr_Format(PyExc_TypeError, "expected %s", expected);
    return 0;
}

static int as_message(PyObject *object, void *result)
{
    *(PyObject **)result = object;
    return is_message(object) || refuse_argument("a message");
}

static int as_bytes(PyObject *object, void *result)
{
    *(PyObject **)result = object;
    return (PyBytes_CheckExact(object) && PyBytes_GET_SIZE(object) <= MAX_SIZE) ||
           refuse_argument("bytes within the size limit");
}

static int as_input(PyObject *object, void *result)
{
    if (!PyMemoryView_Check(object))
        return as_bytes(object, result);
    const Py_buffer *view = PyMemoryView_GET_BUFFER(object);
    *(PyObject **)result = object;
    return (PyBuffer_IsContiguous(view, 'C') && view->len > 0 && view->len <= MAX_SIZE) ||
           refuse_argument("a contiguous view within the size limit");
}

static int as_depth(PyObject *object, void *result)
{
    long depth = PyLong_AsLong(object);
    *(int *)result = (int)depth;
    return (depth >= 0 && depth <= DEPTH_CEILING) || refuse_argument("a depth within the ceiling");
}

static int parse_pair(PyObject *args, Message **first, Message **second)
{
    return PyArg_ParseTuple(args, "O&O&", as_message, first, as_message, second) &&
           (table_of(*first) == table_of(*second) || refuse_argument("messages of one type"));
}

static const Field *repeated_field(Message *message, PyObject *spec)
{
    const Table *table = table_of(message);
    for (const Field *field = table->fields; field < table->fields + table->field_count; field++)
        if (field->spec == spec && field->shape == REPEATED)
            return field;
    return refuse_argument("a repeated field of the message"), NULL;
}

static PyObject *none_unless_failed(int status) { return status < 0 ? NULL : Py_NewRef(Py_None); }

/* ---- The functions ---- */

#define FUNCTION(name) static PyObject *py_##name(PyObject *Py_UNUSED(module), PyObject *args)
#define FUNCTION_WITH_STATE(name) static PyObject *py_##name(PyObject *module, PyObject *args)

/* Gives the engine what it calls in Python. */
FUNCTION_WITH_STATE(set_up)
{
    PyObject *error_class = PyObject_GetAttrString(args, "Error");
    if (error_class == NULL)
        return NULL;
    Py_XSETREF(state_of(module)->error_class, error_class);
    Py_XSETREF(state_of(module)->callbacks, Py_NewRef(args));
    Py_RETURN_NONE;
}

FUNCTION_WITH_STATE(note_state)
{
    Table *table = find_table(args);
    if (table == NULL)
        return call_python(state_of(module), "refuse_class", "(O)", args);
    STORE_RELEASE(table->leads_to_state);
    Py_RETURN_NONE;
}

/* For a class with an extension that can lack a required field. */
FUNCTION_WITH_STATE(check_extensions)
{
    Table *table = find_table(args);
    if (table == NULL)
        return call_python(state_of(module), "refuse_class", "(O)", args);
    STORE_RELEASE(table->checks_extensions);
    STORE_RELEASE(table->state->checks_extensions);
    Py_RETURN_NONE;
}

FUNCTION_WITH_STATE(create_class)
{
    State *state = state_of(module);
    PyObject *meta, *title, *bases, *namespace, *declaration;
    if (!PyArg_ParseTuple(args, "O!UO!O!O", &PyType_Type, &meta, &title, &PyTuple_Type, &bases,
                          &PyDict_Type, &namespace, &declaration))
        return NULL;
    if (!PyType_IsSubtype((PyTypeObject *)meta, state->meta_type))
        return refuse_argument("a subclass of Meta"), NULL;
    Py_ssize_t cell_count = -1;
    if (declaration != Py_None) {
        PyObject *count = call_python(state, "count_cells", "(O)", declaration);
        cell_count = count ? PyLong_AsSsize_t(count) : -1;
        Py_XDECREF(count);
        if (cell_count < 0)
            return NULL;
    }
    PyObject *arguments = PyTuple_Pack(3, title, bases, namespace);
    PyObject *cls =
        arguments ? create_class(state, (PyTypeObject *)meta, arguments, cell_count) : NULL;
    Py_XDECREF(arguments);
    return cls;
}

FUNCTION_WITH_STATE(method) { return new_method(state_of(module), args, false); }

FUNCTION_WITH_STATE(class_method) { return new_method(state_of(module), args, true); }

FUNCTION_WITH_STATE(blank)
{
    return ready_table(state_of(module), args) ? blank_message((PyTypeObject *)args) : NULL;
}

FUNCTION(assign)
{
    Message *target, *original;
    return parse_pair(args, &target, &original)
               ? none_unless_failed(assign_message(target, original))
               : NULL;
}

FUNCTION(equal)
{
    Message *left, *right;
    return parse_pair(args, &left, &right) ? messages_equal(left, right) : NULL;
}

FUNCTION(clone)
{
    Message *message;
    return as_message(args, &message) ? clone_message(message) : NULL;
}

/* For a message that is about to join a subclass, whose instances are always tracked. */
FUNCTION(track)
{
    Message *message;
    if (!as_message(args, &message))
        return NULL;
    LOCKED(message, track_message(message));
    Py_RETURN_NONE;
}

FUNCTION(set_fields)
{
    Message *message;
    PyObject *found = NULL;
    if (as_message(args, &message))
        LOCKED(message, found = list_set_fields(message));
    return found;
}

FUNCTION(get_unknown)
{
    Message *message;
    return as_message(args, &message) ? get_unknown(args) : NULL;
}

/* Steals `unknown`, and returns the one that it replaces. */
static PyObject *replace_unknown(Message *message, PyObject *unknown)
{
    if (is_live(unknown))
        track_message(message);
    return swap_unknown(message, unknown);
}

FUNCTION(set_unknown)
{
    Message *message;
    PyObject *data, *unknown = NULL;
    if (!PyArg_ParseTuple(args, "O&O", as_message, &message, &data))
        return NULL;
    if (PyByteArray_Check(data) && is_live(data))
        unknown = Py_NewRef(data);
    else if (!as_bytes(data, &data) ||
             (PyBytes_GET_SIZE(data) > 0 && !(unknown = PyByteArray_FromObject(data))))
        return NULL;
    LOCKED(message, unknown = replace_unknown(message, unknown));
    Py_XDECREF(unknown);
    Py_RETURN_NONE;
}

FUNCTION_WITH_STATE(decode)
{
    PyObject *cls, *data;
    int depth;
    if (!PyArg_ParseTuple(args, "OO&O&", &cls, as_input, &data, as_depth, &depth))
        return NULL;
    return decode_message(state_of(module), (PyTypeObject *)cls, data, depth);
}

FUNCTION(merge)
{
    Message *message;
    PyObject *data;
    int depth;
    if (!PyArg_ParseTuple(args, "O&O&O&", as_message, &message, as_bytes, &data, as_depth, &depth))
        return NULL;
    return none_unless_failed(merge_message(message, data, depth));
}

static PyObject *encode_with(PyObject *(*encode)(Message *, EncodeOptions), PyObject *args)
{
    Message *message;
    int partial, deterministic, depth;
    if (!PyArg_ParseTuple(args, "O&ppO&", as_message, &message, &partial, &deterministic, as_depth,
                          &depth))
        return NULL;
    return encode(message, (EncodeOptions){partial, deterministic, depth});
}

FUNCTION(encode) { return encode_with(encode_message, args); }
FUNCTION(encode_in_parts) { return encode_with(encode_in_parts, args); }
FUNCTION(encoded_size) { return encode_with(encoded_size, args); }

FUNCTION(field_records)
{
    Message *message;
    PyObject *spec;
    if (!PyArg_ParseTuple(args, "O&O", as_message, &message, &spec))
        return NULL;
    const Field *field = repeated_field(message, spec);
    PyObject *records = NULL;
    if (field)
        LOCKED(message, records = field_records(message, field));
    return records;
}

FUNCTION(load_field)
{
    Message *message;
    PyObject *spec, *records;
    if (!PyArg_ParseTuple(args, "O&OO&", as_message, &message, &spec, as_bytes, &records))
        return NULL;
    const Field *field = repeated_field(message, spec);
    int status = -1;
    if (field)
        LOCKED(message, status = load_field(message, field, records));
    return none_unless_failed(status);
}

#define ONE_ARGUMENT(name) {#name, py_##name, METH_O, NULL}
#define ARGUMENTS(name) {#name, py_##name, METH_VARARGS, NULL}

/* For the tests of leaks, which the free lists would both hide and imitate. */
static PyObject *empty_free_lists(PyObject *module, PyObject *Py_UNUSED(ignored))
{
    clear_free_lists(state_of(module));
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"empty_free_lists", empty_free_lists, METH_NOARGS, NULL},
    ARGUMENTS(create_class),
    ONE_ARGUMENT(set_up),
    ONE_ARGUMENT(note_state),
    ONE_ARGUMENT(check_extensions),
    ONE_ARGUMENT(track),
    ONE_ARGUMENT(method),
    ONE_ARGUMENT(class_method),
    ONE_ARGUMENT(blank),
    ARGUMENTS(assign),
    ARGUMENTS(equal),
    ONE_ARGUMENT(clone),
    ONE_ARGUMENT(set_fields),
    ONE_ARGUMENT(get_unknown),
    ARGUMENTS(set_unknown),
    ARGUMENTS(decode),
    ARGUMENTS(merge),
    ARGUMENTS(encode),
    ARGUMENTS(encode_in_parts),
    ARGUMENTS(encoded_size),
    ARGUMENTS(field_records),
    ARGUMENTS(load_field),
    {0},
};

static PyTypeObject *new_type(PyObject *module, PyType_Spec *spec, PyTypeObject *base)
{
    PyObject *type = PyType_FromModuleAndSpec(module, spec, (PyObject *)base);
    if (type && PyModule_AddType(module, (PyTypeObject *)type) < 0)
        Py_CLEAR(type);
    return (PyTypeObject *)type;
}

static int execute(PyObject *module)
{
    State *state = state_of(module);
    state->module = module;
    for (long i = 0; FREE_THREADED && i < SMALL_INT_COUNT; i++) {
        if (!(state->small_ints[i] = PyLong_FromLong(i)))
            return -1;
        make_immortal(state->small_ints[i]);
    }
    bool done = (state->meta_type = new_type(module, &meta_spec, &PyType_Type)) &&
                (state->base_type = new_type(module, &base_spec, NULL)) &&
                (state->accessor_type = new_type(module, &accessor_spec, NULL)) &&
                (state->method_type = new_type(module, &method_spec, NULL)) &&
                PyModule_AddFunctions(module, format_functions) == 0 &&
                PyModule_AddFunctions(module, reflection_functions) == 0 &&
                PyModule_AddFunctions(module, record_functions) == 0 &&
                PyModule_AddFunctions(module, arrow_functions) == 0;
    return done ? 0 : -1;
}

static PyModuleDef_Slot slots[] = {
    SLOT(Py_mod_exec, execute),
#ifdef Py_mod_multiple_interpreters
    {Py_mod_multiple_interpreters, Py_MOD_PER_INTERPRETER_GIL_SUPPORTED},
#endif
#if FREE_THREADED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,   .m_name = "protosmith._native",
    .m_size = sizeof(State), .m_methods = functions,
    .m_slots = slots,        .m_traverse = traverse_state,
    .m_clear = clear_state,  .m_free = free_state,
};

#if HAS_GNU_C
#pragma GCC visibility pop
#endif

PyMODINIT_FUNC PyInit__native(void) { return PyModuleDef_Init(&definition); }
