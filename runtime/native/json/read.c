/* From JSON to wire bytes, which are then decoded like any others.
 *
 * Functions named `read_` start at a value, append its records and return the position
 * after it, or NULL. The text is valid UTF-8 and ends in a NUL. */
#include "json/json.h"

/* For a tag, written with a wider store, and a number. */
#define RECORD_ROOM 32

typedef struct {
    Buffer out;
    Buffer seen; /* a stack of 64-bit words: each open object's fields and hashes of its keys */
    const Byte *end;
    FormatOptions options;
    bool omitted; /* the last value was an unknown enum name, and wrote nothing */
} Reader;

static const Byte *read_message(Reader *reader, Table *table, const Byte *p, int depth);

/* ---- Records ---- */

INLINE void append_tag(Reader *reader, const Field *field)
{
    uint64_t word = field->tag_word >> (64 - 8 * field->tag_size);
    memcpy(reader->out.cursor, &word, 8);
    reader->out.cursor += field->tag_size;
}

/* Starts a record that has a length, or a group. Returns where its value begins, or 0. */
INLINE size_t open_record(Reader *reader, const Field *field)
{
    if (make_room(&reader->out, RECORD_ROOM) < 0)
        return 0;
    append_tag(reader, field);
    reader->out.cursor += field->wire_type != START_GROUP;
    return filled(&reader->out);
}

static NOINLINE int close_long_record(Buffer *out, const Field *field, size_t start)
{
    size_t size = filled(out) - start, more = varint_size(size) - 1;
    if (make_room(out, RECORD_ROOM) < 0)
        return -1;
    if (field->wire_type == START_GROUP)
        return out->cursor = write_varint(out->cursor, field->tag + 1), 0;
    memmove(out->start + start + more, out->start + start, size);
    write_varint(out->start + start - 1, size);
    out->cursor += more;
    return 0;
}

INLINE const Byte *close_record(Reader *reader, const Field *field, size_t start, const Byte *p)
{
    size_t size = filled(&reader->out) - start;
    if (p == NULL)
        return NULL;
    if (UNLIKELY(size >= 0x80 || field->wire_type == START_GROUP))
        return close_long_record(&reader->out, field, start) < 0 ? NULL : p;
    reader->out.start[start - 1] = (Byte)size;
    if (UNLIKELY(size == 0) && (field->implicit || field->packed))
        reader->out.cursor -= field->tag_size + 1;
    return p;
}

INLINE int append_number(Reader *reader, const Field *field, uint64_t raw)
{
    if (make_room(&reader->out, RECORD_ROOM) < 0)
        return -1;
    if (raw == 0 && field->implicit)
        return 0;
    if (!field->packed)
        append_tag(reader, field);
    Byte *out = reader->out.cursor;
    reader->out.cursor = field->wire_type == VARINT
                             ? write_varint(out, raw)
                             : (Byte *)memcpy(out, &raw, 8) + fixed_size(field);
    return 0;
}

/* ---- Scalars ---- */

INLINE const Byte *parse_number(const Byte *p, int kind, uint64_t *raw)
{
    bool quoted = *p == '"';
    if (kind == BOOL_KIND)
        return skip_word(p, (*raw = *p == 't') ? "true" : "false");
    p = kind <= FLOAT_KIND ? parse_real(p + quoted, kind, quoted, raw)
                           : parse_integer(p + quoted, kind, raw);
    return p && quoted ? (*p == '"' ? p + 1 : NULL) : p;
}

/* A string without escapes, which is what names are. */
INLINE const Byte *parse_name(const Reader *reader, const Byte *p, Slice *name)
{
    if (*p != '"')
        return NULL;
    *name = (Slice){p + 1, find_special(p + 1, reader->end)};
    return *name->end == '"' ? name->end + 1 : NULL;
}

static const Byte *read_enum(Reader *reader, const Field *field, const FieldNames *names,
                             const Byte *p)
{
    uint64_t raw = 0;
    Slice name;
    if (*p == 'n' && names->is_null_value) {
        p = skip_word(p, "null");
    } else if (*p != '"') {
        if ((p = parse_integer(p, INT32_KIND, &raw)) && field->closed && !is_declared(field, raw))
            return NULL;
    } else if ((p = parse_name(reader, p, &name))) {
        const Name *found = find_name(&names->numbers, name);
        if (found == NULL) {
            bool is_word = (Byte)((*name.start | 0x20) - 'a') < 26;
            return (reader->omitted = reader->options.ignore_unknown && is_word) ? p : NULL;
        }
        raw = (uint64_t)(int64_t)found->value;
    }
    return p && append_number(reader, field, raw) == 0 ? p : NULL;
}

INLINE const Byte *read_text(Reader *reader, const Field *field, const Byte *p)
{
    Buffer *out = &reader->out;
    size_t start = *p++ == '"' ? open_record(reader, field) : 0;
    if (start == 0)
        return NULL;
    const Byte *special = find_special(p, reader->end);
    if (LIKELY(*special == '"' && special - p <= 32 && reader->end - p >= 32 &&
               out->end - out->cursor >= 32)) {
        out->cursor = (Byte *)memcpy(out->cursor, p, 32) + (special - p);
        p = special + 1;
    } else if (append(out, p, (size_t)(special - p)) < 0 ||
               !(p = read_string(out, special, reader->end))) {
        return NULL;
    }
    if (field->kind == BYTES_KIND) {
        Byte *end = decode_base64(out->start + start, out->cursor);
        if (end == NULL)
            return NULL;
        out->cursor = end;
    }
    return close_record(reader, field, start, p);
}

INLINE const Byte *read_value(Reader *reader, const Field *field, const FieldNames *names,
                              const Byte *p, int depth)
{
    if (field->kind == MESSAGE_KIND) {
        size_t start = depth > 0 ? open_record(reader, field) : 0;
        return start ? close_record(reader, field, start,
                                    read_message(reader, field->child, p, depth - 1))
                     : NULL;
    }
    if (field->kind >= STRING_KIND)
        return read_text(reader, field, p);
    if (field->kind == ENUM_KIND)
        return read_enum(reader, field, names, p);
    uint64_t raw = 0;
    return (p = parse_number(p, field->kind, &raw)) && append_number(reader, field, raw) == 0
               ? p
               : NULL;
}

/* ---- Lists and maps ---- */

/* Moves to the first item. Sets `*more` to whether there is one; if not, moves past the end. */
INLINE const Byte *first_item(const Byte *p, Byte opener, bool *more)
{
    if (*p != opener)
        return *more = false, NULL;
    p = skip_space(p + 1);
    *more = *p != opener + 2; /* the closing bracket, for either kind */
    return p + !*more;
}

INLINE const Byte *next_item(const Byte *p, Byte opener, bool *more)
{
    if (p && *(p = skip_space(p)) == ',')
        return skip_space(p + 1);
    *more = false;
    return p && *p == opener + 2 ? p + 1 : NULL;
}

INLINE const Byte *skip_colon(const Byte *p)
{
    return p && *(p = skip_space(p)) == ':' ? skip_space(p + 1) : NULL;
}

static NOINLINE const Byte *read_list(Reader *reader, const Field *field, const FieldNames *names,
                                      const Byte *p, int depth)
{
    size_t start = field->packed ? open_record(reader, field) : 1;
    bool more;
    if (start == 0)
        return NULL;
    for (p = first_item(p, '[', &more); more;)
        p = next_item(read_value(reader, field, names, p, depth), '[', &more);
    reader->omitted = false;
    return field->packed ? close_record(reader, field, start, p) : p;
}

INLINE uint64_t *seen_words(const Reader *reader, size_t base)
{
    return (uint64_t *)(reader->seen.start + base);
}

INLINE int note_key(Reader *reader, Slice key)
{
    uint64_t hash = hash_slice(key);
    return append(&reader->seen, &hash, 8);
}

static int compare_words(const void *a, const void *b)
{
    return (load64(a) > load64(b)) - (load64(a) < load64(b));
}

/* Pops the hashes above `base`. Two that are equal may be one key given twice. */
static bool keys_differ(Reader *reader, size_t base)
{
    uint64_t *hashes = seen_words(reader, base);
    size_t count = (filled(&reader->seen) - base) / 8, reach = count;
    reader->seen.cursor = reader->seen.start + base;
    if (count > 64) {
        qsort(hashes, count, 8, compare_words);
        reach = 1;
    }
    bool repeated = false;
    for (size_t i = 1; i < count; i++)
        for (size_t j = i - Py_MIN(i, reach); j < i; j++)
            repeated |= hashes[i] == hashes[j];
    return !repeated;
}

static const Byte *read_key(Reader *reader, const Field *key, const Byte *p)
{
    uint64_t raw = 0;
    if (key->kind == STRING_KIND)
        return read_text(reader, key, p);
    if (*p != '"' || p[1] == '"' || !(p = parse_number(p + 1, key->kind, &raw)) || *p != '"')
        return NULL;
    return append_number(reader, key, raw) < 0 ? NULL : p + 1;
}

INLINE const Byte *read_entry(Reader *reader, const Field *field, const Byte *p, int depth)
{
    const Table *entry = field->child;
    size_t before = filled(&reader->out), start = depth > 0 ? open_record(reader, field) : 0;
    if (start == 0 || !(p = skip_colon(read_key(reader, &entry->fields[0], p))) ||
        note_key(reader, (Slice){reader->out.start + start, reader->out.cursor}) < 0)
        return NULL;
    p = read_value(reader, &entry->fields[1], field_names(entry, &entry->fields[1]), p, depth - 1);
    if (LIKELY(!reader->omitted))
        return close_record(reader, field, start, p);
    reader->omitted = false;
    reader->out.cursor = reader->out.start + before;
    return p;
}

static NOINLINE const Byte *read_map(Reader *reader, const Field *field, const Byte *p, int depth)
{
    size_t base = filled(&reader->seen);
    bool more;
    if (ensure_names(field->child) < 0)
        return NULL;
    for (p = first_item(p, '{', &more); more;)
        p = next_item(read_entry(reader, field, p, depth), '{', &more);
    return p && keys_differ(reader, base) ? p : NULL;
}

/* ---- Messages ---- */

INLINE const Byte *read_field_value(Reader *reader, const Table *table, const Field *field,
                                    const Byte *p, int depth)
{
    const FieldNames *names = field_names(table, field);
    if (field->shape == SINGULAR)
        return read_value(reader, field, names, p, depth);
    return field->shape == MAP ? read_map(reader, field, p, depth)
                               : read_list(reader, field, names, p, depth);
}

/* Returns whether the field or oneof was seen before. */
INLINE bool mark_seen(Reader *reader, size_t base, const Field *field)
{
    uint64_t *word = &seen_words(reader, base)[field->index / 64], bit = UINT64_C(1)
                                                                         << field->index % 64;
    bool before = *word & bit;
    *word |= bit;
    return before;
}

static NOINLINE const Byte *skip_member(Reader *reader, Slice name, const Byte *p, int depth)
{
    if (!reader->options.ignore_unknown || *name.start == '[' || note_key(reader, name) < 0)
        return NULL;
    return skip_value(&reader->out, p, reader->end, depth);
}

INLINE const Byte *read_member(Reader *reader, const Table *table, size_t base, const Byte *p,
                               int depth)
{
    Slice name;
    if (!(p = skip_colon(parse_name(reader, p, &name))))
        return NULL;
    const Name *found = find_name(&names_of(table)->by_json_key, name);
    if (UNLIKELY(found == NULL))
        return skip_member(reader, name, p, depth);
    const Field *field = &table->fields[found->value];
    if (mark_seen(reader, base, field))
        return NULL;
    if (UNLIKELY(*p == 'n') && !field_names(table, field)->takes_null)
        return skip_word(p, "null");
    if (field->oneof && mark_seen(reader, base, field->oneof))
        return NULL;
    p = read_field_value(reader, table, field, p, depth);
    reader->omitted = false;
    return p;
}

INLINE const Byte *read_object(Reader *reader, const Table *table, const Byte *p, int depth)
{
    size_t base = filled(&reader->seen),
           size = (table->field_count + table->oneof_count) / 64 * 8 + 8;
    bool more;
    if (make_room(&reader->seen, size) < 0)
        return NULL;
    *seen_words(reader, base) = 0;
    if (UNLIKELY(size > 8))
        memset(reader->seen.cursor, 0, size);
    reader->seen.cursor += size;
    for (p = first_item(p, '{', &more); more;)
        p = next_item(read_member(reader, table, base, p, depth), '{', &more);
    if (p == NULL ||
        (UNLIKELY(filled(&reader->seen) > base + size) && !keys_differ(reader, base + size)))
        return NULL;
    reader->seen.cursor = reader->seen.start + base;
    return p;
}

static const Byte *read_in_python(Reader *reader, const Table *table, const Byte *p, int depth)
{
    const FormatOptions *o = &reader->options;
    const Byte *after = skip_value(&reader->out, p, reader->end, depth + 1);
    PyObject *records = after ? call_python(table->state, "transcode", "(sOOOs#ii)",
                                            "rare_from_json", o->root, o->registry, table->cls, p,
                                            (Py_ssize_t)(after - p), depth, o->ignore_unknown)
                              : NULL;
    if (records == NULL)
        return clear_if_protosmith_error(table->state), NULL;
    int status =
        append(&reader->out, PyBytes_AS_STRING(records), (size_t)PyBytes_GET_SIZE(records));
    Py_DECREF(records);
    return status < 0 ? NULL : after;
}

static const Byte *read_time(Reader *reader, const Table *table, const Byte *p)
{
    Time time;
    p = *p == '"' ? (names_of(table)->form == TIMESTAMP_FORM ? read_timestamp
                                                             : read_duration)(p + 1, &time)
                  : NULL;
    if (p == NULL || *p != '"' ||
        append_number(reader, &table->fields[0], (uint64_t)time.seconds) < 0 ||
        append_number(reader, &table->fields[1], (uint64_t)(int64_t)time.nanos) < 0)
        return NULL;
    return p + 1;
}

/* The index of the member of google.protobuf.Value for JSON that starts with `c`. */
static int dynamic_member(Byte c)
{
    return c == 'n'               ? NULL_MEMBER
           : c == '"'             ? STRING_MEMBER
           : c == 't' || c == 'f' ? BOOL_MEMBER
           : c == '{'             ? STRUCT_MEMBER
           : c == '['             ? LIST_MEMBER
                                  : NUMBER_MEMBER;
}

static NOINLINE const Byte *read_special(Reader *reader, const Table *table, const Byte *p,
                                         int depth)
{
    Form form = names_of(table)->form;
    if (form == TIMESTAMP_FORM || form == DURATION_FORM)
        return read_time(reader, table, p);
    if (form >= FIELD_MASK_FORM)
        return read_in_python(reader, table, p, depth);
    return read_field_value(
        reader, table, &table->fields[form == DYNAMIC_FORM ? dynamic_member(*p) : 0], p, depth);
}

static const Byte *read_message(Reader *reader, Table *table, const Byte *p, int depth)
{
    if (ensure_names(table) < 0 || allow_signals(table->state) < 0)
        return NULL;
    return LIKELY(names_of(table)->form == ORDINARY_FORM) ? read_object(reader, table, p, depth)
                                                          : read_special(reader, table, p, depth);
}

static PyObject *transcode(Table *table, Slice text, FormatOptions options)
{
    Reader reader = {.end = text.end, .options = options};
    open_buffer(&reader.out, table->state, SPARE_BUFFER);
    open_buffer(&reader.seen, table->state, SPARE_SECOND_BUFFER);
    const Byte *p = skip_word(text.start, "\xEF\xBB\xBF");
    p = read_message(&reader, table, skip_space(p ? p : text.start), options.max_depth);
    PyObject *records = NULL;
    if (p && skip_space(p) == text.end && filled(&reader.out) <= MAX_SIZE)
        records = PyBytes_FromStringAndSize((const char *)reader.out.start,
                                            (Py_ssize_t)filled(&reader.out));
    close_buffer(&reader.seen);
    close_buffer(&reader.out);
    return records;
}

PyObject *message_from_json(State *state, PyObject *cls, PyObject *text, FormatOptions options)
{
    Slice slice;
    Table *table = ready_table(state, cls);
    PyObject *holder = table ? as_utf8(text, &slice) : NULL;
    PyObject *records = holder ? transcode(table, slice, options) : NULL;
    PyObject *message =
        records ? decode_message(state, (PyTypeObject *)cls, records, DEPTH_CEILING) : NULL;
    Py_XDECREF(records);
    Py_XDECREF(holder);
    return message;
}
