/* How readers build a message: they append its records to a Buffer, which is then decoded
 * like any other bytes. So only what the program goes on to read becomes an object. */
#ifndef PROTOSMITH_APPENDING_H
#define PROTOSMITH_APPENDING_H

#include "formats/json/json.h"

/* For a tag, written with a wider store, and a number. */
#define RECORD_ROOM 32

/* appending.c */
int close_long_record(Buffer *out, const Field *field, size_t start);
int append_delimited(Buffer *out, const Field *field, Slice value);
/* The records of a well-known type whose JSON is a string; -1 with no exception if it is odd. */
int append_spelled(Buffer *out, const Table *table, Slice text);
/* Appends an Any's URL and opens the record of its value. Returns the class of that. */
PyObject *open_any(Buffer *out, const Table *table, Slice url);
/* Decodes the records from `start` on, and takes them out of the buffer. */
PyObject *take_message(Buffer *out, size_t start, PyObject *cls);
/* Appends a message's records, as `encode` orders them. Steals it; it may be NULL. */
int append_message(Buffer *out, PyObject *message);

/* The extensions of one message that have been read. */
typedef struct {
    size_t start; /* of the first one's records */
    uint32_t last;
    bool is_unsorted;
} ExtensionOrder;

/* The holder of the extension that a key in brackets names, whose records are to come next. */
PyObject *next_holder(Buffer *out, const Table *table, Slice key, ExtensionOrder *order);
/* After the message's last record, since extensions are kept in the order that they come in. */
int sort_extensions(Buffer *out, const ExtensionOrder *order);

/* json/ask_python.c. These take the lock. The questions are those of `answers` in
 * _formats/json/for_c.py.
 */
typedef enum { VALUE_OF_TEXT, KEY_OF_TEXT, VALUE_OF, KEY_OF, IS_EXTENSION } Question;
#define LEFT_OUT 1
PyObject *ask_about(Job *job, Question question, PyObject *subject, PyObject *given);
PyObject *ask_about_text(Job *job, Question question, PyObject *subject, Slice text);
/* Steals `answer`, which may be NULL: a field's value, or with no field a message's records.
 * Returns LEFT_OUT for None. */
int append_answer(Buffer *out, const Field *field, PyObject *answer);

INLINE void append_tag(Buffer *out, const Field *field)
{
    uint64_t word = field->tag_word >> (64 - 8 * field->tag_size);
    memcpy(out->cursor, &word, 8);
    out->cursor += field->tag_size;
}

/* Starts a record that has a length, or a group. Returns where its value begins, or 0. */
INLINE size_t open_record(Buffer *out, const Field *field)
{
    if (make_room(out, RECORD_ROOM) < 0)
        return 0;
    append_tag(out, field);
    out->cursor += field->wire_type != START_GROUP;
    return filled(out);
}

INLINE int close_record(Buffer *out, const Field *field, size_t start)
{
    size_t size = filled(out) - start;
    if (UNLIKELY(size >= 0x80 || field->wire_type == START_GROUP))
        return close_long_record(out, field, start);
    out->start[start - 1] = (Byte)size;
    if (UNLIKELY(size == 0) && (field->implicit || field->packed))
        out->cursor -= field->tag_size + 1;
    return 0;
}

INLINE int append_number(Buffer *out, const Field *field, uint64_t raw)
{
    if (make_room(out, RECORD_ROOM) < 0)
        return -1;
    if (raw == 0 && field->implicit)
        return 0;
    if (!field->packed)
        append_tag(out, field);
    Byte *at = out->cursor;
    out->cursor = field->wire_type == VARINT ? write_varint(at, raw)
                                             : (Byte *)memcpy(at, &raw, 8) + fixed_size(field);
    return 0;
}

#endif
