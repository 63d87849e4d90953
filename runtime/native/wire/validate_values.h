/* The part of validate.c that knows no messages: the state of its walk, and single values. */
#ifndef PROTOSMITH_VALIDATE_VALUES_H
#define PROTOSMITH_VALIDATE_VALUES_H

#include "wire/blocks.h"
#include "wire/map_keys.h"
#include "wire/scalars.h"

#define PAUSE_BYTES (64 << 20)

/* A message whose walk waits for that of a child. */
typedef struct {
    const Table *table;
    const Field *field; /* the child's */
    const Byte *record, *end;
    uint64_t seen;
} Frame;

typedef struct {
    Backing *backing;
    const Byte *data;
    Facts facts;
    PyThreadState *thread; /* while the lock is let go */
    uintptr_t next_pause;  /* the address at which signals are next looked at */
    uintptr_t head_end;    /* of the backing's head: see `readable` */
    /* A message's frame is at the index of the depth that is left below it. */
    Frame *frames, *lowest;
    /* After a fault: the way to it, innermost first, and the state it was met in. */
    PyObject *trail;
    int fault_depth;
    uint32_t fault_group;
    /* If that was within an unknown group: the innermost one, and its record at fault. */
    struct {
        Py_ssize_t record;
        uint32_t tag;
        int depth;
    } skipped;
    MapKeys keys;
} Walk;

/* Notes that the encoder would not write the record at `p` as it stands. */
static NOINLINE void mark_odd(Walk *walk, const Byte *p)
{
    Backing *backing = walk->backing;
    uint32_t offset = (uint32_t)(p - walk->data), block = offset / ODD_BLOCK;
    /* Only at the first mark, so that none is missing. Without memory, the range will do. */
    if (walk->facts.odd_end == 0 && backing->odd_blocks == NULL)
        backing->odd_blocks = PyMem_RawCalloc(backing->size / ODD_BLOCK / 64 + 1, sizeof(uint64_t));
    if (backing->odd_blocks)
        backing->odd_blocks[block / 64] |= UINT64_C(1) << block % 64;
    walk->facts.odd_start = Py_MIN(walk->facts.odd_start, offset);
    walk->facts.odd_end = Py_MAX(walk->facts.odd_end, offset + 1);
}

/* ---- The interpreter lock ---- */

static void take_lock(Walk *walk)
{
    if (walk->thread)
        PyEval_RestoreThread(walk->thread);
    walk->thread = NULL;
}

INLINE void drop_lock(Walk *walk)
{
    walk->thread = walk->backing->size >= LEAST_UNLOCKED ? PyEval_SaveThread() : NULL;
}

/* Runs Python, for signals and to make a table ready. On failure it keeps the lock. */
static NOINLINE bool pause_walk(Walk *walk, Table *table, const Byte *p)
{
    take_lock(walk);
    if (PyErr_CheckSignals() < 0 || ensure_ready(table) < 0)
        return false;
    walk->next_pause = (uintptr_t)p + PAUSE_BYTES;
    drop_lock(walk);
    return true;
}

/* ---- Values ---- */

INLINE const Byte *read_varint(const Byte *p, const Byte *end, int longest, uint64_t *value)
{
    uint64_t result = 0;
    for (int i = 0; i < longest && p + i < end; i++) {
        result |= (uint64_t)(p[i] & 0x7F) << (7 * i);
        if (p[i] < 0x80)
            return *value = result, p + i + 1;
    }
    return NULL;
}

INLINE const Byte *read_tag(const Byte *p, const Byte *end, uint32_t *tag)
{
    uint64_t value;
    if (!(p = read_varint(p, end, 5, &value)) || value > UINT32_MAX || value < 8)
        return NULL;
    return *tag = (uint32_t)value, p;
}

INLINE uint32_t tag_at(const Byte *record) { return take_tag(&record); }

static NOINLINE const Byte *read_long_tag(Walk *walk, const Byte *record, const Byte *end)
{
    uint32_t tag;
    const Byte *p = read_tag(record, end, &tag);
    if (p == NULL || tag == no_field.tag)
        return NULL;
    if (p[-1] == 0)
        mark_odd(walk, record);
    return p;
}

/* Returns where the value starts. */
INLINE const Byte *read_length(Walk *walk, const Byte *p, const Byte *end, const Byte **stop)
{
    uint64_t size = *p;
    if (LIKELY(size < 0x80)) {
        p++;
    } else if (LIKELY(end - p > 1 && (Byte)(p[1] - 1) < 0x7F)) {
        size += ((uint64_t)p[1] << 7) - 0x80;
        p += 2;
    } else {
        const Byte *start = p;
        if (!(p = read_varint(p, end, 5, &size)))
            return NULL;
        if (UNLIKELY(p[-1] == 0))
            mark_odd(walk, start);
    }
    if (UNLIKELY((uintptr_t)p + size > (uintptr_t)end))
        return NULL;
    *stop = p + size;
    return p;
}

INLINE void note_stray(Walk *walk, const Byte *p)
{
    walk->facts.has_strays = walk->facts.may_lack_required = true;
    mark_odd(walk, p);
}

INLINE bool takes_any_number(const Field *field)
{
    return field->kind != BOOL_KIND && !field->closed;
}

/* Sets `odd` if the encoder would write other bytes for the value. */
INLINE const Byte *check_number(Walk *walk, const Field *field, const Byte *p, const Byte *end,
                                bool *odd)
{
    uint64_t value;
    const Byte *after = read_varint(p, end, 10, &value);
    if (after == NULL)
        return NULL;
    *odd = (after - p > 1 && after[-1] == 0) || (after - p == 10 && after[-1] > 1) ||
           value != canonical_number(field, value) || (field->implicit && value == 0);
    if (field->closed && !is_declared(field, value))
        note_stray(walk, p);
    return after;
}

static NOINLINE const Byte *check_varint(Walk *walk, const Field *field, const Byte *p,
                                         const Byte *end)
{
    /* A small negative number, which is common and has the most bytes. */
    if (end - p >= 10 && (load64(p) | 0x7F) == UINT64_MAX && p[8] == 0xFF && p[9] == 1 &&
        (field->kind == INT32_KIND || field->kind == INT64_KIND))
        return p + 10;
    bool odd = false;
    const Byte *after = check_number(walk, field, p, end, &odd);
    if (odd)
        mark_odd(walk, p);
    return after;
}

/* Any integer field takes two to four bytes as they stand, unless they are padded. */
INLINE const Byte *check_long_varint(Walk *walk, const Field *field, const Byte *p, const Byte *end)
{
    if (LIKELY(*p >= 0x80 && takes_any_number(field)))
        for (int i = 1; i < 4 && p + i < end && p[i]; i++)
            if (p[i] < 0x80)
                return p + i + 1;
    return check_varint(walk, field, p, end);
}

static NOINLINE bool check_each_varint(Walk *walk, const Field *field, Slice run)
{
    for (const Byte *p = run.start; p < run.end;) {
        bool odd = false;
        if (!(p = check_number(walk, field, p, run.end, &odd)))
            return false;
        if (odd) {
            walk->facts.has_odd_packing = true;
            mark_odd(walk, run.start);
        }
    }
    return true;
}

INLINE const Byte *check_packed(Walk *walk, const Field *field, const Byte *p, const Byte *end)
{
    Slice run;
    if (!(run.start = read_length(walk, p, end, &run.end)))
        return NULL;
    if (UNLIKELY(run.start == run.end))
        mark_odd(walk, p);
    if (field->wire_type != VARINT)
        return slice_size(run) & (fixed_size(field) - 1) ? NULL : run.end;
    if (UNLIKELY(run.end[-1] >= 0x80))
        return NULL;
    bool plain =
        takes_any_number(field) && (uintptr_t)run.start >= walk->head_end && are_short_varints(run);
    return LIKELY(plain) || check_each_varint(walk, field, run) ? run.end : NULL;
}

INLINE const Byte *check_text(Walk *walk, const Field *field, const Byte *p, const Byte *end,
                              bool verified)
{
    Slice value;
    if (UNLIKELY(!(value.start = read_length(walk, p, end, &value.end))))
        return NULL;
    if (verified && LIKELY(slice_size(value) - 1 < 32) &&
        LIKELY((uintptr_t)value.end >= walk->head_end) && LIKELY(is_short_ascii(value)))
        return value.end;
    if (UNLIKELY(value.start == value.end)) {
        if (field->implicit)
            mark_odd(walk, p);
        return value.end;
    }
    return !verified || (slice_size(value) > 32 && is_long_ascii(value)) || is_utf8(value)
               ? value.end
               : NULL;
}

INLINE const Byte *check_fixed(Walk *walk, const Field *field, const Byte *p, const Byte *end,
                               int wire_type)
{
    const Byte *value = p;
    if (UNLIKELY(end - p < (wire_type == FIXED32 ? 4 : 8)))
        return NULL;
    if (take_number(&p, wire_type) == 0 && UNLIKELY(field->implicit))
        mark_odd(walk, value);
    return p;
}

/* For any value that is not a message. */
INLINE const Byte *check_value(Walk *walk, const Field *field, Check check, const Byte *p,
                               const Byte *end)
{
    if (check == CHECK_UTF8)
        return check_text(walk, field, p, end, true);
    if (check == CHECK_VARINT) {
        bool plain = (Byte)(*p - field->plain_low) < field->plain_count;
        return LIKELY(plain) ? p + 1 : check_long_varint(walk, field, p, end);
    }
    if (check == CHECK_BYTES)
        return check_text(walk, field, p, end, false);
    if (check == CHECK_PACKED)
        return check_packed(walk, field, p, end);
    return check == CHECK_FIXED32 ? check_fixed(walk, field, p, end, FIXED32)
                                  : check_fixed(walk, field, p, end, FIXED64);
}

#endif
