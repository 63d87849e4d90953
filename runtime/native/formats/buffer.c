/* The memory behind a Buffer. */
#include "formats/formats.h"

#define MARGIN 32

void open_buffer(Buffer *buffer, State *state, SpareSlot slot)
{
    Spare spare = take_spare(state, slot);
    Byte *start = spare.memory ? (Byte *)spare.memory + MARGIN : (Byte *)NOTHING.start;
    *buffer = (Buffer){start, start, start + spare.size, state, slot};
}

static Byte *memory_of(const Buffer *buffer)
{
    return buffer->start == buffer->end ? NULL : buffer->start - MARGIN;
}

void close_buffer(Buffer *buffer)
{
    give_spare(buffer->state, buffer->slot,
               (Spare){memory_of(buffer), (size_t)(buffer->end - buffer->start)});
}

int grow_buffer(Buffer *buffer, size_t size)
{
    size_t used = filled(buffer);
    size_t capacity = Py_MAX(used + size + 4096, 2 * (size_t)(buffer->end - buffer->start));
    Byte *memory = PyMem_RawRealloc(memory_of(buffer), MARGIN + capacity);
    if (memory == NULL)
        return PyErr_NoMemory(), -1;
    buffer->start = memory + MARGIN;
    buffer->cursor = buffer->start + used;
    buffer->end = buffer->start + capacity;
    return 0;
}

PyObject *buffer_text(const Buffer *buffer, bool is_all_ascii)
{
    if (!is_all_ascii)
        return make_valid_string((Slice){buffer->start, buffer->cursor});
    PyObject *text = PyUnicode_New((Py_ssize_t)filled(buffer), 127);
    if (text)
        memcpy(PyUnicode_DATA(text), buffer->start, filled(buffer));
    return text;
}
