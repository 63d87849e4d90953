/* The canonical records that writers walk: those of the root, an Any or an extension.
 *
 * In these a field comes once and in order, and unknown ones come last. They lie in an Output
 * or a Buffer, so a little may be read on either side of them. */
#ifndef PROTOSMITH_CANONICAL_RECORDS_H
#define PROTOSMITH_CANONICAL_RECORDS_H

#include "formats/formats.h"

typedef struct {
    Job *job;
    FormatOptions options; /* the job's, closer at hand */
    KeyKind keys;
    bool sorts_maps;
    bool is_ascii; /* whether all that was printed is */
    /* How many more bytes of copies may be open. Content within content would otherwise hold
     * its size at every level; past this, Python does the job in less memory. */
    size_t allowance;
} Walk;

typedef struct {
    Table *table;
    Slice records;
    PyObject *cls; /* owned, or NULL for the root */
    bool is_copy;
    Output copy;
} Content;

/* canonical_records.c. After an `open_` or `next_` function that fails, there is nothing to close.
 */
int open_root(Walk *walk, Content *root, Message *message);
void close_root(Walk *walk, Content *root);
/* Steals `cls`, which is what a lookup just returned. */
int open_content(Walk *walk, Content *content, PyObject *cls, Slice bytes, int depth);
void close_content(Walk *walk, Content *content);

typedef struct {
    const Table *table;
    Slice rest; /* the records not yet looked at, by number */
    bool is_copy;
    Buffer copy;
} Extensions;

int open_extensions(Walk *walk, Extensions *extensions, const Table *table, Slice unknown);
/* Opens the holder of the next known extension and returns 1, or returns 0 at the end. */
int next_extension(Walk *walk, Extensions *extensions, Content *holder, int depth);
void close_extensions(Walk *walk, Extensions *extensions);

/* Appends `count` records by number. Those of one number keep their order. */
int append_sorted(Buffer *out, Slice records, size_t count);

/* Where the first field after `number` starts, or else the unknown ones. */
const Byte *skip_fields(const Table *table, Slice records, uint32_t number);
/* The value of a singular field, or NOTHING. */
Slice value_of(const Table *table, Slice records, uint32_t index);

/* The field of the first record, or NULL at the end and where the unknown ones begin. */
INLINE const Field *next_field(const Table *table, Slice records)
{
    if (records.start == records.end)
        return NULL;
    const Byte *p = records.start;
    uint32_t tag = take_tag(&p);
    const Field *field = find_field(table, tag >> 3);
    if (UNLIKELY(tag != field->tag))
        return NULL;
    if (UNLIKELY(field->closed) && !field->packed && is_stray(field, take_value(&p, tag & 7)))
        return NULL;
    return field;
}

INLINE Slice unknown_part(const Table *table, Slice records)
{
    return (Slice){skip_fields(table, records, UINT32_MAX), records.end};
}

#endif
