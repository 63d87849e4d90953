/* The one walk over untrusted bytes. It makes no objects, and notes the Facts that let
 * later steps trust, copy or skip those bytes.
 *
 * Functions here return the position after what they checked, or NULL. Those that start at a
 * value need at least one byte of it. A large input is walked without the interpreter lock. */
#include "wire/scalars.h"

/* Hashes of map keys that are remembered at once, in all and for one map. */
#define KEY_SLOTS 512
#define MOST_KEYS 128

#define PAUSE_BYTES (64 << 20)

typedef struct {
    Backing *backing;
    const Byte *data;
    Facts facts;
    PyThreadState *thread; /* while the lock is let go */
    uintptr_t next_pause;  /* the address at which signals are next looked at */
    uintptr_t head_end;    /* of the backing's head: see `readable` */
    int least_depth;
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
    size_t key_count;
    uint32_t keys[KEY_SLOTS];
} Walk;

static const Byte *check_message(Walk *walk, const Table *table, const Byte *p, const Byte *end,
                                 int depth);
static const Byte *check_group(Walk *walk, const Table *table, const Byte *p, const Byte *end,
                               int depth, uint32_t group);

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

/* Returns where the value starts. */
INLINE const Byte *read_length(Walk *walk, const Byte *p, const Byte *end, const Byte **stop)
{
    uint64_t size = *p;
    if (LIKELY(size < 0x80)) {
        p++;
    } else {
        const Byte *start = p;
        if (!(p = read_varint(p, end, 5, &size)))
            return NULL;
        if (UNLIKELY(p[-1] == 0))
            mark_odd(walk, start);
    }
    if (UNLIKELY((ptrdiff_t)size > end - p))
        return NULL;
    *stop = p + size;
    return p;
}

INLINE void note_stray(Walk *walk, const Byte *p)
{
    walk->facts.has_strays = walk->facts.may_lack_required = true;
    mark_odd(walk, p);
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

static const Byte *check_varint(Walk *walk, const Field *field, const Byte *p, const Byte *end)
{
    bool odd = false;
    const Byte *after = check_number(walk, field, p, end, &odd);
    if (odd)
        mark_odd(walk, p);
    return after;
}

/* The high bit of each byte of the word at `p` that ends a padded varint, or is the
 * fourth of a long one. The length before a packed run keeps earlier bytes out of it. */
INLINE uint64_t suspect_bytes(const Byte *p)
{
    uint64_t word = load64(p), before = load64(p - 1);
    uint64_t zeros = ~(((word & LOW_BITS) + LOW_BITS) | word);
    return before & (zeros | (word & load64(p - 2) & load64(p - 3)));
}

INLINE bool are_short_varints(Slice run)
{
    uint64_t suspects = 0;
    for (; slice_size(run) > 8; run.start += 8)
        suspects |= suspect_bytes(run.start);
    suspects |= suspect_bytes(run.end - 8) & load64(tail_masks + 24 + slice_size(run));
    return !(suspects & HIGH_BITS);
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
    bool plain = field->kind != BOOL_KIND && !field->closed &&
                 (uintptr_t)run.start >= walk->head_end && are_short_varints(run);
    return plain || check_each_varint(walk, field, run) ? run.end : NULL;
}

/* ---- Records that no field takes ---- */

INLINE bool descend(Walk *walk, int depth)
{
    if (UNLIKELY(depth <= walk->least_depth)) {
        if (depth == 0)
            return false;
        walk->least_depth = depth - 1;
    }
    return true;
}

static const Byte *check_unknown(Walk *walk, uint32_t tag, const Byte *p, const Byte *end,
                                 int depth);

static const Byte *check_unknown_group(Walk *walk, uint32_t tag, const Byte *p, const Byte *end,
                                       int depth)
{
    const Byte *record;
    uint32_t inner;
    do {
        record = p;
        if ((p = read_tag(p, end, &inner)) && inner == tag + 1)
            return p;
    } while (p && (p = check_unknown(walk, inner, p, end, depth - 1)));
    if (walk->skipped.tag == 0) {
        walk->skipped.record = record - walk->data;
        walk->skipped.tag = tag;
        walk->skipped.depth = depth;
    }
    return NULL;
}

static const Byte *check_unknown(Walk *walk, uint32_t tag, const Byte *p, const Byte *end,
                                 int depth)
{
    uint64_t ignored;
    switch (tag & 7) {
    case VARINT:
        return read_varint(p, end, 10, &ignored);
    case FIXED32:
        return end - p >= 4 ? p + 4 : NULL;
    case FIXED64:
        return end - p >= 8 ? p + 8 : NULL;
    case LENGTH:
        return p < end && read_length(walk, p, end, &p) ? p : NULL;
    case START_GROUP:
        if (!descend(walk, depth))
            return NULL;
        return check_unknown_group(walk, tag, p, end, depth);
    default:
        return NULL;
    }
}

/* A MessageSet item is a group of an extension's number and its message, in any order. */
static bool check_set_item(Walk *walk, const Table *extensions, const Byte *p, int depth)
{
    Slice item = take_group(&p), message = {NULL, NULL};
    const Field *field = NULL;
    for (p = item.start; p < item.end;) {
        uint32_t tag = take_tag(&p);
        Slice value = take_value(&p, tag & 7);
        if (tag == (3 << 3 | LENGTH) && message.start == NULL)
            message = value;
        if (tag == (2 << 3 | VARINT) && field == NULL) {
            uint64_t number = take_varint(&value.start);
            field = number <= UINT32_MAX ? find_field(extensions, (uint32_t)number) : &no_field;
        }
    }
    if (field == NULL || field->child == NULL || message.start == NULL)
        return true;
    return (is_ready(field->child) || pause_walk(walk, field->child, p)) &&
           check_message(walk, field->child, message.start, message.end, depth - 1);
}

/* The extended message names an extension's record itself. */
static bool forget_last_visit(Walk *walk)
{
    Py_ssize_t size = walk->trail ? PyList_GET_SIZE(walk->trail) : 0;
    if (size <= 1 || PyErr_Occurred() || PyList_SetSlice(walk->trail, size - 1, size, NULL) < 0)
        Py_CLEAR(walk->trail);
    return false;
}

/* Extensions stay as bytes, so all that matters is whether they are valid. */
static bool check_extension(Walk *walk, const Table *table, uint32_t tag, Slice record,
                            const Byte *value, int depth)
{
    Facts facts = walk->facts;
    bool valid = true;
    if (table->message_set && tag == (1 << 3 | START_GROUP))
        valid = check_set_item(walk, table->extensions, value, depth);
    else if (accepts_tag(find_field(table->extensions, tag >> 3), tag))
        valid = check_message(walk, table->extensions, record.start, record.end, depth) ||
                forget_last_visit(walk);
    walk->facts = facts;
    return valid;
}

/* A record without its field's own tag: the other packing, an extension or an unknown one. */
static NOINLINE const Byte *check_other(Walk *walk, const Table *table, const Byte *record,
                                        const Byte *end, int depth)
{
    uint32_t tag;
    const Byte *p = read_tag(record, end, &tag);
    if (p == NULL || p == end)
        return NULL;
    const Field *field = find_field(table, tag >> 3);
    if (field != &no_field && accepts_tag(field, tag)) {
        mark_odd(walk, record);
        if (is_packed_tag(field, tag))
            return check_packed(walk, field, p, end);
        return field->wire_type == VARINT ? check_varint(walk, field, p, end)
                                          : check_unknown(walk, tag, p, end, depth);
    }
    if (table->is_entry)
        mark_odd(walk, record);
    walk->facts.has_extensions |= table->extendable;
    const Byte *after = check_unknown(walk, tag, p, end, depth);
    if (after && table->extensions &&
        !check_extension(walk, table, tag, (Slice){record, after}, p, depth))
        return NULL;
    if (after == NULL && table->extensions && !table->message_set && (tag & 7) == START_GROUP &&
        accepts_tag(find_field(table->extensions, tag >> 3), tag)) {
        /* A broken group is explained by its own fields. */
        walk->skipped.tag = 0;
        check_extension(walk, table, tag, (Slice){record, end}, p, depth);
    }
    return after;
}

/* ---- Faults ---- */

static Py_ssize_t count_earlier(const Byte *start, const Byte *record, const Byte *end)
{
    uint32_t wanted;
    Py_ssize_t count = 0;
    if (record == end || !read_tag(record, end, &wanted))
        return 0;
    while (start < record) {
        uint32_t tag = take_tag(&start);
        take_value(&start, tag & 7);
        count += tag == wanted;
    }
    return count;
}

/* Adds a Visit, as in _engine/python/error_paths.py, to the trail. */
static NOINLINE const Byte *fail(Walk *walk, const Table *table, Slice message, const Byte *record,
                                 int depth, uint32_t group)
{
    take_lock(walk);
    if (PyErr_Occurred())
        return NULL;
    if (walk->trail == NULL) {
        walk->fault_depth = depth;
        walk->fault_group = group;
        if (!(walk->trail = PyList_New(0)))
            return NULL;
    }
    PyObject *visit =
        Py_BuildValue("(Onnn)", table->spec, record - walk->data, message.end - walk->data,
                      count_earlier(message.start, record, message.end));
    if (visit)
        PyList_Append(walk->trail, visit);
    Py_XDECREF(visit);
    return NULL;
}

/* ---- Messages ---- */

INLINE bool may_enter(Walk *walk, const Field *field, const Byte *p, int depth)
{
    bool may_go_on = is_ready(field->child) && LIKELY((uintptr_t)p < walk->next_pause);
    return descend(walk, depth) && (may_go_on || pause_walk(walk, field->child, p));
}

/* Whether the key that leads a valid entry may have come before in this map. */
INLINE bool may_repeat_key(Walk *walk, size_t first_key, uint64_t *filter, Slice entry)
{
    if (entry.start == entry.end || walk->key_count == KEY_SLOTS ||
        walk->key_count - first_key == MOST_KEYS)
        return true;
    const Byte *p = entry.start;
    uint32_t tag = take_tag(&p);
    uint32_t hash = (uint32_t)hash_slice(readable(walk->backing, take_value(&p, tag & 7)));
    uint64_t bit = UINT64_C(1) << (hash >> 26);
    bool found = false;
    if (*filter & bit)
        for (size_t i = first_key; i < walk->key_count; i++)
            found |= walk->keys[i] == hash;
    *filter |= bit;
    walk->keys[walk->key_count++] = hash;
    return found;
}

/* Whether the field's tag comes next, with more after it. */
INLINE bool starts_with_tag(const Field *field, const Byte *p, const Byte *end)
{
    if (end - p <= field->tag_size)
        return false;
    return field->tag_size == 1 ? *p == field->tag
                                : memcmp(p, (const Byte *)(&field->tag_word + 1) - field->tag_size,
                                         field->tag_size) == 0;
}

/* Checks a run of entries. `record` follows the one in hand, for the sake of a fault. */
static NOINLINE const Byte *check_map(Walk *walk, const Field *field, const Byte **record,
                                      const Byte *p, const Byte *end, int depth)
{
    size_t first_key = walk->key_count;
    uint64_t filter = 0;
    bool doubtful = false;
    walk->facts.has_maps = true;
    for (;;) {
        Slice entry;
        if (!(entry.start = read_length(walk, p, end, &entry.end)) || !descend(walk, depth) ||
            !check_message(walk, field->child, entry.start, entry.end, depth - 1))
            return NULL;
        if (!doubtful && (doubtful = may_repeat_key(walk, first_key, &filter, entry)))
            mark_odd(walk, *record);
        if (!starts_with_tag(field, entry.end, end)) {
            walk->key_count = first_key;
            return entry.end;
        }
        *record = entry.end;
        p = entry.end + field->tag_size;
    }
}

INLINE const Byte *check_value(Walk *walk, const Field *field, const Byte **record, const Byte *p,
                               const Byte *end, int depth)
{
    Slice value;
    if (field->check == CHECK_VARINT) {
        bool plain = *p < 0x80 && (Byte)(*p - field->plain_low) <= field->plain_span;
        return LIKELY(plain) ? p + 1 : check_varint(walk, field, p, end);
    }
    if (field->check <= CHECK_MESSAGE) {
        if (UNLIKELY(!(value.start = read_length(walk, p, end, &value.end))))
            return NULL;
        if (field->check == CHECK_MESSAGE)
            return may_enter(walk, field, p, depth) &&
                           check_message(walk, field->child, value.start, value.end, depth - 1)
                       ? value.end
                       : NULL;
        if (UNLIKELY(value.start == value.end) && field->implicit)
            mark_odd(walk, p);
        return field->check == CHECK_BYTES ||
                       LIKELY((uintptr_t)value.end >= walk->head_end && is_ascii(value)) ||
                       is_utf8(value)
                   ? value.end
                   : NULL;
    }
    if (field->check <= CHECK_FIXED64) {
        if (UNLIKELY(end - p < (ptrdiff_t)fixed_size(field)))
            return NULL;
        if (take_number(&p, field->check == CHECK_FIXED32 ? FIXED32 : FIXED64) == 0 &&
            field->implicit)
            mark_odd(walk, *record);
        return p;
    }
    if (field->check == CHECK_PACKED)
        return check_packed(walk, field, p, end);
    if (field->check == CHECK_MAP) {
        const Byte *entry = *record;
        p = check_map(walk, field, &entry, p, end, depth);
        *record = entry;
        return p;
    }
    return may_enter(walk, field, p, depth)
               ? check_group(walk, field->child, p, end, depth - 1, field->number)
               : NULL;
}

INLINE void check_complete(Walk *walk, const Table *table, uint64_t seen, const Byte *start)
{
    if (UNLIKELY(table->required_bits & ~seen)) {
        walk->facts.may_lack_required = true;
        /* The encoder writes an entry's key and value even when they are zero. */
        if (table->is_entry)
            mark_odd(walk, start - 1), mark_odd(walk, start);
    }
}

INLINE const Byte *check_records(Walk *walk, const Table *table, const Byte *p, const Byte *end,
                                 int depth, uint32_t group)
{
    const Byte *start = p, *record = p;
    uint32_t next_index = 0;
    uint64_t seen = 0;
    while (p < end) {
        record = p;
        uint32_t tag = *p++;
        const Field *field;
        if (LIKELY(tag < 0x80)) {
            field = table->dense[tag >> 3];
        } else {
            if (!(p = read_tag(record, end, &tag)) || tag == no_field.tag)
                return fail(walk, table, (Slice){start, end}, record, depth, group);
            if (p[-1] == 0)
                mark_odd(walk, record);
            field = find_field(table, tag >> 3);
        }
        if (LIKELY(tag == field->tag && p < end)) {
            if (UNLIKELY(field->index < next_index || (seen & field->bits)))
                mark_odd(walk, record);
            next_index = field->next_index;
            seen |= field->bits;
            p = check_value(walk, field, &record, p, end, depth);
        } else if (group && tag == (group << 3 | END_GROUP)) {
            check_complete(walk, table, seen, start);
            return p;
        } else {
            next_index = UINT32_MAX;
            p = check_other(walk, table, record, end, depth);
        }
        if (UNLIKELY(p == NULL))
            return fail(walk, table, (Slice){start, end}, record, depth, group);
    }
    if (UNLIKELY(group))
        return fail(walk, table, (Slice){start, end}, end, depth, group);
    check_complete(walk, table, seen, start);
    return p;
}

static const Byte *check_message(Walk *walk, const Table *table, const Byte *p, const Byte *end,
                                 int depth)
{
    return check_records(walk, table, p, end, depth, 0);
}

static NOINLINE const Byte *check_group(Walk *walk, const Table *table, const Byte *p,
                                        const Byte *end, int depth, uint32_t group)
{
    return check_records(walk, table, p, end, depth, group);
}

Backing *validate(Table *table, PyObject *input, int max_depth)
{
    Backing *backing = new_backing(input, (Facts){0});
    if (backing == NULL)
        return NULL;
    Walk walk;
    walk.backing = backing;
    walk.data = backing->data;
    walk.facts = (Facts){.odd_start = UINT32_MAX};
    walk.next_pause = (uintptr_t)walk.data + PAUSE_BYTES;
    walk.head_end = (uintptr_t)walk.data + backing->head_size;
    walk.least_depth = max_depth;
    walk.trail = NULL;
    memset(&walk.skipped, 0, sizeof(walk.skipped));
    walk.key_count = 0;
    drop_lock(&walk);
    bool valid = check_message(&walk, table, walk.data, walk.data + backing->size, max_depth);
    take_lock(&walk);
    if (valid) {
        backing->facts = walk.facts;
        backing->facts.depth = (uint16_t)(max_depth - walk.least_depth);
        return backing;
    }
    if (!PyErr_Occurred())
        Py_XDECREF(call_python(table->state, "explain", "(OOiI(nIi))", input, walk.trail,
                               walk.fault_depth, walk.fault_group, walk.skipped.record,
                               walk.skipped.tag, walk.skipped.depth));
    Py_XDECREF(walk.trail);
    return release_backing(backing), NULL;
}
