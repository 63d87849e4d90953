/* Files of records. Each function handles what is plainly sound and stops at the rest,
 * which protosmith._io then examines, so that each error is worded once.
 *
 * What they are given is immutable, or belongs to the one reader or writer that calls. */
#ifndef PROTOSMITH_RECORDS_H
#define PROTOSMITH_RECORDS_H

#include "wire/wire.h"

/* crc32c.c */
typedef uint32_t (*Crc)(const Byte *data, size_t size);

uint32_t portable_crc(const Byte *data, size_t size);
Crc fastest_crc(void);

/* In the order of the codes in _io/framings.py. */
typedef enum { DELIMITED, TFRECORD } FramingCode;

typedef struct {
    FramingCode code;
    Crc crc;
} Framing;

/* Where each record's content lies in a bytes object. The bounds have been checked. */
typedef struct {
    const Byte *data;
    Py_buffer bounds; /* pairs of int64 */
    Py_ssize_t count;
} Spans;

INLINE Slice span_at(const Spans *spans, Py_ssize_t index)
{
    const Byte *pair = (const Byte *)spans->bounds.buf + 16 * index;
    return (Slice){spans->data + load64(pair), spans->data + load64(pair + 8)};
}

INLINE PyObject *slice_bytes(Slice slice)
{
    return PyBytes_FromStringAndSize((const char *)slice.start, (Py_ssize_t)slice_size(slice));
}

/* frames.c: _io/framings.py, scanner.py and writing.py say what these return. */
PyObject *split_records(Framing framing, PyObject *bytes, size_t start, size_t limit, bool verify);
PyObject *read_record(State *state, Framing framing, PyObject *read, size_t limit, PyObject *cls,
                      int depth);
PyObject *pack_records(State *state, Framing framing, PyObject *items, PyObject *buffers,
                       Py_ssize_t count, Py_ssize_t full, EncodeOptions options);

/* sizes.c: _cli/data/sizes.py says what this returns. */
PyObject *tally_fields(State *state, const Spans *spans, uint32_t scope, PyObject *resolve);

#endif
