/* Message classes: their metaclass, their instances' layout and their attributes. */
#include "objects/collector.h"

static Table *owned_table(PyObject *cls)
{
    Table *table = ((MessageClass *)cls)->table;
    return table && (PyObject *)table->cls == cls ? table : NULL;
}

static int meta_traverse(PyObject *cls, visitproc visit, void *arg)
{
    Table *table = owned_table(cls);
    int status = table ? traverse_table(table, visit, arg) : 0;
    if (status)
        return status;
    if (table)
        Py_VISIT(table->state->module);
    Py_VISIT(Py_TYPE(cls));
    return PyType_Type.tp_traverse(cls, visit, arg);
}

static int meta_clear(PyObject *cls)
{
    if (owned_table(cls))
        clear_table(owned_table(cls));
    return PyType_Type.tp_clear(cls);
}

static void meta_dealloc(PyObject *cls)
{
    PyTypeObject *meta = Py_TYPE(cls);
    Table *table = owned_table(cls);
    PyType_Type.tp_dealloc(cls);
    if (table) {
        PyObject *module = table->state->module;
        free_table(table);
        Py_DECREF(module);
    }
    Py_DECREF(meta);
}

static PyType_Slot meta_slots[] = {
    SLOT(Py_tp_traverse, meta_traverse),
    SLOT(Py_tp_clear, meta_clear),
    SLOT(Py_tp_dealloc, meta_dealloc),
    {0},
};

PyType_Spec meta_spec = {
    .name = "protosmith._native.Meta",
    .basicsize = sizeof(MessageClass),
    .flags =
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = meta_slots,
};

/* By its layout, which every import's Meta shares. */
static bool has_meta(const void *cls)
{
    for (PyTypeObject *meta = Py_TYPE((PyObject *)cls); meta; meta = meta->tp_base)
        if (meta->tp_dealloc == meta_dealloc)
            return true;
    return false;
}

/* Looks through the bases, since __init_subclass__ runs before create_class is done. */
Table *find_table(PyObject *object)
{
    for (PyTypeObject *cls = (PyTypeObject *)object; cls && has_meta(cls); cls = cls->tp_base)
        if (((MessageClass *)cls)->table)
            return ((MessageClass *)cls)->table;
    return NULL;
}

/* Gives a generated class its cells. Its fields are not looked at until its first use. */
static int lay_out(State *state, PyTypeObject *cls, Py_ssize_t cell_count)
{
    if (cls->tp_basicsize != MESSAGE_HEADER || cls->tp_dictoffset ||
        !PyType_IsSubtype(cls, state->base_type)) {
        PyErr_Format(PyExc_TypeError, "the other bases of %s need `__slots__ = ()`", cls->tp_name);
        return -1;
    }
    Table *table = PyMem_Calloc(1, sizeof(Table));
    if (table == NULL)
        return PyErr_NoMemory(), -1;
    table->cls = cls;
    table->state = state;
    Py_INCREF(state->module);
    table->cell_count = (uint32_t)cell_count;
    /* Growing even an empty class makes Python refuse it as another message's __class__. */
    cls->tp_basicsize += Py_MAX(cell_count, 1) * (Py_ssize_t)sizeof(Cell);
    cls->tp_dealloc = message_dealloc;
    cls->tp_traverse = message_traverse;
    cls->tp_clear = message_clear;
    ((MessageClass *)cls)->table = table;
    return 0;
}

/* Whether a class's `__init__` is that of Message, which only describes Base's. */
static bool has_usual_init(State *state, PyTypeObject *cls)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(cls->tp_mro); i++) {
        PyTypeObject *base = (PyTypeObject *)PyTuple_GET_ITEM(cls->tp_mro, i);
        if (base->tp_base == state->base_type)
            return true;
        if (!base->tp_dict || PyDict_GetItemString(base->tp_dict, "__init__"))
            break;
    }
    return false;
}

/* `arguments` are those of `type`. A negative count makes a class that declares no fields. */
PyObject *create_class(State *state, PyTypeObject *meta, PyObject *arguments, Py_ssize_t cell_count)
{
    PyTypeObject *cls = (PyTypeObject *)PyType_Type.tp_new(meta, arguments, NULL);
    if (cls == NULL)
        return NULL;
    if (cell_count < 0)
        ((MessageClass *)cls)->table = find_table((PyObject *)cls);
    else if (lay_out(state, cls, cell_count) < 0)
        return Py_DECREF(cls), NULL;
    /* Python 3.11 does not pass this flag on to a metaclass that is written in Python. */
    if (PY_VERSION_HEX < 0x030C0000 && meta->tp_call == PyType_Type.tp_call)
        meta->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
    if (has_usual_init(state, cls))
        cls->tp_init = message_init;
    if (((MessageClass *)cls)->table)
        cls->tp_vectorcall = construct;
    return (PyObject *)cls;
}

Table *ready_table(State *state, PyObject *cls)
{
    bool is_usual = PyType_Check(cls) && ((PyTypeObject *)cls)->tp_vectorcall == construct;
    Table *table = LIKELY(is_usual) ? ((MessageClass *)cls)->table : find_table(cls);
    if (table == NULL) {
        Py_XDECREF(call_python(state, "refuse_class", "(O)", cls));
        return NULL;
    }
    if (UNLIKELY(((MessageClass *)cls)->table == NULL))
        ((MessageClass *)cls)->table = table;
    return ensure_ready(table) < 0 ? NULL : table;
}

/* Runs before the class has instances, and may run twice. */
int install_attributes(Table *table)
{
    PyTypeObject *cls = table->cls;
    PyObject *descriptors = PyDict_New();
    for (uint32_t i = 0; descriptors && i < table->field_count + table->oneof_count; i++) {
        Field *field = &table->fields[i];
        PyObject *descriptor =
            field->in_slot ? PyDescr_NewMember(cls, &field->member) : new_accessor(cls, field);
        if (descriptor == NULL || PyDict_SetItem(descriptors, field->attribute, descriptor) < 0)
            Py_CLEAR(descriptors);
        Py_XDECREF(descriptor);
    }
    PyObject *result =
        descriptors ? call_python(table->state, "install", "(ON)", cls, descriptors) : NULL;
    Py_XDECREF(result);
    return result ? 0 : -1;
}
