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
    return status ? status : PyType_Type.tp_traverse(cls, visit, arg);
}

static int meta_clear(PyObject *cls)
{
    if (owned_table(cls))
        clear_table(owned_table(cls));
    return PyType_Type.tp_clear(cls);
}

static void meta_dealloc(PyObject *cls)
{
    Table *table = owned_table(cls);
    PyType_Type.tp_dealloc(cls);
    if (table)
        free_table(table);
}

PyTypeObject MetaType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "protosmith._native.Meta",
    .tp_basicsize = sizeof(MessageClass),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = meta_traverse,
    .tp_clear = meta_clear,
    .tp_dealloc = meta_dealloc,
};

static Table *inherited_table(PyTypeObject *cls)
{
    for (; cls && PyObject_TypeCheck(cls, &MetaType); cls = cls->tp_base)
        if (((MessageClass *)cls)->table)
            return ((MessageClass *)cls)->table;
    return NULL;
}

/* Gives a generated class its cells. Its fields are not looked at until its first use. */
static int lay_out(PyTypeObject *cls, Py_ssize_t cell_count)
{
    if (cls->tp_basicsize != MESSAGE_HEADER || cls->tp_dictoffset || cls->tp_weaklistoffset ||
        !PyType_IsSubtype(cls, &BaseType)) {
        PyErr_Format(PyExc_TypeError, "the other bases of %s need `__slots__ = ()`", cls->tp_name);
        return -1;
    }
    Table *table = PyMem_Calloc(1, sizeof(Table));
    if (table == NULL)
        return PyErr_NoMemory(), -1;
    table->cls = cls;
    table->cell_count = (uint32_t)cell_count;
    /* Growing even an empty class makes Python refuse it as another message's __class__. */
    cls->tp_basicsize += Py_MAX(cell_count, 1) * (Py_ssize_t)sizeof(Cell);
    cls->tp_dealloc = message_dealloc;
    cls->tp_traverse = message_traverse;
    cls->tp_clear = message_clear;
    ((MessageClass *)cls)->table = table;
    return 0;
}

/* `arguments` are those of `type`. A negative count makes a class that declares no fields. */
PyObject *create_class(PyTypeObject *meta, PyObject *arguments, Py_ssize_t cell_count)
{
    PyTypeObject *cls = (PyTypeObject *)PyType_Type.tp_new(meta, arguments, NULL);
    if (cls == NULL)
        return NULL;
    if (cell_count < 0)
        ((MessageClass *)cls)->table = inherited_table(cls);
    else if (lay_out(cls, cell_count) < 0)
        return Py_DECREF(cls), NULL;
    /* Python 3.11 does not pass this flag on to a metaclass that is written in Python. */
    if (meta->tp_call == PyType_Type.tp_call)
        meta->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
    if (((MessageClass *)cls)->table)
        cls->tp_vectorcall = construct;
    return (PyObject *)cls;
}

Table *ready_table(PyObject *cls)
{
    Table *table = NULL;
    if (Py_TYPE(cls)->tp_base == &MetaType || PyObject_TypeCheck(cls, &MetaType)) {
        /* __init_subclass__ runs before create_class has handed the table down. */
        if (UNLIKELY(((MessageClass *)cls)->table == NULL))
            ((MessageClass *)cls)->table = inherited_table((PyTypeObject *)cls);
        table = ((MessageClass *)cls)->table;
    }
    if (table == NULL) {
        Py_XDECREF(call_python("refuse_class", "(O)", cls));
        return NULL;
    }
    return ensure_ready(table) < 0 ? NULL : table;
}

/* Plain scalars are ordinary slots, which the interpreter reads without a call. */
static PyObject *new_slot(PyTypeObject *cls, Field *field)
{
    field->member.name = PyUnicode_AsUTF8(field->attribute);
    field->member.type = T_OBJECT_EX;
    field->member.flags = READONLY; /* so that no write goes round message_setattro */
    field->member.offset = (Py_ssize_t)(MESSAGE_HEADER + field->cell * sizeof(Cell));
    return field->member.name ? PyDescr_NewMember(cls, &field->member) : NULL;
}

/* Runs before the class has instances, and may run twice. */
int install_attributes(Table *table)
{
    PyTypeObject *cls = table->cls;
    if (table->is_leaf) {
        cls->tp_flags &= ~Py_TPFLAGS_HAVE_GC;
        cls->tp_free = PyObject_Free;
    }
    for (uint32_t i = 0; i < table->field_count + table->oneof_count; i++) {
        Field *field = &table->fields[i];
        PyObject *descriptor = field->initial ? new_slot(cls, field) : new_accessor(cls, field);
        int status =
            descriptor ? PyObject_SetAttr((PyObject *)cls, field->attribute, descriptor) : -1;
        Py_XDECREF(descriptor);
        if (status < 0)
            return -1;
    }
    return 0;
}
