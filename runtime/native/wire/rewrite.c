/* From validated bytes to canonical bytes, with no objects between: what the encoder would
 * write had the message been read. It is also where depth and required fields are checked
 * exactly, when a backing's facts leave them in doubt.
 *
 * A message's records are stacked as Items, sorted by field, and written last to first. */
#include "wire/output.h"
#include "wire/scalars.h"

typedef enum {
    ONE_VALUE,
    PACKED_RUN,
    WHOLE_RECORD, /* an unknown field, with its tag */
    LONE_STRAY,   /* an undeclared number from a packed run, after an Item for its field */
} Form;

#define UNKNOWN_INDEX 0x10000u /* above every field's */

/* Positions on the stack of items. */
typedef struct {
    size_t first, end;
} Range;

INLINE uint32_t index_of(Item item) { return item.record.rank >> 2 & 0x1FFFF; }
INLINE Form form_of(Item item) { return (Form)(item.record.rank & 3); }

INLINE int stack(Output *out, Slice value, uint32_t index, Form form)
{
    if (reserve_items(out, 1) < 0)
        return -1;
    Item *item = &out->items[out->item_count++];
    item->record.start = value.start;
    item->record.size = (uint32_t)slice_size(value);
    item->record.rank = index << 2 | form;
    return 0;
}

/* ---- Collecting a message's records ---- */

/* A stray's field number travels in the size of an Item with no bytes. */
static int stack_lone_stray(Output *out, const Field *field, Slice value)
{
    if (stack(out, (Slice){value.start, value.start}, UNKNOWN_INDEX, LONE_STRAY) < 0)
        return -1;
    out->items[out->item_count - 1].record.size = field->number;
    return stack(out, value, UNKNOWN_INDEX, WHOLE_RECORD);
}

static NOINLINE int stack_closed(Output *out, const Field *field, uint32_t tag, Slice record,
                                 Slice value)
{
    if (!is_packed_tag(field, tag))
        return is_stray(field, value) ? stack(out, record, UNKNOWN_INDEX, WHOLE_RECORD)
                                      : stack(out, value, field->index, ONE_VALUE);
    for (const Byte *p = value.start; p < value.end;) {
        Slice one = take_value(&p, VARINT);
        if ((is_stray(field, one) ? stack_lone_stray(out, field, one)
                                  : stack(out, one, field->index, ONE_VALUE)) < 0)
            return -1;
    }
    return 0;
}

INLINE int stack_record(Output *out, const Backing *backing, const Field *field, uint32_t tag,
                        Slice record, Slice value)
{
    if (UNLIKELY(!accepts_tag(field, tag)))
        return stack(out, record, UNKNOWN_INDEX, WHOLE_RECORD);
    if (UNLIKELY(backing->facts.has_strays) && field->closed)
        return stack_closed(out, field, tag, record, value);
    return stack(out, value, field->index, is_packed_tag(field, tag) ? PACKED_RUN : ONE_VALUE);
}

INLINE int stack_records(Output *out, const Backing *backing, const Table *table, Slice records)
{
    for (const Byte *p = records.start; p < records.end;) {
        const Byte *record = p;
        uint32_t tag = take_tag(&p);
        Slice value = take_value(&p, tag & 7);
        if (stack_record(out, backing, find_field(table, tag >> 3), tag, (Slice){record, p},
                         value) < 0)
            return -1;
    }
    return 0;
}

/* Zeroed counters just above the stack, which last until the next push. NULL on failure. */
static uint32_t *spare_counters(Output *out, size_t above, size_t count)
{
    if (reserve_items(out, above + count * sizeof(uint32_t) / sizeof(Item) + 1) < 0)
        return NULL;
    return memset(out->items + out->item_count + above, 0, count * sizeof(uint32_t));
}

/* Keeps, of each oneof, only the records since it last changed member. */
static NOINLINE int drop_displaced(Output *out, const Table *table, size_t first)
{
    enum { CLOSED = UNKNOWN_INDEX + 1 };
    uint32_t *latest = spare_counters(out, 0, table->oneof_count); /* a member's index, plus one */
    if (latest == NULL)
        return -1;
    size_t kept = out->item_count;
    for (size_t i = out->item_count; i-- > first;) {
        uint32_t index = index_of(out->items[i]);
        const Field *oneof = index == UNKNOWN_INDEX ? NULL : table->fields[index].oneof;
        uint32_t *member = oneof ? &latest[oneof->index - table->field_count] : NULL;
        if (member)
            *member = *member == 0 || *member == index + 1 ? index + 1 : CLOSED;
        if (!member || *member != CLOSED)
            out->items[--kept] = out->items[i];
    }
    memmove(out->items + first, out->items + kept, (out->item_count - kept) * sizeof(Item));
    out->item_count -= kept - first;
    return 0;
}

static NOINLINE int count_sort(Output *out, const Table *table, size_t first)
{
    size_t count = out->item_count - first;
    uint32_t *places = spare_counters(out, count, table->field_count);
    if (places == NULL)
        return -1;
    Item *items = out->items + first, *copy = memcpy(items + count, items, count * sizeof(Item));
    for (size_t i = 0; i < count; i++)
        if (index_of(copy[i]) != UNKNOWN_INDEX)
            places[index_of(copy[i])]++;
    uint32_t position = 0;
    for (uint32_t i = 0; i < table->field_count; i++) {
        position += places[i];
        places[i] = position - places[i];
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t index = index_of(copy[i]);
        items[index == UNKNOWN_INDEX ? position++ : places[index]++] = copy[i];
    }
    return 0;
}

/* A stable sort by field, which is one pass for records that are nearly in order. */
INLINE int sort_items(Output *out, const Table *table, size_t first)
{
    Item *items = out->items + first;
    size_t count = out->item_count - first, moves = 0;
    for (size_t i = 1; i < count; i++) {
        if (LIKELY(index_of(items[i - 1]) <= index_of(items[i])))
            continue;
        Item item = items[i];
        size_t j = i;
        for (; j > 0 && index_of(items[j - 1]) > index_of(item); j--)
            items[j] = items[j - 1];
        items[j] = item;
        if ((moves += i - j) > 2 * count + table->field_count)
            return count_sort(out, table, first);
    }
    return 0;
}

/* ---- Writing them ---- */

static int put_records(Output *out, const Backing *backing, const Table *table, Range parts,
                       int depth);

INLINE uint64_t number_in(const Field *field, const Byte *p)
{
    return canonical_number(field, take_number(&p, field->wire_type));
}

INLINE int put_scalar(Output *out, const Backing *backing, const Field *field, Slice value)
{
    if (field->wire_type == LENGTH)
        return value.start == value.end && field->implicit
                   ? 0
                   : put_delimited(out, field, backing->owner, readable(backing, value));
    uint64_t raw = number_in(field, value.start);
    return raw == 0 && field->implicit ? 0 : put_number(out, field, raw);
}

/* Writes each number of a run, with a tag of its own unless the field is packed. */
static NOINLINE int put_numbers(Output *out, const Field *field, Slice run)
{
    for (const Byte *p = run.end; p > run.start;) {
        if (field->wire_type != VARINT)
            p -= fixed_size(field);
        else
            for (p--; p > run.start && p[-1] >= 0x80;)
                p--;
        if (reserve(out, HEAD_ROOM) < 0)
            return -1;
        out->cursor = push_number(out->cursor, field->wire_type, number_in(field, p));
        if (!field->packed)
            out->cursor = push_tag(out->cursor, field);
    }
    return 0;
}

INLINE int put_packable(Output *out, const Backing *backing, const Field *field, Range range)
{
    size_t mark = written(out);
    bool copies = field->packed && (field->wire_type != VARINT || !backing->facts.has_odd_packing);
    for (size_t i = range.end; i-- > range.first;) {
        Slice run = slice_of(out->items[i]);
        bool copy = copies && form_of(out->items[i]) == PACKED_RUN;
        if ((copy ? put_owned(out, backing->owner, run) : put_numbers(out, field, run)) < 0)
            return -1;
    }
    return field->packed && written(out) > mark ? put_head(out, field, written(out) - mark) : 0;
}

/* One child or map entry, merged from the records in `parts`. */
INLINE int put_child(Output *out, const Backing *backing, const Field *field, Range parts,
                     int depth)
{
    size_t mark;
    if (UNLIKELY(depth == 0) || ensure_ready(field->child) < 0 ||
        put_child_end(out, field, &mark) < 0)
        return -1;
    int status;
    if (parts.end - parts.first == 1 &&
        may_copy(out, backing, slice_of(out->items[parts.first]), depth - 1))
        status = put_owned(out, backing->owner, slice_of(out->items[parts.first]));
    else
        status = put_records(out, backing, field->child, parts, depth - 1);
    return status < 0 ? -1 : put_child_start(out, field, mark);
}

INLINE int put_items(Output *out, const Backing *backing, const Field *field, Range range,
                     int depth)
{
    if (!field->lazy)
        return put_scalar(out, backing, field, slice_of(out->items[range.end - 1]));
    if (field->packable)
        return put_packable(out, backing, field, range);
    size_t count = range.end - range.first, step = field->shape == SINGULAR ? count : 1;
    if (field->shape == MAP && count > 1 &&
        settle_items(out, field, out->items + range.first, &count) < 0)
        return -1;
    for (size_t i = range.first + count; i > range.first; i -= step) {
        int status = field->kind == MESSAGE_KIND
                         ? put_child(out, backing, field, (Range){i - step, i}, depth)
                         : put_scalar(out, backing, field, slice_of(out->items[i - 1]));
        if (status < 0)
            return -1;
    }
    return 0;
}

static NOINLINE int put_unknown(Output *out, const Table *table, Range range)
{
    size_t mark = buffered(out);
    for (size_t i = range.end; i-- > range.first;) {
        Item item = out->items[i];
        if (reserve(out, HEAD_ROOM) < 0)
            return -1;
        if (form_of(item) == LONE_STRAY)
            out->cursor = push_varint(out->cursor, item.record.size << 3 | VARINT);
        else if (put_bytes(out, item.record.start, item.record.size) < 0)
            return -1;
    }
    return check_unknown_fields(out, table, buffered(out) - mark);
}

/* Stands in for a key or value that an entry leaves out. Later records override it. */
static NOINLINE int stack_entry_defaults(Output *out, const Table *entry)
{
    for (uint32_t index = 0; index < 2; index++)
        if (entry->fields[index].kind != MESSAGE_KIND && stack(out, NOTHING, index, ONE_VALUE) < 0)
            return -1;
    return 0;
}

/* An absent message value is written as an empty one. */
static NOINLINE int put_absent_value(Output *out, const Backing *backing, const Table *entry,
                                     size_t first, int depth)
{
    if (entry->fields[1].kind != MESSAGE_KIND)
        return 0;
    for (size_t i = first; i < out->item_count; i++)
        if (index_of(out->items[i]) == 1)
            return 0;
    return put_child(out, backing, &entry->fields[1], (Range){0, 0}, depth);
}

static int put_records(Output *out, const Backing *backing, const Table *table, Range parts,
                       int depth)
{
    size_t first = out->item_count;
    if (allow_signals(table->state) < 0 ||
        (table->is_entry && stack_entry_defaults(out, table) < 0))
        return -1;
    for (size_t i = parts.first; i < parts.end; i++)
        if (stack_records(out, backing, table, slice_of(out->items[i])) < 0)
            return -1;
    if (table->oneof_count && out->item_count - first > 1 && drop_displaced(out, table, first) < 0)
        return -1;
    if (sort_items(out, table, first) < 0 ||
        (table->is_entry && put_absent_value(out, backing, table, first, depth) < 0))
        return -1;
    uint32_t required = 0;
    for (Range range = {out->item_count, 0}; range.first > first;) {
        range.end = range.first--;
        uint32_t index = index_of(out->items[range.first]);
        while (range.first > first && index_of(out->items[range.first - 1]) == index)
            range.first--;
        if (UNLIKELY(index == UNKNOWN_INDEX)) {
            if (!table->is_entry && put_unknown(out, table, range) < 0)
                return -1;
            continue;
        }
        required += table->fields[index].required;
        if (put_items(out, backing, &table->fields[index], range, depth) < 0)
            return -1;
    }
    out->item_count = first;
    return out->partial || table->is_entry || required == table->required_count ? 0 : -1;
}

int put_rewritten(Output *out, const Field *field, const Backing *backing, Slice span, int depth)
{
    size_t first = out->item_count, kept = first;
    int status = 0;
    for (const Byte *p = span.start; status == 0 && p < span.end;) {
        const Byte *record = p;
        uint32_t tag = take_tag(&p);
        Slice value = take_value(&p, tag & 7);
        if (accepts_tag(field, tag))
            status = stack_record(out, backing, field, tag, (Slice){record, p}, value);
    }
    /* The field's owner took the strays when it was built. */
    for (size_t i = first; i < out->item_count; i++)
        if (index_of(out->items[i]) != UNKNOWN_INDEX)
            out->items[kept++] = out->items[i];
    out->item_count = kept;
    if (status == 0 && kept > first)
        status = put_items(out, backing, field, (Range){first, kept}, depth);
    out->item_count = first;
    return status;
}
