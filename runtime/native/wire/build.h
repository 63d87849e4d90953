/* What building a new message and merging into one in use share. */
#ifndef PROTOSMITH_BUILD_H
#define PROTOSMITH_BUILD_H

#include "wire/scalars.h"

/* Validation has made the class's table ready. */
PyObject *build_message(PyTypeObject *cls, Backing *backing, Slice records);

/* Adds a record's undeclared enum numbers to the unknown fields. Returns 1 if that was all. */
int keep_strays(Message *message, const Field *field, const Byte *record);

INLINE bool may_be_stray(const Field *field, const Backing *backing)
{
    return UNLIKELY(backing->facts.has_strays) && field->closed;
}

/* Returns 1 if the record went to the unknown fields, in which case `cursor` is past it. */
INLINE int set_aside(Message *message, const Field *field, const Backing *backing, uint32_t tag,
                     const Byte *record, const Byte **cursor)
{
    int status = 0;
    if (UNLIKELY(!accepts_tag(field, tag))) {
        take_value(cursor, tag & 7);
        status = add_unknown(message, record, *cursor) < 0 ? -1 : 1;
    } else if (may_be_stray(field, backing) && (status = keep_strays(message, field, record)) > 0) {
        take_value(cursor, tag & 7);
    }
    return status;
}

INLINE PyObject *build_scalar(const Field *field, const Backing *backing, const Byte **cursor)
{
    if (field->wire_type == LENGTH)
        return make_text(field, readable(backing, take_delimited(cursor)));
    return make_number(field, take_number(cursor, field->wire_type));
}

/* Passes a value, and the records after it that have the same tag: lists come in long runs. */
INLINE const Byte *skip_run(const Field *field, uint32_t tag, const Byte *p, const Byte *end)
{
    take_value(&p, tag & 7);
    if ((tag & 0x87) == LENGTH && !field->closed)
        while (p < end && *p == tag)
            p++, take_delimited(&p);
    return p;
}

INLINE Cell widen_span(Cell span, const Backing *backing, const Byte *record, const Byte *end)
{
    return make_span(span.bits ? span_start(span) : (size_t)(record - backing->data),
                     (size_t)(end - backing->data));
}

#endif
