/* What to store in a field. A value that is not plainly valid goes to everyday.c, and failing that
 * to _core/checks.py, which converts it or words the error. */
#ifndef PROTOSMITH_CHECKS_H
#define PROTOSMITH_CHECKS_H

#include "wire/scalars.h"

INLINE bool is_plain_list(const Field *field, PyObject *list)
{
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(list); i++)
        if (!is_plain(field, PyList_GET_ITEM(list, i)))
            return false;
    return true;
}

INLINE bool is_plain_dict(const Field *field, PyObject *dict)
{
    const Field *parts = field->child->fields;
    PyObject *key, *value;
    for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &key, &value);)
        if (!is_plain(&parts[0], key) || !is_plain(&parts[1], value))
            return false;
    return true;
}

/* Whether a field's whole value is plainly valid. If so, `stored` is what to store, or NULL with
 * an exception. */
INLINE bool is_storable(const Field *field, PyObject *value, PyObject **stored)
{
    uint64_t raw;
    bool plain = false;
    if (field->shape == REPEATED) {
        LOCKED(value, plain = PyList_CheckExact(value) && is_plain_list(field, value));
    } else if (field->shape == MAP) {
        LOCKED(value, plain = PyDict_CheckExact(value) && is_plain_dict(field, value));
    } else if (field->kind >= STRING_KIND) {
        plain = is_plain(field, value);
    } else if (number_bits(field, value, &raw)) {
        bool rounds = field->kind == FLOAT_KIND && PyFloat_CheckExact(value) &&
                      widen_float((uint32_t)raw) != PyFloat_AS_DOUBLE(value);
        *stored =
            has_own_type(field, value) && !rounds ? Py_NewRef(value) : make_number(field, raw);
        return true;
    }
    *stored = plain ? Py_NewRef(value) : NULL;
    return plain;
}

/* everyday.c: what to store for any other value. */
PyObject *converted_value(const Field *field, PyObject *given);

/* What to store for a value other than None. */
INLINE PyObject *checked_value(const Field *field, PyObject *value)
{
    PyObject *stored;
    return is_storable(field, value, &stored) ? stored : converted_value(field, value);
}

#endif
