/* The memory behind a Buffer. */
#include "json/json.h"

void open_buffer(Buffer *buffer, State *state, SpareSlot slot)
{
    Spare spare = take_spare(state, slot);
    Byte *start = spare.memory ? (Byte *)spare.memory + MARGIN : (Byte *)NOTHING.start;
    *buffer = (Buffer){start, start, start + spare.size};
}

static Byte *memory_of(const Buffer *buffer)
{
    return buffer->start == buffer->end ? NULL : buffer->start - MARGIN;
}

void close_buffer(Buffer *buffer, State *state, SpareSlot slot)
{
    give_spare(state, slot, (Spare){memory_of(buffer), (size_t)(buffer->end - buffer->start)});
}

int grow_buffer(Buffer *buffer, size_t size)
{
    size_t used = filled(buffer);
    size_t capacity = Py_MAX(used + size + 4096, 2 * (size_t)(buffer->end - buffer->start));
    Byte *memory = PyMem_RawRealloc(memory_of(buffer), MARGIN + capacity);
    if (memory == NULL)
        return PyErr_NoMemory(), -1;
    *buffer = (Buffer){memory + MARGIN + used, memory + MARGIN, memory + MARGIN + capacity};
    return 0;
}
