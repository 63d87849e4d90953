/* From nested dicts, of native values or of the JSON mapping, to a message.
 *
 * Functions named `read_` return what to store. They return NotImplemented for a value that is
 * not plain, such as a datetime, and Python then reads that one value. So that nothing is read
 * once a level, they do this only before they have read any message below it, or
 * for the outermost Struct.
 *
 * Python code may change the input meanwhile, so this holds what it is in the middle of. */
#include "json/json.h"

#define NOT_PLAIN Py_NewRef(Py_NotImplemented)
#define SEEN_WORDS 8

typedef struct {
    Lookup lookup;
    PyObject *python; /* `PartReader` in _formats/json/for_c.py, made when needed */
    bool json, ignore_unknown;
    bool is_strict; /* Python is not to be asked */
} Reader;

static PyObject *read_message(Reader *reader, PyTypeObject *cls, PyObject *given, int depth);

/* Returns None for a value that is to be left out. */
static NOINLINE PyObject *ask_python(Reader *reader, const char *method, const Field *field,
                                     PyObject *given, int depth)
{
    const FormatOptions *o = &reader->lookup.options;
    if (reader->is_strict)
        return NULL;
    if (reader->python == NULL)
        reader->python = call_python(reader->lookup.state, "transcode", "(sOOii)", "PartReader",
                                     o->root, o->registry, o->json, o->ignore_unknown);
    return reader->python
               ? PyObject_CallMethod(reader->python, method, "OOi", field->spec, given, depth)
               : NULL;
}

INLINE bool is_ascii_string(PyObject *object)
{
    return PyUnicode_CheckExact(object) && PyUnicode_IS_COMPACT_ASCII(object);
}

/* As with bytes, a header comes before it and a NUL after. */
INLINE Slice ascii_slice(PyObject *string)
{
    const Byte *start = (const Byte *)((PyASCIIObject *)string + 1);
    return (Slice){start, start + PyUnicode_GET_LENGTH(string)};
}

INLINE bool is_word(PyObject *object, const char *word)
{
    return is_ascii_string(object) &&
           skip_word(ascii_slice(object).start, word) == ascii_slice(object).end;
}

/* ---- Scalars ---- */

static PyObject *read_base64(State *state, Slice text)
{
    Buffer copy;
    open_buffer(&copy, state, SPARE_BUFFER);
    PyObject *data = NULL;
    if (append(&copy, text.start, slice_size(text)) == 0) {
        const Byte *end = decode_base64(copy.start, copy.cursor);
        data = end ? PyBytes_FromStringAndSize((char *)copy.start, end - copy.start) : NOT_PLAIN;
    }
    close_buffer(&copy);
    return data;
}

/* A number, enum or bytes that is given as a string. */
static NOINLINE PyObject *read_spelled(const Reader *reader, const Field *field,
                                       const FieldNames *names, Slice text)
{
    if (field->kind == ENUM_KIND) {
        const Name *found = find_name(&names->numbers, text);
        return found ? make_number(field, (uint64_t)(int64_t)found->value) : NOT_PLAIN;
    }
    if (!reader->json || field->kind == BOOL_KIND)
        return NOT_PLAIN;
    if (field->kind == BYTES_KIND)
        return read_base64(field->state, text);
    uint64_t raw = 0;
    const Byte *end = field->kind <= FLOAT_KIND ? parse_real(text.start, field->kind, true, &raw)
                                                : parse_integer(text.start, field->kind, &raw);
    return end == text.end ? make_number(field, raw) : NOT_PLAIN;
}

INLINE PyObject *read_scalar(const Reader *reader, const Field *field, const FieldNames *names,
                             PyObject *given, bool is_element)
{
    uint64_t raw;
    if (field->kind == STRING_KIND)
        return is_plain(field, given) ? Py_NewRef(given) : NOT_PLAIN;
    if (field->kind == BYTES_KIND) {
        if (!reader->json && PyBytes_CheckExact(given))
            return Py_NewRef(given);
    } else if (LIKELY(number_bits(field, given, &raw))) {
        /* As in a constructor, 32-bit floats in a list or map stay as they are given. */
        if (field->kind == FLOAT_KIND && is_element && !reader->json)
            return PyFloat_CheckExact(given) || PyLong_CheckExact(given) ? PyNumber_Float(given)
                                                                         : NOT_PLAIN;
        return field->kind != FLOAT_KIND && has_own_type(field, given) ? Py_NewRef(given)
                                                                       : make_number(field, raw);
    }
    return is_ascii_string(given) ? read_spelled(reader, field, names, ascii_slice(given))
                                  : NOT_PLAIN;
}

/* ---- Lists and maps ---- */

INLINE PyObject *read_child(Reader *reader, const Field *field, PyObject *given, int depth)
{
    return depth > 0 ? read_message(reader, (PyTypeObject *)field->cls, given, depth - 1) : NULL;
}

/* An element of a list, or a value of a map. */
INLINE PyObject *read_element(Reader *reader, const Field *field, const FieldNames *names,
                              PyObject *given, int depth)
{
    if (field->kind != MESSAGE_KIND)
        return read_scalar(reader, field, names, given, true);
    PyObject *child = read_child(reader, field, given, depth);
    if (UNLIKELY(child == Py_NotImplemented))
        Py_SETREF(child, ask_python(reader, "value", field, given, depth));
    return child;
}

static NOINLINE PyObject *read_list(Reader *reader, const Field *field, const FieldNames *names,
                                    PyObject *given, int depth)
{
    if (!PyList_CheckExact(given) && !PyTuple_CheckExact(given))
        return NOT_PLAIN;
    PyObject *list = PySequence_List(given);
    for (Py_ssize_t i = 0; list && i < PyList_GET_SIZE(list); i++) {
        PyObject *item = Py_NewRef(PyList_GET_ITEM(list, i));
        PyObject *value = read_element(reader, field, names, item, depth);
        if (UNLIKELY(value == NULL || value == Py_NotImplemented))
            Py_SETREF(list, value);
        else if (value == item)
            Py_DECREF(value);
        else if (PyList_SetItem(list, i, value) < 0)
            Py_CLEAR(list);
        Py_DECREF(item);
        if (UNLIKELY(list == Py_NotImplemented))
            break;
    }
    return list;
}

INLINE PyObject *read_key(const Reader *reader, const Table *entry, PyObject *given)
{
    const Field *key = &entry->fields[0];
    if (key->kind == BOOL_KIND && reader->json &&
        (is_word(given, "true") || is_word(given, "false")))
        return PyBool_FromLong(is_word(given, "true"));
    return read_scalar(reader, key, field_names(entry, key), given, true);
}

/* Returns 1 if the entry is not plain. */
INLINE int add_entry(Reader *reader, const Table *entry, PyObject *dict, PyObject *spelling,
                     PyObject *given, int depth)
{
    const Field *field = &entry->fields[1];
    PyObject *key = read_key(reader, entry, spelling), *value = NULL;
    if (key && key != Py_NotImplemented)
        value = read_element(reader, field, field_names(entry, field), given, depth);
    Py_ssize_t size = PyDict_GET_SIZE(dict);
    int status = 1;
    if (key != Py_NotImplemented && value != Py_NotImplemented)
        status =
            value && PyDict_SetItem(dict, key, value) == 0 && PyDict_GET_SIZE(dict) > size ? 0 : -1;
    Py_XDECREF(key);
    Py_XDECREF(value);
    return status;
}

static NOINLINE PyObject *read_map(Reader *reader, Table *entry, PyObject *given, int depth)
{
    if (!PyDict_CheckExact(given) || depth == 0)
        return NOT_PLAIN;
    PyObject *dict = ensure_names(entry) < 0 ? NULL : PyDict_New(), *key, *value;
    int status = dict ? 0 : -1;
    for (Py_ssize_t position = 0; status == 0 && PyDict_Next(given, &position, &key, &value);) {
        Py_INCREF(key), Py_INCREF(value);
        status = add_entry(reader, entry, dict, key, value, depth - 1);
        Py_DECREF(key);
        Py_DECREF(value);
    }
    if (status == 0)
        return dict;
    bool may_ask = status > 0 && (entry->fields[1].kind != MESSAGE_KIND || !PyDict_GET_SIZE(dict));
    Py_XDECREF(dict);
    return may_ask ? NOT_PLAIN : NULL;
}

/* ---- Fields ---- */

static NOINLINE int fill_from_python(Reader *reader, Message *message, const Field *field,
                                     PyObject *given, int depth)
{
    PyObject *value = ask_python(reader, "field", field, given, depth);
    int status = value ? 0 : -1;
    if (value && value != Py_None)
        status = assign_field(message, field, value);
    Py_XDECREF(value);
    return status;
}

static int fill_field(Reader *reader, Message *message, const Field *field, PyObject *given,
                      int depth)
{
    const FieldNames *names = field_names(table_of(message), field);
    if (given == Py_None && !(reader->json && names->takes_null))
        return 0;
    if (field->oneof && chosen_member(message, field))
        return -1;
    PyObject *value = field->shape == REPEATED ? read_list(reader, field, names, given, depth)
                      : field->shape == MAP    ? read_map(reader, field->child, given, depth)
                      : field->lazy            ? read_child(reader, field, given, depth)
                                               : read_scalar(reader, field, names, given, false);
    if (UNLIKELY(value == Py_NotImplemented))
        return Py_DECREF(value), fill_from_python(reader, message, field, given, depth);
    if (value == NULL)
        return -1;
    /* Storing tracks it again, if it can be on a cycle. */
    if (field->shape != SINGULAR)
        PyObject_GC_UnTrack(value);
    store_cell(message, field, value);
    return 0;
}

/* Adds an extension's number and records to the list `*found`, which it may have to make. */
static int add_extension(Reader *reader, PyObject *cls, PyObject *given, PyObject **found,
                         int depth)
{
    const Field *field = &class_table(cls)->fields[0];
    Message *holder = (Message *)blank_message((PyTypeObject *)cls);
    PyObject *pair = NULL;
    if (holder && fill_field(reader, holder, field, given, depth) == 0)
        pair = Py_BuildValue("(IN)", field->number,
                             encode_message(holder, (EncodeOptions){true, false, DEPTH_CEILING}));
    int status = pair && (*found || (*found = PyList_New(0))) ? PyList_Append(*found, pair) : -1;
    Py_XDECREF(pair);
    Py_XDECREF(holder);
    return status;
}

/* For a key that is no field's. */
static NOINLINE int fill_other(Reader *reader, const Table *table, Slice key, PyObject *given,
                               PyObject **extensions, int depth)
{
    if (*key.start != '[' || key.end[-1] != ']')
        return reader->ignore_unknown ? 0 : -1;
    Slice name = {key.start + 1, key.end - 1};
    PyObject *cls = table->message_set ? NULL : extension_named(&reader->lookup, table, name);
    int status = cls ? add_extension(reader, cls, given, extensions, depth) : -1;
    Py_XDECREF(cls);
    return status;
}

static NOINLINE int store_extensions(Message *message, PyObject *found)
{
    int status = PyList_Sort(found);
    for (Py_ssize_t i = 0; status == 0 && i < PyList_GET_SIZE(found); i++) {
        Slice records = bytes_slice(PyTuple_GET_ITEM(PyList_GET_ITEM(found, i), 1));
        if (slice_size(records))
            status = add_unknown(message, records.start, records.end);
    }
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
    PyObject *utf8 = as_utf8(key, &text);
    const Name *found =
        utf8 ? find_name(reader->json ? &names->by_json_key : &names->by_name, text) : NULL;
    Py_XDECREF(utf8);
    return found ? found->value : -1;
}

/* Whether a field may have come before, in its other spelling. */
INLINE bool mark_seen(uint64_t *seen, uint32_t index)
{
    uint64_t *word = &seen[index / 64 % SEEN_WORDS], before = *word;
    *word |= UINT64_C(1) << index % 64;
    return *word == before;
}

static int fill_fields(Reader *reader, Message *message, PyObject *dict, bool is_packed, int depth)
{
    const Table *table = table_of(message);
    uint64_t seen[SEEN_WORDS] = {0};
    PyObject *key, *given, *extensions = NULL;
    int status = 0;
    int32_t index = -1;
    for (Py_ssize_t position = 0; status == 0 && PyDict_Next(dict, &position, &key, &given);) {
        if (!PyUnicode_CheckExact(key)) {
            status = -1;
        } else if (LIKELY(!is_packed) || !is_word(key, "@type")) {
            Py_INCREF(key), Py_INCREF(given);
            if ((index = index_of(reader, table, key, (uint32_t)(index + 1))) >= 0)
                status = reader->json && mark_seen(seen, (uint32_t)index)
                             ? -1
                             : fill_field(reader, message, &table->fields[index], given, depth);
            else
                status = is_ascii_string(key) ? fill_other(reader, table, ascii_slice(key), given,
                                                           &extensions, depth)
                                              : -1;
            Py_DECREF(key);
            Py_DECREF(given);
        }
    }
    if (UNLIKELY(extensions) && status == 0)
        status = store_extensions(message, extensions);
    Py_XDECREF(extensions);
    return status;
}

/* ---- Messages ---- */

/* Steals `message`, which may be NULL. */
INLINE PyObject *unless_failed(PyObject *message, int status)
{
    if (status < 0)
        Py_CLEAR(message);
    return message;
}

INLINE PyObject *read_object(Reader *reader, PyTypeObject *cls, PyObject *dict, bool is_packed,
                             int depth)
{
    PyObject *message = blank_message(cls);
    return unless_failed(
        message, message ? fill_fields(reader, (Message *)message, dict, is_packed, depth) : -1);
}

/* A message that stands for one of its fields. */
static PyObject *read_bare(Reader *reader, PyTypeObject *cls, int index, PyObject *given, int depth)
{
    const Field *field = &class_table((PyObject *)cls)->fields[index];
    PyObject *message = blank_message(cls);
    return unless_failed(
        message, message ? fill_field(reader, (Message *)message, field, given, depth) : -1);
}

/* A message of two scalar fields. Steals the values, either of which may be NULL. */
static PyObject *make_pair(PyTypeObject *cls, PyObject *first, PyObject *second)
{
    Message *message = first && second ? (Message *)blank_message(cls) : NULL;
    if (message == NULL)
        return Py_XDECREF(first), Py_XDECREF(second), NULL;
    store_cell(message, &table_of(message)->fields[0], first);
    store_cell(message, &table_of(message)->fields[1], second);
    return (PyObject *)message;
}

static PyObject *read_time(PyTypeObject *cls, Form form, PyObject *given)
{
    Time time;
    if (!is_ascii_string(given))
        return NOT_PLAIN;
    Slice text = ascii_slice(given);
    if ((form == TIMESTAMP_FORM ? read_timestamp : read_duration)(text.start, &time) != text.end)
        return NOT_PLAIN;
    State *state = class_table((PyObject *)cls)->state;
    return make_pair(cls, make_signed(state, time.seconds), make_signed(state, time.nanos));
}

static PyObject *read_dynamic(Reader *reader, PyTypeObject *cls, PyObject *given, int depth)
{
    if (given == Py_None) {
        PyObject *zero = PyLong_FromLong(0);
        Py_XSETREF(zero, zero ? read_bare(reader, cls, NULL_MEMBER, zero, depth) : NULL);
        return zero;
    }
    bool is_number = PyLong_CheckExact(given) ||
                     (PyFloat_CheckExact(given) && isfinite(PyFloat_AS_DOUBLE(given)));
    int member = is_number                     ? NUMBER_MEMBER
                 : PyUnicode_CheckExact(given) ? STRING_MEMBER
                 : PyBool_Check(given)         ? BOOL_MEMBER
                 : PyDict_CheckExact(given)    ? STRUCT_MEMBER
                 : PyList_CheckExact(given)    ? LIST_MEMBER
                                               : -1;
    return member < 0 ? NOT_PLAIN : read_bare(reader, cls, member, given, depth);
}

static PyObject *read_content(Reader *reader, PyObject *cls, PyObject *dict, int depth)
{
    if (names_of(class_table(cls))->form == ORDINARY_FORM)
        return read_object(reader, (PyTypeObject *)cls, dict, true, depth);
    PyObject *value = Py_XNewRef(PyDict_GetItemString(dict, "value"));
    PyObject *content = value && PyDict_GET_SIZE(dict) == 2
                            ? read_message(reader, (PyTypeObject *)cls, value, depth)
                            : NOT_PLAIN;
    Py_XDECREF(value);
    return content;
}

static PyObject *read_any(Reader *reader, PyTypeObject *cls, PyObject *given, int depth)
{
    PyObject *url = PyDict_CheckExact(given) ? PyDict_GetItemString(given, "@type") : NULL;
    if (url == NULL || !is_ascii_string(url) || depth == 0)
        return NOT_PLAIN;
    Py_INCREF(url);
    PyObject *packed = packed_class(&reader->lookup, ascii_slice(url));
    PyObject *result = packed ? read_content(reader, packed, given, depth - 1) : NULL;
    if (result && result != Py_NotImplemented) {
        EncodeOptions options = {true, false, DEPTH_CEILING};
        Py_SETREF(result,
                  make_pair(cls, Py_NewRef(url), encode_message((Message *)result, options)));
    }
    Py_XDECREF(packed);
    Py_DECREF(url);
    return result;
}

static NOINLINE PyObject *read_form(Reader *reader, PyTypeObject *cls, Form form, PyObject *given,
                                    int depth)
{
    switch (form) {
    case ONLY_FIELD_FORM:
        return given == Py_None ? NOT_PLAIN : read_bare(reader, cls, 0, given, depth);
    case DYNAMIC_FORM:
        return read_dynamic(reader, cls, given, depth);
    case TIMESTAMP_FORM:
    case DURATION_FORM:
        return read_time(cls, form, given);
    case ANY_FORM:
        return read_any(reader, cls, given, depth);
    default:
        return NOT_PLAIN;
    }
}

/* A native dict for a Struct or its kin means its fields only if all of it does. */
static NOINLINE PyObject *read_spelled_out(Reader *reader, PyTypeObject *cls, PyObject *dict,
                                           int depth)
{
    bool ignore_unknown = reader->ignore_unknown;
    reader->is_strict = true, reader->ignore_unknown = false;
    PyObject *message = read_object(reader, cls, dict, false, depth);
    reader->is_strict = false, reader->ignore_unknown = ignore_unknown;
    return message || PyErr_Occurred() ? message : NOT_PLAIN;
}

static PyObject *read_message(Reader *reader, PyTypeObject *cls, PyObject *given, int depth)
{
    Table *table = class_table((PyObject *)cls);
    if (ensure_names(table) < 0 || allow_signals(table->state) < 0)
        return NULL;
    const Names *names = names_of(table);
    if (UNLIKELY(names->form != ORDINARY_FORM) && reader->json)
        return read_form(reader, cls, names->form, given, depth);
    if (!PyDict_CheckExact(given))
        return NOT_PLAIN;
    if (UNLIKELY(names->takes_plain_json) && !reader->is_strict)
        return read_spelled_out(reader, cls, given, depth);
    return read_object(reader, cls, given, false, depth);
}

PyObject *message_from_dict(State *state, PyObject *cls, PyObject *data, FormatOptions options)
{
    Reader reader = {.lookup = {state, options, NULL},
                     .json = options.json,
                     .ignore_unknown = options.ignore_unknown};
    PyObject *message = ready_table(state, cls)
                            ? read_message(&reader, (PyTypeObject *)cls, data, options.max_depth)
                            : NULL;
    if (message == Py_NotImplemented)
        Py_CLEAR(message);
    if (message == NULL)
        clear_if_protosmith_error(state);
    Py_XDECREF(reader.lookup.registry);
    Py_XDECREF(reader.python);
    return message;
}
