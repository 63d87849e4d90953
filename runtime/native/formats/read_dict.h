/* What the parts of the dict reader share. See read_dict.c. */
#ifndef PROTOSMITH_READ_DICT_H
#define PROTOSMITH_READ_DICT_H

#include "formats/appending.h"

#define NOT_PLAIN 1

typedef struct {
    Buffer out;
    PyObject *held;   /* a list of lists, each the steps to a place and then its value; or NULL */
    PyObject *python; /* `PartReader` in _formats/json/for_c.py, made when needed */
    bool json, ignore_unknown;
    bool is_alone; /* it asks Python nothing, and declines the whole job instead */
} Reader;

/* read_dict.c: `message_from_dict` for a Struct, ListValue or Value that Python asked for. */
PyObject *message_from_plain_data(Job *job, PyObject *cls, PyObject *data);

/* A field that is being read. */
typedef struct Place {
    const struct Place *parent;
    const Field *field;
    Py_ssize_t item; /* an element's index, or where an entry's key is in the buffer; or -1 */
} Place;

/* deferred_values.c: steals `value`, which may be NULL. An item needs a record too, to keep its
 * place. */
int hold(Reader *reader, const Place *place, PyObject *value);
/* Returns None for a value that is to be left out. */
PyObject *ask_python(Reader *reader, const char *method, const Field *field, PyObject *given,
                     int depth);
/* Makes the job's own message, an Any's content or an extension's holder, if `status` is 0.
 * Its records are from `start` on, and `outer` is what `reader->held` is to be again. */
PyObject *finish_root(Reader *reader, PyObject *cls, size_t start, PyObject *outer, int status);

/* json/ask_python.c. After a fault in an item of a list or dict: adds both to the job's trail, if
 * it has one. */
void note_item(Reader *reader, PyObject *container, Py_ssize_t index);
/* For a scalar or a key of the JSON mapping that is not plain. Each may return NOT_PLAIN still. */
int read_odd_scalar(Reader *reader, const Field *field, PyObject *given);
int check_odd_key(Reader *reader, const Field *key, PyObject *given);

INLINE bool is_ascii_string(PyObject *object)
{
    return PyUnicode_CheckExact(object) && PyUnicode_IS_COMPACT_ASCII(object);
}

/* As with bytes, a header comes before it and a NUL after. */
INLINE Slice ascii_slice(PyObject *string)
{
    const Byte *start = (const Byte *)((PyASCIIObject *)string + 1);
    return (Slice){start, start + PyUnicode_GET_LENGTH(string)};
}

INLINE bool is_word(PyObject *object, const char *word)
{
    return is_ascii_string(object) &&
           skip_word(ascii_slice(object).start, word) == ascii_slice(object).end;
}

#endif
