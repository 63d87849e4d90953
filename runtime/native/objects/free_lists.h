/* Free lists of messages and of empty lists, which are most of a tree that has been read.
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

PyObject *refill_lists(State *state);
FreeMessages *free_messages_for(State *state, size_t cell_count); /* may be NULL */
Message *refill_messages(const Table *table);
void clear_free_lists(State *state);

/* Untracked. */
INLINE PyObject *empty_list(State *state)
{
    if (!HAS_FREE_LISTS)
        return new_list(0);
    FreeLists *free = &state->free_lists;
    return LIKELY(free->count) ? free->items[--free->count] : refill_lists(state);
}

/* Steals a list that is empty, untracked and held by nothing else, if there is room. */
INLINE bool keep_list(State *state, PyObject *list)
{
    FreeLists *free = &state->free_lists;
    if (free->count == MOST_FREE_LISTS)
        return false;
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
