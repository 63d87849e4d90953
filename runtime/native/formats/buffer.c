/* The memory behind a Buffer. */
#include "formats/formats.h"

/* A shorter copy takes less time than getting the lock back may. */
#define LEAST_UNLOCKED_COPY (1 << 20)

void open_buffer(Buffer *buffer, Job *job, SpareSlot slot)
{
    take_lock(job);
    Spare spare = take_spare(job->state, slot);
    Byte *start = spare.memory ? (Byte *)spare.memory + MARGIN : (Byte *)NOTHING.start;
    *buffer = (Buffer){start, start, start + spare.size, job, slot};
}

static Byte *memory_of(const Buffer *buffer)
{
    return buffer->start == buffer->end ? NULL : buffer->start - MARGIN;
}

void close_buffer(Buffer *buffer)
{
    take_lock(buffer->job);
    give_spare(buffer->job->state, buffer->slot,
               (Spare){memory_of(buffer), (size_t)(buffer->end - buffer->start)});
}

int grow_buffer(Buffer *buffer, size_t size)
{
    size_t used = filled(buffer);
    size_t capacity = Py_MAX(used + size + 4096, 2 * (size_t)(buffer->end - buffer->start));
    Byte *memory = PyMem_RawRealloc(memory_of(buffer), MARGIN + capacity);
    if (memory == NULL)
        return take_lock(buffer->job), PyErr_NoMemory(), -1;
    buffer->start = memory + MARGIN;
    buffer->cursor = buffer->start + used;
    buffer->end = buffer->start + capacity;
    return 0;
}

void copy_to_object(Job *job, void *data, Slice from)
{
    if (slice_size(from) >= LEAST_UNLOCKED_COPY)
        drop_lock(job);
    memcpy(data, from.start, slice_size(from));
    take_lock(job);
}

PyObject *buffer_text(const Buffer *buffer, bool is_all_ascii)
{
    take_lock(buffer->job);
    if (!is_all_ascii)
        return make_valid_string((Slice){buffer->start, buffer->cursor});
    PyObject *text = PyUnicode_New((Py_ssize_t)filled(buffer), 127);
    if (text)
        copy_to_object(buffer->job, PyUnicode_DATA(text), (Slice){buffer->start, buffer->cursor});
    return text;
}
