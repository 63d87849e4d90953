/* The memory behind an Output. */
#include "wire/output.h"

/* A buffer has a MARGIN on both sides and a NUL at its end, so that it reads like a bytes object.
 */

void open_output(Output *out, const Table *root, bool partial, bool deterministic)
{
    Spare bytes = take_spare(root->state, SPARE_OUTPUT),
          items = take_spare(root->state, SPARE_ITEMS);
    Byte *start = bytes.memory ? (Byte *)bytes.memory + MARGIN : (Byte *)NOTHING.start;
    *out = (Output){
        .cursor = start + bytes.size,
        .start = start,
        .end = start + bytes.size,
        .least_piece = SIZE_MAX,
        .partial = partial,
        .deterministic = deterministic,
        .root = root,
        .items = items.memory,
        .item_capacity = items.size / sizeof(Item),
    };
}

static Byte *memory_of(const Output *out)
{
    return out->start == out->end ? NULL : out->start - MARGIN;
}

void close_output(Output *out)
{
    State *state = out->root->state;
    give_spare(state, SPARE_OUTPUT, (Spare){memory_of(out), (size_t)(out->end - out->start)});
    give_spare(state, SPARE_ITEMS, (Spare){out->items, out->item_capacity * sizeof(Item)});
    for (size_t i = 0; i < out->piece_count; i++)
        Py_DECREF(out->pieces[i].owner);
    PyMem_Free(out->pieces);
}

int refuse_size(const Table *table)
{
    Py_XDECREF(call_python(table->state, "refuse_size", "(O)", table->spec));
    return -1;
}

int grow_output(Output *out, size_t size)
{
    size_t used = buffered(out);
    /* Callers ask for a little more than they write; the exact check comes at the end. */
    size_t limit = (size_t)MAX_SIZE + 4096;
    if (size > limit - used)
        return refuse_size(out->root);
    size_t capacity =
        Py_MIN(Py_MAX(used + size + 4096, 2 * (size_t)(out->end - out->start)), limit);
    Byte *memory = PyMem_RawMalloc(capacity + 2 * MARGIN);
    if (memory == NULL)
        return PyErr_NoMemory(), -1;
    Byte *end = memory + MARGIN + capacity;
    memcpy(end - used, out->cursor, used);
    *end = 0;
    PyMem_RawFree(memory_of(out));
    out->start = memory + MARGIN;
    out->cursor = end - used;
    out->end = end;
    return 0;
}

int grow_items(Output *out, size_t count)
{
    size_t capacity = Py_MAX(out->item_count + count + 64, 2 * out->item_capacity);
    Item *items = PyMem_RawRealloc(out->items, capacity * sizeof(Item));
    if (items == NULL)
        return PyErr_NoMemory(), -1;
    out->items = items;
    out->item_capacity = capacity;
    return 0;
}

/* ---- Pieces ---- */

int put_piece(Output *out, PyObject *owner, Slice value)
{
    size_t count = out->piece_count;
    if (written(out) + slice_size(value) > MAX_SIZE)
        return refuse_size(out->root);
    /* The capacity is the next power of two. */
    if ((count & (count - 1)) == 0) {
        Piece *pieces = PyMem_Realloc(out->pieces, Py_MAX(2 * count, 1) * sizeof(Piece));
        if (pieces == NULL)
            return PyErr_NoMemory(), -1;
        out->pieces = pieces;
    }
    out->pieces[out->piece_count++] = (Piece){Py_NewRef(owner), value, buffered(out)};
    out->piece_bytes += slice_size(value);
    return 0;
}

/* The buffer's bytes that come just after a piece; or, given the count, before them all. */
static Slice after_piece(const Output *out, size_t i)
{
    return (Slice){i < out->piece_count ? out->end - out->pieces[i].buffered : out->cursor,
                   out->end - (i ? out->pieces[i - 1].buffered : 0)};
}

INLINE Byte *copy_slice(Byte *to, Slice from)
{
    return (Byte *)memcpy(to, from.start, slice_size(from)) + slice_size(from);
}

PyObject *output_as_bytes(const Output *out)
{
    if (LIKELY(out->piece_count == 0))
        return PyBytes_FromStringAndSize((const char *)out->cursor, (Py_ssize_t)buffered(out));
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)written(out));
    if (bytes == NULL)
        return NULL;
    Byte *to = copy_slice((Byte *)PyBytes_AS_STRING(bytes), after_piece(out, out->piece_count));
    for (size_t i = out->piece_count; i-- > 0;)
        to = copy_slice(copy_slice(to, out->pieces[i].value), after_piece(out, i));
    return bytes;
}

static PyObject *view_of_piece(const Piece *piece)
{
    PyObject *owner = piece->owner;
    const Byte *data =
        PyBytes_CheckExact(owner) ? bytes_slice(owner).start : PyMemoryView_GET_BUFFER(owner)->buf;
    return view_of(owner, (size_t)(piece->value.start - data), (size_t)(piece->value.end - data));
}

/* Steals `part`, which may be NULL. */
static int add_part(PyObject *parts, PyObject *part)
{
    int status = part ? PyList_Append(parts, part) : -1;
    Py_XDECREF(part);
    return status;
}

PyObject *output_as_parts(const Output *out)
{
    PyObject *parts = PyList_New(0);
    for (size_t i = out->piece_count + 1; parts && i-- > 0;) {
        Slice rest = after_piece(out, i);
        if ((i < out->piece_count && add_part(parts, view_of_piece(&out->pieces[i])) < 0) ||
            add_part(parts, PyBytes_FromStringAndSize((const char *)rest.start,
                                                      rest.end - rest.start)) < 0)
            Py_CLEAR(parts);
    }
    return parts;
}
