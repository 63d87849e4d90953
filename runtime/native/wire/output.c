/* The memory behind an Output. */
#include "wire/output.h"

/* An Output's buffer has this much on both sides, and a NUL at its end, so that wire.h
 * can read it like a bytes object. */
#define MARGIN 32
#define LARGEST_KEPT (8 << 20)

/* The last Output's memory waits here for the next. One in use has taken it. */
static Output spare;
static Byte no_room[2 * MARGIN];

void open_output(Output *out, const Table *root, bool partial, bool deterministic)
{
    *out = spare;
    spare = (Output){0};
    if (out->start == NULL)
        out->start = out->end = no_room + MARGIN;
    out->cursor = out->end;
    out->root = root;
    out->partial = partial;
    out->deterministic = deterministic;
}

static void free_buffer(Output *out)
{
    if (out->start != no_room + MARGIN)
        PyMem_Free(out->start - MARGIN);
}

void close_output(Output *out)
{
    size_t size = (size_t)(out->end - out->start) + out->item_capacity * sizeof(Item);
    if (spare.start == NULL && size <= LARGEST_KEPT) {
        spare = *out;
        spare.item_count = 0;
    } else {
        free_buffer(out);
        PyMem_Free(out->items);
    }
}

int refuse_size(const Table *table)
{
    Py_XDECREF(call_python("refuse_size", "(O)", table->spec));
    return -1;
}

int grow_output(Output *out, size_t size)
{
    size_t used = written(out);
    /* Callers ask for a little more than they write; the exact check comes at the end. */
    size_t limit = (size_t)MAX_SIZE + 4096;
    if (size > limit - used)
        return refuse_size(out->root);
    size_t capacity =
        Py_MIN(Py_MAX(used + size + 4096, 2 * (size_t)(out->end - out->start)), limit);
    Byte *memory = PyMem_Malloc(capacity + 2 * MARGIN);
    if (memory == NULL)
        return PyErr_NoMemory(), -1;
    Byte *end = memory + MARGIN + capacity;
    memcpy(end - used, out->cursor, used);
    *end = 0;
    free_buffer(out);
    out->start = memory + MARGIN;
    out->cursor = end - used;
    out->end = end;
    return 0;
}

int grow_items(Output *out, size_t count)
{
    size_t capacity = Py_MAX(out->item_count + count + 64, 2 * out->item_capacity);
    Item *items = PyMem_Realloc(out->items, capacity * sizeof(Item));
    if (items == NULL)
        return PyErr_NoMemory(), -1;
    out->items = items;
    out->item_capacity = capacity;
    return 0;
}
