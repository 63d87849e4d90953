/* Free lists of messages, short lists and dicts, which are most of a tree that has been read.
 *
 * They save the allocator's work, and also the collector's. That runs whenever 700 more
 * containers exist, tracked or not, but only once for any number that are made together. So a
 * free list that runs out is filled with a batch, each larger than the last. */
#ifndef PROTOSMITH_FREE_LISTS_H
#define PROTOSMITH_FREE_LISTS_H

#include "objects/collector.h"

/* Reuse would hide faults from the sanitizers, and free threads would have to share the lists. */
#if defined(PROTOSMITH_NO_FREE_LISTS) || FREE_THREADED
#define HAS_FREE_LISTS 0
#else
#define HAS_FREE_LISTS 1
#endif

PyObject *refill_lists(FreeContainers *free, Py_ssize_t size);
PyObject *refill_dicts(FreeContainers *free);
FreeMessages *free_messages_for(State *state, size_t cell_count); /* may be NULL */
Message *refill_messages(const Table *table);
void clear_free_lists(State *state);

/* Untracked, with `size` empty places. */
INLINE PyObject *take_list(State *state, Py_ssize_t size)
{
    if (!HAS_FREE_LISTS || size >= SHORT_LIST)
        return new_list(size);
    FreeContainers *free = &state->free_lists[size];
    return LIKELY(free->count) ? free->items[--free->count] : refill_lists(free, size);
}

INLINE PyObject *take_dict(State *state)
{
    if (!HAS_FREE_LISTS)
        return PyDict_New();
    FreeContainers *free = &state->free_dicts;
    return LIKELY(free->count) ? free->items[--free->count] : refill_dicts(free);
}

/* Steals a list that has no places and is held by nothing else, if there is room. */
INLINE bool keep_list(State *state, PyObject *list)
{
    FreeContainers *free = &state->free_lists[0];
    if (free->count == free->batch)
        return false;
    PyObject_GC_UnTrack(list);
    free->items[free->count++] = list;
    return true;
}

/* Untracked, with nothing after its header set. */
INLINE Message *unfilled_message(const Table *table)
{
    FreeMessages *free = table->free_messages;
    if (UNLIKELY(free == NULL))
        return PyObject_GC_New(Message, table->cls);
    Message *message = free->first;
    if (UNLIKELY(message == NULL))
        return refill_messages(table);
    free->first = (Message *)message->extra;
    free->room++;
    return (Message *)PyObject_Init((PyObject *)message, table->cls);
}

/* Takes the memory of a dead message of the generated class, if there is room. */
INLINE bool keep_message(const Table *table, Message *message)
{
    FreeMessages *free = table->free_messages;
    if (free == NULL || free->room == 0)
        return false;
    message->extra = (uintptr_t)free->first;
    free->first = message;
    free->room--;
    return true;
}

#endif
