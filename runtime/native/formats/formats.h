/* What JSON, text format and dicts share.
 *
 * protosmith/_formats is the reference. This takes only what is plainly valid: functions
 * return -1 or NULL without an exception to leave the whole job, and any wording, to Python. */
#ifndef PROTOSMITH_FORMATS_H
#define PROTOSMITH_FORMATS_H

#include "wire/output.h"
#include "wire/scalars.h"

#if HAS_GNU_C && defined(__SSE2__)
#include <emmintrin.h>
#endif

typedef struct {
    PyObject *registry; /* a Registry or None */
    int max_depth;
    int indent; /* of JSON; negative for one line */
    bool json;  /* of a dict: whether it holds the JSON mapping, rather than native values */
    bool print_defaults, schema_names, enums_as_numbers, one_line, print_unknown, ignore_unknown;
} FormatOptions;

/* ---- Jobs ---- */

/* One call of a method. On large text or bytes, which it alone has or which cannot change, it
 * lets go of the interpreter lock. So whatever needs Python calls `take_lock` first, and the lock
 * then stays until the next pause. Ready tables and their names can be read without it. */
typedef struct {
    State *state;
    Table *root;
    FormatOptions options;
    PyObject *registry;    /* the one in use: owned, or NULL until it is first needed */
    PyThreadState *thread; /* while it lacks the lock */
    PyObject *answers;     /* see `ask_about`: owned, or NULL until it is first needed */
    /* Set for a second reading of what was declined, which says where it stops. Borrowed. */
    PyObject *trail;
    bool is_large;
    uint32_t steps;
} Job;

INLINE void take_lock(Job *job)
{
    if (job->thread)
        PyEval_RestoreThread(job->thread);
    job->thread = NULL;
}

INLINE void drop_lock(Job *job) { job->thread = job->is_large ? PyEval_SaveThread() : NULL; }

/* Lets signals in. It can run Python code, and let go of the lock again. */
static inline int pause_job(Job *job)
{
    take_lock(job);
    return PyErr_CheckSignals() < 0 ? -1 : (drop_lock(job), 0);
}

/* For each message. */
INLINE int count_step(Job *job) { return LIKELY(++job->steps & 0xFFFF) ? 0 : pause_job(job); }

/* ---- Buffers ---- */

/* Bytes written forwards. There are 32 readable bytes before `start`. */
typedef struct {
    Byte *cursor, *start, *end;
    Job *job;
    SpareSlot slot;
} Buffer;

/* buffer.c */
void open_buffer(Buffer *buffer, Job *job, SpareSlot slot);
void close_buffer(Buffer *buffer);
int grow_buffer(Buffer *buffer, size_t size);
PyObject *buffer_text(const Buffer *buffer, bool is_all_ascii); /* it holds valid UTF-8 */
/* Fills an object that nothing else can reach yet. */
void copy_to_object(Job *job, void *data, Slice from);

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

INLINE int append_byte(Buffer *buffer, Byte c)
{
    if (make_room(buffer, 1) < 0)
        return -1;
    *buffer->cursor++ = c;
    return 0;
}

/* For text from whose start 32 bytes can be read, whatever its size. */
INLINE int append_padded(Buffer *buffer, Slice text)
{
    size_t size = slice_size(text);
    if (UNLIKELY(size > 32))
        return append(buffer, text.start, size);
    if (make_room(buffer, 32) < 0)
        return -1;
    buffer->cursor = (Byte *)memcpy(buffer->cursor, text.start, 32) + size;
    return 0;
}

/* ---- Names. They are borrowed from a description, as in _formats/json/for_c.py. ---- */

/* In the order of _FORMS there. */
typedef enum {
    ORDINARY_FORM,
    ONLY_FIELD_FORM, /* wrappers, Struct and ListValue stand for their one field */
    DYNAMIC_FORM,    /* Value */
    TIMESTAMP_FORM,
    DURATION_FORM,
    FIELD_MASK_FORM,
    ANY_FORM,
    FOREIGN_FORM, /* has a well-known type's name, but not its fields */
} Form;

/* The members of google.protobuf.Value, by index. */
enum { NULL_MEMBER, NUMBER_MEMBER, STRING_MEMBER, BOOL_MEMBER, STRUCT_MEMBER, LIST_MEMBER };

typedef struct {
    Slice name;
    int32_t value;
} Name;

typedef struct {
    Name *slots;
    size_t mask;
} NameMap;

typedef struct {
    PyObject *string;
    Slice printed; /* padded; an enum's name is in quotes, and a JSON key has its colon too */
} Spelling;

typedef enum { JSON_KEY, SCHEMA_KEY, TEXT_LABEL } KeyKind;

typedef struct {
    uint32_t number;
    Spelling name;
} EnumValue;

typedef struct {
    Spelling keys[3]; /* by KeyKind */
    bool is_null_value;
    bool takes_null, takes_none; /* as a value: in JSON, and in a native dict */
    uint32_t value_count;
    EnumValue *values; /* of an enum, in order */
    NameMap numbers;   /* the same by name, with aliases */
} FieldNames;

typedef struct FormatNames {
    Form form;
    bool extendable, has_ascii_keys, has_type_key;
    bool is_empty_type;           /* google.protobuf.Empty */
    bool is_plain_data;           /* a native dict has its content, and not its fields */
    PyObject *description;        /* owned; it holds no class, so the collector need not see it */
    NameMap by_json_key, by_name; /* to the index of a field */
    FieldNames fields[1];
} Names;

/* names.c: `extension` is the one that the table holds, or None. */
int prepare_names(Table *table, PyObject *extension);
void free_names(Table *table);
const Spelling *search_enum(const FieldNames *names, uint32_t number);

INLINE Names *names_of(const Table *table) { return table->format_names; }

/* A thread without the lock may ask while another sets them. */
INLINE bool has_names(const Table *table) { return LIKELY(LOAD_ACQUIRE(table->has_format_names)); }

INLINE int ensure_names(Job *job, Table *table)
{
    return has_names(table) ? 0 : (take_lock(job), prepare_names(table, Py_None));
}

INLINE const FieldNames *field_names(const Table *table, const Field *field)
{
    return &names_of(table)->fields[field->index];
}

/* NULL for a number that has no name. */
INLINE const Spelling *enum_name(const FieldNames *names, uint64_t raw)
{
    if (LIKELY(raw < names->value_count && names->values[raw].number == raw))
        return &names->values[raw].name;
    return search_enum(names, (uint32_t)raw);
}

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

/* ---- Any and extensions ---- */

/* lookup.c: each takes the lock, and returns a class whose table and names are ready, or NULL
 * without an exception for a miss. An extension's class is its holder: a message of that one field.
 */
PyObject *packed_class(Job *job, Slice type_url);
PyObject *extension_at(Job *job, const Table *table, uint32_t number);
PyObject *extension_named(Job *job, const Table *table, Slice name);

INLINE Table *class_table(PyObject *cls) { return ((MessageClass *)cls)->table; }

/* ---- Numbers ---- */

/* These take a cursor and return the next one, or NULL. Writers need LONGEST_NUMBER bytes of
 * room; readers need a NUL after the text. */
#define LONGEST_NUMBER 64

/* numbers.c */
Byte *write_large_unsigned(Byte *out, uint64_t value);
Byte *write_double(Job *job, Byte *out, double value);
Byte *write_float(Job *job, Byte *out, double value);
int shorten_float(Job *job, double *value); /* to the double that `write_float` spells */
const Byte *read_double(Job *job, const Byte *p, double *value);
const Byte *skip_number(const Byte *p);

/* Four digits of each number below 10000, leading zeros included. */
extern const uint32_t digit_groups[10000];

INLINE bool is_digit(Byte c) { return (Byte)(c - '0') < 10; }

INLINE Byte *write_word(Byte *out, const char *word)
{
    return (Byte *)memcpy(out, word, strlen(word)) + strlen(word);
}

INLINE Byte *write_unsigned(Byte *out, uint64_t value)
{
    if (UNLIKELY(value >= 10000))
        return write_large_unsigned(out, value);
    int zeros = (value < 1000) + (value < 100) + (value < 10);
    uint32_t digits = digit_groups[value] >> 8 * zeros;
    memcpy(out, &digits, 4);
    return out + 4 - zeros;
}

INLINE Byte *write_signed(Byte *out, int64_t value)
{
    *out = '-';
    return write_unsigned(out + (value < 0), value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

INLINE double real_value(int kind, uint64_t raw)
{
    return kind == DOUBLE_KIND ? bits_to_double(raw) : widen_float((uint32_t)raw);
}

/* A finite number or a bool, from its canonical wire bits. */
INLINE Byte *write_number(Job *job, Byte *out, int kind, uint64_t raw)
{
    switch (kind) {
    case DOUBLE_KIND:
        return write_double(job, out, real_value(kind, raw));
    case FLOAT_KIND:
        return write_float(job, out, real_value(kind, raw));
    case BOOL_KIND:
        return raw ? write_word(out, "true") : write_word(out, "false");
    case SINT32_KIND:
    case SINT64_KIND:
        return write_signed(out, unzigzag(raw));
    case SFIXED32_KIND:
        return write_signed(out, (int32_t)raw);
    default:
        return is_unsigned_kind(kind) ? write_unsigned(out, raw) : write_signed(out, (int64_t)raw);
    }
}

/* ---- Text ---- */

/* For constant tables: `f` of each number from `n` on. */
#define EACH_4(f, n) f(n), f(n + 1), f(n + 2), f(n + 3)
#define EACH_16(f, n) EACH_4(f, n), EACH_4(f, n + 4), EACH_4(f, n + 8), EACH_4(f, n + 12)
#define EACH_64(f, n) EACH_16(f, n), EACH_16(f, n + 16), EACH_16(f, n + 32), EACH_16(f, n + 48)
#define EACH_256(f, n) EACH_64(f, n), EACH_64(f, n + 64), EACH_64(f, n + 128), EACH_64(f, n + 192)
#define EACH_1024(f, n)                                                                            \
    EACH_256(f, n), EACH_256(f, n + 256), EACH_256(f, n + 512), EACH_256(f, n + 768)

#if HAS_GNU_C && defined(__SSE2__)
#define TEXT_BLOCK 16
#define BITS_A_BYTE 1

/* Each of these has a bit set for the first byte of a block that is so, and perhaps for later
 * ones. JSON escapes the special ones. Text format escapes quoted ones too. */
#define BLOCK_AT(p) _mm_loadu_si128((const __m128i *)(p))
#define WHERE(p, c) _mm_cmpeq_epi8(BLOCK_AT(p), _mm_set1_epi8(c))

INLINE uint64_t high_bytes(const Byte *p) { return (uint64_t)_mm_movemask_epi8(BLOCK_AT(p)); }

INLINE uint64_t special_bytes(const Byte *p)
{
    __m128i low = _mm_cmpeq_epi8(_mm_min_epu8(BLOCK_AT(p), _mm_set1_epi8(0x1F)), BLOCK_AT(p));
    return (uint64_t)_mm_movemask_epi8(low | WHERE(p, '"') | WHERE(p, '\\'));
}

INLINE uint64_t quoted_bytes(const Byte *p)
{
    return (uint64_t)_mm_movemask_epi8(WHERE(p, '\'') | WHERE(p, 0x7F));
}
#else
#define TEXT_BLOCK 8
#define BITS_A_BYTE 8

#define IN_ALL_BYTES(c) ((HIGH_BITS >> 7) * (c))
#define BELOW(word, c) (((word) - IN_ALL_BYTES(c)) & ~(word) & HIGH_BITS)
#define WHERE(p, c) BELOW(load64(p) ^ IN_ALL_BYTES(c), 1)

INLINE uint64_t high_bytes(const Byte *p) { return load64(p) & HIGH_BITS; }
INLINE uint64_t special_bytes(const Byte *p)
{
    return BELOW(load64(p), ' ') | WHERE(p, '"') | WHERE(p, '\\');
}
INLINE uint64_t quoted_bytes(const Byte *p) { return WHERE(p, '\'') | WHERE(p, 0x7F); }
#endif

INLINE uint64_t odd_bytes(const Byte *p, bool for_json)
{
    return high_bytes(p) | special_bytes(p) | (for_json ? 0 : quoted_bytes(p));
}

/* Copies text in quotes, and keeps it unless any of it is odd. Nearly all strings are kept, so
 * this copies first and asks later. It reads up to a block past the text, and needs two blocks
 * of room beyond its size. */
INLINE bool copy_if_plain(Buffer *buffer, Slice text, bool for_json)
{
    Byte *out = buffer->cursor;
    *out++ = '"';
    for (; slice_size(text) >= TEXT_BLOCK; text.start += TEXT_BLOCK, out += TEXT_BLOCK) {
        if (UNLIKELY(odd_bytes(text.start, for_json)))
            return false;
        memcpy(out, text.start, TEXT_BLOCK);
    }
    size_t rest = slice_size(text);
    if (UNLIKELY(odd_bytes(text.start, for_json) & ((UINT64_C(1) << BITS_A_BYTE * rest) - 1)))
        return false;
    memcpy(out, text.start, TEXT_BLOCK);
    out[rest] = '"';
    buffer->cursor = out + rest + 1;
    return true;
}

/* ---- The methods. Each holds the lock when it returns. ---- */

PyObject *message_to_json(Job *job, Message *message);
PyObject *message_to_text(Job *job, Message *message);
PyObject *message_to_dict(Job *job, Message *message);
PyObject *message_from_json(Job *job, PyObject *cls, PyObject *text);
PyObject *message_from_dict(Job *job, PyObject *cls, PyObject *data);

/* functions.c: `args` and `names` are a vector call's, with all the positional arguments. */
PyObject *answer_to_json(PyObject *const *args, PyObject *names);
PyObject *answer_to_text(PyObject *const *args, PyObject *names);
PyObject *answer_to_dict(PyObject *const *args, PyObject *names);
PyObject *answer_from_json(PyObject *const *args, PyObject *names);
PyObject *answer_from_dict(PyObject *const *args, PyObject *names);

#endif
