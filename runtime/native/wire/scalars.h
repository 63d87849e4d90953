/* Scalars between their wire bits and Python objects. */
#ifndef PROTOSMITH_SCALARS_H
#define PROTOSMITH_SCALARS_H

#include "wire/wire.h"

#include <math.h>

/* The least magnitude that rounds to infinity in 32 bits. */
#define FLOAT_OVERFLOW 0x1.ffffffp127

PyObject *make_small_int(State *state, uint64_t value);
bool declares(const Field *field, int32_t number); /* needs no interpreter lock */
PyObject *make_member(const Field *field, int32_t number);
/* Whether one value, or a map's entry, has a number that its closed enum lacks. */
bool is_stray(const Field *field, Slice value);
bool large_int_bits(const Field *field, PyObject *value, uint64_t *raw);

/* strings.c */
PyObject *make_string(State *state, Slice text, bool verified);
PyObject *make_valid_string(Slice text);
bool has_surrogates(PyObject *text);
/* Writes a compact string backwards, at most 4 bytes a character; NULL for a surrogate. */
Byte *push_utf8(Byte *cursor, PyObject *text);

INLINE double bits_to_double(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, 8);
    return value;
}

/* Hardware conversion between float sizes changes some NaNs, so those go bit by bit. */

INLINE double widen_float(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, 4);
    if (LIKELY(value == value))
        return value;
    return bits_to_double((uint64_t)(bits >> 31) << 63 | UINT64_C(0x7FF) << 52 |
                          (uint64_t)(bits & 0x7FFFFF) << 29);
}

INLINE uint32_t narrow_float(double value)
{
    if (LIKELY(value == value)) {
        float narrow = (float)value;
        return load32(&narrow);
    }
    uint64_t wide = load64(&value);
    uint32_t payload = (uint32_t)(wide >> 29) & 0x7FFFFF;
    return (uint32_t)(wide >> 63) << 31 | 0xFFu << 23 | (payload ? payload : 0x400000);
}

INLINE PyObject *make_unsigned(State *state, uint64_t value)
{
    if (LIKELY(value < SMALL_INT_COUNT))
        return LIKELY(state->small_ints[value]) ? Py_NewRef(state->small_ints[value])
                                                : make_small_int(state, value);
    return value >> 63 ? PyLong_FromUnsignedLongLong(value) : PyLong_FromLongLong((int64_t)value);
}

INLINE PyObject *make_signed(State *state, int64_t value)
{
    return LIKELY(value >= 0) ? make_unsigned(state, (uint64_t)value) : PyLong_FromLongLong(value);
}

/* Borrowed; NULL if the number is undeclared or not small. */
INLINE PyObject *small_member(const Field *field, uint64_t number)
{
    if (number >= (uint64_t)PyTuple_GET_SIZE(field->small_members))
        return NULL;
    PyObject *member = PyTuple_GET_ITEM(field->small_members, number);
    return member == Py_None ? NULL : member;
}

INLINE bool is_declared(const Field *field, uint64_t raw)
{
    return small_member(field, raw) || declares(field, (int32_t)raw);
}

INLINE PyObject *make_number(const Field *field, uint64_t raw)
{
    switch (field->kind) {
    case DOUBLE_KIND:
        return PyFloat_FromDouble(bits_to_double(raw));
    case FLOAT_KIND:
        return PyFloat_FromDouble(widen_float((uint32_t)raw));
    case INT32_KIND:
    case SFIXED32_KIND:
        return make_signed(field->state, (int32_t)raw);
    case INT64_KIND:
    case SFIXED64_KIND:
        return make_signed(field->state, (int64_t)raw);
    case UINT32_KIND:
        return make_unsigned(field->state, (uint32_t)raw);
    case SINT32_KIND:
        return make_signed(field->state, unzigzag((uint32_t)raw));
    case SINT64_KIND:
        return make_signed(field->state, unzigzag(raw));
    case BOOL_KIND:
        return Py_NewRef(raw ? Py_True : Py_False);
    case ENUM_KIND: {
        PyObject *member = small_member(field, raw);
        return LIKELY(member) ? Py_NewRef(member) : make_member(field, (int32_t)raw);
    }
    default:
        return make_unsigned(field->state, raw);
    }
}

INLINE PyObject *make_text(const Field *field, Slice text)
{
    if (field->kind == STRING_KIND)
        return make_string(field->state, text, field->verified);
    return PyBytes_FromStringAndSize((const char *)text.start, text.end - text.start);
}

INLINE PyObject *take_scalar(const Field *field, const Byte **cursor)
{
    if (field->wire_type == LENGTH)
        return make_text(field, take_delimited(cursor));
    return make_number(field, take_number(cursor, field->wire_type));
}

/* Reads an int of one digit, which is any below 2**30 in size. */
INLINE bool read_compact_int(PyObject *object, int64_t *value)
{
#if PY_VERSION_HEX >= 0x030C0000
    if (!PyUnstable_Long_IsCompact((PyLongObject *)object))
        return false;
    *value = PyUnstable_Long_CompactValue((PyLongObject *)object);
#else
    Py_ssize_t size = Py_SIZE(object);
    if ((size_t)(size + 1) > 2)
        return false;
    *value = size * (int64_t)((PyLongObject *)object)->ob_digit[0];
#endif
    return true;
}

INLINE bool is_unsigned_kind(int kind)
{
    return (1 << UINT32_KIND | 1 << UINT64_KIND | 1 << FIXED32_KIND | 1 << FIXED64_KIND) >> kind &
           1;
}

INLINE bool is_wide_integer(int kind)
{
    return (1 << INT64_KIND | 1 << UINT64_KIND | 1 << SINT64_KIND | 1 << FIXED64_KIND |
            1 << SFIXED64_KIND) >>
               kind &
           1;
}

INLINE bool is_zigzag_kind(int kind) { return kind == SINT32_KIND || kind == SINT64_KIND; }

INLINE bool int_bits(const Field *field, PyObject *value, uint64_t *raw)
{
    int64_t number;
    if (UNLIKELY(!read_compact_int(value, &number))) {
        uint64_t large = 0;
        bool fits = large_int_bits(field, value, &large);
        *raw = large;
        return fits;
    }
    *raw = is_zigzag_kind(field->kind) ? zigzag(number) : (uint64_t)number;
    return number >= 0 || !is_unsigned_kind(field->kind);
}

INLINE bool float_bits(const Field *field, PyObject *value, uint64_t *raw)
{
    double number;
    int64_t whole;
    if (LIKELY(PyFloat_CheckExact(value)) || PyFloat_Check(value))
        number = PyFloat_AS_DOUBLE(value);
    else if (PyLong_CheckExact(value) && read_compact_int(value, &whole))
        number = (double)whole;
    else
        return false;
    if (field->kind == DOUBLE_KIND) {
        *raw = load64(&number);
        return true;
    }
    if (UNLIKELY(fabs(number) >= FLOAT_OVERFLOW) && !isinf(number))
        return false;
    *raw = narrow_float(number);
    return true;
}

/* The wire bits of a number that is plainly valid. For any other object this returns
 * false, and the field's Python converter decides. It never runs Python code. */
INLINE bool number_bits(const Field *field, PyObject *value, uint64_t *raw)
{
    switch (field->kind) {
    case DOUBLE_KIND:
    case FLOAT_KIND:
        return float_bits(field, value, raw);
    case BOOL_KIND:
        *raw = value == Py_True;
        return PyBool_Check(value);
    case ENUM_KIND:
        if (LIKELY((PyObject *)Py_TYPE(value) == field->cls))
            return int_bits(field, value, raw);
        return PyLong_CheckExact(value) && int_bits(field, value, raw) &&
               (!field->closed || is_declared(field, *raw));
    default:
        return PyLong_CheckExact(value) && int_bits(field, value, raw);
    }
}

/* Whether one value is plainly valid, in the same sense. */
INLINE bool is_plain(const Field *field, PyObject *value)
{
    uint64_t raw;
    switch (field->kind) {
    case STRING_KIND:
        return PyUnicode_CheckExact(value) &&
               (LIKELY(PyUnicode_IS_COMPACT_ASCII(value)) || !has_surrogates(value));
    case BYTES_KIND:
        return PyBytes_CheckExact(value);
    case MESSAGE_KIND:
        return is_instance(value, field->cls);
    default:
        return number_bits(field, value, &raw);
    }
}

/* Whether a plainly valid value is also of the type that decoding gives. */
INLINE bool has_own_type(const Field *field, PyObject *value)
{
    if (field->kind == ENUM_KIND)
        return !PyLong_CheckExact(value);
    return field->kind > FLOAT_KIND || PyFloat_CheckExact(value);
}

#endif
