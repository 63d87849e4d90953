/* Filling and emptying the free lists: see free_lists.h. */
#include "objects/free_lists.h"
#include "objects/collector.h"

#define BATCH_BYTES (512 << 10)
#define BATCH_CONTAINERS 8192

/* How many lists of each length are kept. Reading a list that is not set makes an empty one. */
static const size_t most_lists[SHORT_LIST] = {49152, 16384, 4096, 4096, 4096};
#define MOST_DICTS 8192

/* What the collector's header and the allocator's rounding add to an object, at most. */
#define OVERHEAD 24

static size_t next_batch(size_t last, size_t most) { return Py_MIN(2 * last + 1, most); }

FreeMessages *free_messages_for(State *state, size_t cell_count)
{
    if (!HAS_FREE_LISTS || cell_count >= FREE_SIZES)
        return NULL;
    cell_count = Py_MAX(cell_count, 1);
    FreeMessages *free = &state->free_messages[cell_count];
    free->size = OVERHEAD + MESSAGE_HEADER + cell_count * sizeof(Cell);
    return free;
}

/* Returns one more than it keeps. */
static PyObject *refill(FreeContainers *free, size_t most, PyObject *(*make)(Py_ssize_t),
                        Py_ssize_t size)
{
    size_t capacity = next_batch(free->capacity, most), batch = Py_MIN(capacity, BATCH_CONTAINERS);
    PyObject **items = PyMem_Realloc(free->items, capacity * sizeof(PyObject *)), *made;
    if (items == NULL)
        return PyErr_NoMemory();
    free->items = items, free->capacity = capacity;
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
    return refill(free, most_lists[size], new_list, size);
}
PyObject *refill_dicts(FreeContainers *free) { return refill(free, MOST_DICTS, new_dict, 0); }

/* Frees messages of each size in turn. */
static void trim_messages(State *state, size_t most_bytes)
{
    for (size_t i = 0; state->free_message_bytes > most_bytes; i = (i + 1) % FREE_SIZES) {
        FreeMessages *free = &state->free_messages[i];
        Message *message = free->first;
        if (message == NULL)
            continue;
        free->first = (Message *)message->extra;
        state->free_message_bytes -= free->size;
        /* Freeing asks the type whether it is a collected one, and its own may be gone. */
        Py_SET_TYPE(message, &PyTuple_Type);
        PyObject_GC_Del(message);
    }
}

Message *refill_messages(const Table *table)
{
    FreeMessages *free = table->free_messages;
    free->batch = next_batch(free->batch, BATCH_BYTES / free->size);
    /* Sizes that are no longer in use give way, and the batch is sure of its room. */
    trim_messages(table->state, FREE_MESSAGE_BYTES - 2 * free->batch * free->size);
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
    trim_messages(state, 0);
}
