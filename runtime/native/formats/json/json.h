/* ProtoJSON's strings, times and numbers, for its text and for the objects that stand for it.
 *
 * As in formats.h, writers and readers take a cursor and return the next one, or NULL. */
#ifndef PROTOSMITH_JSON_H
#define PROTOSMITH_JSON_H

#include "formats/formats.h"

/* How far lists and objects may nest: DEEPEST in _formats/json/syntax.py. */
#define DEEPEST_JSON (2 * (DEPTH_CEILING + 1))

/* outline.c */
PyObject *outline_json(Job *job, Slice text, size_t place);

/* times.c: without the quotes. */
typedef struct {
    int64_t seconds;
    int32_t nanos;
} Time;

Byte *write_timestamp(Byte *out, Time time);
Byte *write_duration(Byte *out, Time time);
const Byte *read_timestamp(const Byte *p, Time *time);
const Byte *read_duration(const Byte *p, Time *time);

/* strings.c */
int write_string(Buffer *out, Slice text);
/* Appends the characters of the string that follows the opening quote at `p - 1`. */
const Byte *read_string(Buffer *out, const Byte *p, const Byte *end);
/* The same, but it takes half a surrogate pair too, which makes the result invalid UTF-8. */
const Byte *read_loose_string(Buffer *out, const Byte *p, const Byte *end);
const Byte *skip_string(Buffer *scratch, const Byte *p, const Byte *end);
Byte *write_camel_case(Byte *out, Slice path); /* of a FieldMask; it needs the path's size */
const Byte *skip_value(Buffer *scratch, const Byte *p, const Byte *end, int depth);
/* What holds the bytes of a str or of UTF-8 bytes; or else NULL, without an exception. */
PyObject *as_utf8(PyObject *text, Slice *slice);

/* base64.c: decoding may be in place, and needs the text's size of room and BASE64_SLACK more. */
#define BASE64_SLACK 4
Byte *write_base64(Byte *out, Slice data);
Byte *decode_base64(Byte *out, Slice text);

INLINE size_t base64_size(Slice data) { return (slice_size(data) + 2) / 3 * 4; }

/* For one that is not finite. */
INLINE const char *name_of_real(double value)
{
    return value != value ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
}

INLINE bool is_special(Byte c) { return c < 0x20 || c == '"' || c == '\\'; }

INLINE const Byte *skip_space(const Byte *p)
{
    while (UNLIKELY(*p <= ' ') && (*p == ' ' || *p == '\n' || *p == '\r' || *p == '\t'))
        p++;
    return p;
}

INLINE const Byte *skip_colon(const Byte *p)
{
    return p && *(p = skip_space(p)) == ':' ? skip_space(p + 1) : NULL;
}

/* The first byte from `p` that ends a string, is an escape or is not allowed in one. */
INLINE const Byte *find_special(const Byte *p, const Byte *end)
{
#if HAS_GNU_C
    for (; end - p >= TEXT_BLOCK; p += TEXT_BLOCK) {
        uint64_t found = special_bytes(p);
        if (found)
            return p + __builtin_ctzll(found) / BITS_A_BYTE;
    }
#endif
    while (p < end && !is_special(*p))
        p++;
    return p;
}

/* The position after `word`, or NULL. The text's NUL keeps this within it. */
INLINE const Byte *skip_word(const Byte *p, const char *word)
{
    for (; *word; word++, p++)
        if (*p != (Byte)*word)
            return NULL;
    return p;
}

INLINE const Byte *parse_magnitude(const Byte *p, uint64_t *value)
{
    const Byte *start = p;
    uint64_t total = 0;
    for (; is_digit(*p); p++)
        total = total * 10 + (*p - '0');
    if (UNLIKELY(p == start || (*start == '0' && p - start > 1)))
        return NULL;
    if (UNLIKELY(p - start >= 20) &&
        (p - start > 20 || memcmp(start, "18446744073709551615", 20) > 0))
        return NULL;
    return *value = total, p;
}

/* Digits alone. The caller looks for a fraction or exponent. */
INLINE const Byte *parse_integer(const Byte *p, int kind, uint64_t *raw)
{
    bool negative = *p == '-';
    uint64_t size;
    if (!(p = parse_magnitude(p + negative, &size)))
        return NULL;
    if (UNLIKELY(negative || size >> 31)) {
        uint64_t most = is_wide_integer(kind) ? UINT64_MAX : UINT32_MAX;
        if (size > (is_unsigned_kind(kind) ? (negative ? 0 : most) : most / 2 + negative))
            return NULL;
    }
    uint64_t value = negative ? 0 - size : size;
    *raw = is_zigzag_kind(kind) ? zigzag((int64_t)value) : value;
    return p;
}

static inline const Byte *parse_real(Job *job, const Byte *p, int kind, bool quoted, uint64_t *raw)
{
    double value;
    const Byte *after = read_double(job, p, &value);
    if (after == NULL && quoted) {
        value = *p == 'N'   ? bits_to_double(UINT64_C(0x7FF8) << 48)
                : *p == '-' ? -HUGE_VAL
                            : HUGE_VAL;
        after = skip_word(p, *p == 'N' ? "NaN" : *p == '-' ? "-Infinity" : "Infinity");
    }
    if (after == NULL || (kind == FLOAT_KIND && fabs(value) >= FLOAT_OVERFLOW && isfinite(value)))
        return NULL;
    *raw = kind == FLOAT_KIND ? narrow_float(value) : load64(&value);
    return after;
}

#endif
