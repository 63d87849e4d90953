/* Putting a map's entries right after they were written: one for each key, and in order. */
#include "wire/output.h"

typedef struct {
    uint64_t order; /* a number's rank among numbers, or a string's first bytes */
    Slice text;     /* the rest of what a string is compared by */
    Slice record;
    const Byte *place; /* of the key's first entry, which is where a dict keeps it */
} Entry;

static uint64_t number_order(const Field *key, uint64_t raw)
{
    const uint64_t sign = UINT64_C(1) << 63;
    switch (key->kind) {
    case SINT32_KIND:
    case SINT64_KIND:
        return (uint64_t)unzigzag(raw) ^ sign;
    case SFIXED32_KIND:
        return (uint64_t)(int64_t)(int32_t)raw ^ sign;
    case INT32_KIND:
    case INT64_KIND:
    case SFIXED64_KIND:
        return raw ^ sign;
    default:
        return raw;
    }
}

/* Written entries are canonical, so each starts with its key. */
static Entry take_entry(const Field *key, const Byte **cursor)
{
    Entry entry = {.record.start = *cursor, .place = *cursor};
    take_tag(cursor);
    const Byte *p = take_delimited(cursor).start;
    entry.record.end = *cursor;
    take_tag(&p);
    entry.text = (Slice){p, p};
    if (key->kind != STRING_KIND) {
        entry.order = number_order(key, take_number(&p, key->wire_type));
        return entry;
    }
    entry.text = take_delimited(&p);
    for (size_t i = 0; i < Py_MIN(slice_size(entry.text), 8); i++)
        entry.order |= (uint64_t)entry.text.start[i] << (56 - 8 * i);
    return entry;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_keys(const Entry *a, const Entry *b)
{
    if (a->order != b->order)
        return COMPARE(a->order, b->order);
    size_t a_size = slice_size(a->text), b_size = slice_size(b->text);
    int result = memcmp(a->text.start, b->text.start, Py_MIN(a_size, b_size));
    return result ? result : COMPARE(a_size, b_size);
}

static int by_place(const void *a, const void *b)
{
    return COMPARE(((const Entry *)a)->place, ((const Entry *)b)->place);
}

static int by_key_then_place(const void *a, const void *b)
{
    int result = compare_keys(a, b);
    return result ? result : by_place(a, b);
}

/* For sorted entries. The last of each key wins, in the place of the first. */
static size_t merge_equal_keys(Entry *entries, size_t count)
{
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        if (compare_keys(&entries[kept - 1], &entries[i]) == 0)
            entries[kept - 1].record = entries[i].record;
        else
            entries[kept++] = entries[i];
    }
    return kept;
}

static int replace_entries(Output *out, size_t size, const Entry *entries, size_t count)
{
    Byte *copy = PyMem_Malloc(size), *end = copy;
    if (copy == NULL)
        return PyErr_NoMemory(), -1;
    for (size_t i = 0; i < count; i++) {
        memcpy(end, entries[i].record.start, slice_size(entries[i].record));
        end += slice_size(entries[i].record);
    }
    out->cursor += size - (size_t)(end - copy);
    memcpy(out->cursor, copy, (size_t)(end - copy));
    PyMem_Free(copy);
    return 0;
}

int settle_entries(Output *out, const Field *field, size_t size, size_t count)
{
    if (count < 2)
        return 0;
    Entry *entries = PyMem_Malloc(count * sizeof(Entry));
    if (entries == NULL)
        return PyErr_NoMemory(), -1;
    const Byte *p = out->cursor;
    bool ascending = true;
    for (size_t i = 0; i < count; i++) {
        entries[i] = take_entry(&field->child->fields[0], &p);
        ascending = ascending && (i == 0 || compare_keys(&entries[i - 1], &entries[i]) < 0);
    }
    int status = 0;
    if (!ascending) {
        qsort(entries, count, sizeof(Entry), by_key_then_place);
        size_t kept = merge_equal_keys(entries, count);
        if (kept < count && !out->deterministic)
            qsort(entries, kept, sizeof(Entry), by_place);
        if (kept < count || out->deterministic)
            status = replace_entries(out, size, entries, kept);
    }
    PyMem_Free(entries);
    return status;
}
