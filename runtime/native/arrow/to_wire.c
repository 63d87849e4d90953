/* One row after another as the encoder would write it. `put_` functions are as in output.h. */
#include "arrow/columns.h"
#include "arrow/import.h"
#include "wire/output.h"

#define BILLION 1000000000
#define FIRST_SECOND INT64_C(-62135596800)
#define LAST_SECOND INT64_C(253402300799)
#define LONGEST_DURATION INT64_C(315576000000)

typedef struct {
    Output out;
    uint64_t *hashes; /* of one map's keys; owned */
    size_t hash_capacity;
} Writer;

static int put_members(Writer *writer, const Source *source, int64_t slot);

INLINE bool is_null(const Source *source, int64_t slot)
{
    return source->validity ? !bit_at(source->validity, slot) : source->reading == READ_NULLS;
}

/* A row is spread over more buffers than the processor follows by itself. */
INLINE void fetch_ahead(const Byte *buffer, int64_t position)
{
    PREFETCH((const void *)((uintptr_t)buffer + (uintptr_t)position + 128));
}

/* ---- Single values ---- */

INLINE bool float_at(const Source *source, int64_t slot, uint64_t *raw)
{
    if (source->size == 4) {
        /* A signalling NaN turns quiet on its way through a Python float. */
        uint32_t bits = load32(source->values + 4 * slot);
        *raw = (bits & 0x7FFFFFFF) > 0x7F800000 ? bits | 0x400000 : bits;
        return true;
    }
    double value = bits_to_double(load64(source->values + 8 * slot));
    if (fabs(value) >= FLOAT_OVERFLOW && !isinf(value))
        return false;
    *raw = narrow_float(value);
    return true;
}

/* The wire bits of a number, if it is plainly valid. */
INLINE bool number_at(const Source *source, int64_t slot, uint64_t *raw)
{
    const Field *field = source->field;
    fetch_ahead(source->values, source->size * slot);
    if (field->kind == FLOAT_KIND)
        return float_at(source, slot, raw);
    if (source->size == 8)
        *raw = load64(source->values + 8 * slot);
    else if (source->size == 0)
        *raw = bit_at(source->values, slot);
    else if (is_unsigned_kind(field->kind))
        *raw = load32(source->values + 4 * slot);
    else
        *raw = (uint64_t)(int64_t)(int32_t)load32(source->values + 4 * slot);
    if (is_zigzag_kind(field->kind))
        *raw = zigzag((int64_t)*raw);
    return !field->closed || declares(field, (int32_t)*raw);
}

INLINE bool bounds_at(const Source *source, int64_t slot, int64_t *start, int64_t *end)
{
    bool is_fixed = source->reading == READ_FIXED_LIST;
    fetch_ahead(source->values, source->size * slot);
    *start = is_fixed ? slot * source->size : offset_at(source, slot);
    *end = is_fixed ? *start + source->size : offset_at(source, slot + 1);
    return 0 <= *start && *start <= *end && *end <= source->limit;
}

INLINE bool text_at(const Source *source, int64_t slot, Slice *text)
{
    int64_t start, end;
    if (!bounds_at(source, slot, &start, &end))
        return false;
    fetch_ahead(source->text, end);
    *text = (Slice){source->text + start, source->text + end};
    return true;
}

/* A group has no length, so bytes that are not whole records could reach outside it. */
static bool are_records(Slice bytes)
{
    Record record;
    while (bytes.start && bytes.start < bytes.end)
        bytes.start = scan_record(bytes.start, bytes.end, 32, &record);
    return bytes.start != NULL;
}

/* A string, bytes, or a message's encoding, which is checked when its row is decoded. */
static NOINLINE int put_any_slice(Output *out, const Field *field, Slice text)
{
    size_t mark;
    if ((field->kind == STRING_KIND && !is_utf8(text)) ||
        (field->wire_type == START_GROUP && !are_records(text)) ||
        put_child_end(out, field, &mark) < 0 || reserve(out, slice_size(text) + HEAD_ROOM) < 0)
        return -1;
    out->cursor = memcpy(out->cursor - slice_size(text), text.start, slice_size(text));
    return put_child_start(out, field, mark);
}

INLINE int put_slice(Output *out, const Source *source, int64_t slot)
{
    const Field *field = source->field;
    Slice text;
    if (!text_at(source, slot, &text))
        return -1;
    if (text.start == text.end && field->implicit)
        return 0;
    /* The quick way reads the MARGIN bytes before the value's end. */
    if (text.end - source->text < MARGIN || field->wire_type != LENGTH ||
        (field->kind == STRING_KIND && !is_ascii(text)))
        return put_any_slice(out, field, text);
    return put_delimited(out, field, NULL, text);
}

/* Dividing by a constant is many times as fast. */
INLINE int64_t whole_seconds(int64_t ticks, int64_t each)
{
    return each == BILLION ? ticks / BILLION : each == 1000000 ? ticks / 1000000 : ticks / each;
}

/* The two fields of a Timestamp or a Duration. */
static int put_time(Output *out, const Source *source, int64_t slot)
{
    fetch_ahead(source->values, 8 * slot);
    int64_t ticks = (int64_t)load64(source->values + 8 * slot);
    int64_t seconds = whole_seconds(ticks, source->size);
    int64_t nanos = (ticks - seconds * source->size) * (BILLION / (int32_t)source->size);
    bool is_moment = source->reading == READ_TIMESTAMP;
    if (is_moment && nanos < 0)
        seconds--, nanos += BILLION;
    if (seconds < (is_moment ? FIRST_SECOND : -LONGEST_DURATION) ||
        seconds > (is_moment ? LAST_SECOND : LONGEST_DURATION) || reserve(out, HEAD_ROOM) < 0)
        return -1;
    if (nanos)
        out->cursor = push_varint(push_varint(out->cursor, (uint64_t)nanos), 2 << 3 | VARINT);
    if (seconds)
        out->cursor = push_varint(push_varint(out->cursor, (uint64_t)seconds), 1 << 3 | VARINT);
    return 0;
}

static int put_nested(Writer *writer, const Source *source, int64_t slot)
{
    size_t mark;
    if (source->reading == READ_NOTHING || put_child_end(&writer->out, source->field, &mark) < 0)
        return -1;
    int status = source->reading == READ_STRUCT ? put_members(writer, source, slot)
                 : source->reading == READ_WRAPPER
                     ? put_members(writer, source, slot - source->offset)
                     : put_time(&writer->out, source, slot);
    return status < 0 ? -1 : put_child_start(&writer->out, source->field, mark);
}

/* The record of a value that is not null. */
INLINE int put_value(Writer *writer, const Source *source, int64_t slot)
{
    uint64_t raw;
    if (source->reading == READ_BYTES)
        return put_slice(&writer->out, source, slot);
    if (source->reading != READ_NUMBER)
        return put_nested(writer, source, slot);
    if (!number_at(source, slot, &raw))
        return -1;
    return raw || !source->field->implicit ? put_number(&writer->out, source->field, raw) : 0;
}

/* ---- Lists and maps, whose items are the slots from `start` to `end` ---- */

static int put_run(Output *out, const Source *items, int64_t start, int64_t end)
{
    size_t mark = written(out);
    while (end-- > start) {
        uint64_t raw;
        if (is_null(items, end) || !number_at(items, end, &raw) || reserve(out, HEAD_ROOM) < 0)
            return -1;
        out->cursor = push_number(out->cursor, items->field->wire_type, raw);
    }
    return put_head(out, items->field, written(out) - mark);
}

/* Never 0, which marks a free place. */
static bool hash_key(const Source *keys, int64_t slot, uint64_t *hash)
{
    Slice text;
    if (keys->reading == READ_BYTES && text_at(keys, slot, &text))
        *hash = hash_text(text);
    else if (keys->reading == READ_NUMBER && number_at(keys, slot, hash))
        *hash = mix_hash(mix_hash(1, *hash), 0);
    else
        return false;
    *hash |= UINT64_C(1) << 63;
    return true;
}

/* Declines a null key or value, and two keys with one hash. */
static int check_entries(Writer *writer, const Source *entries, int64_t start, int64_t end)
{
    if (entries->reading != READ_STRUCT)
        return -1;
    size_t size = 4;
    while (size < 2 * (size_t)(end - start))
        size *= 2;
    if (size > writer->hash_capacity) {
        PyMem_Free(writer->hashes);
        if (!(writer->hashes = PyMem_Calloc(writer->hash_capacity = size, sizeof(uint64_t))))
            return PyErr_NoMemory(), -1;
    }
    uint64_t hash, *hashes = memset(writer->hashes, 0, size * sizeof(uint64_t));
    const Source *keys = &entries->children[0], *values = &entries->children[1];
    for (int64_t slot = start; slot < end; slot++) {
        if (is_null(keys, keys->offset + slot) || is_null(values, values->offset + slot) ||
            !hash_key(keys, keys->offset + slot, &hash))
            return -1;
        size_t place = hash;
        for (; hashes[place & (size - 1)]; place++)
            if (hashes[place & (size - 1)] == hash || place - hash > MOST_PROBES)
                return -1;
        hashes[place & (size - 1)] = hash;
    }
    return 0;
}

static int put_items(Writer *writer, const Source *list, int64_t slot)
{
    const Source *items = list->children;
    int64_t start, end;
    if (!bounds_at(list, slot, &start, &end))
        return -1;
    if (start == end)
        return 0;
    start += items->offset, end += items->offset;
    if (list->field->shape == MAP && check_entries(writer, items, start, end) < 0)
        return -1;
    if (list->field->packed && items->reading == READ_NUMBER)
        return put_run(&writer->out, items, start, end);
    while (end-- > start)
        if (is_null(items, end) || put_value(writer, items, end) < 0)
            return -1;
    return 0;
}

/* ---- Messages ---- */

static int put_members(Writer *writer, const Source *source, int64_t slot)
{
    uint64_t chosen = 0;
    for (size_t i = source->child_count; i-- > 0;) {
        const Source *member = &source->children[i];
        int64_t own = member->offset + slot;
        if (is_null(member, own))
            continue;
        if (member->oneof >= 0) {
            if (chosen >> member->oneof & 1)
                return -1;
            chosen |= UINT64_C(1) << member->oneof;
        }
        bool is_list = member->reading >= READ_LIST;
        if ((is_list ? put_items(writer, member, own) : put_value(writer, member, own)) < 0)
            return -1;
    }
    return 0;
}

static PyObject *row_bytes(Writer *writer, const Source *root, int64_t slot)
{
    writer->out.cursor = writer->out.end;
    if (put_members(writer, root, slot) < 0 || written(&writer->out) > MAX_SIZE)
        return NULL;
    return output_as_bytes(&writer->out);
}

PyObject *list_rows(const Source *root, int64_t count, const Table *table)
{
    Writer writer = {0};
    open_output(&writer.out, table, true, false);
    PyObject *rows = PyList_New(0);
    for (int64_t i = 0; rows && i < count; i++) {
        PyObject *row = row_bytes(&writer, root, root->offset + i);
        if (row == NULL || PyList_Append(rows, row) < 0)
            Py_CLEAR(rows);
        Py_XDECREF(row);
    }
    close_output(&writer.out);
    PyMem_Free(writer.hashes);
    clear_if_protosmith_error(table->state);
    return rows;
}
