/* The parts of scalar conversion that are too long to inline. */
#include "scalars.h"

PyObject *small_ints[SMALL_INT_COUNT];

PyObject *make_small_int(uint64_t value)
{
    small_ints[value] = PyLong_FromLong((long)value);
    return Py_XNewRef(small_ints[value]);
}

/* Names, keys and labels repeat, so recent short ASCII strings are shared: that saves
 * their memory and their hashing. A slot holds the last string that hashed to it. */
#define CACHE_SLOTS 2048
#define LONGEST_CACHED 32

static struct {
    uint64_t hash;
    PyObject *string;
} cache[CACHE_SLOTS];

INLINE Byte *ascii_data(PyObject *string) { return (Byte *)((PyASCIIObject *)string + 1); }

static PyObject *make_ascii(Slice text)
{
    PyObject *string = PyUnicode_New(text.end - text.start, 127);
    if (string)
        memcpy(ascii_data(string), text.start, slice_size(text));
    return string;
}

static NOINLINE PyObject *make_uncached(Slice text)
{
    if (is_ascii(text))
        return make_ascii(text);
    /* Verified strings are already known to be valid, so the handler never runs for them. */
    return PyUnicode_DecodeUTF8((const char *)text.start, text.end - text.start, "surrogateescape");
}

PyObject *make_string(Slice text)
{
    size_t size = slice_size(text);
    if (size > LONGEST_CACHED)
        return make_uncached(text);
    uint64_t a = tail_word(text.end, size, 0), b = tail_word(text.end, size, 1),
             c = tail_word(text.end, size, 2), d = tail_word(text.end, size, 3);
    if ((a | b | c | d) & HIGH_BITS)
        return make_uncached(text);
    uint64_t hash = mix_hash(mix_hash(size, a) + b * 31, c + d * 127);
    size_t slot = hash % CACHE_SLOTS;
    PyObject *known = cache[slot].string;
    if (cache[slot].hash == hash && known && (size_t)PyUnicode_GET_LENGTH(known) == size) {
        /* A string's header, like that of bytes, is long enough for early loads. */
        const Byte *end = ascii_data(known) + size;
        if (!((tail_word(end, size, 0) ^ a) | (tail_word(end, size, 1) ^ b) |
              (tail_word(end, size, 2) ^ c) | (tail_word(end, size, 3) ^ d)))
            return Py_NewRef(known);
    }
    PyObject *string = make_ascii(text);
    if (string) {
        cache[slot].hash = hash;
        Py_XSETREF(cache[slot].string, Py_NewRef(string));
    }
    return string;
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

static uint64_t entry_number(const Table *entry, Slice records)
{
    /* protoc sees to it that the enum of a map's values starts at zero. */
    uint64_t number = 0;
    for (const Byte *p = records.start; p < records.end;) {
        uint32_t tag = take_tag(&p);
        if (tag == entry->fields[1].tag)
            number = take_varint(&p);
        else
            take_value(&p, tag & 7);
    }
    return number;
}

bool is_stray(const Field *field, Slice value)
{
    if (field->shape == MAP)
        return !is_declared(&field->child->fields[1], entry_number(field->child, value));
    return !is_declared(field, take_varint(&value.start));
}

bool has_surrogates(PyObject *text)
{
    if (!PyUnicode_IS_COMPACT(text))
        return true; /* An odd layout is left to the Python converter. */
    int kind = PyUnicode_KIND(text);
    const void *data = PyUnicode_DATA(text);
    if (kind != PyUnicode_1BYTE_KIND)
        for (Py_ssize_t i = 0; i < PyUnicode_GET_LENGTH(text); i++)
            if (Py_UNICODE_IS_SURROGATE(PyUnicode_READ(kind, data, i)))
                return true;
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
