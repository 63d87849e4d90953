/* Arrow's buffers, filled from wire bytes with no object a row. _arrow/ has the reference.
 *
 * Unlike the rest of the engine, this reads bytes that nothing has validated, in any buffer,
 * and skips what no column takes. It runs without the GIL unless a comment says otherwise.
 * Its memory is malloc's, since Arrow frees it from any thread. It shares only ready tables
 * with other threads, and a batch is small enough to need no look at signals.
 *
 * Buffers start as zeros, which Arrow reads as null, zero or empty. So a value is put straight
 * into its slot, and a field that is absent costs nothing. */
#ifndef PROTOSMITH_COLUMNS_H
#define PROTOSMITH_COLUMNS_H

#include "wire/scalars.h"

/* DECLINED hands the whole batch to Python. RAISED leaves an exception. */
typedef enum { DONE, DECLINED, NO_MEMORY, RAISED } Status;

/* The first ones are in the order of _FORMS in _arrow/layout.py. */
typedef enum {
    NUMBER_FORM,
    TIMESTAMP_FORM,
    DURATION_FORM,
    WIRE_FORM,
    STRUCT_FORM,
    LIST_FORM,
    MAP_FORM,
    RIVAL_FORM,   /* a oneof's member that has no array, but displaces the others */
    WRAPPER_FORM, /* only in a plan: its column is that of the value inside */
    TEXT_FORM,
    NULL_FORM, /* Arrow's type for items of which there are none */
} Form;

typedef struct Column Column;

/* Owns its buffers, its children and `by_number`. It borrows the rest. */
struct Column {
    uint32_t tag;         /* of one value, in the message that holds it */
    uint32_t wrapped_tag; /* in a wrapper such as Int32Value, or else 0 */
    uint8_t form, kind;
    uint8_t bits; /* of each slot in `values` */
    bool nullable, closed;
    bool is_dense;   /* every slot is put, so `values` need not start as zeros */
    size_t length;   /* the last slot that was put, and one */
    size_t capacity; /* in slots; until there are buffers, 0 */
    Byte *validity;
    Byte *values; /* for text and lists, offsets: only the ends of what was put */
    Byte *text;
    size_t text_size, text_capacity;
    size_t first_capacity;
    Column *children; /* the rivals come last */
    size_t child_count;
    Column **by_number; /* a struct's children, by open addressing */
    uint32_t number_mask;
    Column *oneof;      /* its first member */
    size_t chosen;      /* in that member: the last slot where the oneof was set, and one */
    const Field *field; /* NULL in the root, and for the features of examples */
    /* Of a time: its unit in nanoseconds, and the seconds that fit with any nanos. */
    int tick;
    long long least_seconds, most_seconds;
};

/* columns.c */
void shape_column(Column *column, Form form, Kind kind, bool nullable, size_t first_capacity);
void mark_items(Column *items); /* once they are shaped */
Status add_children(Column *column, size_t count);
Status grow_slots(Column *column, size_t count);
Status grow_text(Column *column, size_t size);
Status put_packed(Column *column, Slice run);
/* Makes a valid array of `length` slots, or declines bad UTF-8 and a map's repeated key. */
Status finish_column(Column *column, size_t length);
void free_column(Column *column);

/* export.c: with the GIL. Moves a finished struct's buffers into an "arrow_array" capsule. */
PyObject *export_batch(Column *root);

/* plan.c: with the GIL. Adds the members of a struct, which the caller frees in any case. */
int read_plan(Column *column, const Table *table, PyObject *plans, size_t rows);

/* The records of a batch, and the references that keep their bytes in place. */
typedef struct {
    Slice *records;
    size_t count, capacity, size;
    PyObject *held;
} Rows;

/* rows.c: with the GIL. `parts` is `Rows.parts` of _arrow/rows.py, and any other item is
 * declined. `rows` starts as zeros, and is the caller's to free. */
Status gather_rows(Rows *rows, PyObject *parts, PyObject *run_class);
void free_rows(Rows *rows);

/* fill.c, examples.c: called with the GIL. */
Status fill_rows(Column *root, const Rows *rows, int depth);
PyObject *fill_examples(const Rows *rows, PyObject *wanted, bool sequences, size_t most_features);

/* arrays.c: `empty` is numpy's. Gives None unless the field and its values are plain. */
PyObject *field_array(PyObject *message, PyObject *name, PyObject *empty, PyObject *dtypes);

/* functions.c: None for DECLINED, and otherwise NULL with an exception. */
PyObject *not_done(Status status);

/* ---- Reading untrusted records. Each returns the position after, or NULL. ---- */

typedef struct {
    uint32_t tag;
    uint64_t number; /* a varint's or a fixed-size value's bits */
    Slice value;     /* what a length prefixes, or a group's records */
} Record;

/* columns.c: leaves the group's records in `value`. */
const Byte *scan_group(const Byte *p, const Byte *end, uint32_t tag, int depth, Slice *value);

INLINE const Byte *scan_varint(const Byte *p, const Byte *end, int longest, uint64_t *value)
{
    if (LIKELY(p < end && *p < 0x80))
        return *value = *p, p + 1;
    uint64_t result = 0;
    for (int i = 0; i < longest && i < end - p; i++) {
        result |= (uint64_t)(p[i] & 0x7F) << (7 * i);
        if (p[i] < 0x80)
            return *value = result, p + i + 1;
    }
    return NULL;
}

/* Groups may nest `depth` deep. A tag that closes one is refused. */
INLINE const Byte *scan_record(const Byte *p, const Byte *end, int depth, Record *record)
{
    uint64_t tag, size;
    if (UNLIKELY(!(p = scan_varint(p, end, 5, &tag)) || tag < 8 || tag > UINT32_MAX))
        return NULL;
    *record = (Record){(uint32_t)tag, 0, {p, p}};
    if ((tag & 7) == LENGTH) {
        if (UNLIKELY(!(p = scan_varint(p, end, 5, &size)) || size > (uint64_t)(end - p)))
            return NULL;
        record->value = (Slice){p, p + size};
        return p + size;
    }
    if ((tag & 7) == VARINT)
        return scan_varint(p, end, 10, &record->number);
    if ((tag & 7) == FIXED64 && end - p >= 8)
        return record->number = load64(p), p + 8;
    if ((tag & 7) == FIXED32 && end - p >= 4)
        return record->number = load32(p), p + 4;
    /* A copy, so that the caller's record can stay in registers. */
    Slice group = {p, p};
    p = (tag & 7) == START_GROUP ? scan_group(p, end, (uint32_t)tag, depth, &group) : NULL;
    record->value = group;
    return p;
}

/* Unlike hash_slice, this reads nothing outside the text. */
INLINE uint64_t hash_text(Slice text)
{
    size_t size = slice_size(text);
    uint64_t hash = size, last = 0;
    if (size >= 8) {
        for (; slice_size(text) > 8; text.start += 8)
            hash = mix_hash(hash, load64(text.start));
        last = load64(text.end - 8);
    } else if (size >= 4) {
        last = (uint64_t)load32(text.start) << 32 | load32(text.end - 4);
    } else if (size > 0) {
        last = (uint64_t)(text.start[0] << 16 | text.start[size / 2] << 8 | text.end[-1]) << 8;
    }
    return mix_hash(mix_hash(hash, last), 0);
}

/* Only keys that were made to collide take more, and Python's own hash is proof against them. */
#define MOST_PROBES 128

INLINE bool same_text(Slice a, Slice b)
{
    return slice_size(a) == slice_size(b) && memcmp(a.start, b.start, slice_size(a)) == 0;
}

/* ---- Putting values. Slots only ever ascend. ---- */

INLINE int32_t *offsets_of(const Column *column) { return (int32_t *)(void *)column->values; }

/* Makes room for a slot, and marks it as not null. */
INLINE Status put_present(Column *column, size_t slot)
{
    if (UNLIKELY(slot >= column->capacity) && grow_slots(column, slot + 1))
        return NO_MEMORY;
    if (column->nullable)
        column->validity[slot / 8] |= (Byte)(1 << slot % 8);
    column->length = slot + 1;
    return DONE;
}

INLINE Status put_bits(Column *column, size_t slot, uint64_t raw)
{
    if (put_present(column, slot))
        return NO_MEMORY;
    if (column->bits == 64) {
        uint64_t value = column->kind == SINT64_KIND ? (uint64_t)unzigzag(raw) : raw;
        memcpy(column->values + 8 * slot, &value, 8);
    } else if (column->bits == 32) {
        uint32_t value = (uint32_t)raw;
        value = column->kind == SINT32_KIND ? (uint32_t)unzigzag(value) : value;
        memcpy(column->values + 4 * slot, &value, 4);
    } else {
        Byte *byte = &column->values[slot / 8];
        *byte = (Byte)((*byte & ~(1 << slot % 8)) | (raw != 0) << slot % 8);
    }
    return DONE;
}

/* A second text for one slot is declined, since the first would go unchecked. */
INLINE Status put_text(Column *column, size_t slot, Slice text)
{
    size_t size = slice_size(text), total = column->text_size + size;
    if (UNLIKELY((slot < column->length && offsets_of(column)[slot + 1]) || total > INT32_MAX))
        return DECLINED;
    if (put_present(column, slot) ||
        (UNLIKELY(total >= column->text_capacity) && grow_text(column, total)))
        return NO_MEMORY;
    memcpy(column->text + column->text_size, text.start, size);
    offsets_of(column)[slot + 1] = (int32_t)(column->text_size = total);
    return DONE;
}

/* The list at `slot` reaches as far as the items that have been put. */
INLINE Status put_list(Column *column, size_t slot)
{
    if (UNLIKELY(column->children->length > INT32_MAX))
        return DECLINED;
    if (put_present(column, slot))
        return NO_MEMORY;
    offsets_of(column)[slot + 1] = (int32_t)column->children->length;
    return DONE;
}

INLINE bool is_stray_number(const Column *column, uint64_t raw)
{
    return UNLIKELY(column->closed) && !declares(column->field, (int32_t)raw);
}

#endif
