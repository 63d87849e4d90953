/* Reading the wire format.
 *
 * Some loads end at a value's end and start up to 32 bytes before that, which saves a branch on
 * its size. The header of a bytes object allows that; for a Backing's data, see `readable`.
 * Functions named `take_` and `skip_` trust validated bytes. */
#ifndef PROTOSMITH_WIRE_H
#define PROTOSMITH_WIRE_H

#include "message.h"

typedef char bytes_header_allows_early_loads[offsetof(PyBytesObject, ob_sval) >= 32 ? 1 : -1];

enum { VARINT, FIXED64, LENGTH, START_GROUP, END_GROUP, FIXED32 };

#define HIGH_BITS UINT64_C(0x8080808080808080)
#define LOW_BITS UINT64_C(0x7F7F7F7F7F7F7F7F)

typedef struct {
    const Byte *start, *end;
} Slice;

INLINE size_t slice_size(Slice slice) { return (size_t)(slice.end - slice.start); }

INLINE Slice bytes_slice(PyObject *bytes)
{
    const Byte *start = (const Byte *)PyBytes_AS_STRING(bytes);
    return (Slice){start, start + PyBytes_GET_SIZE(bytes)};
}

INLINE uint64_t load64(const void *p)
{
    uint64_t word;
    memcpy(&word, p, 8);
    return word;
}

INLINE uint32_t load32(const void *p)
{
    uint32_t word;
    memcpy(&word, p, 4);
    return word;
}

/* 32 clear bytes, then 32 set ones: a window into it keeps the last bytes of a load. */
extern const Byte tail_masks[64];

/* No bytes, with zeros on both sides: it reads as the default of any scalar. */
extern const Byte zero_bytes[64];
#define NOTHING ((Slice){zero_bytes + 32, zero_bytes + 32})

/* Word `back` (0 is the last) of the 32 bytes before `end`, zeroed but for the last `size`. */
INLINE uint64_t tail_word(const Byte *end, size_t size, int back)
{
    return load64(end - 8 - 8 * back) & load64(tail_masks + size + 24 - 8 * back);
}

bool is_long_ascii(Slice text);
bool is_utf8(Slice text);

INLINE bool is_ascii(Slice text)
{
    size_t size = slice_size(text);
    if (UNLIKELY(size > 32))
        return is_long_ascii(text);
    uint64_t all = tail_word(text.end, size, 0) | tail_word(text.end, size, 1) |
                   tail_word(text.end, size, 2) | tail_word(text.end, size, 3);
    return !(all & HIGH_BITS);
}

INLINE uint64_t mix_hash(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 32;
}

INLINE uint64_t hash_slice(Slice text)
{
    uint64_t hash = slice_size(text);
    for (; slice_size(text) > 8; text.start += 8)
        hash = mix_hash(hash, load64(text.start));
    return mix_hash(hash, tail_word(text.end, slice_size(text), 0));
}

INLINE uint64_t take_varint(const Byte **cursor)
{
    const Byte *p = *cursor;
    uint64_t value = *p++;
    if (UNLIKELY(value >= 0x80)) {
        value &= 0x7F;
        int shift = 7;
        do {
            value |= (uint64_t)(*p & 0x7F) << shift;
            shift += 7;
        } while (*p++ >= 0x80);
    }
    *cursor = p;
    return value;
}

INLINE uint32_t take_tag(const Byte **cursor) { return (uint32_t)take_varint(cursor); }

INLINE Slice take_delimited(const Byte **cursor)
{
    size_t size = (size_t)take_varint(cursor);
    Slice slice = {*cursor, *cursor + size};
    *cursor = slice.end;
    return slice;
}

/* A group's records; the cursor moves past its closing tag. */
Slice take_group(const Byte **cursor);

/* The bits of a varint or fixed-size value. */
INLINE uint64_t take_number(const Byte **cursor, int wire_type)
{
    if (wire_type == VARINT)
        return take_varint(cursor);
    const Byte *p = *cursor;
    *cursor += wire_type == FIXED32 ? 4 : 8;
    return wire_type == FIXED32 ? load32(p) : load64(p);
}

/* Any value, without its length prefix or closing tag. */
INLINE Slice take_value(const Byte **cursor, int wire_type)
{
    if (LIKELY(wire_type == LENGTH))
        return take_delimited(cursor);
    const Byte *start = *cursor;
    if (wire_type == START_GROUP) {
        /* A copy, so that the caller's cursor can stay in a register. */
        const Byte *after = start;
        Slice group = take_group(&after);
        *cursor = after;
        return group;
    }
    take_number(cursor, wire_type);
    return (Slice){start, *cursor};
}

/* Whether a tag belongs to the field, in its own packing or the other one. */
INLINE bool accepts_tag(const Field *field, uint32_t tag)
{
    return LIKELY(tag == field->tag) || (field->packable && tag >> 3 == field->number &&
                                         ((tag & 7) == LENGTH || (tag & 7) == field->wire_type));
}

INLINE bool is_packed_tag(const Field *field, uint32_t tag)
{
    return field->packable && (tag & 7) == LENGTH;
}

INLINE size_t fixed_size(const Field *field) { return field->wire_type == FIXED32 ? 4 : 8; }

/* The bits that the encoder would write for a value read as `raw`. */
INLINE uint64_t canonical_number(const Field *field, uint64_t raw)
{
    switch (field->kind) {
    case INT32_KIND:
    case ENUM_KIND:
        return (uint64_t)(int64_t)(int32_t)raw;
    case UINT32_KIND:
    case SINT32_KIND:
        return (uint32_t)raw;
    case BOOL_KIND:
        return raw != 0;
    default:
        return raw;
    }
}

INLINE int64_t unzigzag(uint64_t raw) { return (int64_t)(raw >> 1) ^ -(int64_t)(raw & 1); }
INLINE uint64_t zigzag(int64_t value) { return (uint64_t)value << 1 ^ (uint64_t)(value >> 63); }

/* Writes forwards, and returns the end. */
INLINE Byte *write_varint(Byte *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (Byte)(value | 0x80);
    *out++ = (Byte)value;
    return out;
}

INLINE size_t varint_size(uint64_t value)
{
#if HAS_GNU_C
    return (size_t)((63 - __builtin_clzll(value | 1)) * 9 + 73) / 64;
#else
    size_t size = 1;
    for (; value >= 0x80; value >>= 7)
        size++;
    return size;
#endif
}

INLINE Slice span_slice(const Backing *backing, Cell span)
{
    return (Slice){backing->data + span_start(span), backing->data + span_end(span)};
}

#define MARGIN 32

INLINE Slice whole_slice(const Backing *backing)
{
    return (Slice){backing->data, backing->data + backing->size};
}

/* The same bytes, in a place where MARGIN bytes before their end can be read. */
INLINE Slice readable(const Backing *backing, Slice value)
{
    size_t end = (uintptr_t)value.end - (uintptr_t)backing->data;
    if (LIKELY(end >= backing->head_size))
        return value;
    return (Slice){backing->head + MARGIN + end - slice_size(value), backing->head + MARGIN + end};
}

/* For offsets `start` < `end`. */
INLINE bool has_odd_block(const uint64_t *blocks, size_t start, size_t end)
{
    size_t first = start / ODD_BLOCK, last = (end - 1) / ODD_BLOCK, word = first / 64;
    uint64_t bits = blocks[word] & UINT64_MAX << first % 64;
    while (word < last / 64) {
        if (bits)
            return true;
        bits = blocks[++word];
    }
    return bits << (63 - last % 64);
}

/* Whether whole records are exactly what the encoder would write for them. */
INLINE bool is_canonical(const Backing *backing, Slice records)
{
    size_t start = (size_t)(records.start - backing->data),
           end = (size_t)(records.end - backing->data);
    if (LIKELY(end <= backing->facts.odd_start) || start >= backing->facts.odd_end)
        return true;
    /* An empty map entry is odd, and is marked on both sides. */
    return backing->odd_blocks && start < end && !has_odd_block(backing->odd_blocks, start, end);
}

#endif
