/* The parts of scalar conversion that are too long to inline. */
#include "wire/scalars.h"

PyObject *make_small_int(State *state, uint64_t value)
{
    state->small_ints[value] = PyLong_FromLong((long)value);
    return Py_XNewRef(state->small_ints[value]);
}

static int compare_numbers(const void *a, const void *b)
{
    return ((int32_t)load32(a) > (int32_t)load32(b)) - ((int32_t)load32(a) < (int32_t)load32(b));
}

bool declares(const Field *field, int32_t number)
{
    Slice numbers = bytes_slice(field->numbers);
    return bsearch(&number, numbers.start, slice_size(numbers) / 4, 4, compare_numbers) != NULL;
}

PyObject *make_member(const Field *field, int32_t number)
{
    PyObject *key = PyLong_FromLong(number);
    if (key == NULL)
        return NULL;
    PyObject *member = Py_XNewRef(PyDict_GetItem(field->members, key));
    if (member == NULL)
        member = PyObject_CallOneArg(field->cls, key);
    Py_DECREF(key);
    return member;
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
