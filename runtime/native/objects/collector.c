/* The collector's walk over a message, and unfolding: see collector.h. */
#include "objects/collector.h"

INLINE bool is_folded(PyObject *object)
{
    if (PyList_CheckExact(object))
        return !PyObject_GC_IsTracked(object);
    return Py_TYPE(object)->tp_traverse == message_traverse &&
           standing_of((Message *)object) == FOLDED;
}

void unfold(PyObject *object)
{
    if (!is_folded(object))
        return;
    if (!PyList_CheckExact(object))
        set_standing((Message *)object, TRACKED);
    PyObject_GC_Track(object);
}

/* Folded objects, owned, that a walk found to be shared. Nothing may be tracked during one, so they
 * wait here for the interpreter's next pause. Until then what they hold counts as reachable. */
#define MOST_WAITING 256
static PyObject *waiting[MOST_WAITING];
static int waiting_count;

static int unfold_waiting(void *Py_UNUSED(argument))
{
    while (waiting_count > 0) {
        PyObject *object = waiting[--waiting_count];
        unfold(object);
        Py_DECREF(object);
    }
    return 0;
}

/* One that finds no room is met again by the next walk. */
static void unfold_later(PyObject *object)
{
    if (waiting_count < MOST_WAITING &&
        (waiting_count > 0 || Py_AddPendingCall(unfold_waiting, NULL) == 0))
        waiting[waiting_count++] = Py_NewRef(object);
}

INLINE int traverse_items(PyObject *list, visitproc visit, void *arg)
{
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(list); i++)
        if (PyType_IS_GC(Py_TYPE(PyList_GET_ITEM(list, i))))
            Py_VISIT(PyList_GET_ITEM(list, i));
    return 0;
}

/* Scalars and empty lists are in no cycle, so they go unreported. */
int message_traverse(PyObject *self, visitproc visit, void *arg)
{
    const Table *table = table_of(self);
    int status = 0;
    for (uint32_t i = table->scalar_count; i < table->cell_count && status == 0; i++) {
        Cell cell = ((Message *)self)->cells[i];
        if (!holds_object(cell) || !PyType_IS_GC(Py_TYPE(cell.object)) ||
            (PyList_CheckExact(cell.object) && PyList_GET_SIZE(cell.object) == 0))
            continue;
        if (!is_folded(cell.object))
            status = visit(cell.object, arg);
        else if (Py_REFCNT(cell.object) > 1)
            unfold_later(cell.object);
        else if (PyList_CheckExact(cell.object))
            status = traverse_items(cell.object, visit, arg);
        else
            status = message_traverse(cell.object, visit, arg);
    }
    return status ? status : visit((PyObject *)Py_TYPE(self), arg);
}

int message_clear(PyObject *self)
{
    Message *message = (Message *)self;
    /* Backwards, so that a oneof loses its choice before its value. */
    for (uint32_t i = table_of(self)->cell_count; i-- > 0;) {
        Cell old = message->cells[i];
        message->cells[i].object = NULL;
        release_cell(old);
    }
    return 0;
}
