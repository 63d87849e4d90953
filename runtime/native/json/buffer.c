/* The memory behind a Buffer. */
#include "json/json.h"

#define MARGIN 32
#define LARGEST_KEPT (8 << 20)
#define SPARE_COUNT 2

/* The memory of closed buffers waits here for the next ones. */
static Buffer spares[SPARE_COUNT];
static int spare_count;
static Byte no_room[MARGIN];

void open_buffer(Buffer *buffer)
{
    Byte *nowhere = no_room + MARGIN;
    *buffer = spare_count ? spares[--spare_count] : (Buffer){nowhere, nowhere, nowhere};
    buffer->cursor = buffer->start;
}

static Byte *memory_of(const Buffer *buffer)
{
    return buffer->start == buffer->end ? NULL : buffer->start - MARGIN;
}

void close_buffer(Buffer *buffer)
{
    if (spare_count < SPARE_COUNT && buffer->end - buffer->start <= LARGEST_KEPT)
        spares[spare_count++] = *buffer;
    else
        PyMem_Free(memory_of(buffer));
}

int grow_buffer(Buffer *buffer, size_t size)
{
    size_t used = filled(buffer);
    size_t capacity = Py_MAX(used + size + 4096, 2 * (size_t)(buffer->end - buffer->start));
    Byte *memory = PyMem_Realloc(memory_of(buffer), MARGIN + capacity);
    if (memory == NULL)
        return PyErr_NoMemory(), -1;
    *buffer = (Buffer){memory + MARGIN + used, memory + MARGIN, memory + MARGIN + capacity};
    return 0;
}
