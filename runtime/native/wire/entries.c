/* Putting a map's entries right: one for each key, and in order. */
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

/* `parts` are the records within the entry, of which the last for the key counts. */
static Entry entry_of(const Field *key, Slice record, Slice parts)
{
    Slice value = NOTHING;
    for (const Byte *p = parts.start; p < parts.end;) {
        uint32_t tag = take_tag(&p);
        Slice part = take_value(&p, tag & 7);
        value = tag == key->tag ? part : value;
    }
    Entry entry = {.record = record, .place = record.start, .text = NOTHING};
    if (key->kind != STRING_KIND) {
        uint64_t raw = take_number(&value.start, key->wire_type);
        entry.order = number_order(key, canonical_number(key, raw));
        return entry;
    }
    entry.text = value;
    for (size_t i = 0; i < Py_MIN(slice_size(value), 8); i++)
        entry.order |= (uint64_t)value.start[i] << (56 - 8 * i);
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

/* Returns how many entries are left, or 0 if they were right as they were. */
static size_t settle(Entry *entries, size_t count, bool sorted)
{
    size_t ascending = 1;
    while (ascending < count && compare_keys(&entries[ascending - 1], &entries[ascending]) < 0)
        ascending++;
    if (ascending == count)
        return 0;
    qsort(entries, count, sizeof(Entry), by_key_then_place);
    size_t kept = merge_equal_keys(entries, count);
    if (kept < count && !sorted)
        qsort(entries, kept, sizeof(Entry), by_place);
    return kept < count || sorted ? kept : 0;
}

int sort_entries(Output *out, const Field *field, size_t size, size_t count)
{
    Entry *entries = PyMem_New(Entry, count);
    if (entries == NULL)
        return PyErr_NoMemory(), -1;
    const Byte *p = out->cursor;
    for (size_t i = 0; i < count; i++) {
        const Byte *start = p;
        take_tag(&p);
        Slice parts = take_delimited(&p);
        entries[i] = entry_of(&field->child->fields[0], (Slice){start, p}, parts);
    }
    size_t kept = settle(entries, count, true);
    int status = kept ? replace_entries(out, size, entries, kept) : 0;
    PyMem_Free(entries);
    return status;
}

int settle_items(const Output *out, const Field *field, Item *items, size_t *count)
{
    Entry *entries = PyMem_New(Entry, *count);
    if (entries == NULL)
        return PyErr_NoMemory(), -1;
    for (size_t i = 0; i < *count; i++)
        entries[i] = entry_of(&field->child->fields[0], slice_of(items[i]), slice_of(items[i]));
    size_t kept = settle(entries, *count, out->deterministic);
    for (size_t i = 0; i < kept; i++) {
        items[i].record.start = entries[i].record.start;
        items[i].record.size = (uint32_t)slice_size(entries[i].record);
    }
    *count = kept ? kept : *count;
    PyMem_Free(entries);
    return 0;
}
