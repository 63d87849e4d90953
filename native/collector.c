/* Messages and the garbage collector, whose walks are most of the cost of reading a large
 * message. Two kinds of object are kept out of its lists, without hiding any cycle:
 *
 * - a message, until it holds a container or child (see track_message);
 * - a field's list, while its message alone refers to it. The message then
 *   reports the list's items as its own. Such a list is "folded". */
#include "engine.h"

INLINE bool is_folded(PyObject *object) { return PyList_CheckExact(object) && !PyObject_GC_IsTracked(object); }

void fold_list(PyObject *list) { PyObject_GC_UnTrack(list); }

void unfold_list(PyObject *object)
{
    if (is_folded(object))
        PyObject_GC_Track(object);
}

/* Owned lists that a walk found to be shared. Nothing may be tracked during one, so they wait
 * here for the interpreter's next pause. Until then their items count as reachable. */
#define MOST_WAITING 256
static PyObject *waiting[MOST_WAITING];
static int waiting_count;

static int unfold_waiting(void *Py_UNUSED(argument))
{
    while (waiting_count > 0) {
        PyObject *list = waiting[--waiting_count];
        unfold_list(list);
        Py_DECREF(list);
    }
    return 0;
}

/* A list that finds no room is met again by the next walk. */
static void unfold_later(PyObject *list)
{
    if (waiting_count < MOST_WAITING && (waiting_count > 0 || Py_AddPendingCall(unfold_waiting, NULL) == 0))
        waiting[waiting_count++] = Py_NewRef(list);
}

int message_traverse(PyObject *self, visitproc visit, void *arg)
{
    const Table *table = table_of(self);
    for (uint32_t i = 0; i < table->cell_count; i++) {
        Cell cell = ((Message *)self)->cells[i];
        if (!holds_object(cell) || !PyType_IS_GC(Py_TYPE(cell.object)))
            continue;
        if (!is_folded(cell.object))
            Py_VISIT(cell.object);
        else if (Py_REFCNT(cell.object) > 1)
            unfold_later(cell.object);
        else
            for (Py_ssize_t j = 0; j < PyList_GET_SIZE(cell.object); j++) {
                PyObject *item = PyList_GET_ITEM(cell.object, j);
                if (item && PyType_IS_GC(Py_TYPE(item)))
                    Py_VISIT(item);
            }
    }
    Py_VISIT(Py_TYPE(self));
    return 0;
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
