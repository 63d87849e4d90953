/* Wire bytes from Arrow's buffers, with no object a value. _arrow/to_messages.py is the reference.
 *
 * Arrow's C data interface does not say how large a buffer is. So the caller has pyarrow check
 * each array's length and last offset against its buffers, and every other offset is checked
 * here. Slots under a null may hold anything, and are never read. */
#ifndef PROTOSMITH_IMPORT_H
#define PROTOSMITH_IMPORT_H

#include "arrow/interface.h"
#include "wire/wire.h"

/* In the order of Reading in _arrow/wire_plans.py. */
typedef enum {
    READ_NULLS,
    READ_NOTHING, /* any value that is not null is declined */
    READ_NUMBER,
    READ_BYTES,
    READ_TIMESTAMP,
    READ_DURATION,
    READ_WRAPPER, /* its child reads the same array */
    READ_STRUCT,
    READ_LIST,
    READ_FIXED_LIST,
} Reading;

typedef struct Source Source;

/* An array, and the field that it fills. Owns its children, and borrows the rest. */
struct Source {
    Reading reading;
    int oneof; /* below 64, and shared by the members of one; or -1 */
    /* The bytes of a number or an offset, a time's ticks in a second, or a fixed list's length. */
    int64_t size;
    int64_t offset;
    int64_t limit; /* of its offsets */
    const Byte *validity, *values, *text;
    const Field *field; /* NULL in the root */
    Source *children;   /* in the order in which they are encoded */
    size_t child_count;
};

/* Slots count from the start of the buffers, and so include `offset`. */
INLINE bool bit_at(const Byte *bits, int64_t slot) { return bits[slot >> 3] >> (slot & 7) & 1; }

INLINE int64_t offset_at(const Source *source, int64_t slot)
{
    return source->size == 4 ? (int32_t)load32(source->values + 4 * slot)
                             : (int64_t)load64(source->values + 8 * slot);
}

/* to_wire.c: a list of each row's bytes; or NULL, with no exception if it declines. */
PyObject *list_rows(const Source *root, int64_t count, const Table *table);

/* import.c: takes a capsule, a class and a plan. */
PyObject *py_import_rows(PyObject *module, PyObject *args);

#endif
