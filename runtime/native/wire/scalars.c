/* The parts of scalar conversion that are too long to inline. */
#include "wire/scalars.h"

PyObject *small_ints[SMALL_INT_COUNT];

PyObject *make_small_int(uint64_t value)
{
    small_ints[value] = PyLong_FromLong((long)value);
    return Py_XNewRef(small_ints[value]);
}

PyObject *find_member(const Field *field, int32_t number)
{
    PyObject *key = PyLong_FromLong(number);
    if (key == NULL) {
        PyErr_Clear();
        return NULL;
    }
    PyObject *member = PyDict_GetItem(field->members, key);
    Py_DECREF(key);
    return member;
}

PyObject *make_member(const Field *field, int32_t number)
{
    PyObject *member = find_member(field, number);
    return member ? Py_NewRef(member) : PyObject_CallFunction(field->cls, "i", (int)number);
}

bool is_stray(const Field *field, Slice value)
{
    if (field->shape != MAP)
        return !is_declared(field, take_varint(&value.start));
    const Field *part = &field->child->fields[1];
    while (value.start < value.end) {
        uint32_t tag = take_tag(&value.start);
        Slice inner = take_value(&value.start, tag & 7);
        if (tag == part->tag && is_stray(part, inner))
            return true;
    }
    return false;
}

bool large_int_bits(const Field *field, PyObject *value, uint64_t *raw)
{
    int overflow;
    int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow);
    *raw = is_zigzag_kind(field->kind) ? zigzag(number) : (uint64_t)number;
    switch (field->kind) {
    case UINT64_KIND:
    case FIXED64_KIND:
        if (overflow <= 0)
            return overflow == 0 && number >= 0;
        *raw = PyLong_AsUnsignedLongLong(value);
        if (*raw != UINT64_MAX || !PyErr_Occurred())
            return true;
        PyErr_Clear();
        return false;
    case INT64_KIND:
    case SINT64_KIND:
    case SFIXED64_KIND:
        return !overflow;
    case UINT32_KIND:
    case FIXED32_KIND:
        return !overflow && number == (uint32_t)number;
    default:
        return !overflow && number == (int32_t)number;
    }
}
