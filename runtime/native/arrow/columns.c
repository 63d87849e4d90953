/* A column's buffers: growing them, and making a valid Arrow array of what was put. */
#include "arrow/columns.h"

static uint8_t bits_of(Form form, Kind kind)
{
    if (form == STRUCT_FORM || form == RIVAL_FORM || form == NULL_FORM)
        return 0;
    if (form != NUMBER_FORM)
        return form == TIMESTAMP_FORM || form == DURATION_FORM ? 64 : 32;
    if (kind == BOOL_KIND)
        return 1;
    return kind == DOUBLE_KIND || is_wide_integer(kind) ? 64 : 32;
}

void shape_column(Column *column, Form form, Kind kind, bool nullable, size_t first_capacity)
{
    if (form == NUMBER_FORM && (kind == STRING_KIND || kind == BYTES_KIND))
        form = TEXT_FORM;
    column->form = (uint8_t)form;
    column->kind = (uint8_t)kind;
    column->bits = bits_of(form, kind);
    column->nullable = nullable;
    column->first_capacity = first_capacity;
}

void mark_items(Column *items)
{
    items->is_dense = items->form == NUMBER_FORM && items->bits > 1 && !items->wrapped_tag;
}

Status add_children(Column *column, size_t count)
{
    if (!(column->children = calloc(Py_MAX(count, 1), sizeof(Column))))
        return NO_MEMORY;
    column->child_count = count;
    return DONE;
}

void free_column(Column *column)
{
    for (size_t i = 0; i < column->child_count; i++)
        free_column(&column->children[i]);
    free(column->children);
    free(column->by_number);
    free(column->validity);
    free(column->values);
    free(column->text);
}

/* With room for one more slot, which is the last offset. */
static size_t buffer_size(size_t slots, size_t bits) { return (slots + 1) * bits / 8 + 1; }

static bool resize(Byte **buffer, size_t old_slots, size_t slots, size_t bits, bool clears)
{
    size_t old_size = buffer_size(old_slots, bits), size = buffer_size(slots, bits);
    Byte *moved = *buffer || !clears ? realloc(*buffer, size) : calloc(size, 1);
    if (moved == NULL)
        return false;
    if (*buffer && clears && size > old_size)
        memset(moved + old_size, 0, size - old_size);
    *buffer = moved;
    return true;
}

static Status set_capacity(Column *column, size_t slots)
{
    size_t old = column->capacity;
    if ((column->nullable && !resize(&column->validity, old, slots, 1, true)) ||
        (column->bits && !resize(&column->values, old, slots, column->bits, !column->is_dense)))
        return NO_MEMORY;
    column->capacity = slots;
    return DONE;
}

Status grow_slots(Column *column, size_t count)
{
    size_t usual = Py_MAX(2 * column->capacity, column->first_capacity);
    return set_capacity(column, Py_MAX(count, usual));
}

static Status set_text_capacity(Column *column, size_t capacity)
{
    Byte *moved = realloc(column->text, capacity);
    if (moved == NULL)
        return NO_MEMORY;
    column->text = moved;
    column->text_capacity = capacity;
    return DONE;
}

Status grow_text(Column *column, size_t size) { return set_text_capacity(column, 2 * size + 256); }

const Byte *scan_group(const Byte *p, const Byte *end, uint32_t tag, int depth, Slice *value)
{
    Record record;
    for (const Byte *start = p; depth > 0 && p; p = scan_record(p, end, depth - 1, &record)) {
        uint64_t next;
        const Byte *after = scan_varint(p, end, 5, &next);
        if (after && next == (uint64_t)tag + 1)
            return *value = (Slice){start, p}, after;
    }
    return NULL;
}

/* Integers of `size` bytes, for which there is room. It stores at every byte and moves on after
 * a varint's last, with no branch, since real data mixes their lengths at random. */
INLINE Status put_integers(Column *column, Slice run, size_t size, bool is_zigzag)
{
    Byte *out = column->values + size * column->length;
    uint64_t raw = 0, shift = 0;
    for (const Byte *p = run.start; p < run.end; p++) {
        uint64_t byte = *p, goes_on = 0 - (byte >> 7);
        raw |= (byte & 0x7F) << shift;
        uint64_t value = is_zigzag ? (uint64_t)unzigzag(size == 4 ? (uint32_t)raw : raw) : raw;
        memcpy(out, &value, size);
        out += size & ~goes_on;
        raw &= goes_on;
        if (UNLIKELY((shift = (shift + 7) & goes_on) > 63))
            return DECLINED;
    }
    column->length = (size_t)(out - column->values) / size;
    return DONE;
}

static Status put_varints(Column *column, Slice run)
{
    if (column->bits == 1 || column->closed) {
        for (uint64_t raw; run.start < run.end;) {
            if (!(run.start = scan_varint(run.start, run.end, 10, &raw)))
                return DECLINED;
            if (!is_stray_number(column, raw) && put_bits(column, column->length, raw))
                return NO_MEMORY;
        }
        return DONE;
    }
    size_t most = column->length + slice_size(run);
    if (run.end[-1] >= 0x80)
        return DECLINED;
    if (most > column->capacity && grow_slots(column, most))
        return NO_MEMORY;
    if (is_zigzag_kind(column->kind))
        return put_integers(column, run, column->bits / 8, true);
    return column->bits == 64 ? put_integers(column, run, 8, false)
                              : put_integers(column, run, 4, false);
}

/* Appends a packed run of numbers to a list's items, which are never null. */
Status put_packed(Column *column, Slice run)
{
    if (run.start == run.end)
        return DONE;
    if ((column->tag & 7) == VARINT)
        return put_varints(column, run);
    size_t size = slice_size(run), first = column->length, shift = column->bits == 64 ? 3 : 2;
    if (size >> shift << shift != size)
        return DECLINED;
    if (put_present(column, first + (size >> shift) - 1))
        return NO_MEMORY;
    memcpy(column->values + (first << shift), run.start, size);
    return DONE;
}

/* ---- Finishing ---- */

/* A slot where nothing was put ends where the one before it does. */
static void close_gaps(const Column *column)
{
    int32_t *offsets = offsets_of(column), last = 0;
    for (size_t i = 1, length = column->length; i <= length; i++)
        offsets[i] = last = Py_MAX(last, offsets[i]);
}

/* Each string is UTF-8 if all are together, and none starts within a character. */
static bool are_utf8(const Column *column)
{
    Slice all = {column->text, column->text + column->text_size};
    if (column->text_size > 32 && is_long_ascii(all))
        return true;
    for (size_t i = 0; i < column->length; i++) {
        const Byte *start = all.start + offsets_of(column)[i];
        if (start < all.end && (*start & 0xC0) == 0x80)
            return false;
    }
    return is_utf8(all);
}

static Slice key_at(const Column *keys, size_t slot)
{
    static const Byte truths[] = {0, 1};
    if (keys->form == TEXT_FORM)
        return (Slice){keys->text + offsets_of(keys)[slot],
                       keys->text + offsets_of(keys)[slot + 1]};
    const Byte *start = keys->bits == 1 ? &truths[keys->values[slot / 8] >> slot % 8 & 1]
                                        : keys->values + slot * keys->bits / 8;
    return (Slice){start, start + (keys->bits + 7) / 8};
}

/* `seen` holds slots and one, so what earlier maps left in it is at most `first`. */
static bool are_distinct(const Column *keys, size_t first, size_t end, uint32_t *seen, size_t mask)
{
    for (size_t slot = first; slot < end; slot++) {
        Slice key = key_at(keys, slot);
        size_t place = (size_t)hash_text(key);
        for (int probes = 0; seen[place & mask] > first; place++)
            if (++probes > MOST_PROBES || same_text(key, key_at(keys, seen[place & mask] - 1)))
                return false;
        seen[place & mask] = (uint32_t)slot + 1;
    }
    return true;
}

static Status check_keys(const Column *map)
{
    const int32_t *offsets = offsets_of(map);
    size_t most = 0, size = 64;
    for (size_t i = 0; i < map->length; i++)
        most = Py_MAX(most, (size_t)(offsets[i + 1] - offsets[i]));
    if (most < 2)
        return DONE;
    while (size < 2 * most)
        size *= 2;
    uint32_t *seen = calloc(size, sizeof(uint32_t));
    if (seen == NULL)
        return NO_MEMORY;
    bool distinct = true;
    for (size_t i = 0; distinct && i < map->length; i++)
        distinct = are_distinct(map->children->children, (size_t)offsets[i], (size_t)offsets[i + 1],
                                seen, size - 1);
    free(seen);
    return distinct ? DONE : DECLINED;
}

/* Room that was never touched costs little. Giving it back would have glibc map fresh pages for
 * every batch, since it keeps only blocks as large as those that it has seen freed. */
static bool is_snug(size_t used, size_t capacity) { return used > 0 && capacity <= 2 * used + 256; }

Status finish_column(Column *column, size_t length)
{
    bool is_list = column->form == LIST_FORM || column->form == MAP_FORM;
    bool is_text = column->form == TEXT_FORM || column->form == WIRE_FORM;
    bool was_put = column->length > 0;
    if (column->form == RIVAL_FORM)
        return DONE;
    if (!(column->is_dense && is_snug(length, column->capacity)) && set_capacity(column, length))
        return NO_MEMORY;
    if (is_text && !is_snug(column->text_size, column->text_capacity) &&
        set_text_capacity(column, column->text_size + 1))
        return NO_MEMORY;
    column->length = length;
    if (was_put && (is_list || is_text))
        close_gaps(column);
    if (was_put && is_text && column->kind == STRING_KIND && !are_utf8(column))
        return DECLINED;
    for (size_t i = 0; i < column->child_count; i++) {
        Column *child = &column->children[i];
        Status status = finish_column(child, is_list ? child->length : length);
        if (status)
            return status;
    }
    return was_put && column->form == MAP_FORM ? check_keys(column) : DONE;
}
