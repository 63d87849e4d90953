/* ProtoJSON to and from wire bytes, with no objects between.
 *
 * protosmith/_formats is the reference. This takes only what is plainly valid: functions
 * return -1 without an exception to leave the whole job, and any wording, to Python. */
#ifndef PROTOSMITH_JSON_H
#define PROTOSMITH_JSON_H

#include "wire/wire.h"

/* In the order of _FORMS in _formats/json/transcoding.py. */
typedef enum {
    ORDINARY_FORM,
    ONLY_FIELD_FORM, /* wrappers, Struct and ListValue stand for their one field */
    DYNAMIC_FORM,    /* Value */
    TIMESTAMP_FORM,
    DURATION_FORM,
    RARE_FORM, /* handed to Python, one message at a time */
} JsonForm;

typedef struct {
    Slice name; /* within a bytes object that the table holds */
    int32_t value;
} Name;

typedef struct {
    Name *slots;
    size_t mask;
} NameMap;

/* The objects are borrowed from the table's description. */
typedef struct {
    Slice keys[2]; /* `"key":` by JSON name, and by schema name */
    bool is_null_value, takes_null;
    PyObject *small_names; /* of an enum: a tuple of quoted names by number, or None */
    PyObject *names;       /* the same as a dict, for every number */
    NameMap numbers;
} JsonField;

typedef struct JsonTable {
    JsonForm form;
    bool extendable, has_ascii_keys;
    PyObject *description; /* owned; it holds no class, so the collector need not see it */
    NameMap indexes;
    JsonField fields[1];
} JsonTable;

typedef struct {
    PyObject *root, *registry; /* for the rare forms: the root's class, and a Registry or None */
    int max_depth;
    int indent; /* negative for none */
    bool print_defaults, schema_names, enums_as_numbers, ignore_unknown;
} JsonOptions;

/* Bytes written forwards. There are 32 readable bytes before `start`. */
typedef struct {
    Byte *cursor, *start, *end;
} Buffer;

/* buffer.c */
void open_buffer(Buffer *buffer, State *state, SpareSlot slot);
void close_buffer(Buffer *buffer, State *state, SpareSlot slot);
int grow_buffer(Buffer *buffer, size_t size);

INLINE size_t filled(const Buffer *buffer) { return (size_t)(buffer->cursor - buffer->start); }

INLINE int make_room(Buffer *buffer, size_t size)
{
    return LIKELY((size_t)(buffer->end - buffer->cursor) >= size) ? 0 : grow_buffer(buffer, size);
}

INLINE int append(Buffer *buffer, const void *data, size_t size)
{
    if (make_room(buffer, size) < 0)
        return -1;
    memcpy(buffer->cursor, data, size);
    buffer->cursor += size;
    return 0;
}

/* table.c */
int prepare_json(Table *table);
void free_json_table(Table *table);

INLINE int ensure_json(Table *table) { return LIKELY(table->json) ? 0 : prepare_json(table); }

INLINE const Name *find_name(const NameMap *map, Slice name)
{
    size_t size = slice_size(name);
    uint64_t last = tail_word(name.end, Py_MIN(size, 8), 0);
    for (size_t i = hash_slice(name);; i++) {
        const Name *slot = &map->slots[i & map->mask];
        if (slot->name.start == NULL)
            return NULL;
        if (slice_size(slot->name) != size || tail_word(slot->name.end, Py_MIN(size, 8), 0) != last)
            continue;
        size_t same = 0;
        while (same + 8 < size && load64(name.start + same) == load64(slot->name.start + same))
            same += 8;
        if (same + 8 >= size)
            return slot;
    }
}

/* Has the high bit set in the word's first byte that a JSON string must escape, if any. */
INLINE uint64_t special_bytes(uint64_t word)
{
    const uint64_t ones = HIGH_BITS >> 7;
    uint64_t below =
        (word - ones * 0x20) | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
    return below & ~word & HIGH_BITS;
}

INLINE bool is_special(Byte c) { return c < 0x20 || c == '"' || c == '\\'; }
INLINE bool is_digit(Byte c) { return (Byte)(c - '0') < 10; }

/* Text functions take a cursor and return the next one. Writers need LONGEST_NUMBER bytes of
 * room; readers need a NUL after the text. Either may return NULL, in the sense above. */
#define LONGEST_NUMBER 64

/* numbers.c */
Byte *write_large_unsigned(Byte *out, uint64_t value);
Byte *write_double(Byte *out, double value);
Byte *write_float(State *state, Byte *out, double value);
const Byte *read_double(const Byte *p, double *value);
const Byte *skip_number(const Byte *p);

/* Four digits of each number below 10000, leading zeros included. */
extern const uint32_t digit_groups[10000];

INLINE Byte *write_unsigned(Byte *out, uint64_t value)
{
    if (UNLIKELY(value >= 10000))
        return write_large_unsigned(out, value);
    int zeros = (value < 1000) + (value < 100) + (value < 10);
    uint32_t digits = digit_groups[value] >> 8 * zeros;
    memcpy(out, &digits, 4);
    return out + 4 - zeros;
}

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
int write_base64(Buffer *out, Slice data);
/* Appends the characters of the string that follows the opening quote at `p - 1`. */
const Byte *read_string(Buffer *out, const Byte *p, const Byte *end);
Byte *decode_base64(Byte *start, Byte *end); /* in place */
const Byte *skip_value(Buffer *scratch, const Byte *p, const Byte *end, int depth);

INLINE const Byte *skip_space(const Byte *p)
{
    while (UNLIKELY(*p <= ' ') && (*p == ' ' || *p == '\n' || *p == '\r' || *p == '\t'))
        p++;
    return p;
}

/* The first byte from `p` that ends a string, is an escape or is not allowed in one. */
INLINE const Byte *find_special(const Byte *p, const Byte *end)
{
#if HAS_GNU_C
    for (; end - p >= 8; p += 8) {
        uint64_t found = special_bytes(load64(p));
        if (found)
            return p + __builtin_ctzll(found) / 8;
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

/* write.c, read.c: NULL without an exception leaves the job to Python. */
PyObject *message_to_json(Message *message, JsonOptions options);
PyObject *message_from_json(State *state, PyObject *cls, PyObject *text, JsonOptions options);

#endif
