/* A message's memory: making it, filling its cells and freeing it. */
#include "objects/collector.h"
#include "objects/extensions.h"
#include "objects/free_lists.h"

/* The class's table must be ready. */
Message *allocate_message(PyTypeObject *cls)
{
    const Table *table = ((MessageClass *)cls)->table;
    /* A subclass may add slots or a dict, so it is collected from the start. */
    if (UNLIKELY(cls != table->cls)) {
        Message *message = (Message *)cls->tp_alloc(cls, 0);
        if (message)
            message->extra = TRACKED;
        return message;
    }
    Message *message = unfilled_message(table);
    if (message)
        memset(&message->backing, 0,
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

PyObject *blank_message(PyTypeObject *cls) { return (PyObject *)new_blank(cls); }

/* A slot can be forced to hold a message, and that one another. Freed inside a tuple, such
 * a chain is cut by the interpreter's guard against deep recursion. */
static NOINLINE void release_in_tuple(PyObject *object)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *tuple = PyTuple_Pack(1, object);
    PyErr_Restore(type, value, traceback);
    Py_DECREF(object);
    Py_XDECREF(tuple);
}

INLINE void release_slot(PyObject *object)
{
    if (UNLIKELY(object == NULL))
        return;
    if (UNLIKELY(Py_REFCNT(object) == 1) && UNLIKELY(PyType_IS_GC(Py_TYPE(object))))
        release_in_tuple(object);
    else
        Py_DECREF(object);
}

/* A list can be forced to hold anything, so past this the interpreter's guard against deep
 * recursion is needed. */
#define MOST_EMPTIED 16

INLINE bool is_reusable_list(const State *state, PyObject *object)
{
    return HAS_FREE_LISTS && PyList_CheckExact(object) && Py_REFCNT(object) == 1 &&
           PyList_GET_SIZE(object) < SHORT_LIST &&
           ((PyListObject *)object)->allocated == PyList_GET_SIZE(object) &&
           state->emptied_lists < MOST_EMPTIED;
}

INLINE void release_field(State *state, Cell cell)
{
    PyObject *list = cell.object;
    if (!holds_object(cell))
        return;
    if (!is_reusable_list(state, list)) {
        release_cell(cell);
        return;
    }
    PyObject_GC_UnTrack(list);
    if (PyList_GET_SIZE(list)) {
        state->emptied_lists++;
        for (Py_ssize_t i = PyList_GET_SIZE(list); i-- > 0;)
            Py_CLEAR(((PyListObject *)list)->ob_item[i]);
        state->emptied_lists--;
    }
    give_list(state, list);
}

INLINE void free_message(Message *message)
{
    PyTypeObject *cls = Py_TYPE(message);
    const Table *table = table_of(message);
    Cell *cell = message->cells, *scalars_end = cell + table->scalar_count,
         *end = cell + table->cell_count;
    for (; cell < scalars_end; cell++)
        release_slot(cell->object);
    for (; cell < end; cell++)
        release_field(table->state, *cell);
    release_backing(message->backing);
    Py_XDECREF(unknown_of(message));
    /* The collector's mark of a finalized object would stay with the memory. */
    bool is_finalized = (message->extra & TRACKED) && PyObject_GC_IsFinalized((PyObject *)message);
    if (cls != table->cls || is_finalized || !keep_message(table, message))
        PyObject_GC_Del(message);
    Py_DECREF(cls);
}

void message_dealloc(PyObject *self)
{
    PyTypeObject *cls = Py_TYPE(self);
    if (UNLIKELY(cls->tp_finalize) && cls->tp_dealloc == message_dealloc) {
        /* One that its finalizer keeps alive must be tracked. */
        track_message((Message *)self);
        if (PyObject_CallFinalizerFromDealloc(self) < 0)
            return;
    }
    /* A subclass's own deallocator tracks the object before it calls this one. */
    bool tracked = (((Message *)self)->extra & TRACKED) || cls->tp_dealloc != message_dealloc;
    if (tracked)
        PyObject_GC_UnTrack(self);
    if (UNLIKELY(((Message *)self)->weak_references))
        PyObject_ClearWeakRefs(self);
    /* One that is on no cycle of the schema cannot head a long chain. */
    if (!tracked) {
        free_message((Message *)self);
        return;
    }
    Py_TRASHCAN_BEGIN(self, message_dealloc)
    free_message((Message *)self);
    Py_TRASHCAN_END
}

void drop_unused_backing(Message *message)
{
    const Table *table = table_of(message);
    for (uint32_t i = table->cell_count; i-- > table->scalar_count;)
        if (is_unopened(message->cells[i]))
            return;
    /* Letting go of a zero-copy buffer can run Python code. */
    Backing *backing = message->backing;
    message->backing = NULL;
    release_backing(backing);
}

void store_cell(Message *message, const Field *field, PyObject *value)
{
    Cell old = message->cells[field->cell];
    publish(&message->cells[field->cell].object, value);
    if (field->oneof || field->shape == ONEOF)
        message->cells[field->cell + 1].bits = value ? choice_of(field) : 0;
    if (value && may_cycle(field))
        track_field(message, field, value);
    if (is_unopened(old))
        drop_unused_backing(message);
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

static NOINLINE int share_unknown(Message *target, PyObject *unknown)
{
    if (!is_live(unknown)) {
        const Byte *data = (const Byte *)PyByteArray_AS_STRING(unknown);
        return add_unknown(target, data, data + PyByteArray_GET_SIZE(unknown));
    }
    PyObject *shared = call_live(unknown, "shared", "()");
    if (shared == NULL)
        return -1;
    swap_unknown(target, shared);
    track_message(target);
    return 0;
}

int share_cells(Message *target, Message *original)
{
    const Table *table = table_of(original);
    if (UNLIKELY(unknown_of(original)) && share_unknown(target, unknown_of(original)) < 0)
        return -1;
    for (uint32_t i = 0; i < table->cell_count; i++) {
        target->cells[i] = original->cells[i];
        if (holds_object(original->cells[i]))
            Py_INCREF(original->cells[i].object);
    }
    target->backing = original->backing ? retain_backing(original->backing) : NULL;
    return 0;
}

static void swap_contents(Message *target, Message *spare, bool is_tracked)
{
    for (uint32_t i = 0; i < table_of(target)->cell_count; i++) {
        Cell old = target->cells[i];
        publish(&target->cells[i].object, spare->cells[i].object);
        spare->cells[i] = old;
    }
    Backing *backing = target->backing;
    target->backing = spare->backing;
    spare->backing = backing;
    swap_unknown(spare, swap_unknown(target, unknown_of(spare)));
    if (is_tracked)
        track_message(target);
}

int assign_message(Message *target, Message *original)
{
    /* The old contents leave in a spare message, once the target is whole again. */
    Message *spare = allocate_message(table_of(target)->cls);
    if (spare == NULL)
        return -1;
    int status;
    bool is_tracked;
    LOCKED(original, status = share_cells(spare, original), is_tracked = original->extra & TRACKED);
    if (status == 0)
        LOCKED(target, swap_contents(target, spare, is_tracked));
    Py_DECREF(spare);
    return status;
}

PyObject *unknown_bytes(Message *message)
{
    PyObject *unknown = unknown_of(message);
    if (is_live(unknown))
        return call_live(unknown, "current", "()");
    return unknown ? PyBytes_FromObject(unknown) : PyBytes_FromStringAndSize("", 0);
}

PyObject *get_unknown(PyObject *self)
{
    PyObject *bytes;
    LOCKED(self, bytes = unknown_bytes((Message *)self));
    return bytes;
}

static PyObject *stored_unknown(Message *message)
{
    return is_live(unknown_of(message)) ? Py_NewRef(unknown_of(message)) : unknown_bytes(message);
}

static PyObject *get_stored_unknown(PyObject *self, void *Py_UNUSED(closure))
{
    PyObject *stored;
    LOCKED(self, stored = stored_unknown((Message *)self));
    return stored;
}

/* The live records, or else bytes: for extensions, and for the Python encoder. */
static PyGetSetDef base_getset[] = {{.name = "_unknown", .get = get_stored_unknown}, {0}};

static PyMethodDef base_methods[] = {
    /* Methods and not a slot, or the interpreter would refuse `object.__setattr__`. */
    {"__setattr__", (PyCFunction)(void (*)(void))message_setattr, METH_FASTCALL, NULL},
    {"__delattr__", message_delattr, METH_O, NULL},
    {0},
};

static PyMemberDef base_members[] = {
    {"__weaklistoffset__", T_PYSSIZET, offsetof(Message, weak_references), READONLY, NULL},
    {0},
};

static PyType_Slot base_slots[] = {
    SLOT(Py_tp_new, message_new),
    SLOT(Py_tp_init, message_init),
    SLOT(Py_tp_dealloc, message_dealloc),
    {Py_tp_methods, base_methods},
    {Py_tp_members, base_members},
    {Py_tp_getset, base_getset},
    {0},
};

/* Never the exact type of an instance: lay_out in class.c supplies the rest. */
PyType_Spec base_spec = {
    .name = "protosmith._native.Base",
    .basicsize = MESSAGE_HEADER,
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = base_slots,
};
