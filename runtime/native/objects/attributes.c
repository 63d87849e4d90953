/* Reading, assigning and constructing. Values that are not plainly valid go to the checks
 * in _core/checks.py, which convert them or word the error. */
#include "objects/collector.h"
#include "wire/scalars.h"

/* ---- Reading ---- */

static PyObject *open_field(Message *message, const Field *field, Cell cell)
{
    Source *source = cell.bits ? retain_source(message->source) : NULL;
    PyObject *value = source                     ? build_field(field, source, cell)
                      : field->shape == REPEATED ? new_folded_list(0)
                                                 : PyDict_New();
    /* Building may have let another thread open or assign the field. Its object wins. */
    bool unchanged =
        cell_of(message, field).bits == cell.bits && (!source || message->source == source);
    release_source(source);
    if (value == NULL)
        return NULL;
    if (UNLIKELY(!unchanged)) {
        Py_DECREF(value);
        return read_field(message, field);
    }
    if (field->shape == SINGULAR)
        fold_new_child((Message *)value);
    message->cells[field->cell].object = Py_NewRef(value);
    track_message(message);
    if (source)
        drop_unused_source(message);
    return value;
}

INLINE PyObject *read_cell(Message *message, const Field *field)
{
    Cell cell = cell_of(message, field);
    if (holds_object(cell))
        return Py_NewRef(cell.object);
    if (cell.bits == 0 && field->shape == SINGULAR)
        Py_RETURN_NONE;
    return open_field(message, field, cell);
}

PyObject *read_field(Message *message, const Field *field) { return read_cell(message, field); }

/* Steals `value`, which may be NULL. */
static PyObject *pair_with(PyObject *first, PyObject *value)
{
    PyObject *pair = value ? PyTuple_New(2) : NULL;
    if (pair == NULL)
        return Py_XDECREF(value), NULL;
    PyTuple_SET_ITEM(pair, 0, Py_NewRef(first));
    PyTuple_SET_ITEM(pair, 1, value);
    return pair;
}

static PyObject *read_oneof(Message *message, const Field *oneof)
{
    const Field *member = chosen_member(message, oneof);
    return member ? pair_with(member->name, read_field(message, member)) : Py_NewRef(Py_None);
}

/* Returns 1 if encoding would write the value, 0 if not. */
static int is_set(const Field *field, PyObject *value)
{
    if (field->shape == SINGULAR && !field->implicit)
        return value != Py_None;
    if (PyFloat_CheckExact(value))
        return load64(&((PyFloatObject *)value)->ob_fval) != 0;
    return PyObject_IsTrue(value);
}

PyObject *list_set_fields(Message *message)
{
    const Table *table = table_of(message);
    PyObject *found = PyList_New(0);
    for (Field *field = table->fields; found && field < table->fields + table->field_count;
         field++) {
        Cell cell = cell_of(message, field);
        if (cell.bits == 0 || cell.object == field->initial)
            continue;
        PyObject *pair = pair_with(field->spec, read_field(message, field));
        int status = pair ? is_set(field, PyTuple_GET_ITEM(pair, 1)) : -1;
        if (status < 0 || (status && PyList_Append(found, pair) < 0))
            Py_CLEAR(found);
        Py_XDECREF(pair);
    }
    return found;
}

/* ---- Assigning ---- */

static bool is_plain_list(const Field *field, PyObject *list)
{
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(list); i++)
        if (!is_plain(field, PyList_GET_ITEM(list, i)))
            return false;
    return true;
}

static bool is_plain_dict(const Field *field, PyObject *dict)
{
    const Field *parts = field->child->fields;
    PyObject *key, *value;
    for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &key, &value);)
        if (!is_plain(&parts[0], key) || !is_plain(&parts[1], value))
            return false;
    return true;
}

/* What to store for a value other than None. */
INLINE PyObject *checked(const Field *field, PyObject *value)
{
    uint64_t raw;
    if (field->shape == REPEATED) {
        if (PyList_CheckExact(value) && is_plain_list(field, value))
            return adopt_list(value), Py_NewRef(value);
        unfold(value);
    } else if (field->shape == MAP) {
        if (PyDict_CheckExact(value) && is_plain_dict(field, value))
            return Py_NewRef(value);
    } else if (field->kind >= STRING_KIND) {
        if (field->kind == MESSAGE_KIND && Py_REFCNT(value) > 1)
            unfold(value);
        if (is_plain(field, value))
            return Py_NewRef(value);
    } else if (number_bits(field, value, &raw)) {
        bool rounds = field->kind == FLOAT_KIND && PyFloat_CheckExact(value) &&
                      widen_float((uint32_t)raw) != PyFloat_AS_DOUBLE(value);
        return has_own_type(field, value) && !rounds ? Py_NewRef(value) : make_number(field, raw);
    }
    return call_python("checked", "(OO)", field->spec, value);
}

static int assign_oneof(Message *message, const Field *oneof, PyObject *choice)
{
    if (choice == Py_None)
        return store_cell(message, oneof, NULL), 0;
    PyObject *pair = call_python("chosen_attribute", "(OO)", oneof->spec, choice);
    if (pair == NULL)
        return -1;
    Field *member = find_attribute(table_of(message), PyTuple_GET_ITEM(pair, 0));
    store_cell(message, member, Py_NewRef(PyTuple_GET_ITEM(pair, 1)));
    Py_DECREF(pair);
    return 0;
}

static int assign_field(Message *message, const Field *field, PyObject *value)
{
    if (field->shape == ONEOF)
        return assign_oneof(message, field, value);
    if (value == Py_None && field->shape == SINGULAR && !field->implicit) {
        if (!field->oneof || chosen_member(message, field) == field)
            store_cell(message, field, Py_XNewRef(field->initial));
        return 0;
    }
    if ((value = checked(field, value)) == NULL)
        return -1;
    store_cell(message, field, value);
    return 0;
}

static int refuse(const char *callback, const Table *table, PyObject *argument)
{
    PyObject *result = call_python(callback, "(OO)", table->spec, argument);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

int message_setattro(PyObject *self, PyObject *name, PyObject *value)
{
    const Field *field = find_attribute(table_of(self), name);
    if (field == NULL)
        return PyObject_GenericSetAttr(self, name, value);
    if (value == NULL)
        return refuse("refuse_delete", table_of(self), name);
    return assign_field((Message *)self, field, value);
}

/* ---- Constructing ---- */

INLINE bool shares_cell(const Field *field) { return field->oneof || field->shape == ONEOF; }

int message_init(PyObject *self, PyObject *args, PyObject *keywords)
{
    Message *message = (Message *)self;
    const Table *table = table_of(self);
    if (PyTuple_GET_SIZE(args) > 0)
        return refuse("refuse_positional", table, args);
    PyObject *given = keywords ? PyDict_Copy(keywords) : PyDict_New(), *name, *value;
    int status = given ? 0 : -1;
    for (Py_ssize_t position = 0; status == 0 && PyDict_Next(given, &position, &name, &value);) {
        const Field *field = find_attribute(table, name);
        if (field == NULL)
            status = refuse("refuse_keyword", table, name);
        else if (shares_cell(field) && value == Py_None)
            continue;
        else if (shares_cell(field) && chosen_member(message, field))
            status = refuse("refuse_rival_members", table, given);
        if (status == 0 && field)
            status = assign_field(message, field, value);
    }
    Py_XDECREF(given);
    return status;
}

PyObject *message_new(PyTypeObject *cls, PyObject *Py_UNUSED(args), PyObject *Py_UNUSED(keywords))
{
    return ready_table((PyObject *)cls) ? blank_message(cls) : NULL;
}

/* Raises the error for an unknown keyword, or for a second member of a oneof. */
static NOINLINE int refuse_call(const Table *table, PyObject *const *values, PyObject *names,
                                Py_ssize_t i)
{
    if (find_attribute(table, PyTuple_GET_ITEM(names, i)) == NULL)
        return refuse("refuse_keyword", table, PyTuple_GET_ITEM(names, i));
    PyObject *given = PyDict_New();
    for (i = 0; given && i < PyTuple_GET_SIZE(names); i++)
        if (PyDict_SetItem(given, PyTuple_GET_ITEM(names, i), values[i]) < 0)
            Py_CLEAR(given);
    int status = given ? refuse("refuse_rival_members", table, given) : -1;
    Py_XDECREF(given);
    return status;
}

/* As message_init, for a message whose cells are empty and that nothing else can reach. */
INLINE int fill_from_keywords(Message *message, PyObject *const *values, PyObject *names)
{
    const Table *table = table_of(message);
    bool has_children = false;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(names); i++) {
        const Field *field = find_attribute(table, PyTuple_GET_ITEM(names, i));
        PyObject *value = values[i];
        if (UNLIKELY(field == NULL))
            return refuse_call(table, values, names, i);
        Cell *cell = &message->cells[field->cell];
        if (UNLIKELY(value == Py_None || field->shape == ONEOF || cell->bits)) {
            if (shares_cell(field) && value == Py_None)
                continue;
            if ((cell->bits && refuse_call(table, values, names, i) < 0) ||
                assign_field(message, field, value) < 0)
                return -1;
            continue;
        }
        if ((cell->object = checked(field, value)) == NULL)
            return -1;
        if (field->oneof)
            cell[1].bits = choice_of(field);
        has_children |= field->lazy;
        if (field->step.put == PUT_CHILD)
            adopt_child(message, (Message *)value);
    }
    if (has_children)
        track_message(message);
    return 0;
}

PyObject *construct(PyObject *callable, PyObject *const *args, size_t flags, PyObject *names)
{
    PyTypeObject *cls = (PyTypeObject *)callable;
    if (UNLIKELY(cls->tp_new != message_new || cls->tp_init != message_init)) {
        /* The class has a __new__ or __init__ of its own, so it takes the usual way. */
        cls->tp_vectorcall = NULL;
        return PyObject_Vectorcall(callable, args, flags, names);
    }
    Table *table = ((MessageClass *)cls)->table;
    if (ensure_ready(table) < 0)
        return NULL;
    if (UNLIKELY(PyVectorcall_NARGS(flags) > 0))
        return refuse("refuse_positional", table, Py_None), NULL;
    Message *message = allocate_message(cls);
    if (message == NULL)
        return NULL;
    int status = names ? fill_from_keywords(message, args, names) : 0;
    fill_initials(message);
    if (status < 0)
        return Py_DECREF(message), NULL;
    return (PyObject *)message;
}

/* ---- The descriptor of every attribute that is not a plain slot ---- */

typedef struct {
    PyObject_HEAD
    PyTypeObject *cls; /* keeps `field` alive */
    const Field *field;
} Accessor;

static NOINLINE PyObject *refuse_owner(Accessor *accessor)
{
    return PyErr_Format(PyExc_TypeError, "%R is an attribute of %s", accessor->field->attribute,
                        accessor->cls->tp_name);
}

static PyObject *accessor_get(PyObject *self, PyObject *owner, PyObject *Py_UNUSED(cls))
{
    Accessor *accessor = (Accessor *)self;
    if (UNLIKELY(owner == NULL))
        return Py_NewRef(self);
    if (UNLIKELY(!is_instance(owner, accessor->cls)))
        return refuse_owner(accessor);
    if (accessor->field->shape == ONEOF)
        return read_oneof((Message *)owner, accessor->field);
    return read_cell((Message *)owner, accessor->field);
}

static int accessor_set(PyObject *self, PyObject *owner, PyObject *value)
{
    Accessor *accessor = (Accessor *)self;
    if (!is_instance(owner, accessor->cls))
        return refuse_owner(accessor), -1;
    return message_setattro(owner, accessor->field->attribute, value);
}

static int accessor_traverse(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(((Accessor *)self)->cls);
    return 0;
}

static void accessor_dealloc(PyObject *self)
{
    PyObject_GC_UnTrack(self);
    Py_DECREF(((Accessor *)self)->cls);
    PyObject_GC_Del(self);
}

PyTypeObject AccessorType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "protosmith._native.Accessor",
    .tp_basicsize = sizeof(Accessor),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_descr_get = accessor_get,
    .tp_descr_set = accessor_set,
    .tp_traverse = accessor_traverse,
    .tp_dealloc = accessor_dealloc,
};

PyObject *new_accessor(PyTypeObject *cls, Field *field)
{
    Accessor *accessor = PyObject_GC_New(Accessor, &AccessorType);
    if (accessor) {
        accessor->cls = (PyTypeObject *)Py_NewRef(cls);
        accessor->field = field;
        PyObject_GC_Track(accessor);
    }
    return (PyObject *)accessor;
}
