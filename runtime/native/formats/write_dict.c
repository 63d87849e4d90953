/* From a message to nested dicts, of native values or of the JSON mapping. */
#include "formats/canonical_records.h"

typedef struct {
    Walk walk;
    bool has_floats; /* of 32 bits, in a list or map */
} Writer;

typedef struct {
    PyObject *container; /* owned */
    PyObject *key;       /* of the next value in a dict: owned, or NULL */
    bool is_message;
} Items;

#include "formats/json/mapping.h"

INLINE bool is_json(const Writer *writer) { return options_of(writer)->json; }

/* Steals `value`, which may be NULL. */
INLINE int store(Items *into, PyObject *value)
{
    if (UNLIKELY(value == NULL))
        return -1;
    int status = into->key ? PyDict_SetItem(into->container, into->key, value)
                           : PyList_Append(into->container, value);
    Py_DECREF(value);
    return status;
}

INLINE int open_items(Writer *Py_UNUSED(writer), Items *Py_UNUSED(into), Items *items,
                      ItemsKind kind)
{
    *items =
        (Items){kind == LIST_ITEMS ? PyList_New(0) : PyDict_New(), NULL, kind == MESSAGE_ITEMS};
    return items->container ? 0 : -1;
}

INLINE int close_items(Writer *Py_UNUSED(writer), Items *into, Items *items, int status)
{
    Py_XDECREF(items->key);
    if (status < 0)
        Py_CLEAR(items->container);
    return store(into, items->container);
}

INLINE int start_member(Writer *Py_UNUSED(writer), Items *message, const Spelling *key)
{
    Py_XSETREF(message->key, Py_NewRef(key->string));
    return 0;
}

INLINE int start_element(Writer *Py_UNUSED(writer), Items *Py_UNUSED(list)) { return 0; }

/* ---- Scalars ---- */

INLINE PyObject *string_for(const Writer *writer, Slice text)
{
    if (is_json(writer) && UNLIKELY(!is_ascii(text)))
        return is_utf8(text) ? make_valid_string(text) : NULL;
    return make_string(job_of(writer)->state, text, false);
}

static PyObject *digits_for(Job *job, int kind, uint64_t raw)
{
    Byte room[32 + LONGEST_NUMBER] = {0}, *start = room + 32;
    return make_string(job->state, (Slice){start, write_number(job, start, kind, raw)}, true);
}

static PyObject *json_real(Job *job, int kind, uint64_t raw)
{
    double value = real_value(kind, raw);
    if (UNLIKELY(!isfinite(value)))
        return PyUnicode_FromString(name_of_real(value));
    return kind == FLOAT_KIND && shorten_float(job, &value) < 0 ? NULL : PyFloat_FromDouble(value);
}

INLINE int emit_number(Writer *writer, Items *into, const Field *field, uint64_t raw)
{
    if (!is_json(writer))
        writer->has_floats |= field->kind == FLOAT_KIND && !into->is_message;
    else if (field->kind <= FLOAT_KIND)
        return store(into, json_real(job_of(writer), field->kind, raw));
    else if (is_wide_integer(field->kind))
        return store(into, digits_for(job_of(writer), field->kind, raw));
    return store(into, make_number(field, raw));
}

INLINE void emit_more(Writer *Py_UNUSED(writer), const Field *Py_UNUSED(field),
                      Slice *Py_UNUSED(run))
{
}

INLINE int emit_integer(Writer *writer, Items *into, int64_t value)
{
    return store(into, make_signed(job_of(writer)->state, value));
}

INLINE int emit_null(Writer *Py_UNUSED(writer), Items *into)
{
    return store(into, Py_NewRef(Py_None));
}

INLINE int emit_name(Writer *Py_UNUSED(writer), Items *into, const Spelling *name)
{
    return store(into, Py_NewRef(name->string));
}

INLINE int emit_enum(Writer *writer, Items *into, const Field *field, const FieldNames *names,
                     uint64_t raw)
{
    if (is_json(writer))
        return write_json_enum(writer, into, names, raw);
    return options_of(writer)->enums_as_numbers ? emit_integer(writer, into, (int32_t)raw)
                                                : store(into, make_number(field, raw));
}

INLINE int emit_string(Writer *writer, Items *into, Slice text)
{
    return store(into, string_for(writer, text));
}

static PyObject *base64_for(Slice data)
{
    PyObject *text = PyUnicode_New((Py_ssize_t)base64_size(data), 127);
    if (text)
        write_base64(PyUnicode_DATA(text), data);
    return text;
}

INLINE int emit_bytes(Writer *writer, Items *into, Slice data)
{
    if (is_json(writer))
        return store(into, base64_for(data));
    return store(into, PyBytes_FromStringAndSize((const char *)data.start, data.end - data.start));
}

/* ---- Messages ---- */

static NOINLINE int write_entry(Writer *writer, Items *map, Table *entry, Slice records, int depth)
{
    const Field *key = &entry->fields[0];
    const Byte *p = records.start + 1;
    Py_CLEAR(map->key);
    if (key->kind == STRING_KIND)
        map->key = string_for(writer, take_delimited(&p));
    else if (is_json(writer))
        map->key = digits_for(job_of(writer), key->kind, take_number(&p, key->wire_type));
    else
        map->key = take_scalar(key, &p);
    return map->key ? write_entry_value(writer, map, entry, p, depth) : -1;
}

/* A Struct, ListValue or Value in a native dict. */
static NOINLINE int write_plain_data(Writer *writer, Items *into, const Table *table, Slice records,
                                     int depth)
{
    if (names_of(table)->form == ONLY_FIELD_FORM)
        return write_lone_field(writer, into, table, &table->fields[0], records, depth);
    const Field *member = next_field(table, records);
    if (member == NULL)
        return -1;
    if (member->index == NULL_MEMBER)
        return records.start[member->tag_size] == 0 ? emit_null(writer, into) : -1;
    return write_lone_field(writer, into, table, member, records, depth);
}

static int write_message(Writer *writer, Items *into, Table *table, Slice records, int depth)
{
    if (UNLIKELY(names_of(table)->form != ORDINARY_FORM)) {
        if (is_json(writer))
            return write_form(writer, into, table, records, depth);
        if (names_of(table)->is_plain_data)
            return write_plain_data(writer, into, table, records, depth);
    }
    return write_object(writer, into, table, records, depth);
}

/* ---- Floats as they were given ----
 *
 * A list or map of 32-bit floats holds them unrounded, and so does its native dict. These put
 * back what encoding rounded, where a message is open. Only another thread can change it. */

static int restore(const Field *field, Shape shape, PyObject *given, PyObject *made);

/* Returns what is to stand in place of `made`. */
static PyObject *restore_value(const Field *field, PyObject *given, PyObject *made)
{
    if (field->kind == MESSAGE_KIND) {
        bool plain = is_instance(given, field->cls);
        return plain && restore(field, SINGULAR, given, made) == 0 ? Py_NewRef(made) : NULL;
    }
    if (!PyFloat_CheckExact(made))
        return NULL;
    if (PyFloat_Check(given))
        return PyFloat_FromDouble(PyFloat_AS_DOUBLE(given));
    return PyLong_CheckExact(given) ? PyNumber_Float(given) : NULL;
}

static int restore_list(const Field *field, PyObject *given, PyObject *made)
{
    if (!PyList_CheckExact(made) || PyList_GET_SIZE(made) != PyList_GET_SIZE(given))
        return -1;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(made) && i < PyList_GET_SIZE(given); i++) {
        PyObject *value = restore_value(field, PyList_GET_ITEM(given, i), PyList_GET_ITEM(made, i));
        if (value == NULL || PyList_SetItem(made, i, value) < 0)
            return -1;
    }
    return 0;
}

/* The two have their entries in one order. */
static int restore_map(const Field *field, PyObject *given, PyObject *made)
{
    if (!PyDict_CheckExact(made) || PyDict_GET_SIZE(made) != PyDict_GET_SIZE(given))
        return -1;
    PyObject *key, *old, *original;
    for (Py_ssize_t here = 0, there = 0;
         PyDict_Next(made, &here, &key, &old) && PyDict_Next(given, &there, NULL, &original);) {
        PyObject *value = restore_value(field, original, old);
        int status = value ? PyDict_SetItem(made, key, value) : -1;
        Py_XDECREF(value);
        if (status < 0)
            return -1;
    }
    return 0;
}

static int restore_fields(Message *message, PyObject *dict)
{
    const Table *table = table_of(message);
    if (has_names(table) && names_of(table)->is_plain_data)
        return 0;
    if (!PyDict_CheckExact(dict))
        return -1;
    for (const Field *field = table->fields; field < table->fields + table->field_count; field++) {
        Cell cell = cell_of(message, field);
        if (!field->lazy || !holds_object(cell))
            continue;
        const Field *value = field->shape == MAP ? &field->child->fields[1] : field;
        PyObject *made = PyDict_GetItem(dict, field->name);
        if (made == NULL || (value->kind != MESSAGE_KIND && value->kind != FLOAT_KIND))
            continue;
        if (restore(value, (Shape)field->shape, cell.object, made) < 0)
            return -1;
    }
    return 0;
}

/* `given` is a message, or else a list or map of the field's values. */
static int restore(const Field *field, Shape shape, PyObject *given, PyObject *made)
{
    int status;
    Py_INCREF(given);
    LOCKED(given, status = shape == REPEATED ? restore_list(field, given, made)
                           : shape == MAP    ? restore_map(field, given, made)
                                             : restore_fields((Message *)given, made));
    Py_DECREF(given);
    return status;
}

PyObject *message_to_dict(Job *job, Message *message)
{
    KeyKind keys = job->options.json && !job->options.schema_names ? JSON_KEY : SCHEMA_KEY;
    Writer writer = {.walk = {.job = job, .keys = keys}};
    Items top = {.container = PyList_New(0)};
    PyObject *result = NULL;
    if (top.container && write_root(&writer, &top, message, false) == 0)
        result = PySequence_GetItem(top.container, 0);
    Py_XDECREF(top.container);
    if (result && writer.has_floats && restore(NULL, SINGULAR, (PyObject *)message, result) < 0)
        Py_CLEAR(result);
    return result;
}
