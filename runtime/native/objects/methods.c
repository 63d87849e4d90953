/* Methods whose plainest calls are answered here, without a Python frame. Any other call
 * goes to the Python function, so signatures, docs and argument errors exist once. */
#include "json/json.h"

/* Returns NULL without an exception to pass the call on. */
typedef PyObject *(*Answer)(PyObject *const *args);

typedef struct {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    Answer answer;
    Py_ssize_t argument_count;
    PyObject *function;
    PyObject *dict; /* for functools.update_wrapper */
} Shortcut;

static PyObject *answer_encode(PyObject *const *args)
{
    return is_message(args[0])
               ? encode_message((Message *)args[0], (EncodeOptions){false, false, DEFAULT_DEPTH})
               : NULL;
}

static PyObject *answer_encoded_len(PyObject *const *args)
{
    PyObject *bytes =
        is_message(args[0])
            ? encode_message((Message *)args[0], (EncodeOptions){true, false, DEFAULT_DEPTH})
            : NULL;
    PyObject *size = bytes ? PyLong_FromSsize_t(PyBytes_GET_SIZE(bytes)) : NULL;
    Py_XDECREF(bytes);
    return size;
}

static PyObject *answer_decode(PyObject *const *args)
{
    bool plain = PyBytes_CheckExact(args[1]) && PyBytes_GET_SIZE(args[1]) <= MAX_SIZE;
    return plain ? decode_message((PyTypeObject *)args[0], args[1], DEFAULT_DEPTH) : NULL;
}

static PyObject *answer_clone(PyObject *const *args)
{
    return is_message(args[0]) ? clone_message((Message *)args[0]) : NULL;
}

static PyObject *answer_equal(PyObject *const *args)
{
    bool plain = Py_TYPE(args[0]) == Py_TYPE(args[1]) && is_message(args[0]);
    return plain ? messages_equal((Message *)args[0], (Message *)args[1]) : NULL;
}

static JsonOptions default_options(void *root)
{
    return (JsonOptions){
        .root = root, .registry = Py_None, .max_depth = DEFAULT_DEPTH, .indent = -1};
}

static PyObject *answer_to_json(PyObject *const *args)
{
    return is_message(args[0])
               ? message_to_json((Message *)args[0], default_options(table_of(args[0])->cls))
               : NULL;
}

static PyObject *answer_from_json(PyObject *const *args)
{
    return message_from_json(args[0], args[1], default_options(args[0]));
}

static const struct {
    const char *name;
    Answer answer;
    Py_ssize_t argument_count;
} answers[] = {
    /* By the name of the method. */
    {"encode", answer_encode, 1},       {"encoded_len", answer_encoded_len, 1},
    {"decode", answer_decode, 2},       {"clone", answer_clone, 1},
    {"__eq__", answer_equal, 2},        {"to_json", answer_to_json, 1},
    {"from_json", answer_from_json, 2},
};

static PyObject *shortcut_call(PyObject *self, PyObject *const *args, size_t flags, PyObject *names)
{
    Shortcut *shortcut = (Shortcut *)self;
    if (names == NULL && PyVectorcall_NARGS(flags) == shortcut->argument_count) {
        PyObject *result = shortcut->answer(args);
        if (result || PyErr_Occurred())
            return result;
    }
    return PyObject_Vectorcall(shortcut->function, args, flags, names);
}

static PyObject *shortcut_get(PyObject *self, PyObject *owner, PyObject *Py_UNUSED(cls))
{
    return owner == NULL || owner == Py_None ? Py_NewRef(self) : PyMethod_New(self, owner);
}

static void shortcut_dealloc(PyObject *self)
{
    Py_XDECREF(((Shortcut *)self)->function);
    Py_XDECREF(((Shortcut *)self)->dict);
    PyObject_Free(self);
}

/* Pickles by name, as a function does, so that `pool.map(M.encode, ...)` works. */
static PyObject *shortcut_reduce(PyObject *self, PyObject *Py_UNUSED(ignored))
{
    return PyObject_GetAttrString(self, "__qualname__");
}

static PyMethodDef shortcut_methods[] = {{"__reduce__", shortcut_reduce, METH_NOARGS, NULL}, {0}};
static PyGetSetDef shortcut_getset[] = {{.name = "__dict__", .get = PyObject_GenericGetDict}, {0}};

/* Not collected: the few instances live as long as the Message class does. */
PyTypeObject ShortcutType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "protosmith._native.Shortcut",
    .tp_basicsize = sizeof(Shortcut),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR,
    .tp_vectorcall_offset = offsetof(Shortcut, vectorcall),
    .tp_dictoffset = offsetof(Shortcut, dict),
    .tp_call = PyVectorcall_Call,
    .tp_descr_get = shortcut_get,
    .tp_dealloc = shortcut_dealloc,
    .tp_methods = shortcut_methods,
    .tp_getset = shortcut_getset,
};

static PyObject *wrap(PyObject *function, size_t row)
{
    Shortcut *shortcut = PyObject_New(Shortcut, &ShortcutType);
    if (shortcut == NULL)
        return NULL;
    shortcut->vectorcall = shortcut_call;
    shortcut->answer = answers[row].answer;
    shortcut->argument_count = answers[row].argument_count;
    shortcut->function = Py_NewRef(function);
    shortcut->dict = NULL;
    return call_python("update_wrapper", "(NO)", shortcut, function);
}

PyObject *new_shortcut(PyObject *function)
{
    PyObject *name = PyObject_GetAttrString(function, "__name__");
    if (name == NULL)
        return NULL;
    size_t row = 0, count = sizeof answers / sizeof *answers;
    while (row < count && PyUnicode_CompareWithASCIIString(name, answers[row].name) != 0)
        row++;
    Py_DECREF(name);
    return row < count ? wrap(function, row) : Py_NewRef(function);
}
