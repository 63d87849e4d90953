/* Filling and emptying the free lists: see free_lists.h. */
#include "objects/free_lists.h"
#include "objects/collector.h"

#define FREE_BYTES (256 << 10)

static size_t next_batch(size_t last, size_t most) { return Py_MIN(2 * last + 1, most); }

FreeMessages *free_messages_for(State *state, size_t cell_count)
{
    if (!HAS_FREE_LISTS || cell_count >= FREE_SIZES)
        return NULL;
    cell_count = Py_MAX(cell_count, 1);
    FreeMessages *free = &state->free_messages[cell_count];
    if (free->batch == 0)
        free->room = FREE_BYTES / (MESSAGE_HEADER + cell_count * sizeof(Cell)), free->batch = 1;
    return free;
}

PyObject *refill_lists(State *state)
{
    FreeLists *free = &state->free_lists;
    free->batch = next_batch(free->batch, MOST_FREE_LISTS);
    int was_collecting = PyGC_Disable();
    PyObject *list;
    while ((list = new_list(0)) && free->count < free->batch)
        keep_list(state, list);
    if (was_collecting)
        PyGC_Enable();
    return list;
}

Message *refill_messages(const Table *table)
{
    FreeMessages *free = table->free_messages;
    free->batch = next_batch(free->batch, free->room);
    int was_collecting = PyGC_Disable();
    Message *message;
    for (size_t i = 1; (message = PyObject_GC_New(Message, table->cls)) && i < free->batch; i++) {
        /* It lets go of its class, as a message that dies does. */
        keep_message(table, message);
        Py_DECREF(table->cls);
    }
    if (was_collecting)
        PyGC_Enable();
    return message;
}

void clear_free_lists(State *state)
{
    while (state->free_lists.count)
        Py_DECREF(empty_list(state));
    for (size_t i = 0; i < FREE_SIZES; i++)
        for (Message *next, *message = state->free_messages[i].first; message; message = next) {
            next = (Message *)message->extra;
            /* Freeing asks the type whether it is a collected one, and its own may be gone. */
            Py_SET_TYPE(message, &PyTuple_Type);
            PyObject_GC_Del(message);
        }
}
