/* The one walk over untrusted bytes. It makes no objects, and notes the Facts that let
 * later steps trust, copy or skip those bytes.
 *
 * Functions here return the position after what they checked, or NULL. Those that start at a
 * value need at least one byte of it. A large input is walked without the interpreter lock. */
#include "wire/validate_values.h"

static const Byte *check_message(Walk *walk, const Table *table, const Byte *p, const Byte *end,
                                 int depth);

/* ---- Records that no field takes ---- */

/* Whether the message of this frame may have a child. */
INLINE bool descend(Walk *walk, Frame *frame)
{
    if (UNLIKELY(frame <= walk->lowest)) {
        if (frame == walk->frames)
            return false;
        walk->lowest = frame - 1;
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
        if (!descend(walk, walk->frames + depth))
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
static void add_visit(Walk *walk, const Table *table, Slice message, const Byte *record, int depth,
                      uint32_t group)
{
    take_lock(walk);
    if (PyErr_Occurred())
        return;
    if (walk->trail == NULL) {
        walk->fault_depth = depth;
        walk->fault_group = group;
        if (!(walk->trail = PyList_New(0)))
            return;
    }
    PyObject *visit =
        Py_BuildValue("(Onnn)", table->spec, record - walk->data, message.end - walk->data,
                      count_earlier(message.start, record, message.end));
    if (visit)
        PyList_Append(walk->trail, visit);
    Py_XDECREF(visit);
}

/* Where the records of the child that `parent` waits for start. */
static const Byte *child_start(const Frame *parent)
{
    const Byte *p = parent->record;
    return (take_tag(&p) & 7) == LENGTH ? take_delimited(&p).start : p;
}

/* Notes the way to a fault in a frame's record, from `base`, whose records begin at `start`. */
static NOINLINE const Byte *fail(Walk *walk, Frame *frame, const Frame *base, const Byte *start)
{
    for (; frame <= base; frame++) {
        const Frame *parent = frame < base ? frame + 1 : NULL;
        bool is_group = parent && parent->field->check == CHECK_GROUP;
        add_visit(walk, frame->table, (Slice){parent ? child_start(parent) : start, frame->end},
                  frame->record, (int)(frame - walk->frames), is_group ? parent->field->number : 0);
    }
    return NULL;
}

/* ---- Messages ---- */

/* Where a walk is. Only inlined functions take it, so that it stays in registers. Those that
 * return a bool return false for a fault in `record`. */
typedef struct {
    const Table *table;
    Frame *frame;
    const Byte *record, *p, *end;
    uint64_t seen;       /* the `bits` of this message's fields so far */
    uint32_t next_index; /* that of its last field */
} Place;

INLINE void note_field(Walk *walk, Place *at, const Field *field)
{
    if (UNLIKELY(field->index < at->next_index) || UNLIKELY(at->seen & field->bits))
        mark_odd(walk, at->record);
    at->seen |= field->bits;
}

INLINE bool pass_value(Walk *walk, Place *at, const Field *field, Check check)
{
    note_field(walk, at, field);
    at->next_index = field->next_index;
    return LIKELY(at->p = check_value(walk, field, check, at->p, at->end));
}

INLINE bool enter_child(Walk *walk, Place *at, const Field *field, Check check)
{
    Table *child = field->child;
    Slice records = {at->p, at->end};
    note_field(walk, at, field);
    if (check != CHECK_GROUP &&
        UNLIKELY(!(records.start = read_length(walk, at->p, at->end, &records.end))))
        return false;
    if (UNLIKELY(!descend(walk, at->frame)))
        return false;
    if ((UNLIKELY((uintptr_t)at->p >= walk->next_pause) || !is_ready(child)) &&
        !pause_walk(walk, child, at->p))
        return false;
    *at->frame = (Frame){at->table, field, at->record, at->end, at->seen};
    if (check == CHECK_MAP) {
        walk->facts.has_maps = true;
        if (may_repeat_key(&walk->keys, walk->backing, at->frame, field, at->record, records))
            mark_odd(walk, at->record);
    }
    uint64_t seen = check == CHECK_GROUP ? child->first_seen & ~PLAIN_END : child->first_seen;
    *at = (Place){child, at->frame - 1, NULL, records.start, records.end, seen, 0};
    return true;
}

INLINE void leave_child(Place *at)
{
    Frame *parent = at->frame + 1;
    *at = (Place){
        parent->table, parent, NULL, at->p, parent->end, parent->seen, parent->field->next_index};
}

INLINE void check_complete(Walk *walk, const Place *at)
{
    if (LIKELY(!(at->table->required_bits & ~at->seen)))
        return;
    walk->facts.may_lack_required = true;
    /* The encoder writes an entry's key and value even when they are zero. */
    if (at->table->is_entry) {
        const Byte *start = child_start(at->frame + 1);
        mark_odd(walk, start - 1), mark_odd(walk, start);
    }
}

INLINE bool is_in_group(const Place *at, const Frame *base)
{
    return at->frame != base && at->frame[1].field->check == CHECK_GROUP;
}

/* For any field but a group, with `at->p` past its own tag. Each kind gets its own code. */
INLINE bool check_field(Walk *walk, Place *at, const Field *field, unsigned check)
{
    if (check & CHECK_MESSAGE)
        return enter_child(walk, at, field, CHECK_MESSAGE);
    if (check & CHECK_VARINT)
        return pass_value(walk, at, field, CHECK_VARINT);
    if (check & CHECK_UTF8)
        return pass_value(walk, at, field, CHECK_UTF8);
    if (check & CHECK_BYTES)
        return pass_value(walk, at, field, CHECK_BYTES);
    if (check & CHECK_MAP)
        return enter_child(walk, at, field, CHECK_MAP);
    if (check & CHECK_PACKED)
        return pass_value(walk, at, field, CHECK_PACKED);
    if (check & CHECK_FIXED32)
        return pass_value(walk, at, field, CHECK_FIXED32);
    return pass_value(walk, at, field, CHECK_FIXED64);
}

/* A record whose first byte does not say how to check it, or that has no second byte. */
INLINE bool check_by_tag(Walk *walk, Place *at, const Frame *base)
{
    uint32_t tag = *at->record;
    if (tag >= 0x80) {
        if (LIKELY(at->p < at->end && (Byte)(*at->p - 1) < 0x7F))
            tag += ((uint32_t)*at->p++ << 7) - 0x80;
        else if ((at->p = read_long_tag(walk, at->record, at->end)))
            tag = tag_at(at->record);
        else
            return false;
    }
    const Field *field = find_field(at->table, tag >> 3);
    if (LIKELY(tag == field->tag) && LIKELY(at->p < at->end))
        return LIKELY(field->check != CHECK_GROUP) ? check_field(walk, at, field, field->check)
                                                   : enter_child(walk, at, field, CHECK_GROUP);
    if (is_in_group(at, base) && tag == at->frame[1].field->tag + 1) {
        check_complete(walk, at);
        leave_child(at);
        return true;
    }
    at->next_index = UINT32_MAX;
    at->p = check_other(walk, at->table, at->record, at->end, (int)(at->frame - walk->frames));
    return at->p;
}

/* Walks a message and all its children in one loop, since a call for each would cost as much as
 * checking it. Only extensions call this again. */
static const Byte *check_message(Walk *walk, const Table *table, const Byte *start, const Byte *end,
                                 int depth)
{
    Frame *base = walk->frames + depth;
    Place at = {table, base, NULL, start, end, table->first_seen & ~PLAIN_END, 0};
    for (;;) {
        at.record = at.p;
        if ((uintptr_t)at.p + 1 < (uintptr_t)at.end) {
            size_t first = *at.p++;
            unsigned check = at.table->checks[first];
            if (LIKELY(check)) {
                if (UNLIKELY(!check_field(walk, &at, at.table->dense[first >> 3], check)))
                    break;
                continue;
            }
        } else if (LIKELY(at.p == at.end)) {
            if (UNLIKELY((uint32_t)at.seen != UINT32_MAX)) {
                if (is_in_group(&at, base))
                    break;
                check_complete(walk, &at);
                if (at.frame == base)
                    return at.p;
            }
            leave_child(&at);
            continue;
        }
        at.p = at.record + 1;
        if (UNLIKELY(!check_by_tag(walk, &at, base)))
            break;
    }
    *at.frame = (Frame){.table = at.table, .record = at.record, .end = at.end};
    return fail(walk, at.frame, base, start);
}

static Backing *walk_input(Table *table, PyObject *input, Frame *frames, int max_depth)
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
    walk.frames = frames;
    walk.lowest = frames + max_depth;
    walk.trail = NULL;
    memset(&walk.skipped, 0, sizeof(walk.skipped));
    start_keys(&walk.keys);
    drop_lock(&walk);
    bool valid = check_message(&walk, table, walk.data, walk.data + backing->size, max_depth);
    take_lock(&walk);
    if (valid) {
        backing->facts = walk.facts;
        backing->facts.depth = (uint16_t)(frames + max_depth - walk.lowest);
        return backing;
    }
    if (!PyErr_Occurred())
        Py_XDECREF(call_python(table->state, "explain", "(OOiI(nIi))", input, walk.trail,
                               walk.fault_depth, walk.fault_group, walk.skipped.record,
                               walk.skipped.tag, walk.skipped.depth));
    Py_XDECREF(walk.trail);
    return release_backing(backing), NULL;
}

Backing *validate(Table *table, PyObject *input, int max_depth)
{
    Frame usual[DEFAULT_DEPTH + 1];
    Frame *frames = max_depth <= DEFAULT_DEPTH ? usual : PyMem_New(Frame, (size_t)max_depth + 1);
    if (frames == NULL)
        return PyErr_NoMemory(), NULL;
    Backing *backing = walk_input(table, input, frames, max_depth);
    if (frames != usual)
        PyMem_Free(frames);
    return backing;
}
