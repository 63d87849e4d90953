/* A message's memory: making it, filling its cells and freeing it. */
#include "engine.h"

/* The class's table must be ready. */
Message *allocate_message(PyTypeObject *cls)
{
    const Table *table = ((MessageClass *)cls)->table;
    /* A subclass may add slots or a dict, so it is collected from the start. */
    if (UNLIKELY(cls != table->cls))
        return (Message *)cls->tp_alloc(cls, 0);
    Message *message = table->is_leaf ? PyObject_New(Message, cls) : PyObject_GC_New(Message, cls);
    if (message)
        memset(&message->source, 0, MESSAGE_HEADER - sizeof(PyObject) + table->cell_count * sizeof(Cell));
    return message;
}

void fill_initials(Message *message)
{
    const Table *table = table_of(message);
    for (uint32_t i = 0; i < table->scalar_count; i++)
        if (message->cells[i].object == NULL)
            message->cells[i].object = Py_NewRef(table->initials[i]);
}

PyObject *blank_message(PyTypeObject *cls)
{
    Message *message = allocate_message(cls);
    if (message)
        fill_initials(message);
    return (PyObject *)message;
}

INLINE void free_message(Message *message)
{
    PyTypeObject *cls = Py_TYPE(message);
    const Table *table = table_of(message);
    Cell *cell = message->cells, *scalars_end = cell + table->scalar_count, *end = cell + table->cell_count;
    for (; cell < scalars_end; cell++)
        Py_XDECREF(cell->object);
    for (; cell < end; cell++)
        release_cell(*cell);
    release_source(message->source);
    Py_XDECREF(message->unknown);
    cls->tp_free(message);
    Py_DECREF(cls);
}

void message_dealloc(PyObject *self)
{
    PyTypeObject *cls = Py_TYPE(self);
    if (UNLIKELY(cls->tp_finalize) && cls->tp_dealloc == message_dealloc &&
        PyObject_CallFinalizerFromDealloc(self) < 0)
        return;
    /* Only a tracked message holds children, and so can head a long chain. */
    if (!PyType_IS_GC(cls) || !PyObject_GC_IsTracked(self)) {
        free_message((Message *)self);
        return;
    }
    PyObject_GC_UnTrack(self);
    Py_TRASHCAN_BEGIN(self, message_dealloc)
    free_message((Message *)self);
    Py_TRASHCAN_END
}

void drop_unused_source(Message *message)
{
    const Table *table = table_of(message);
    for (uint32_t i = table->cell_count; i-- > table->scalar_count;)
        if (is_unopened(message->cells[i]))
            return;
    release_source(message->source);
    message->source = NULL;
}

void store_cell(Message *message, const Field *field, PyObject *value)
{
    Cell old = message->cells[field->cell];
    message->cells[field->cell].object = value;
    if (field->oneof || field->shape == ONEOF)
        message->cells[field->cell + 1].bits = value ? choice_of(field) : 0;
    if (field->lazy && value)
        track_message(message);
    if (is_unopened(old))
        drop_unused_source(message);
    /* Last, since it can run Python code. */
    release_cell(old);
}

int add_unknown(Message *message, const Byte *start, const Byte *end)
{
    if (message->unknown == NULL) {
        message->unknown = PyByteArray_FromStringAndSize((const char *)start, end - start);
        return message->unknown ? 0 : -1;
    }
    Py_ssize_t size = PyByteArray_GET_SIZE(message->unknown);
    if (PyByteArray_Resize(message->unknown, size + (end - start)) < 0)
        return -1;
    memcpy(PyByteArray_AS_STRING(message->unknown) + size, start, (size_t)(end - start));
    return 0;
}

int share_cells(Message *target, Message *source)
{
    const Table *table = table_of(source);
    if (source->unknown) {
        const Byte *data = (const Byte *)PyByteArray_AS_STRING(source->unknown);
        if (add_unknown(target, data, data + PyByteArray_GET_SIZE(source->unknown)) < 0)
            return -1;
    }
    for (uint32_t i = 0; i < table->cell_count; i++) {
        target->cells[i] = source->cells[i];
        if (holds_object(source->cells[i]))
            Py_INCREF(source->cells[i].object);
    }
    target->source = source->source ? retain_source(source->source) : NULL;
    return 0;
}

#define SWAP(type, a, b)  \
    do {                  \
        type swapped = a; \
        a = b;            \
        b = swapped;      \
    } while (0)

int assign_message(Message *target, Message *source)
{
    const Table *table = table_of(target);
    /* The old contents leave in a spare message, once the target is whole again. */
    Message *spare = allocate_message(table->cls);
    if (spare == NULL || share_cells(spare, source) < 0)
        return Py_XDECREF(spare), -1;
    for (uint32_t i = 0; i < table->cell_count; i++) {
        SWAP(Cell, target->cells[i], spare->cells[i]);
        if (holds_object(target->cells[i]))
            unfold_list(target->cells[i].object);
    }
    SWAP(Source *, target->source, spare->source);
    SWAP(PyObject *, target->unknown, spare->unknown);
    if (!table->is_leaf) {
        track_message(target);
        track_message(spare);
    }
    Py_DECREF(spare);
    return 0;
}

PyObject *get_unknown(PyObject *self, void *Py_UNUSED(closure))
{
    PyObject *unknown = ((Message *)self)->unknown;
    return unknown ? PyBytes_FromObject(unknown) : PyBytes_FromStringAndSize("", 0);
}

/* For the Python encoder, which words this engine's errors. */
static PyGetSetDef base_getset[] = {{.name = "_unknown", .get = get_unknown}, {0}};

/* Never the exact type of an instance: lay_out in class.c supplies the rest. */
PyTypeObject BaseType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "protosmith._native.Base",
    .tp_basicsize = MESSAGE_HEADER,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = message_new,
    .tp_init = message_init,
    .tp_setattro = message_setattro,
    .tp_getset = base_getset,
};
