/* Reading and assigning a message's attributes. */
#include "objects/checks.h"
#include "objects/collector.h"
#include "objects/free_lists.h"

/* ---- Reading ---- */

static PyObject *open_field(Message *message, const Field *field, Cell cell)
{
    if (cell.bits && check_unchanged(message->backing, cell) < 0)
        return NULL;
    Backing *backing = cell.bits ? retain_backing(message->backing) : NULL;
    PyObject *value = backing                    ? build_field(field, backing, cell)
                      : field->shape == REPEATED ? take_list(field->state, 0)
                                                 : take_dict(field->state);
    /* Building may have let another thread open or assign the field. Its object wins. */
    bool unchanged =
        cell_of(message, field).bits == cell.bits && (!backing || message->backing == backing);
    if (UNLIKELY(value == NULL || !unchanged)) {
        release_backing(backing);
        return value ? (Py_DECREF(value), read_field(message, field)) : NULL;
    }
    message->cells[field->cell].object = Py_NewRef(value);
    if (may_cycle(field))
        track_field(message, field, value);
    if (backing)
        drop_unused_backing(message);
    release_backing(backing);
    return value;
}

INLINE PyObject *read_cell(Message *message, const Field *field)
{
    Cell cell = cell_of(message, field);
    if (holds_object(cell)) {
        Py_INCREF(cell.object);
        /* The subclass may be younger than the message. */
        if (leads_to_state(field))
            track_field(message, field, cell.object);
        return cell.object;
    }
    if (cell.bits == 0 && field->shape == SINGULAR)
        return Py_NewRef(field->initial);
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
        /* A list that was only read is common in a wide message. */
        if (holds_object(cell) && field->shape == REPEATED && PyList_CheckExact(cell.object) &&
            PyList_GET_SIZE(cell.object) == 0)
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

static int assign_oneof(Message *message, const Field *oneof, PyObject *choice)
{
    PyObject *pair = call_python(oneof->state, "chosen_attribute", "(OO)", oneof->spec, choice);
    if (pair == NULL)
        return -1;
    Field *member = find_attribute(table_of(message), PyTuple_GET_ITEM(pair, 0));
    LOCKED(message, store_cell(message, member, Py_NewRef(PyTuple_GET_ITEM(pair, 1))));
    Py_DECREF(pair);
    return 0;
}

INLINE bool takes_none(const Field *field)
{
    return field->shape == ONEOF || (field->shape == SINGULAR && !field->implicit);
}

INLINE void unset_field(Message *message, const Field *field)
{
    if (!field->oneof || chosen_member(message, field) == field)
        store_cell(message, field, field->in_slot ? Py_NewRef(field->initial) : NULL);
}

int assign_field(Message *message, const Field *field, PyObject *value)
{
    if (value == NULL || (value == Py_None && takes_none(field))) {
        LOCKED(message, unset_field(message, field));
        return 0;
    }
    if (field->shape == ONEOF)
        return assign_oneof(message, field, value);
    if ((value = checked_value(field, value)) == NULL)
        return -1;
    LOCKED(message, store_cell(message, field, value));
    return 0;
}

/* A slot's descriptor checks nothing, so that is done here. The write itself goes through
 * the class's attribute, which a test may have patched. */
PyObject *message_setattr(PyObject *self, PyObject *const *args, Py_ssize_t count)
{
    if (count != 2 || !PyUnicode_Check(args[0]))
        return PyErr_Format(PyExc_TypeError, "__setattr__ takes a name and a value");
    const Field *field = find_attribute(table_of(self), args[0]);
    bool needs_check = field && field->in_slot && !(args[1] == Py_None && takes_none(field));
    PyObject *value = needs_check ? checked_value(field, args[1]) : Py_NewRef(args[1]);
    int status = value ? PyObject_GenericSetAttr(self, args[0], value) : -1;
    Py_XDECREF(value);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

PyObject *message_delattr(PyObject *self, PyObject *name)
{
    const Field *field = PyUnicode_Check(name) ? find_attribute(table_of(self), name) : NULL;
    int status = field ? assign_field((Message *)self, field, NULL)
                       : PyObject_GenericSetAttr(self, name, NULL);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

/* ---- The descriptor of every attribute that is not a slot ---- */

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
    PyObject *value;
    if (accessor->field->shape == ONEOF)
        LOCKED(owner, value = read_oneof((Message *)owner, accessor->field));
    else
        LOCKED(owner, value = read_cell((Message *)owner, accessor->field));
    return value;
}

static int accessor_set(PyObject *self, PyObject *owner, PyObject *value)
{
    Accessor *accessor = (Accessor *)self;
    if (!is_instance(owner, accessor->cls))
        return refuse_owner(accessor), -1;
    return assign_field((Message *)owner, accessor->field, value);
}

static int accessor_traverse(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(((Accessor *)self)->cls);
    Py_VISIT(Py_TYPE(self));
    return 0;
}

static void accessor_dealloc(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    Py_DECREF(((Accessor *)self)->cls);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

static PyObject *accessor_doc(PyObject *self, void *Py_UNUSED(closure))
{
    const Accessor *accessor = (Accessor *)self;
    const Field *field = accessor->field;
    return call_python(field->state, "field_doc", "(OO)", accessor->cls, field->attribute);
}

static PyGetSetDef accessor_getset[] = {{.name = "__doc__", .get = accessor_doc}, {0}};

static PyType_Slot accessor_slots[] = {
    {Py_tp_getset, accessor_getset},       SLOT(Py_tp_descr_get, accessor_get),
    SLOT(Py_tp_descr_set, accessor_set),   SLOT(Py_tp_traverse, accessor_traverse),
    SLOT(Py_tp_dealloc, accessor_dealloc), {0},
};

PyType_Spec accessor_spec = {
    .name = "protosmith._native.Accessor",
    .basicsize = sizeof(Accessor),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE |
             Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = accessor_slots,
};

PyObject *new_accessor(PyTypeObject *cls, Field *field)
{
    Accessor *accessor = PyObject_GC_New(Accessor, field->state->accessor_type);
    if (accessor) {
        accessor->cls = (PyTypeObject *)Py_NewRef(cls);
        accessor->field = field;
        PyObject_GC_Track(accessor);
        defer_counting((PyObject *)accessor);
    }
    return (PyObject *)accessor;
}
