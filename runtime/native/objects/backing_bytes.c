/* Validated bytes, shared by the messages that have unopened fields in them. */
#include "objects/collector.h"
#include "wire/output.h"

Backing *new_backing(PyObject *owner, Facts facts)
{
    bool is_view = !PyBytes_CheckExact(owner);
    Backing *backing = PyMem_Malloc(sizeof(Backing) + (is_view ? 2 * MARGIN : 0));
    if (backing == NULL)
        return PyErr_NoMemory(), NULL;
    backing->references = 1;
    backing->owner = Py_NewRef(owner);
    backing->data = is_view ? PyMemoryView_GET_BUFFER(owner)->buf : PyBytes_AS_STRING(owner);
    backing->size =
        (size_t)(is_view ? PyMemoryView_GET_BUFFER(owner)->len : PyBytes_GET_SIZE(owner));
    backing->facts = facts;
    backing->odd_blocks = NULL;
    backing->sums = NULL;
    backing->head_size = is_view ? MARGIN : 0;
    if (is_view) {
        memset(backing->head, 0, 2 * MARGIN);
        memcpy(backing->head + MARGIN, backing->data, Py_MIN(backing->size, MARGIN));
    }
    return backing;
}

void free_backing(Backing *backing)
{
    Py_DECREF(backing->owner);
    if (backing->odd_blocks)
        PyMem_RawFree(backing->odd_blocks);
    if (backing->sums)
        PyMem_Free(backing->sums);
    PyMem_Free(backing);
}

/* Where a message's unopened fields lie. Interleaved ones overlap, so `sum` can be larger. */
typedef struct {
    size_t start, end, sum;
} Extent;

static Extent measure(const Message *message)
{
    Extent extent = {MAX_SIZE, 0, 0};
    for (uint32_t i = 0; i < table_of(message)->cell_count; i++) {
        Cell cell = message->cells[i];
        if (is_unopened(cell)) {
            extent.start = Py_MIN(extent.start, span_start(cell));
            extent.end = Py_MAX(extent.end, span_end(cell));
            extent.sum += span_end(cell) - span_start(cell);
        }
    }
    return extent;
}

/* Copies part of a backing to `offset` in new bytes, and carries its facts over. */
static void copy_part(PyObject *bytes, size_t offset, Facts *facts, const Backing *from,
                      size_t start, size_t end)
{
    memcpy(PyBytes_AS_STRING(bytes) + offset, from->data + start, end - start);
    size_t odd_start = Py_MAX(from->facts.odd_start, start),
           odd_end = Py_MIN(from->facts.odd_end, end);
    if (odd_start < odd_end) {
        facts->odd_start = Py_MIN(facts->odd_start, (uint32_t)(odd_start - start + offset));
        /* One more, since an empty map entry at the very end is marked past itself. */
        facts->odd_end = Py_MAX(facts->odd_end, (uint32_t)(odd_end - start + offset + 1));
    }
    facts->depth = Py_MAX(facts->depth, from->facts.depth);
    facts->may_lack_required |= from->facts.may_lack_required;
    facts->has_extensions |= from->facts.has_extensions;
    facts->has_maps |= from->facts.has_maps;
    facts->has_strays |= from->facts.has_strays;
    facts->has_odd_packing |= from->facts.has_odd_packing;
}

static void move_spans(Message *message, PyObject *bytes, size_t offset, Facts *facts,
                       Extent extent)
{
    bool as_one = extent.sum >= extent.end - extent.start;
    if (as_one)
        copy_part(bytes, offset, facts, message->backing, extent.start, extent.end);
    for (uint32_t i = 0; i < table_of(message)->cell_count; i++) {
        Cell *cell = &message->cells[i];
        if (!is_unopened(*cell))
            continue;
        size_t start = span_start(*cell), end = span_end(*cell);
        if (as_one) {
            *cell = make_span(start - extent.start + offset, end - extent.start + offset);
        } else {
            copy_part(bytes, offset, facts, message->backing, start, end);
            *cell = make_span(offset, offset + end - start);
            offset += end - start;
        }
    }
}

/* Replaces a message's backing with one of only its own bytes, after all of `extra`. */
int compact_backing(Message *message, const Backing *extra)
{
    Extent extent = measure(message);
    size_t own = Py_MIN(extent.sum, extent.end - extent.start);
    size_t whole = message->backing->size;
    size_t offset = extra ? extra->size : 0;
    /* Nearly all its own already: a copy would save less than it costs. */
    if (!extra && !message->backing->head_size && whole - own <= Py_MAX(whole / 16, 256))
        return 0;
    if (check_unchanged(message->backing, make_span(extent.start, extent.end)) < 0)
        return -1;
    if (offset + own > MAX_SIZE)
        return refuse_size(table_of(message));
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(offset + own));
    Backing *backing = bytes ? new_backing(bytes, (Facts){.odd_start = UINT32_MAX}) : NULL;
    Py_XDECREF(bytes);
    if (backing == NULL)
        return -1;
    if (extra)
        copy_part(bytes, 0, &backing->facts, extra, 0, offset);
    move_spans(message, bytes, offset, &backing->facts, extent);
    Backing *old = message->backing;
    message->backing = backing;
    release_backing(old);
    return 0;
}

/* A field's records as `encode` would write them, without a copy where that can be. */
PyObject *field_records(Message *message, const Field *field)
{
    Cell cell = cell_of(message, field);
    if (!is_unopened(cell) || !is_canonical(message->backing, span_slice(message->backing, cell)))
        return encode_field(message, field);
    if (check_unchanged(message->backing, cell) < 0)
        return NULL;
    return view_of(message->backing->owner, span_start(cell), span_end(cell));
}

PyObject *view_of(PyObject *owner, size_t start, size_t end)
{
    Py_INCREF(owner);
    PyObject *whole = PyMemoryView_FromObject(owner);
    PyObject *part = whole ? PySequence_GetSlice(whole, (Py_ssize_t)start, (Py_ssize_t)end) : NULL;
    Py_XDECREF(whole);
    Py_DECREF(owner);
    return part;
}

/* Replaces a repeated field by the values in `records`, leaving them unopened. */
int load_field(Message *message, const Field *field, PyObject *records)
{
    Message *donor =
        (Message *)decode_message(field->state, table_of(message)->cls, records, DEFAULT_DEPTH);
    if (donor == NULL)
        return -1;
    Cell span = donor->cells[field->cell], old = message->cells[field->cell];
    int status = 0;
    /* Held, so that no Python code runs until the message is whole again. */
    Backing *held = message->backing ? retain_backing(message->backing) : NULL;
    message->cells[field->cell].bits = 0;
    drop_unused_backing(message);
    if (span.bits && message->backing)
        status = compact_backing(message, donor->backing);
    else if (span.bits)
        message->backing = retain_backing(donor->backing);
    message->cells[field->cell] = status == 0 ? span : old;
    if (status == 0)
        release_cell(old);
    release_backing(held);
    Py_DECREF(donor);
    return status;
}
