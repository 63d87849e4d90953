/* Messages and the garbage collector, whose walks are most of the cost of a large message.
 * Two kinds of object stay out of its lists, without hiding any cycle for good:
 *
 * - A message, until it holds a container or a child.
 * - A field's list or singular child, while its message alone refers to it. It is "folded":
 *   the message reports what it refers to. It is unfolded when it leaves the field, or is
 *   found to be shared. A list's elements can leave unseen, so they are never folded. */
#ifndef PROTOSMITH_COLLECTOR_H
#define PROTOSMITH_COLLECTOR_H

#include "engine.h"

typedef enum { UNSEEN, TRACKED, FOLDED } Standing;

/* Constructors fold children only this high, which bounds the recursion of a walk. */
#define MOST_HEIGHT 3

INLINE Standing standing_of(const Message *message) { return (Standing)(message->extra & 3); }
INLINE int height_of(const Message *message) { return (int)(message->extra >> 2 & 3); }

INLINE void set_standing(Message *message, Standing standing)
{
    message->extra = (message->extra & ~(uintptr_t)3) | standing;
}

INLINE void track_message(Message *message)
{
    if (standing_of(message) == UNSEEN) {
        set_standing(message, TRACKED);
        PyObject_GC_Track(message);
    }
}

/* Does nothing for an object that is not folded. */
void unfold(PyObject *object);

/* An empty list that starts out folded, with room for `capacity` items. */
INLINE PyObject *new_folded_list(Py_ssize_t capacity)
{
    PyListObject *list = PyObject_GC_New(PyListObject, &PyList_Type);
    if (list == NULL)
        return NULL;
    Py_SET_SIZE(list, 0);
    list->allocated = capacity;
    list->ob_item = capacity ? PyMem_Malloc((size_t)capacity * sizeof(PyObject *)) : NULL;
    if (capacity && list->ob_item == NULL)
        return Py_DECREF(list), PyErr_NoMemory();
    return (PyObject *)list;
}

/* For the child that a first read has just built. Its own first reads go no deeper than
 * its bytes do. */
INLINE void fold_new_child(Message *child)
{
    if (!table_of(child)->is_leaf)
        set_standing(child, FOLDED);
}

/* With one reference, an argument is most likely a temporary that the caller will drop. */
INLINE void adopt_list(PyObject *list)
{
    if (Py_REFCNT(list) == 1)
        PyObject_GC_UnTrack(list);
    else
        unfold(list);
}

/* The same for a constructor's argument, once `parent` has taken its reference. */
INLINE void adopt_child(Message *parent, Message *child)
{
    int height = height_of(child);
    if (Py_REFCNT(child) > 2 || standing_of(child) != TRACKED || height == MOST_HEIGHT ||
        Py_TYPE(child) != table_of(child)->cls)
        return;
    PyObject_GC_UnTrack(child);
    set_standing(child, FOLDED);
    if (height >= height_of(parent))
        parent->extra = (parent->extra & ~(uintptr_t)12) | (uintptr_t)(height + 1) << 2;
}

INLINE void release_cell(Cell cell)
{
    if (!holds_object(cell))
        return;
    if (Py_REFCNT(cell.object) > 1 && PyType_IS_GC(Py_TYPE(cell.object)))
        unfold(cell.object);
    Py_DECREF(cell.object);
}

int message_traverse(PyObject *self, visitproc visit, void *arg);
int message_clear(PyObject *self);

#endif
