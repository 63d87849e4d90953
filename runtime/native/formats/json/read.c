/* From JSON to wire bytes, which are then decoded like any others.
 *
 * Functions named `read_` start at a value, append its records and return the position
 * after it, or NULL. The text is valid UTF-8 and ends in a NUL. */
#include "formats/appending.h"

typedef struct {
    Buffer out;
    Buffer seen; /* a stack of 64-bit words: each open object's fields and hashes of its keys */
    Buffer name; /* the last name that had escapes */
    const Byte *end;
    const Byte *item; /* the last element or member that was begun; all before it were sound */
    bool ignore_unknown;
    bool omitted; /* the last value was an unknown enum name, and wrote nothing */
} Reader;

static const Byte *read_message(Reader *reader, Table *table, const Byte *p, int depth);

/* Closes a record whose value ended at `p`, unless that is NULL. */
INLINE const Byte *close_at(Reader *reader, const Field *field, size_t start, const Byte *p)
{
    return p && close_record(&reader->out, field, start) == 0 ? p : NULL;
}

/* ---- Scalars ---- */

/* Python reads the number, string or word at `p`. `field` is NULL for a message's whole value. */
static NOINLINE const Byte *read_odd(Reader *reader, Question question, PyObject *subject,
                                     const Field *field, const Byte *p)
{
    Slice text = {p, skip_value(&reader->out, p, reader->end, 0)};
    if (text.end == NULL)
        return NULL;
    int status = append_answer(&reader->out, field,
                               ask_about_text(reader->out.job, question, subject, text));
    reader->omitted = status == LEFT_OUT;
    return status < 0 ? NULL : text.end;
}

INLINE const Byte *read_odd_value(Reader *reader, const Field *field, const Byte *p)
{
    return read_odd(reader, VALUE_OF_TEXT, field->spec, field, p);
}

/* Whether digits that end at `p` are the whole number. */
INLINE bool ends_number(const Byte *p) { return p && *p != '.' && (*p | 0x20) != 'e'; }

INLINE const Byte *parse_number(Reader *reader, const Byte *p, int kind, uint64_t *raw)
{
    bool quoted = *p == '"';
    if (kind == BOOL_KIND)
        return skip_word(p, (*raw = *p == 't') ? "true" : "false");
    p = kind <= FLOAT_KIND ? parse_real(reader->out.job, p + quoted, kind, quoted, raw)
                           : parse_integer(p + quoted, kind, raw);
    return p && quoted ? (*p == '"' ? p + 1 : NULL) : p;
}

static NOINLINE const Byte *unescape_name(Reader *reader, const Byte *p)
{
    reader->name.cursor = reader->name.start;
    p = read_loose_string(&reader->name, p, reader->end);
    return p && append_byte(&reader->name, 0) == 0 ? p : NULL;
}

/* A string that seldom has escapes. It lasts until the next, and may not be valid UTF-8. */
INLINE const Byte *parse_name(Reader *reader, const Byte *p, Slice *name)
{
    if (*p != '"')
        return NULL;
    *name = (Slice){p + 1, find_special(p + 1, reader->end)};
    if (LIKELY(*name->end == '"'))
        return name->end + 1;
    if ((p = unescape_name(reader, p + 1)))
        *name = (Slice){reader->name.start, reader->name.cursor - 1};
    return p;
}

static const Byte *read_enum(Reader *reader, const Field *field, const FieldNames *names,
                             const Byte *p)
{
    uint64_t raw = 0;
    Slice name;
    const Byte *start = p;
    if (*p == 'n' && names->is_null_value) {
        p = skip_word(p, "null");
    } else if (*p != '"') {
        p = parse_integer(p, INT32_KIND, &raw);
        if (!ends_number(p) || (field->closed && !is_declared(field, raw)))
            return read_odd_value(reader, field, start);
    } else if ((p = parse_name(reader, p, &name))) {
        const Name *found = find_name(&names->numbers, name);
        if (found == NULL) {
            bool is_word = (Byte)((*name.start | 0x20) - 'a') < 26;
            return (reader->omitted = reader->ignore_unknown && is_word)
                       ? p
                       : read_odd_value(reader, field, start);
        }
        raw = (uint64_t)(int64_t)found->value;
    }
    return p && append_number(&reader->out, field, raw) == 0 ? p : NULL;
}

/* `text` is a string's characters, up to its first escape or else its end. */
static const Byte *read_base64(Reader *reader, Slice text)
{
    Buffer *out = &reader->out;
    size_t start = filled(out);
    bool is_plain = *text.end == '"';
    const Byte *after = is_plain ? text.end + 1 : read_string(out, text.start, reader->end);
    if (after == NULL || make_room(out, slice_size(text) + BASE64_SLACK) < 0)
        return NULL;
    Byte *end = decode_base64(out->start + start,
                              is_plain ? text : (Slice){out->start + start, out->cursor});
    return end ? (out->cursor = end, after) : NULL;
}

INLINE const Byte *read_text(Reader *reader, const Field *field, const Byte *p)
{
    Buffer *out = &reader->out;
    size_t start = *p++ == '"' ? open_record(&reader->out, field) : 0;
    if (start == 0)
        return NULL;
    const Byte *special = find_special(p, reader->end);
    if (field->kind == BYTES_KIND) {
        const Byte *quote = p - 1;
        if (UNLIKELY(!(p = read_base64(reader, (Slice){p, special})))) {
            out->cursor = out->start + start - field->tag_size - 1;
            return read_odd_value(reader, field, quote);
        }
    } else if (LIKELY(*special == '"' && special - p <= 32 && reader->end - p >= 32 &&
                      out->end - out->cursor >= 32)) {
        out->cursor = (Byte *)memcpy(out->cursor, p, 32) + (special - p);
        p = special + 1;
    } else {
        p = append(out, p, (size_t)(special - p)) < 0 ? NULL
                                                      : read_string(out, special, reader->end);
    }
    return close_at(reader, field, start, p);
}

INLINE const Byte *read_value(Reader *reader, const Field *field, const FieldNames *names,
                              const Byte *p, int depth)
{
    if (field->kind == MESSAGE_KIND) {
        size_t start = depth > 0 ? open_record(&reader->out, field) : 0;
        return start ? close_at(reader, field, start,
                                read_message(reader, field->child, p, depth - 1))
                     : NULL;
    }
    if (field->kind >= STRING_KIND)
        return read_text(reader, field, p);
    if (field->kind == ENUM_KIND)
        return read_enum(reader, field, names, p);
    uint64_t raw = 0;
    const Byte *after = parse_number(reader, p, field->kind, &raw);
    if (UNLIKELY(!ends_number(after)))
        return read_odd_value(reader, field, p);
    return append_number(&reader->out, field, raw) == 0 ? after : NULL;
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

static NOINLINE const Byte *read_list(Reader *reader, const Field *field, const FieldNames *names,
                                      const Byte *p, int depth)
{
    size_t start = field->packed ? open_record(&reader->out, field) : 1;
    bool more;
    if (start == 0)
        return NULL;
    for (p = first_item(p, '[', &more); more;)
        p = next_item(read_value(reader, field, names, reader->item = p, depth), '[', &more);
    reader->omitted = false;
    return field->packed ? close_at(reader, field, start, p) : p;
}

INLINE uint64_t *seen_words(const Reader *reader, size_t base)
{
    return (uint64_t *)(reader->seen.start + base);
}

/* Keys can be made to collide in the quick hash, so a second reading uses Python's keyed one. */
INLINE int note_key(Reader *reader, Slice key)
{
    uint64_t hash = UNLIKELY(reader->out.job->trail != NULL)
                        ? (uint64_t)PyHash_GetFuncDef()->hash(key.start, key.end - key.start)
                        : hash_slice(key);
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
    if (*p != '"' || p[1] == '"')
        return NULL;
    const Byte *after = parse_number(reader, p + 1, key->kind, &raw);
    if (after == NULL || *after != '"')
        return read_odd(reader, KEY_OF_TEXT, key->spec, key, p);
    return append_number(&reader->out, key, raw) < 0 ? NULL : after + 1;
}

INLINE const Byte *read_entry(Reader *reader, const Field *field, const Byte *p, int depth)
{
    const Table *entry = field->child;
    size_t before = filled(&reader->out), start = depth > 0 ? open_record(&reader->out, field) : 0;
    if (start == 0 || !(p = skip_colon(read_key(reader, &entry->fields[0], p))) ||
        note_key(reader, (Slice){reader->out.start + start, reader->out.cursor}) < 0)
        return NULL;
    p = read_value(reader, &entry->fields[1], field_names(entry, &entry->fields[1]), p, depth - 1);
    if (LIKELY(!reader->omitted))
        return close_at(reader, field, start, p);
    reader->omitted = false;
    reader->out.cursor = reader->out.start + before;
    return p;
}

static NOINLINE const Byte *read_map(Reader *reader, const Field *field, const Byte *p, int depth)
{
    size_t base = filled(&reader->seen);
    bool more;
    if (ensure_names(reader->out.job, field->child) < 0)
        return NULL;
    for (p = first_item(p, '{', &more); more;)
        p = next_item(read_entry(reader, field, reader->item = p, depth), '{', &more);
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

/* The same, for callers that are seldom used. */
static NOINLINE const Byte *read_bare(Reader *reader, const Table *table, int index, const Byte *p,
                                      int depth)
{
    p = read_field_value(reader, table, &table->fields[index], p, depth);
    reader->omitted = false;
    return p;
}

/* Puts the records from `start` on in the order that `encode` has. Steals `cls`. */
static const Byte *settle(Reader *reader, PyObject *cls, size_t start, const Byte *p)
{
    take_lock(reader->out.job);
    int status = p ? append_message(&reader->out, take_message(&reader->out, start, cls)) : -1;
    Py_DECREF(cls);
    return status < 0 ? NULL : p;
}

INLINE bool is_key(Slice name, const char *word) { return skip_word(name.start, word) == name.end; }

/* An object that is being read. */
typedef struct {
    size_t base; /* of its words in `seen` */
    ExtensionOrder extensions;
    bool is_packed;
} Members;

/* A second reading is of text whose nesting has been checked. */
INLINE const Byte *skip_unread(Reader *reader, const Byte *p, int depth)
{
    return skip_value(&reader->out, p, reader->end, reader->out.job->trail ? DEEPEST_JSON : depth);
}

/* Whether a key that is no field's, and whose value is at `p`, may be passed over. */
static bool is_skipped(Reader *reader, const Table *table, bool is_packed, Slice name,
                       const Byte *p)
{
    if (!reader->ignore_unknown)
        return is_packed &&
               (is_key(name, "@type") || (names_of(table)->is_empty_type && is_key(name, "value") &&
                                          *p == '{' && *skip_space(p + 1) == '}'));
    if (*name.start != '[')
        return true;
    PyObject *answer = ask_about_text(reader->out.job, IS_EXTENSION, table->spec, name);
    Py_XDECREF(answer);
    return answer == Py_False;
}

/* For a key that is no field's. */
static NOINLINE const Byte *read_other(Reader *reader, const Table *table, Members *members,
                                       Slice name, const Byte *p, int depth)
{
    if (note_key(reader, name) < 0)
        return NULL;
    PyObject *cls =
        *name.start == '[' ? next_holder(&reader->out, table, name, &members->extensions) : NULL;
    if (cls == NULL)
        return is_skipped(reader, table, members->is_packed, name, p)
                   ? skip_unread(reader, p, depth)
                   : NULL;
    size_t start = filled(&reader->out);
    bool is_unset = *p == 'n' && !names_of(class_table(cls))->fields[0].takes_null;
    p = is_unset ? skip_word(p, "null") : read_bare(reader, class_table(cls), 0, p, depth);
    return settle(reader, cls, start, p);
}

INLINE const Byte *read_member(Reader *reader, const Table *table, Members *members, const Byte *p,
                               int depth)
{
    Slice name;
    if (!(p = skip_colon(parse_name(reader, p, &name))))
        return NULL;
    const Name *found = find_name(&names_of(table)->by_json_key, name);
    if (UNLIKELY(found == NULL))
        return read_other(reader, table, members, name, p, depth);
    const Field *field = &table->fields[found->value];
    if (mark_seen(reader, members->base, field))
        return NULL;
    if (UNLIKELY(*p == 'n') && !field_names(table, field)->takes_null)
        return skip_word(p, "null");
    p = read_field_value(reader, table, field, p, depth);
    if (field->oneof && !reader->omitted && mark_seen(reader, members->base, field->oneof))
        return NULL;
    reader->omitted = false;
    return p;
}

INLINE const Byte *read_object(Reader *reader, const Table *table, const Byte *p, bool is_packed,
                               int depth)
{
    size_t base = filled(&reader->seen),
           size = (table->field_count + table->oneof_count) / 64 * 8 + 8;
    Members members = {base, {0}, is_packed};
    bool more;
    if (make_room(&reader->seen, size) < 0)
        return NULL;
    *seen_words(reader, base) = 0;
    if (UNLIKELY(size > 8))
        memset(reader->seen.cursor, 0, size);
    reader->seen.cursor += size;
    for (p = first_item(p, '{', &more); more;)
        p = next_item(read_member(reader, table, &members, reader->item = p, depth), '{', &more);
    if (p == NULL || (UNLIKELY(filled(&reader->seen) > base + size) &&
                      (!keys_differ(reader, base + size) ||
                       (members.extensions.is_unsorted &&
                        sort_extensions(&reader->out, &members.extensions) < 0))))
        return NULL;
    reader->seen.cursor = reader->seen.start + base;
    return p;
}

/* The URL of an Any, whose start is NULL if it has none. */
static Slice find_url(Reader *reader, const Byte *p, int depth)
{
    Slice name, url;
    bool more;
    for (p = first_item(p, '{', &more); more && (p = skip_colon(parse_name(reader, p, &name)));) {
        if (is_key(name, "@type"))
            return parse_name(reader, p, &url) && (is_ascii(url) || is_utf8(url)) ? url
                                                                                  : (Slice){0};
        p = next_item(skip_unread(reader, p, 2 * depth), '{', &more);
    }
    return (Slice){0};
}

/* An Any whose content has a form of its own has it under the key "value". */
static const Byte *read_wrapped(Reader *reader, Table *table, const Byte *p, int depth)
{
    size_t base = filled(&reader->seen);
    Slice name;
    bool more, has_value = false;
    for (p = first_item(p, '{', &more); more; p = next_item(p, '{', &more)) {
        if (!(p = skip_colon(parse_name(reader, reader->item = p, &name))) ||
            note_key(reader, name) < 0)
            return NULL;
        if (is_key(name, "value"))
            has_value = true, p = read_message(reader, table, p, depth);
        else
            p = reader->ignore_unknown || is_key(name, "@type") ? skip_unread(reader, p, depth)
                                                                : NULL;
    }
    return p && has_value && keys_differ(reader, base) ? p : NULL;
}

static const Byte *read_any(Reader *reader, const Table *table, const Byte *p, int depth)
{
    bool more;
    const Byte *after = first_item(p, '{', &more);
    if (!more)
        return after;
    Slice url = find_url(reader, p, depth);
    PyObject *cls = url.start && depth > 0 ? open_any(&reader->out, table, url) : NULL;
    if (cls == NULL)
        return NULL;
    size_t start = filled(&reader->out);
    Table *content = class_table(cls);
    p = names_of(content)->form == ORDINARY_FORM ? read_object(reader, content, p, true, depth - 1)
                                                 : read_wrapped(reader, content, p, depth - 1);
    return close_at(reader, &table->fields[1], start, settle(reader, cls, start, p));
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
    if (form <= DYNAMIC_FORM)
        return read_bare(reader, table, form == DYNAMIC_FORM ? dynamic_member(*p) : 0, p, depth);
    if (form == ANY_FORM)
        return read_any(reader, table, p, depth);
    Slice text;
    size_t start = filled(&reader->out);
    const Byte *after = form == FOREIGN_FORM ? NULL : parse_name(reader, p, &text);
    if (after == NULL || append_spelled(&reader->out, table, text) == 0)
        return after;
    reader->out.cursor = reader->out.start + start;
    return read_odd(reader, VALUE_OF_TEXT, table->spec, NULL, p);
}

static const Byte *read_message(Reader *reader, Table *table, const Byte *p, int depth)
{
    if (ensure_names(reader->out.job, table) < 0 || count_step(reader->out.job) < 0)
        return NULL;
    return LIKELY(names_of(table)->form == ORDINARY_FORM)
               ? read_object(reader, table, p, false, depth)
               : read_special(reader, table, p, depth);
}

static void note_stop(Job *job, Py_ssize_t offset)
{
    clear_if_protosmith_error(job->state);
    PyObject *number = PyErr_Occurred() ? NULL : PyLong_FromSsize_t(offset);
    if (number)
        PyList_Append(job->trail, number);
    Py_XDECREF(number);
}

PyObject *message_from_json(Job *job, PyObject *cls, PyObject *given)
{
    Slice text;
    PyObject *holder = as_utf8(given, &text);
    if (holder == NULL)
        return NULL;
    Reader reader = {.end = text.end, .ignore_unknown = job->options.ignore_unknown};
    open_buffer(&reader.out, job, SPARE_BUFFER);
    open_buffer(&reader.seen, job, SPARE_SECOND_BUFFER);
    Byte *none = (Byte *)NOTHING.start;
    reader.name = (Buffer){none, none, none, job, SPARE_SECOND_BUFFER};
    job->is_large = slice_size(text) >= LEAST_UNLOCKED;
    drop_lock(job);
    const Byte *p = skip_word(text.start, "\xEF\xBB\xBF");
    reader.item = skip_space(p ? p : text.start);
    p = read_message(&reader, job->root, reader.item, job->options.max_depth);
    PyObject *message = p && skip_space(p) == text.end ? take_message(&reader.out, 0, cls) : NULL;
    close_buffer(&reader.seen);
    close_buffer(&reader.out);
    if (reader.name.start != none)
        close_buffer(&reader.name);
    if (message == NULL && job->trail)
        note_stop(job, reader.item - text.start);
    Py_DECREF(holder);
    return message;
}
