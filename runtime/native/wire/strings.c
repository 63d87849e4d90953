/* Strings between UTF-8 and Python's forms. */
#include "wire/scalars.h"

/* ---- Reading ---- */

INLINE Byte *ascii_data(PyObject *string) { return (Byte *)((PyASCIIObject *)string + 1); }

static PyObject *make_ascii(Slice text)
{
    PyObject *string = PyUnicode_New(text.end - text.start, 127);
    if (string)
        memcpy(ascii_data(string), text.start, slice_size(text));
    return string;
}

INLINE void widen(int kind, void *data, Slice text)
{
    Py_ssize_t index = 0;
    for (const Byte *p = text.start; p < text.end;) {
        if (text.end - p >= 16 && !((load64(p) | load64(p + 8)) & HIGH_BITS)) {
            Byte block[16]; /* a copy cannot alias the string, so the loop is vectorised */
            memcpy(block, p, 16);
            for (int i = 0; i < 16; i++)
                PyUnicode_WRITE(kind, data, index + i, block[i]);
            p += 16, index += 16;
            continue;
        }
        Py_UCS4 code = *p++;
        if (code >= 0x80) {
            int more = 1 + (code >= 0xE0) + (code >= 0xF0);
            for (code &= 0x3F >> more; more > 0; more--)
                code = code << 6 | (*p++ & 0x3F);
        }
        PyUnicode_WRITE(kind, data, index++, code);
    }
}

/* Sizing first spares the guessing and regrowing of a decoder that must also validate. */
PyObject *make_valid_string(Slice text)
{
    Py_ssize_t length = 0;
    Byte highest = 0;
    for (const Byte *p = text.start; p < text.end;) {
        Byte count = 0; /* in bytes, so that the loop is vectorised well */
        for (const Byte *stop = p + Py_MIN(text.end - p, 224); p < stop; p++) {
            count += (*p & 0xC0) != 0x80;
            highest = Py_MAX(highest, *p);
        }
        length += count;
    }
    if (highest < 0x80)
        return make_ascii(text);
    PyObject *string = PyUnicode_New(length, highest < 0xC4   ? 0xFF
                                             : highest < 0xF0 ? 0xFFFF
                                                              : 0x10FFFF);
    if (string && highest < 0xC4)
        widen(PyUnicode_1BYTE_KIND, PyUnicode_DATA(string), text);
    else if (string && highest < 0xF0)
        widen(PyUnicode_2BYTE_KIND, PyUnicode_DATA(string), text);
    else if (string)
        widen(PyUnicode_4BYTE_KIND, PyUnicode_DATA(string), text);
    return string;
}

static NOINLINE PyObject *make_uncached(Slice text, bool verified)
{
    if (is_ascii(text))
        return make_ascii(text);
    if (verified || is_utf8(text))
        return make_valid_string(text);
    return PyUnicode_DecodeUTF8((const char *)text.start, text.end - text.start, "surrogateescape");
}

/* Names, keys and labels repeat, so recent short ASCII strings are shared: that saves
 * their memory and their hashing. A slot holds the last string that hashed to it. */
#define LONGEST_CACHED 32

PyObject *make_string(State *state, Slice text, bool verified)
{
    size_t size = slice_size(text);
    if (FREE_THREADED || size > LONGEST_CACHED)
        return make_uncached(text, verified);
    uint64_t a = tail_word(text.end, size, 0), b = tail_word(text.end, size, 1),
             c = tail_word(text.end, size, 2), d = tail_word(text.end, size, 3);
    if ((a | b | c | d) & HIGH_BITS)
        return make_uncached(text, verified);
    uint64_t hash = mix_hash(mix_hash(size, a) + b * 31, c + d * 127);
    size_t slot = hash % STRING_SLOTS;
    PyObject *known = state->strings[slot].string;
    if (state->strings[slot].hash == hash && known && (size_t)PyUnicode_GET_LENGTH(known) == size) {
        /* A string's header, like that of bytes, is long enough for early loads. */
        const Byte *end = ascii_data(known) + size;
        if (!((tail_word(end, size, 0) ^ a) | (tail_word(end, size, 1) ^ b) |
              (tail_word(end, size, 2) ^ c) | (tail_word(end, size, 3) ^ d)))
            return Py_NewRef(known);
    }
    PyObject *string = make_ascii(text);
    if (string) {
        state->strings[slot].hash = hash;
        Py_XSETREF(state->strings[slot].string, Py_NewRef(string));
    }
    return string;
}

/* ---- Writing ---- */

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

INLINE Byte *narrow(int kind, const void *data, Py_ssize_t length, Byte *cursor)
{
    while (length > 0) {
        Py_UCS4 code = PyUnicode_READ(kind, data, --length);
        if (code < 0x80) {
            *--cursor = (Byte)code;
            continue;
        }
        if (Py_UNICODE_IS_SURROGATE(code))
            return NULL;
        int more = 1 + (code >= 0x800) + (code >= 0x10000);
        for (int i = 0; i < more; i++, code >>= 6)
            *--cursor = (Byte)(0x80 | (code & 0x3F));
        *--cursor = (Byte)(0xFF80 >> more | code);
    }
    return cursor;
}

Byte *push_utf8(Byte *cursor, PyObject *text)
{
    const void *data = PyUnicode_DATA(text);
    Py_ssize_t length = PyUnicode_GET_LENGTH(text);
    if (PyUnicode_KIND(text) == PyUnicode_1BYTE_KIND)
        return narrow(PyUnicode_1BYTE_KIND, data, length, cursor);
    if (PyUnicode_KIND(text) == PyUnicode_2BYTE_KIND)
        return narrow(PyUnicode_2BYTE_KIND, data, length, cursor);
    return narrow(PyUnicode_4BYTE_KIND, data, length, cursor);
}
