/* Methods and functions whose plainest calls are answered without a Python frame. Any other call
 * goes to the Python function, so signatures, docs and argument errors exist once. */
#include "formats/formats.h"
#include "objects/collector.h"
#include "objects/reflection.h"

/* Returns NULL without an exception to pass the call on. */
typedef PyObject *(*Answer)(State *state, PyObject *const *args);
typedef PyObject *(*AnswerWithKeywords)(PyObject *const *args, PyObject *names);

typedef struct {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    State *state;  /* which the type keeps alive */
    Answer answer; /* it has at most one of these two */
    AnswerWithKeywords with_keywords;
    Py_ssize_t argument_count;
    bool takes_class;
    PyObject *function;
    PyObject *dict; /* for functools.update_wrapper */
} Method;

static PyObject *answer_encode(State *Py_UNUSED(state), PyObject *const *args)
{
    return is_message(args[0])
               ? encode_message((Message *)args[0], (EncodeOptions){false, false, DEFAULT_DEPTH})
               : NULL;
}

static PyObject *answer_encoded_len(State *Py_UNUSED(state), PyObject *const *args)
{
    return is_message(args[0])
               ? encoded_size((Message *)args[0], (EncodeOptions){true, false, DEFAULT_DEPTH})
               : NULL;
}

/* Decodes a copy of a contiguous bytearray or memoryview. */
static NOINLINE PyObject *decode_buffer(State *state, PyObject *cls, PyObject *data)
{
    Py_buffer view;
    if (PyObject_GetBuffer(data, &view, PyBUF_SIMPLE) < 0)
        return PyErr_Clear(), NULL;
    PyObject *copy = view.len <= MAX_SIZE ? PyBytes_FromStringAndSize(view.buf, view.len) : NULL;
    PyBuffer_Release(&view);
    PyObject *message =
        copy ? decode_message(state, (PyTypeObject *)cls, copy, DEFAULT_DEPTH) : NULL;
    Py_XDECREF(copy);
    return message;
}

static PyObject *answer_decode(State *state, PyObject *const *args)
{
    if (UNLIKELY(PyByteArray_CheckExact(args[1]) || PyMemoryView_Check(args[1])))
        return decode_buffer(state, args[0], args[1]);
    bool plain = PyBytes_CheckExact(args[1]) && PyBytes_GET_SIZE(args[1]) <= MAX_SIZE;
    return plain ? decode_message(state, (PyTypeObject *)args[0], args[1], DEFAULT_DEPTH) : NULL;
}

static PyObject *answer_clone(State *Py_UNUSED(state), PyObject *const *args)
{
    return is_message(args[0]) ? clone_message((Message *)args[0]) : NULL;
}

static PyObject *answer_equal(State *Py_UNUSED(state), PyObject *const *args)
{
    bool plain = Py_TYPE(args[0]) == Py_TYPE(args[1]) && is_message(args[0]);
    return plain ? messages_equal((Message *)args[0], (Message *)args[1]) : NULL;
}

static PyObject *answer_merge(State *Py_UNUSED(state), PyObject *const *args)
{
    if (!is_message(args[0]))
        return NULL;
    PyObject *bytes = NULL;
    if (PyBytes_CheckExact(args[1]) && PyBytes_GET_SIZE(args[1]) <= MAX_SIZE)
        bytes = Py_NewRef(args[1]);
    else if (PyByteArray_CheckExact(args[1]) && PyByteArray_GET_SIZE(args[1]) <= MAX_SIZE)
        bytes = PyBytes_FromObject(args[1]);
    else if (is_message(args[1]) && table_of(args[1]) == table_of(args[0]))
        bytes = encode_message((Message *)args[1], (EncodeOptions){true, false, DEFAULT_DEPTH});
    int status = bytes ? merge_message((Message *)args[0], bytes, DEFAULT_DEPTH) : -1;
    Py_XDECREF(bytes);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

#define FEW_CELLS 128

/* The old values wait in `old` until the message is empty, since letting go can run Python code. */
static void clear_cells(Message *message, Cell *old)
{
    const Table *table = table_of(message);
    uint32_t count = 0;
    for (uint32_t i = 0; i < table->cell_count; i++) {
        PyObject *initial = i < table->scalar_count ? table->initials[i] : NULL;
        if (message->cells[i].object == initial)
            continue;
        old[count++] = message->cells[i];
        publish(&message->cells[i].object, Py_XNewRef(initial));
    }
    PyObject *unknown = swap_unknown(message, NULL);
    if (message->backing)
        drop_unused_backing(message);
    for (uint32_t i = 0; i < count; i++)
        release_cell(old[i]);
    Py_XDECREF(unknown);
}

static PyObject *answer_clear(State *Py_UNUSED(state), PyObject *const *args)
{
    if (!is_message(args[0]) || Py_TYPE(args[0]) != table_of(args[0])->cls)
        return NULL;
    size_t count = table_of(args[0])->cell_count;
    Cell few[FEW_CELLS], *old = count <= FEW_CELLS ? few : PyMem_Malloc(count * sizeof(Cell));
    if (old == NULL)
        return PyErr_NoMemory();
    LOCKED(args[0], clear_cells((Message *)args[0], old));
    if (old != few)
        PyMem_Free(old);
    Py_RETURN_NONE;
}

/* Builds what both copies are to share. Returns false for a message that may have extensions. */
static bool open_for_sharing(Message *message)
{
    const Table *table = table_of(message);
    for (const Field *field = table->fields; field < table->fields + table->field_count; field++) {
        if (field->in_slot)
            continue;
        PyObject *value = read_field(message, field);
        if (value == NULL)
            return false;
        Py_DECREF(value);
    }
    return !table->extendable || unknown_of(message) == NULL;
}

/* A subclass may have state of its own, so it is left to Python. */
static PyObject *answer_copy(State *Py_UNUSED(state), PyObject *const *args)
{
    bool plain = is_message(args[0]) && Py_TYPE(args[0]) == table_of(args[0])->cls;
    if (plain)
        LOCKED(args[0], plain = open_for_sharing((Message *)args[0]));
    PyObject *copy = plain ? blank_message(Py_TYPE(args[0])) : NULL;
    if (copy && assign_message((Message *)copy, (Message *)args[0]) < 0)
        Py_CLEAR(copy);
    return copy;
}

static const struct {
    const char *name;
    Answer answer;
    AnswerWithKeywords with_keywords;
    Py_ssize_t argument_count;
} answers[] = {
    /* By the name of the method or function. */
    {"merge", answer_merge, NULL, 2},
    {"clear", answer_clear, NULL, 1},
    {"__copy__", answer_copy, NULL, 1},
    {"all_fields", answer_all_fields, NULL, 1},
    {"get_field", answer_get_field, NULL, 2},
    {"has_field", answer_has_field, NULL, 2},
    {"set_field", answer_set_field, NULL, 3},
    {"clear_field", answer_clear_field, NULL, 2},
    {"which_oneof", answer_which_oneof, NULL, 2},
    {"is_initialized", answer_is_initialized, NULL, 1},
    {"discard_unknown_fields", answer_discard_unknown_fields, NULL, 1},
    {"encode", answer_encode, NULL, 1},
    {"encoded_len", answer_encoded_len, NULL, 1},
    {"decode", answer_decode, NULL, 2},
    {"clone", answer_clone, NULL, 1},
    {"__eq__", answer_equal, NULL, 2},
    {"to_json", NULL, answer_to_json, 1},
    {"to_text", NULL, answer_to_text, 1},
    {"to_dict", NULL, answer_to_dict, 1},
    {"from_json", NULL, answer_from_json, 2},
    {"from_dict", NULL, answer_from_dict, 2},
};

static PyObject *method_call(PyObject *self, PyObject *const *args, size_t flags, PyObject *names)
{
    Method *method = (Method *)self;
    if (PyVectorcall_NARGS(flags) == method->argument_count) {
        PyObject *result = method->answer && names == NULL ? method->answer(method->state, args)
                           : method->with_keywords         ? method->with_keywords(args, names)
                                                           : NULL;
        if (result || PyErr_Occurred())
            return result;
    }
    return PyObject_Vectorcall(method->function, args, flags, names);
}

static PyObject *method_get(PyObject *self, PyObject *owner, PyObject *Py_UNUSED(cls))
{
    return owner == NULL || owner == Py_None ? Py_NewRef(self) : PyMethod_New(self, owner);
}

/* What it lacks, such as `__code__`, comes from the function. */
static PyObject *method_getattr(PyObject *self, PyObject *name)
{
    PyObject *value = PyObject_GenericGetAttr(self, name);
    if (value || !PyErr_ExceptionMatches(PyExc_AttributeError))
        return value;
    PyErr_Clear();
    return PyObject_GetAttr(((Method *)self)->function, name);
}

/* `mock` and `inspect` pass `self` only to what is a function. A class method must not look
 * like one, or cloudpickle would copy its code. */
static PyObject *method_class(PyObject *self, void *Py_UNUSED(closure))
{
    return Py_NewRef(Py_TYPE(((Method *)self)->takes_class ? self : ((Method *)self)->function));
}

static PyObject *method_reduce(PyObject *self, PyObject *Py_UNUSED(ignored))
{
    Method *method = (Method *)self;
    return method->takes_class ? call_python(method->state, "reduce_class_method", "(O)", self)
                               : PyObject_GetAttrString(self, "__qualname__");
}

static int method_traverse(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(((Method *)self)->function);
    Py_VISIT(((Method *)self)->dict);
    Py_VISIT(Py_TYPE(self));
    return 0;
}

static void method_dealloc(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    Py_DECREF(((Method *)self)->function);
    Py_XDECREF(((Method *)self)->dict);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

static PyMethodDef method_methods[] = {{"__reduce__", method_reduce, METH_NOARGS, NULL}, {0}};

static PyGetSetDef method_getset[] = {
    {.name = "__dict__", .get = PyObject_GenericGetDict},
    {.name = "__class__", .get = method_class},
    {0},
};

static PyMemberDef method_members[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(Method, vectorcall), READONLY, NULL},
    {"__dictoffset__", T_PYSSIZET, offsetof(Method, dict), READONLY, NULL},
    {0},
};

static PyType_Slot method_slots[] = {
    SLOT(Py_tp_call, PyVectorcall_Call),
    SLOT(Py_tp_descr_get, method_get),
    SLOT(Py_tp_getattro, method_getattr),
    SLOT(Py_tp_traverse, method_traverse),
    SLOT(Py_tp_dealloc, method_dealloc),
    {Py_tp_methods, method_methods},
    {Py_tp_getset, method_getset},
    {Py_tp_members, method_members},
    {0},
};

PyType_Spec method_spec = {
    .name = "protosmith._native.Method",
    .basicsize = sizeof(Method),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL |
             Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_IMMUTABLETYPE |
             Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = method_slots,
};

static void find_answer(Method *method, PyObject *name)
{
    for (size_t i = 0; i < sizeof answers / sizeof *answers; i++) {
        if (PyUnicode_CompareWithASCIIString(name, answers[i].name) == 0) {
            method->answer = answers[i].answer;
            method->with_keywords = answers[i].with_keywords;
            method->argument_count = answers[i].argument_count;
        }
    }
}

PyObject *new_method(State *state, PyObject *function, bool takes_class)
{
    PyObject *name = PyObject_GetAttrString(function, "__name__");
    Method *method = name ? (Method *)PyType_GenericAlloc(state->method_type, 0) : NULL;
    if (method) {
        method->vectorcall = method_call;
        method->state = state;
        method->takes_class = takes_class;
        method->function = Py_NewRef(function);
        find_answer(method, name);
        defer_counting((PyObject *)method);
    }
    Py_XDECREF(name);
    return method ? call_python(state, "update_wrapper", "(NO)", method, function) : NULL;
}
