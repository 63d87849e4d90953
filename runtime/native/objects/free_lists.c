/* Filling and emptying the free lists: see free_lists.h. */
#include "objects/free_lists.h"
#include "objects/collector.h"

#define FREE_BYTES (512 << 10)
#define MOST_CONTAINERS 8192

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

/* Returns one more than it keeps. */
static PyObject *refill(FreeContainers *free, PyObject *(*make)(Py_ssize_t), Py_ssize_t size)
{
    size_t batch = next_batch(free->batch, MOST_CONTAINERS);
    PyObject **items = PyMem_Realloc(free->items, batch * sizeof(PyObject *)), *made;
    if (items == NULL)
        return PyErr_NoMemory();
    free->items = items, free->batch = batch;
    int was_collecting = PyGC_Disable();
    while ((made = make(size)) && free->count < batch)
        items[free->count++] = made;
    if (was_collecting)
        PyGC_Enable();
    return made;
}

static PyObject *new_dict(Py_ssize_t Py_UNUSED(size))
{
    PyObject *dict = PyDict_New();
    if (dict)
        PyObject_GC_UnTrack(dict);
    return dict;
}

PyObject *refill_lists(FreeContainers *free, Py_ssize_t size)
{
    return refill(free, new_list, size);
}
PyObject *refill_dicts(FreeContainers *free) { return refill(free, new_dict, 0); }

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

static void clear_containers(FreeContainers *free)
{
    while (free->count)
        Py_DECREF(free->items[--free->count]);
    PyMem_Free(free->items);
    *free = (FreeContainers){0};
}

void clear_free_lists(State *state)
{
    clear_containers(&state->free_dicts);
    for (size_t i = 0; i < SHORT_LIST; i++)
        clear_containers(&state->free_lists[i]);
    for (FreeMessages *free = state->free_messages; free < state->free_messages + FREE_SIZES;
         free++)
        for (Message *message; (message = free->first); free->room++) {
            free->first = (Message *)message->extra;
            /* Freeing asks the type whether it is a collected one, and its own may be gone. */
            Py_SET_TYPE(message, &PyTuple_Type);
            PyObject_GC_Del(message);
        }
}
