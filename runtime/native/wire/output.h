/* Writing the wire format from back to front, so that each length is known before it is due.
 *
 * Functions named `put_` write in front of what is there and return 0. On failure they
 * return -1: with an exception, or without one to leave the message to the Python encoder,
 * which finds and words the fault. Functions named `push_` need the room reserved. */
#ifndef PROTOSMITH_OUTPUT_H
#define PROTOSMITH_OUTPUT_H

#include "wire/wire.h"

/* For a tag and a varint or short string, which are stored with wider writes. */
#define HEAD_ROOM 48

/* What a walk sets aside while it goes deeper. */
typedef union {
    struct {
        const Byte *start; /* of the value, without a length or closing tag */
        uint32_t size;
        uint32_t rank; /* the field's index, then two bits of Form: see rewrite.c */
    } record;
    struct {
        PyObject *key, *value; /* owned */
    } pair;
} Item;

INLINE Slice slice_of(Item item)
{
    return (Slice){item.record.start, item.record.start + item.record.size};
}

/* A large value, which is not copied into the buffer but joined to it at the end. */
typedef struct {
    PyObject *owner; /* owned: bytes or a memoryview */
    Slice value;
    size_t buffered; /* how many of the buffer's bytes come after it */
} Piece;

typedef struct {
    Byte *cursor, *start, *end;
    /* From the last to the first. None is made unless `least_piece` is lowered. */
    Piece *pieces;
    size_t piece_count, piece_bytes, least_piece;
    bool partial, deterministic;
    bool for_format; /* a writer will walk the bytes, with only a registry to name extensions */
    const Table *root;
    /* A stack that moves when it grows, so walks hold indexes into it. */
    Item *items;
    size_t item_count, item_capacity;
} Output;

void open_output(Output *out, const Table *root, bool partial, bool deterministic);
void close_output(Output *out);
int grow_output(Output *out, size_t size);
int grow_items(Output *out, size_t count);
int put_piece(Output *out, PyObject *owner, Slice value);
PyObject *output_as_bytes(const Output *out);
PyObject *output_as_parts(const Output *out); /* a list of bytes and memoryviews */
int refuse_size(const Table *table);

/* encode.c: locks the message. */
int put_message(Output *out, Message *message, int depth);

/* unknown.c: writes the unknown fields and extensions of a locked message that has some. */
int put_unknown_fields(Output *out, Message *message, int depth);
/* Declines if the `size` bytes just written, a message's unknown fields, lack a required one. */
int check_unknown_fields(const Output *out, const Table *table, size_t size);

/* rewrite.c: writes the canonical form of one field's records within `span`. */
int put_rewritten(Output *out, const Field *field, const Backing *backing, Slice span, int depth);

/* entries.c. Both merge repeated keys as a dict would, and need at least two entries. */

/* Sorts the `size` bytes of entries just written, which must hold no Piece. */
int sort_entries(Output *out, const Field *field, size_t size, size_t count);
/* For entries still to be written. Sorts them if the output is deterministic. */
int settle_items(const Output *out, const Field *field, Item *items, size_t *count);

INLINE size_t buffered(const Output *out) { return (size_t)(out->end - out->cursor); }
INLINE size_t written(const Output *out) { return buffered(out) + out->piece_bytes; }

INLINE bool has_room(const Output *out, size_t size)
{
    return (size_t)(out->cursor - out->start) >= size;
}

INLINE int reserve(Output *out, size_t size)
{
    return LIKELY(has_room(out, size)) ? 0 : grow_output(out, size);
}

INLINE int reserve_items(Output *out, size_t count)
{
    return LIKELY(out->item_capacity - out->item_count >= count) ? 0 : grow_items(out, count);
}

INLINE Byte *push_varint(Byte *cursor, uint64_t value)
{
    if (LIKELY(value < 0x80)) {
        *--cursor = (Byte)value;
        return cursor;
    }
    if (LIKELY(value < 0x4000)) {
        cursor[-1] = (Byte)(value >> 7);
        cursor[-2] = (Byte)(value | 0x80);
        return cursor - 2;
    }
    cursor -= varint_size(value);
    write_varint(cursor, value);
    return cursor;
}

INLINE Byte *push_number(Byte *cursor, int wire_type, uint64_t raw)
{
    if (wire_type == VARINT)
        return push_varint(cursor, raw);
    if (wire_type == FIXED32)
        return memcpy(cursor - 4, &raw, 4);
    return memcpy(cursor - 8, &raw, 8);
}

INLINE Byte *push_tag_word(Byte *cursor, uint64_t word, size_t size)
{
    memcpy(cursor - 8, &word, 8);
    return cursor - size;
}

INLINE Byte *push_tag(Byte *cursor, const Field *field)
{
    return push_tag_word(cursor, field->tag_word, field->tag_size);
}

/* A string or bytes value with its length. 32 bytes before its end must be readable. */
INLINE Byte *push_delimited(Byte *cursor, Slice value)
{
    size_t size = slice_size(value);
    if (LIKELY(size <= 32))
        memcpy(cursor - 32, value.end - 32, 32);
    else
        memcpy(cursor - size, value.start, size);
    return push_varint(cursor - size, size);
}

/* Writes the tag and length in front of a value of `size` bytes. */
INLINE int put_head(Output *out, const Field *field, size_t size)
{
    if (reserve(out, HEAD_ROOM) < 0)
        return -1;
    out->cursor = push_tag(push_varint(out->cursor, size), field);
    return 0;
}

INLINE int put_bytes(Output *out, const void *data, size_t size)
{
    if (reserve(out, size) < 0)
        return -1;
    out->cursor = memcpy(out->cursor - size, data, size);
    return 0;
}

/* The same, for bytes that `owner` keeps unchanged. */
INLINE int put_owned(Output *out, PyObject *owner, Slice value)
{
    if (UNLIKELY(slice_size(value) >= out->least_piece))
        return put_piece(out, owner, value);
    return put_bytes(out, value.start, slice_size(value));
}

/* `owner` is as for put_owned, or NULL. */
INLINE int put_delimited(Output *out, const Field *field, PyObject *owner, Slice value)
{
    if (UNLIKELY(slice_size(value) >= out->least_piece) && owner)
        return put_piece(out, owner, value) < 0 ? -1 : put_head(out, field, slice_size(value));
    if (reserve(out, slice_size(value) + HEAD_ROOM) < 0)
        return -1;
    out->cursor = push_tag(push_delimited(out->cursor, value), field);
    return 0;
}

INLINE int put_number(Output *out, const Field *field, uint64_t raw)
{
    if (reserve(out, HEAD_ROOM) < 0)
        return -1;
    out->cursor = push_tag(push_number(out->cursor, field->wire_type, raw), field);
    return 0;
}

/* What follows a child's records: a group's closing tag. Sets where the records end. */
INLINE int put_child_end(Output *out, const Field *field, size_t *mark)
{
    if (UNLIKELY(field->wire_type == START_GROUP)) {
        if (reserve(out, HEAD_ROOM) < 0)
            return -1;
        out->cursor = push_varint(out->cursor, field->tag + 1);
    }
    *mark = written(out);
    return 0;
}

INLINE int put_child_start(Output *out, const Field *field, size_t mark)
{
    if (LIKELY(field->wire_type != START_GROUP))
        return put_head(out, field, written(out) - mark);
    if (reserve(out, HEAD_ROOM) < 0)
        return -1;
    out->cursor = push_tag(out->cursor, field);
    return 0;
}

/* An extension may be imported after validation, so what is inside one is not a fact. */
INLINE bool may_lack_required(const Output *out, const Facts *facts)
{
    return facts->may_lack_required ||
           (UNLIKELY(facts->has_extensions) && LOAD_ACQUIRE(out->root->state->checks_extensions));
}

/* Whether records that may nest `depth` levels further can go out as they are. */
INLINE bool may_copy(const Output *out, const Backing *backing, Slice records, int depth)
{
    const Facts *facts = &backing->facts;
    return is_canonical(backing, records) && facts->depth <= depth &&
           (out->partial || !may_lack_required(out, facts)) &&
           !(out->deterministic && facts->has_maps);
}

#endif
