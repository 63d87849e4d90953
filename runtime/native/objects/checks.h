/* What to store in a field. A value that is not plainly valid goes to _core/checks.py, which
 * converts it or words the error. */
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

/* What to store for a value other than None. */
INLINE PyObject *checked_value(const Field *field, PyObject *value)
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
        return has_own_type(field, value) && !rounds ? Py_NewRef(value) : make_number(field, raw);
    }
    return plain ? Py_NewRef(value)
                 : call_python(field->state, "checked", "(OO)", field->spec, value);
}

#endif
