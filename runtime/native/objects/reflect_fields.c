/* Reflection on one message's fields. Values go through the attributes, as they do in Python, so
 * a subclass or a test's patch has its say. */
#include "objects/checks.h"
#include "objects/extensions.h"
#include "objects/reflection.h"

/* ---- Finding a field ---- */

static void keep_descriptors(Table *table, PyObject *descriptors, PyObject *defaults)
{
    if (table->descriptors)
        return;
    table->descriptors = Py_NewRef(descriptors);
    table->defaults = Py_NewRef(defaults);
    STORE_RELEASE(table->is_reflected);
}

/* `descriptors` has those of the fields, the oneofs and the extensions of the class's own file, and
 * then those extensions themselves. `defaults` has the fields' and the extensions'. */
PyObject *note_descriptors(PyObject *module, PyObject *args)
{
    PyObject *cls, *descriptors, *defaults;
    if (!PyArg_ParseTuple(args, "OO!O!", &cls, &PyTuple_Type, &descriptors, &PyTuple_Type,
                          &defaults))
        return NULL;
    Table *table = ready_table(state_of(module), cls);
    if (table == NULL)
        return NULL;
    uint32_t extensions = table->extensions ? table->extensions->field_count : 0;
    if (PyTuple_GET_SIZE(descriptors) != table->field_count + table->oneof_count + 2 * extensions ||
        PyTuple_GET_SIZE(defaults) != table->field_count + extensions)
        return PyErr_Format(PyExc_TypeError, "expected a descriptor and a default for each field");
    LOCKED(module, keep_descriptors(table, descriptors, defaults));
    Py_RETURN_NONE;
}

/* NULL for what is no message, and until Python has answered one call for the class. */
INLINE const Table *reflected_table(const State *state, PyObject *object)
{
    bool is_known = is_own_message(state, object) && LOAD_ACQUIRE(table_of(object)->is_reflected);
    return is_known ? table_of(object) : NULL;
}

INLINE bool is_named(const Field *field, PyObject *name)
{
    return field->name == name ||
           (PyUnicode_GET_LENGTH(field->name) == PyUnicode_GET_LENGTH(name) &&
            PyUnicode_Compare(field->name, name) == 0);
}

static NOINLINE const Field *search_fields(const Table *table, PyObject *key)
{
    if (PyLong_CheckExact(key)) {
        int64_t number;
        bool fits = read_compact_int(key, &number) && number > 0;
        const Field *field = fits ? find_field(table, (uint32_t)number) : &no_field;
        return field == &no_field ? NULL : field;
    }
    bool is_name = PyUnicode_CheckExact(key);
    for (uint32_t i = 0; i < table->field_count + table->oneof_count; i++)
        if (is_name ? is_named(&table->fields[i], key)
                    : PyTuple_GET_ITEM(table->descriptors, i) == key)
            return &table->fields[i];
    return NULL;
}

/* The field or oneof that `args[1]` stands for in the message `args[0]`, or NULL. */
INLINE const Field *field_of(const State *state, PyObject *const *args)
{
    const Table *table = reflected_table(state, args[0]);
    if (table == NULL)
        return NULL;
    /* Most attributes are spelled as their fields are. */
    const Field *field = PyUnicode_CheckExact(args[1]) ? find_attribute(table, args[1]) : NULL;
    return field && is_named(field, args[1]) ? field : search_fields(table, args[1]);
}

/* Whether reading an attribute that is no slot would give what its cell stands for. */
static bool is_unpatched(PyObject *message, const Field *field)
{
    if (Py_TYPE(message) != table_of(message)->cls)
        return false;
    PyObject *found = get_item(Py_TYPE(message)->tp_dict, field->attribute);
    bool is_accessor = found && Py_IS_TYPE(found, field->state->accessor_type);
    Py_XDECREF(found);
    return is_accessor;
}

/* ---- Extensions of the message's own file, while they are only records ---- */

/* Like `field_of`. */
static const Field *extension_of(const State *state, PyObject *const *args)
{
    const Table *table = reflected_table(state, args[0]);
    if (table == NULL || table->extensions == NULL || table->message_set)
        return NULL;
    uint32_t start = table->field_count + table->oneof_count,
             count = table->extensions->field_count;
    for (uint32_t i = 0; i < 2 * count; i++)
        if (PyTuple_GET_ITEM(table->descriptors, start + i) == args[1])
            return &table->extensions->fields[i % count];
    return NULL;
}

/* Returns 1 if the extension is set, 0 if not, and -1, with no exception, if that is not plain.
 * Sets `raw` for a number. */
static int find_extension(const Message *message, const Field *field, uint64_t *raw)
{
    PyObject *unknown = unknown_of(message);
    if (unknown == NULL || is_live(unknown))
        return unknown ? -1 : 0;
    int found = 0;
    for (Slice rest = records_in(unknown); rest.start < rest.end;) {
        uint32_t tag = take_tag(&rest.start);
        Slice value = take_value(&rest.start, tag & 7);
        if (tag >> 3 != field->number)
            continue;
        if (tag != field->tag || field->closed || field->packable)
            return -1;
        if (field->kind < STRING_KIND)
            *raw = take_number(&value.start, field->wire_type);
        found = 1;
    }
    return found;
}

static NOINLINE PyObject *has_extension(const State *state, PyObject *const *args)
{
    const Field *field = extension_of(state, args);
    uint64_t raw;
    int found = -1;
    if (field)
        LOCKED(args[0], found = find_extension((Message *)args[0], field, &raw));
    return found < 0 ? NULL : PyBool_FromLong(found);
}

static NOINLINE PyObject *get_extension(const State *state, PyObject *const *args)
{
    const Field *field = extension_of(state, args);
    uint64_t raw = 0;
    int found = -1;
    if (field && !field->lazy)
        LOCKED(args[0], found = find_extension((Message *)args[0], field, &raw));
    if (found != 0)
        return found > 0 && field->kind < STRING_KIND ? make_number(field, raw) : NULL;
    const Table *table = table_of(args[0]);
    return Py_NewRef(PyTuple_GET_ITEM(table->defaults, table->field_count + field->index));
}

/* ---- Reading ---- */

PyObject *answer_get_field(State *state, PyObject *const *args)
{
    const Field *field = field_of(state, args);
    if (field == NULL || field->shape == ONEOF)
        return field ? NULL : get_extension(state, args);
    PyObject *value = PyObject_GetAttr(args[0], field->attribute);
    if (value != Py_None)
        return value;
    Py_DECREF(value);
    return field->target ? PyObject_CallNoArgs((PyObject *)field->target->cls)
                         : Py_NewRef(PyTuple_GET_ITEM(table_of(args[0])->defaults, field->index));
}

/* Whether an unopened field is sure to have a value, which saves building it. */
static bool has_records(const Message *message, const Field *field)
{
    Cell cell = cell_of(message, field);
    return is_unopened(cell) &&
           (field->shape == SINGULAR ||
            is_canonical(message->backing, span_slice(message->backing, cell)));
}

/* For a field without presence. Passes on a value of any type that the engine does not store. */
static PyObject *would_be_written(PyObject *value)
{
    if (PyFloat_CheckExact(value))
        return PyBool_FromLong(load64(&((PyFloatObject *)value)->ob_fval) != 0);
    bool is_usual = PyLong_Check(value) || PyUnicode_Check(value) || PyBytes_Check(value) ||
                    PyList_Check(value) || PyDict_Check(value);
    int truth = is_usual ? PyObject_IsTrue(value) : -1;
    return truth < 0 ? NULL : PyBool_FromLong(truth);
}

static const Field *member_of(PyObject *message, const Field *oneof)
{
    const Field *member;
    LOCKED(message, member = chosen_member((Message *)message, oneof));
    return member;
}

PyObject *answer_has_field(State *state, PyObject *const *args)
{
    const Field *field = field_of(state, args);
    if (field == NULL)
        return has_extension(state, args);
    if (field->shape == ONEOF)
        return is_unpatched(args[0], field) ? PyBool_FromLong(!!member_of(args[0], field)) : NULL;
    bool is_unread = false;
    if (!field->in_slot)
        LOCKED(args[0], is_unread = has_records((Message *)args[0], field));
    if (is_unread && is_unpatched(args[0], field))
        Py_RETURN_TRUE;
    PyObject *value = PyObject_GetAttr(args[0], field->attribute);
    if (value == NULL)
        return NULL;
    PyObject *result = field->shape == SINGULAR && !field->implicit
                           ? Py_NewRef(value == Py_None ? Py_False : Py_True)
                           : would_be_written(value);
    Py_DECREF(value);
    return result;
}

PyObject *answer_which_oneof(State *state, PyObject *const *args)
{
    const Field *oneof = field_of(state, args);
    if (oneof == NULL || oneof->shape != ONEOF || !is_unpatched(args[0], oneof))
        return NULL;
    const Field *member = member_of(args[0], oneof);
    return Py_NewRef(member ? PyTuple_GET_ITEM(table_of(args[0])->descriptors, member->index)
                            : Py_None);
}

/* NULL without an exception if the message may have extensions. */
static PyObject *fields_alone(Message *message)
{
    return table_of(message)->extendable && unknown_of(message) ? NULL : list_set_fields(message);
}

PyObject *answer_all_fields(State *state, PyObject *const *args)
{
    const Table *table = reflected_table(state, args[0]);
    PyObject *pairs = NULL;
    if (table)
        LOCKED(args[0], pairs = fields_alone((Message *)args[0]));
    PyObject *found = pairs ? PyDict_New() : NULL;
    for (uint32_t i = 0, done = 0; found && i < table->field_count; i++) {
        if (done >= PyList_GET_SIZE(pairs) ||
            PyTuple_GET_ITEM(PyList_GET_ITEM(pairs, done), 0) != table->fields[i].spec)
            continue;
        done++;
        PyObject *value = PyObject_GetAttr(args[0], table->fields[i].attribute);
        if (!value || PyDict_SetItem(found, PyTuple_GET_ITEM(table->descriptors, i), value) < 0)
            Py_CLEAR(found);
        Py_XDECREF(value);
    }
    Py_XDECREF(pairs);
    return found;
}

/* ---- Writing ---- */

/* Steals `value`, which may be NULL. */
INLINE PyObject *set_attribute(PyObject *message, const Field *field, PyObject *value)
{
    int status = value ? PyObject_SetAttr(message, field->attribute, value) : -1;
    Py_XDECREF(value);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

/* Anything else may hold dicts, which reflection reads by their stored values. */
static bool has_only_messages(const Field *field, PyObject *value)
{
    if (field->shape == SINGULAR)
        return value == Py_None || is_plain(field, value);
    bool plain;
    LOCKED(value, plain = field->shape == MAP
                              ? PyDict_CheckExact(value) && is_plain_dict(field, value)
                              : PyList_CheckExact(value) && is_plain_list(field, value));
    return plain;
}

PyObject *answer_set_field(State *state, PyObject *const *args)
{
    const Field *field = field_of(state, args);
    if (!field || field->shape == ONEOF || (field->target && !has_only_messages(field, args[2])))
        return NULL;
    return set_attribute(args[0], field, Py_NewRef(args[2]));
}

PyObject *answer_clear_field(State *state, PyObject *const *args)
{
    const Field *field = field_of(state, args);
    if (field == NULL)
        return NULL;
    return set_attribute(args[0], field,
                         field->shape == MAP        ? PyDict_New()
                         : field->shape == REPEATED ? PyList_New(0)
                                                    : Py_NewRef(field->initial));
}
