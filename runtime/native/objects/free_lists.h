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

/* Messages of all sizes share this. With the containers, the total is what docs/limits.md states.
 */
#define FREE_MESSAGE_BYTES (7 << 20)

PyObject *refill_lists(FreeContainers *free, Py_ssize_t size);
PyObject *refill_dicts(FreeContainers *free);
FreeMessages *free_messages_for(State *state, size_t cell_count); /* may be NULL */
Message *refill_messages(const Table *table);
void clear_free_lists(State *state);

/* What has waited for long has left the cache, so it is fetched before its turn. */
#define FETCH_AHEAD 6

/* Untracked, with `size` empty places. */
INLINE PyObject *take_list(State *state, Py_ssize_t size)
{
    if (!HAS_FREE_LISTS || size >= SHORT_LIST)
        return new_list(size);
    FreeContainers *free = &state->free_lists[size];
    if (LIKELY(free->count > FETCH_AHEAD))
        PREFETCH(free->items[free->count - FETCH_AHEAD]);
    return LIKELY(free->count) ? free->items[--free->count] : refill_lists(free, size);
}

INLINE PyObject *take_dict(State *state)
{
    if (!HAS_FREE_LISTS)
        return PyDict_New();
    FreeContainers *free = &state->free_dicts;
    return LIKELY(free->count) ? free->items[--free->count] : refill_dicts(free);
}

/* Steals an untracked list whose places are all empty and that nothing else holds. */
INLINE void give_list(State *state, PyObject *list)
{
    FreeContainers *free = &state->free_lists[PyList_GET_SIZE(list)];
    if (LIKELY(free->count < free->capacity))
        free->items[free->count++] = list;
    else
        Py_DECREF(list);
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
    PREFETCH(free->first);
    PREFETCH((const void *)(message->extra + 64));
    PREFETCH(
        (const void *)(message->extra + table->cell_count * sizeof(Cell) + MESSAGE_HEADER - 1));
    table->state->free_message_bytes -= free->size;
    return (Message *)PyObject_Init((PyObject *)message, table->cls);
}

/* With no field set. The class's table must be ready. */
INLINE Message *new_blank(PyTypeObject *cls)
{
    const Table *table = ((MessageClass *)cls)->table;
    Message *message = LIKELY(cls == table->cls) ? unfilled_message(table) : allocate_message(cls);
    if (UNLIKELY(message == NULL))
        return NULL;
    if (LIKELY(cls == table->cls))
        message->backing = NULL, message->extra = 0, message->weak_references = NULL;
    PyObject *const *initials = table->initials;
    Cell *cells = message->cells;
    size_t i = 0, scalar_count = table->scalar_count, cell_count = table->cell_count;
    for (; i < scalar_count; i++)
        cells[i].object = Py_NewRef(initials[i]);
    /* Volatile, or these few stores become a call to memset. */
    for (; i < cell_count; i++)
        ((volatile Cell *)cells)[i].bits = 0;
    return message;
}

/* Takes the memory of a dead message of the generated class, if there is room. */
INLINE bool keep_message(const Table *table, Message *message)
{
    FreeMessages *free = table->free_messages;
    if (free == NULL || table->state->free_message_bytes >= FREE_MESSAGE_BYTES)
        return false;
    message->extra = (uintptr_t)free->first;
    free->first = message;
    table->state->free_message_bytes += free->size;
    return true;
}

#endif
