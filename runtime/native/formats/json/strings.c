/* JSON strings, and skipping JSON that no field takes. */
#include "formats/json/json.h"

static const char escaped[] = "\"\\\b\f\n\r\t/", escape_letters[] = "\"\\bfnrt/";

static Byte *write_escape(Byte *out, Byte c)
{
    const char *known = c ? strchr(escaped, c) : NULL;
    *out++ = '\\';
    if (known)
        return *out = (Byte)escape_letters[known - escaped], out + 1;
    memcpy(out, "u00", 3);
    out[3] = (Byte)('0' + c / 16);
    out[4] = (Byte) "0123456789abcdef"[c % 16];
    return out + 5;
}

/* With its quotes. */
int write_string(Buffer *out, Slice text)
{
    if (append(out, "\"", 1) < 0)
        return -1;
    for (;;) {
        const Byte *special = find_special(text.start, text.end);
        if (append(out, text.start, (size_t)(special - text.start)) < 0 || make_room(out, 8) < 0)
            return -1;
        if (special == text.end)
            return *out->cursor++ = '"', 0;
        out->cursor = write_escape(out->cursor, *special);
        text.start = special + 1;
    }
}

/* The value of four hexadecimal digits, or -1. */
static int32_t read_hex(const Byte *p)
{
    int32_t value = 0;
    for (int i = 0; i < 4; i++) {
        Byte letter = (Byte)((p[i] | 0x20) - 'a');
        if (!is_digit(p[i]) && letter > 5)
            return -1;
        value = value * 16 + (is_digit(p[i]) ? p[i] - '0' : letter + 10);
    }
    return value;
}

static Byte *write_character(Byte *out, int32_t code)
{
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (Byte)((more ? 0xFF80 >> more : 0) | code >> 6 * more);
    while (more-- > 0)
        *out++ = (Byte)(0x80 | (code >> 6 * more & 0x3F));
    return out;
}

/* `p` is after the backslash. */
static const Byte *read_escape(Buffer *out, const Byte *p, bool is_loose)
{
    const char *known = *p ? strchr(escape_letters, *p) : NULL;
    if (known)
        return *out->cursor++ = (Byte)escaped[known - escape_letters], p + 1;
    int32_t code = *p == 'u' ? read_hex(p + 1) : -1;
    if (code < 0)
        return NULL;
    p += 5;
    if (Py_UNICODE_IS_HIGH_SURROGATE(code)) {
        int32_t low = skip_word(p, "\\u") ? read_hex(p + 2) : -1;
        if (low >= 0 && Py_UNICODE_IS_LOW_SURROGATE(low)) {
            code = (int32_t)Py_UNICODE_JOIN_SURROGATES(code, low);
            p += 6;
        }
    }
    if (Py_UNICODE_IS_SURROGATE(code) && !is_loose)
        return NULL;
    out->cursor = write_character(out->cursor, code);
    return p;
}

INLINE const Byte *read_characters(Buffer *out, const Byte *p, const Byte *end, bool is_loose)
{
    while (p) {
        const Byte *special = find_special(p, end);
        if (append(out, p, (size_t)(special - p)) < 0 || make_room(out, 4) < 0)
            return NULL;
        if (*special == '"')
            return special + 1;
        p = *special == '\\' ? read_escape(out, special + 1, is_loose) : NULL;
    }
    return NULL;
}

const Byte *read_string(Buffer *out, const Byte *p, const Byte *end)
{
    return read_characters(out, p, end, false);
}

const Byte *read_loose_string(Buffer *out, const Byte *p, const Byte *end)
{
    return read_characters(out, p, end, true);
}

Byte *write_camel_case(Byte *out, Slice path)
{
    for (const Byte *p = path.start; p < path.end; p++) {
        if (*p == '_' && p + 1 < path.end && Py_ISLOWER(p[1]))
            *out++ = (Byte)(*++p - 'a' + 'A');
        else if (Py_ISLOWER(*p) || is_digit(*p) || *p == '.' || *p == '*')
            *out++ = *p;
        else
            return NULL;
    }
    return path.start < path.end ? out : NULL;
}

const Byte *skip_string(Buffer *scratch, const Byte *p, const Byte *end)
{
    size_t size = filled(scratch);
    p = *p == '"' ? read_loose_string(scratch, p + 1, end) : NULL;
    scratch->cursor = scratch->start + size;
    return p;
}

static const Byte *skip_container(Buffer *scratch, const Byte *p, const Byte *end, int depth)
{
    Byte closer = *p == '{' ? '}' : ']';
    if (*(p = skip_space(p + 1)) == closer)
        return p + 1;
    for (;; p = skip_space(p + 1)) {
        if (closer == '}' && !(p = skip_colon(skip_string(scratch, p, end))))
            return NULL;
        if (!(p = skip_value(scratch, p, end, depth - 1)))
            return NULL;
        if (*(p = skip_space(p)) != ',')
            return *p == closer ? p + 1 : NULL;
    }
}

const Byte *skip_value(Buffer *scratch, const Byte *p, const Byte *end, int depth)
{
    switch (*p) {
    case '{':
    case '[':
        return depth > 0 ? skip_container(scratch, p, end, depth) : NULL;
    case '"':
        return skip_string(scratch, p, end);
    case 't':
        return skip_word(p, "true");
    case 'f':
        return skip_word(p, "false");
    case 'n':
        return skip_word(p, "null");
    default:
        return skip_number(p);
    }
}

PyObject *as_utf8(PyObject *text, Slice *slice)
{
    if (PyUnicode_CheckExact(text) && PyUnicode_IS_COMPACT_ASCII(text)) {
        slice->start = PyUnicode_DATA(text);
        slice->end = slice->start + PyUnicode_GET_LENGTH(text);
        return Py_NewRef(text);
    }
    PyObject *bytes = NULL;
    if (PyBytes_CheckExact(text) && (is_ascii(bytes_slice(text)) || is_utf8(bytes_slice(text))))
        bytes = Py_NewRef(text);
    else if (PyUnicode_CheckExact(text) && !(bytes = PyUnicode_AsUTF8String(text)))
        PyErr_Clear();
    if (bytes)
        *slice = bytes_slice(bytes);
    return bytes;
}
