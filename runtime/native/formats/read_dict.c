/* From nested dicts, of native values or of the JSON mapping, to a message.
 *
 * Functions named `read_` append a value's records. They return NOT_PLAIN for one such as a
 * datetime, and Python then reads that one value. So that nothing is read once a level, they do
 * this only before they have read any message below it.
 *
 * What Python reads, and what bytes would copy or round, is held back and put into the message
 * once that is decoded. Python code may change the input meanwhile, so this holds what it is in
 * the middle of. Each list and dict is locked while it is read. */
#include "formats/read_dict.h"
#include "objects/checks.h"

#define SEEN_WORDS 8
/* A string or bytes value of this size is shared with the input. */
#define LEAST_HELD (16 << 10)

static int read_message(Reader *reader, const Place *parent, Table *table, PyObject *given,
                        int depth);

/* ---- Scalars ---- */

/* Takes back what `open_record` wrote. */
INLINE int drop_record(Buffer *out, const Field *field, size_t start)
{
    out->cursor = out->start + start - field->tag_size - 1;
    return NOT_PLAIN;
}

static int read_base64(Buffer *out, const Field *field, Slice text)
{
    size_t start = open_record(out, field);
    if (start == 0 || make_room(out, slice_size(text) + BASE64_SLACK) < 0)
        return -1;
    Byte *end = decode_base64(out->cursor, text);
    return end ? (out->cursor = end, close_record(out, field, start))
               : drop_record(out, field, start);
}

static NOINLINE int read_wide_string(Buffer *out, const Field *field, PyObject *given)
{
    size_t room = 4 * (size_t)PyUnicode_GET_LENGTH(given), start = open_record(out, field);
    if (start == 0 || make_room(out, room) < 0)
        return -1;
    Byte *end = out->cursor + room, *first = push_utf8(end, given);
    if (first == NULL)
        return drop_record(out, field, start);
    out->cursor = (Byte *)memmove(out->cursor, first, (size_t)(end - first)) + (end - first);
    return close_record(out, field, start);
}

/* `place` is NULL for a map's key. */
INLINE int read_text(Reader *reader, const Place *place, const Field *field, PyObject *given)
{
    bool is_string = field->kind == STRING_KIND;
    if (is_string ? !PyUnicode_CheckExact(given) || !PyUnicode_IS_COMPACT(given)
                  : !PyBytes_CheckExact(given))
        return NOT_PLAIN;
    Slice text = is_string ? ascii_slice(given) : bytes_slice(given);
    if (UNLIKELY(slice_size(text) >= LEAST_HELD) && place && is_plain(field, given))
        return hold(reader, place, Py_NewRef(given)) < 0
                   ? -1
                   : append_delimited(&reader->out, field, NOTHING);
    return is_string && UNLIKELY(!PyUnicode_IS_COMPACT_ASCII(given))
               ? read_wide_string(&reader->out, field, given)
               : append_delimited(&reader->out, field, text);
}

/* A number, enum or bytes that is given as a string. */
static NOINLINE int read_spelled(Reader *reader, const Field *field, const FieldNames *names,
                                 Slice text)
{
    if (field->kind == ENUM_KIND) {
        const Name *found = find_name(&names->numbers, text);
        return found ? append_number(&reader->out, field, (uint64_t)(int64_t)found->value)
                     : NOT_PLAIN;
    }
    if (!reader->json || field->kind == BOOL_KIND)
        return NOT_PLAIN;
    if (field->kind == BYTES_KIND)
        return read_base64(&reader->out, field, text);
    uint64_t raw = 0;
    const Byte *end = field->kind <= FLOAT_KIND
                          ? parse_real(reader->out.job, text.start, field->kind, true, &raw)
                          : parse_integer(text.start, field->kind, &raw);
    return end == text.end ? append_number(&reader->out, field, raw) : NOT_PLAIN;
}

/* As in a constructor, 32-bit floats in a list or map stay as they are given. */
INLINE bool loses_digits(const Reader *reader, const Place *place, PyObject *given, uint64_t raw)
{
    if (reader->json || place->item < 0)
        return false;
    double narrow = widen_float((uint32_t)raw);
    double wide = PyLong_CheckExact(given) ? PyLong_AsDouble(given) : PyFloat_AS_DOUBLE(given);
    return load64(&narrow) != load64(&wide);
}

INLINE int read_scalar(Reader *reader, const Place *place, const Field *field,
                       const FieldNames *names, PyObject *given)
{
    uint64_t raw;
    if (field->kind == STRING_KIND || (field->kind == BYTES_KIND && !reader->json))
        return read_text(reader, place, field, given);
    if (LIKELY(field->kind != BYTES_KIND && number_bits(field, given, &raw)))
        return field->kind == FLOAT_KIND && loses_digits(reader, place, given, raw)
                   ? NOT_PLAIN
                   : append_number(&reader->out, field, raw);
    if (given == Py_None && reader->json && names->is_null_value)
        return append_number(&reader->out, field, 0);
    return is_ascii_string(given) ? read_spelled(reader, field, names, ascii_slice(given))
                                  : NOT_PLAIN;
}

/* ---- Lists and maps ---- */

INLINE int read_value(Reader *reader, const Place *place, const Field *field,
                      const FieldNames *names, PyObject *given, int depth)
{
    if (field->kind != MESSAGE_KIND) {
        int status = read_scalar(reader, place, field, names, given);
        return UNLIKELY(status == NOT_PLAIN) && reader->json ? read_odd_scalar(reader, field, given)
                                                             : status;
    }
    size_t start = depth > 0 ? open_record(&reader->out, field) : 0;
    int status = start ? read_message(reader, place, field->child, given, depth - 1) : -1;
    if (UNLIKELY(status == NOT_PLAIN)) {
        reader->out.cursor = reader->out.start + start;
        status = hold(reader, place, ask_python(reader, "value", field, given, depth));
    }
    return status < 0 ? -1 : close_record(&reader->out, field, start);
}

static NOINLINE int read_list(Reader *reader, Place *place, const FieldNames *names,
                              PyObject *given, int depth)
{
    const Field *field = place->field;
    if (!PyList_CheckExact(given) && !PyTuple_CheckExact(given))
        return NOT_PLAIN;
    size_t start = field->packed ? open_record(&reader->out, field) : 1;
    int status = start ? 0 : -1;
    for (Py_ssize_t i = 0; status == 0 && i < Py_SIZE(given); i++) {
        PyObject *item = Py_NewRef(PySequence_Fast_GET_ITEM(given, i));
        if (i + 4 < Py_SIZE(given))
            PREFETCH(PySequence_Fast_GET_ITEM(given, i + 4));
        place->item = i;
        status = read_value(reader, place, field, names, item, depth);
        Py_DECREF(item);
        if (UNLIKELY(status < 0))
            note_item(reader, given, i);
    }
    return status == 0 && field->packed ? close_record(&reader->out, field, start) : status;
}

/* Takes one spelling of each key, so that none can come twice. */
INLINE int read_key(Reader *reader, const Field *key, PyObject *given)
{
    uint64_t raw = 0;
    if (key->kind == STRING_KIND)
        return read_text(reader, NULL, key, given);
    bool plain;
    if (!reader->json)
        plain = number_bits(key, given, &raw);
    else if (key->kind == BOOL_KIND)
        plain = (raw = is_word(given, "true")) || is_word(given, "false");
    else
        plain = is_ascii_string(given) && !is_word(given, "-0") &&
                parse_integer(ascii_slice(given).start, key->kind, &raw) == ascii_slice(given).end;
    return plain ? append_number(&reader->out, key, raw) : NOT_PLAIN;
}

INLINE int read_entry(Reader *reader, Place *place, PyObject *key, PyObject *given, int depth)
{
    const Table *entry = place->field->child;
    const Field *value = &entry->fields[1];
    size_t start = open_record(&reader->out, place->field);
    int status = start ? read_key(reader, &entry->fields[0], key) : -1;
    if (UNLIKELY(status == NOT_PLAIN) && reader->json)
        status = check_odd_key(reader, &entry->fields[0], key);
    if (status == NOT_PLAIN && value->kind == MESSAGE_KIND && place->item >= 0)
        return -1;
    place->item = (Py_ssize_t)start + 1;
    if (status == 0)
        status = read_value(reader, place, value, field_names(entry, value), given, depth);
    return status == 0 ? close_record(&reader->out, place->field, start) : status;
}

static NOINLINE int read_map(Reader *reader, Place *place, PyObject *given, int depth)
{
    if (!PyDict_CheckExact(given) || depth == 0)
        return NOT_PLAIN;
    int status = ensure_names(reader->out.job, place->field->child);
    PyObject *key, *value;
    for (Py_ssize_t position = 0, i = 0; status == 0 && PyDict_Next(given, &position, &key, &value);
         i++) {
        Py_INCREF(key), Py_INCREF(value);
        status = read_entry(reader, place, key, value, depth - 1);
        Py_DECREF(key);
        Py_DECREF(value);
        if (UNLIKELY(status < 0))
            note_item(reader, given, i);
    }
    return status;
}

/* A copy of a list or map that plainly holds floats alone; or NULL, with no exception if not. */
static PyObject *copy_floats(const Field *field, PyObject *given)
{
    bool is_map = field->shape == MAP;
    if (!Py_IS_TYPE(given, is_map ? &PyDict_Type : &PyList_Type) ||
        (is_map ? &field->child->fields[1] : field)->kind != FLOAT_KIND)
        return NULL;
    PyObject *copy = is_map ? PyDict_Copy(given) : PySequence_List(given), *value;
    bool plain = copy && (is_map ? is_plain_dict(field, copy) : is_plain_list(field, copy));
    for (Py_ssize_t i = 0; plain && is_map && PyDict_Next(copy, &i, NULL, &value);)
        plain = PyFloat_CheckExact(value);
    for (Py_ssize_t i = 0; plain && !is_map && i < PyList_GET_SIZE(copy); i++)
        plain = PyFloat_CheckExact(PyList_GET_ITEM(copy, i));
    if (!plain)
        Py_CLEAR(copy);
    return copy;
}

/* ---- Fields ---- */

/* What the buffer and the list of held values were before a field. */
typedef struct {
    size_t filled;
    Py_ssize_t held;
} Mark;

static NOINLINE int hold_field(Reader *reader, Place *place, Mark mark, PyObject *given, int depth)
{
    const Field *field = place->field;
    reader->out.cursor = reader->out.start + mark.filled;
    place->item = -1;
    if (reader->held && PyList_SetSlice(reader->held, mark.held, PY_SSIZE_T_MAX, NULL) < 0)
        return -1;
    bool may_copy = field->shape != SINGULAR && !reader->json && depth > 0;
    PyObject *value = may_copy ? copy_floats(field, given) : NULL;
    if (value == NULL && !PyErr_Occurred())
        value = ask_python(reader, "field", field, given, depth);
    return value == Py_None ? (Py_DECREF(value), 0) : hold(reader, place, value);
}

/* It never returns NOT_PLAIN. */
INLINE int read_field_value(Reader *reader, const Place *parent, const Table *table,
                            const Field *field, PyObject *given, int depth)
{
    const FieldNames *names = field_names(table, field);
    Place place = {parent, field, -1};
    Mark mark = {filled(&reader->out), reader->held ? PyList_GET_SIZE(reader->held) : 0};
    if (given == Py_None && !(reader->json ? names->takes_null : names->takes_none))
        return 0;
    int status;
    if (field->shape == REPEATED)
        LOCKED(given, status = read_list(reader, &place, names, given, depth));
    else if (field->shape == MAP)
        LOCKED(given, status = read_map(reader, &place, given, depth));
    else
        status = read_value(reader, &place, field, names, given, depth);
    return LIKELY(status <= 0) ? status : hold_field(reader, &place, mark, given, depth);
}

/* The same, for callers that are seldom used. */
static NOINLINE int read_bare(Reader *reader, const Place *parent, const Table *table, int index,
                              PyObject *given, int depth)
{
    return read_field_value(reader, parent, table, &table->fields[index], given, depth);
}

/* For a key that is no field's. */
static NOINLINE int read_other(Reader *reader, const Table *table, PyObject *key, PyObject *given,
                               ExtensionOrder *extensions, int depth)
{
    if (!is_ascii_string(key))
        return -1;
    if (*ascii_slice(key).start != '[')
        return reader->ignore_unknown ? 0 : -1;
    PyObject *cls = next_holder(&reader->out, table, ascii_slice(key), extensions);
    if (cls == NULL)
        return -1;
    PyObject *outer = reader->held;
    size_t start = filled(&reader->out);
    reader->held = NULL;
    int status = read_bare(reader, NULL, class_table(cls), 0, given, depth);
    status = append_message(&reader->out, finish_root(reader, cls, start, outer, status));
    Py_DECREF(cls);
    return status;
}

/* The index of the field that a key names, or -1. Most keys are the very strings that the
 * table has, as `to_dict` and literals give them, and come in its order. */
INLINE int32_t index_of(const Reader *reader, const Table *table, PyObject *key, uint32_t guess)
{
    const Names *names = names_of(table);
    if (guess < table->field_count &&
        names->fields[guess].keys[reader->json ? JSON_KEY : SCHEMA_KEY].string == key)
        return (int32_t)guess;
    Slice text;
    PyObject *utf8 = PyUnicode_CheckExact(key) ? as_utf8(key, &text) : NULL;
    const Name *found =
        utf8 ? find_name(reader->json ? &names->by_json_key : &names->by_name, text) : NULL;
    Py_XDECREF(utf8);
    return found ? found->value : -1;
}

/* Whether a oneof may have come before, or a field in its other spelling. */
INLINE bool mark_seen(uint64_t *seen, const Field *field)
{
    uint64_t *word = &seen[field->index / 64 % SEEN_WORDS], before = *word;
    *word |= UINT64_C(1) << field->index % 64;
    return *word == before;
}

INLINE bool is_repeat(const Reader *reader, uint64_t *seen, const Table *table, const Field *field,
                      PyObject *given)
{
    if (reader->json && mark_seen(seen, field))
        return true;
    return field->oneof && (given != Py_None || field_names(table, field)->takes_null) &&
           mark_seen(seen, field->oneof);
}

/* Python reads a oneof's second member before it refuses it, so a trail must lead through it. */
static NOINLINE int refuse_repeat(Reader *reader, const Place *parent, const Table *table,
                                  int index, PyObject *given, int depth)
{
    if (reader->out.job->trail && read_bare(reader, parent, table, index, given, depth) == 0 &&
        (PyDict_CheckExact(given) || PyList_CheckExact(given)))
        note_item(reader, given, -1);
    return -1;
}

static int read_object(Reader *reader, const Place *parent, const Table *table, PyObject *dict,
                       bool is_packed, int depth)
{
    uint64_t seen[SEEN_WORDS] = {0};
    ExtensionOrder extensions = {0};
    PyObject *key, *given;
    int status = 0;
    int32_t index = -1;
    Py_ssize_t position = 0, size = PyDict_GET_SIZE(dict), count = size;
    while (status == 0 && count-- > 0 && PyDict_Next(dict, &position, &key, &given)) {
        if (UNLIKELY(is_packed) && is_word(key, "@type"))
            continue;
        Py_INCREF(key), Py_INCREF(given);
        if (UNLIKELY((index = index_of(reader, table, key, (uint32_t)(index + 1))) < 0))
            status = read_other(reader, table, key, given, &extensions, depth);
        else if (UNLIKELY(is_repeat(reader, seen, table, &table->fields[index], given)))
            status = refuse_repeat(reader, parent, table, index, given, depth);
        else
            status = read_field_value(reader, parent, table, &table->fields[index], given, depth);
        Py_DECREF(key);
        Py_DECREF(given);
    }
    if (UNLIKELY(status < 0))
        note_item(reader, dict, size - count - 1);
    return status == 0 && UNLIKELY(extensions.is_unsorted)
               ? sort_extensions(&reader->out, &extensions)
               : status;
}

/* ---- Messages ---- */

/* The index of the member of google.protobuf.Value that holds a plain value, or -1. */
static int dynamic_member(PyObject *given)
{
    if (PyFloat_CheckExact(given))
        return isfinite(PyFloat_AS_DOUBLE(given)) ? NUMBER_MEMBER : -1;
    return given == Py_None              ? NULL_MEMBER
           : PyLong_CheckExact(given)    ? NUMBER_MEMBER
           : PyUnicode_CheckExact(given) ? STRING_MEMBER
           : PyBool_Check(given)         ? BOOL_MEMBER
           : PyDict_CheckExact(given)    ? STRUCT_MEMBER
           : PyList_CheckExact(given)    ? LIST_MEMBER
                                         : -1;
}

INLINE bool is_exact_as_double(PyObject *integer)
{
    int overflow;
    long long value = PyLong_AsLongLongAndOverflow(integer, &overflow);
    return !overflow && value >= -(1LL << 53) && value <= 1LL << 53;
}

static int read_content(Reader *reader, Table *table, PyObject *dict, int depth)
{
    const Names *names = names_of(table);
    if (names->form == ORDINARY_FORM && !(names->is_empty_type && PyDict_GET_SIZE(dict) == 2))
        return read_object(reader, NULL, table, dict, true, depth);
    PyObject *value = Py_XNewRef(PyDict_GetItemString(dict, "value")), *first;
    if (value && names->is_empty_type && !(PyDict_CheckExact(value) && PyDict_GET_SIZE(value) == 0))
        Py_CLEAR(value);
    int status = value && PyDict_GET_SIZE(dict) == 2
                     ? read_message(reader, NULL, table, value, depth)
                     : NOT_PLAIN;
    Py_XDECREF(value);
    Py_ssize_t position = 0;
    if (status < 0 && PyDict_Next(dict, &position, &first, NULL))
        note_item(reader, dict, !is_word(first, "value"));
    return status;
}

static int read_any(Reader *reader, const Table *table, PyObject *given, int depth)
{
    Buffer *out = &reader->out;
    if (PyDict_CheckExact(given) && PyDict_GET_SIZE(given) == 0)
        return 0;
    PyObject *url = PyDict_CheckExact(given) ? PyDict_GetItemString(given, "@type") : NULL;
    if (url == NULL || !is_ascii_string(url) || depth == 0)
        return NOT_PLAIN;
    Py_INCREF(url);
    PyObject *cls = open_any(out, table, ascii_slice(url)), *outer = reader->held;
    Py_DECREF(url);
    if (cls == NULL)
        return -1;
    size_t start = filled(out);
    reader->held = NULL;
    int status = read_content(reader, class_table(cls), given, depth - 1);
    PyObject *content = finish_root(reader, cls, start, outer, status);
    Py_DECREF(cls);
    if (status != 0)
        return status;
    return append_message(out, content) < 0 ? -1 : close_record(out, &table->fields[1], start);
}

static NOINLINE int read_form(Reader *reader, const Place *parent, const Table *table,
                              PyObject *given, int depth)
{
    Form form = names_of(table)->form;
    if (form == ANY_FORM)
        return read_any(reader, table, given, depth);
    if (form <= DYNAMIC_FORM) {
        int index = form == DYNAMIC_FORM ? dynamic_member(given) : given == Py_None ? -1 : 0;
        return index < 0 ? NOT_PLAIN : read_bare(reader, parent, table, index, given, depth);
    }
    if (is_ascii_string(given) && append_spelled(&reader->out, table, ascii_slice(given)) == 0)
        return 0;
    return PyErr_Occurred() ? -1 : NOT_PLAIN;
}

/* A Struct, ListValue or Value in a native dict. Python judges whether a large int is exact. */
static NOINLINE int read_plain_data(Reader *reader, const Place *parent, const Table *table,
                                    PyObject *given, int depth)
{
    /* Unlike JSON, it may have tuples, and floats that are not finite. */
    int index = PyFloat_CheckExact(given)   ? NUMBER_MEMBER
                : PyTuple_CheckExact(given) ? LIST_MEMBER
                                            : dynamic_member(given);
    if (names_of(table)->form == ONLY_FIELD_FORM)
        return index == (table->fields[0].shape == MAP ? STRUCT_MEMBER : LIST_MEMBER)
                   ? read_bare(reader, parent, table, 0, given, depth)
                   : NOT_PLAIN;
    if (index == NULL_MEMBER)
        return append_number(&reader->out, &table->fields[NULL_MEMBER], 0);
    if (!PyLong_CheckExact(given))
        return index < 0 ? NOT_PLAIN : read_bare(reader, parent, table, index, given, depth);
    if (!is_exact_as_double(given))
        return NOT_PLAIN;
    double number = PyLong_AsDouble(given);
    return append_number(&reader->out, &table->fields[NUMBER_MEMBER], load64(&number));
}

static int read_message(Reader *reader, const Place *parent, Table *table, PyObject *given,
                        int depth)
{
    if (ensure_names(reader->out.job, table) < 0 || count_step(reader->out.job) < 0)
        return -1;
    const Names *names = names_of(table);
    int status;
    if (UNLIKELY(names->form != ORDINARY_FORM) && reader->json)
        LOCKED(given, status = read_form(reader, parent, table, given, depth));
    else if (UNLIKELY(names->is_plain_data))
        status = read_plain_data(reader, parent, table, given, depth);
    else if (!PyDict_CheckExact(given))
        status = NOT_PLAIN;
    else
        LOCKED(given, status = read_object(reader, parent, table, given, false, depth));
    return status;
}

static PyObject *read_root(Reader *reader, Job *job, PyObject *cls, PyObject *data)
{
    open_buffer(&reader->out, job, SPARE_BUFFER);
    int status = read_message(reader, NULL, job->root, data, job->options.max_depth);
    PyObject *message = finish_root(reader, cls, 0, NULL, status);
    close_buffer(&reader->out);
    Py_XDECREF(reader->python);
    return message;
}

PyObject *message_from_dict(Job *job, PyObject *cls, PyObject *data)
{
    Reader reader = {.json = job->options.json, .ignore_unknown = job->options.ignore_unknown};
    return read_root(&reader, job, cls, data);
}

PyObject *message_from_plain_data(Job *job, PyObject *cls, PyObject *data)
{
    return read_root(&(Reader){.is_alone = true}, job, cls, data);
}
