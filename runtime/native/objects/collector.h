/* Messages and the garbage collector, whose walks would be most of the cost of a large message.
 *
 * An object that cannot be on a cycle need not be tracked. So a message, and a list or dict
 * that it made, are tracked only for a field that may lead back to the message:
 *
 * - one that lies on a cycle of the schema, or
 * - one that leads to a class with a subclass that has slots or a dict, which can hold anything,
 *   or to one with an extension that may lead back to it.
 *
 * A container that outlives its place in a message is an ordinary one again. */
#ifndef PROTOSMITH_COLLECTOR_H
#define PROTOSMITH_COLLECTOR_H

#include "message.h"

#define TRACKED ((uintptr_t)1)

INLINE bool leads_to_state(const Field *field)
{
    const Table *target = field->target;
    return target &&
           UNLIKELY(FREE_THREADED ? LOAD_ACQUIRE(target->leads_to_state) : target->leads_to_state);
}

INLINE bool may_cycle(const Field *field) { return field->on_cycle || leads_to_state(field); }

INLINE void track_message(Message *message)
{
    if (!(message->extra & TRACKED)) {
        message->extra |= TRACKED;
        PyObject_GC_Track(message);
    }
}

/* Tracks the message, and `value` if it is the field's container. */
void track_field(Message *message, const Field *field, PyObject *value);

/* Does nothing for any object but an untracked list or dict. */
void track_container(PyObject *object);

/* Untracked, with `size` empty places. */
INLINE PyObject *new_list(Py_ssize_t size)
{
    PyObject *list = PyList_New(size);
    if (LIKELY(list))
        PyObject_GC_UnTrack(list);
    return list;
}

INLINE void release_cell(Cell cell)
{
    if (!holds_object(cell))
        return;
    if (!has_one_reference(cell.object) && PyType_IS_GC(Py_TYPE(cell.object)))
        track_container(cell.object);
    Py_DECREF(cell.object);
}

int message_traverse(PyObject *self, visitproc visit, void *arg);
int message_clear(PyObject *self);

#endif
