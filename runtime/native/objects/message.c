/* A message's memory: making it, filling its cells and freeing it. */
#include "objects/collector.h"

/* The class's table must be ready. */
Message *allocate_message(PyTypeObject *cls)
{
    const Table *table = ((MessageClass *)cls)->table;
    /* A subclass may add slots or a dict, so it is collected from the start. */
    if (UNLIKELY(cls != table->cls)) {
        Message *message = (Message *)cls->tp_alloc(cls, 0);
        if (message)
            set_standing(message, TRACKED);
        return message;
    }
    Message *message = table->is_leaf ? PyObject_New(Message, cls) : PyObject_GC_New(Message, cls);
    if (message)
        memset(&message->source, 0,
               MESSAGE_HEADER - sizeof(PyObject) + table->cell_count * sizeof(Cell));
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
    Cell *cell = message->cells, *scalars_end = cell + table->scalar_count,
         *end = cell + table->cell_count;
    for (; cell < scalars_end; cell++)
        Py_XDECREF(cell->object);
    for (; cell < end; cell++)
        release_cell(*cell);
    release_source(message->source);
    Py_XDECREF(unknown_of(message));
    cls->tp_free(message);
    Py_DECREF(cls);
}

void message_dealloc(PyObject *self)
{
    PyTypeObject *cls = Py_TYPE(self);
    if (UNLIKELY(cls->tp_finalize) && cls->tp_dealloc == message_dealloc &&
        PyObject_CallFinalizerFromDealloc(self) < 0)
        return;
    if (standing_of((Message *)self) == TRACKED || cls->tp_dealloc != message_dealloc)
        PyObject_GC_UnTrack(self);
    /* One that holds no children cannot head a long chain. */
    if (standing_of((Message *)self) == UNSEEN) {
        free_message((Message *)self);
        return;
    }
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
    PyObject *unknown = unknown_of(message);
    if (unknown == NULL) {
        swap_unknown(message, PyByteArray_FromStringAndSize((const char *)start, end - start));
        return unknown_of(message) ? 0 : -1;
    }
    Py_ssize_t size = PyByteArray_GET_SIZE(unknown);
    if (PyByteArray_Resize(unknown, size + (end - start)) < 0)
        return -1;
    memcpy(PyByteArray_AS_STRING(unknown) + size, start, (size_t)(end - start));
    return 0;
}

int share_cells(Message *target, Message *source)
{
    const Table *table = table_of(source);
    if (unknown_of(source)) {
        const Byte *data = (const Byte *)PyByteArray_AS_STRING(unknown_of(source));
        if (add_unknown(target, data, data + PyByteArray_GET_SIZE(unknown_of(source))) < 0)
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

#define SWAP(type, a, b)                                                                           \
    do {                                                                                           \
        type swapped = a;                                                                          \
        a = b;                                                                                     \
        b = swapped;                                                                               \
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
            unfold(target->cells[i].object);
    }
    SWAP(Source *, target->source, spare->source);
    swap_unknown(spare, swap_unknown(target, unknown_of(spare)));
    if (!table->is_leaf) {
        /* Its new bytes could make a folded chain longer than any one source is deep. */
        unfold((PyObject *)target);
        track_message(target);
        track_message(spare);
    }
    Py_DECREF(spare);
    return 0;
}

PyObject *get_unknown(PyObject *self, void *Py_UNUSED(closure))
{
    PyObject *unknown = unknown_of((Message *)self);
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
