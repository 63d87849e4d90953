/* Calling a message class. */
#include "objects/checks.h"
#include "objects/collector.h"

static int refuse(const char *callback, const Table *table, PyObject *argument)
{
    PyObject *result = call_python(table->state, callback, "(OO)", table->spec, argument);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

INLINE bool shares_cell(const Field *field) { return field->oneof || field->shape == ONEOF; }

static bool has_choice(Message *message, const Field *field)
{
    bool is_chosen;
    LOCKED(message, is_chosen = chosen_member(message, field) != NULL);
    return is_chosen;
}

/* For a keyword that the table lacks. If it is the name of a field that converts, this sets
 * `field` and returns a new reference to the value to store. Otherwise it raises. */
static PyObject *stored_keyword(const Table *table, PyObject *name, PyObject *value,
                                const Field **field)
{
    PyObject *pair = call_python(table->state, "stored_keyword", "(OOO)", table->spec, name, value);
    if (pair == NULL)
        return NULL;
    *field = find_attribute(table, PyTuple_GET_ITEM(pair, 0));
    PyObject *stored = Py_NewRef(PyTuple_GET_ITEM(pair, 1));
    Py_DECREF(pair);
    return stored;
}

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
        value = field ? Py_NewRef(value) : stored_keyword(table, name, value, &field);
        if (value == NULL)
            status = -1;
        else if (value != Py_None && shares_cell(field) && has_choice(message, field))
            status = refuse("refuse_rival_members", table, given);
        if (status == 0 && value != Py_None)
            status = assign_field(message, field, value);
        Py_XDECREF(value);
    }
    Py_XDECREF(given);
    return status;
}

PyObject *message_new(PyTypeObject *cls, PyObject *Py_UNUSED(args), PyObject *Py_UNUSED(keywords))
{
    PyTypeObject *base = cls;
    while (base->tp_base != &PyBaseObject_Type)
        base = base->tp_base;
    return ready_table(PyType_GetModuleState(base), (PyObject *)cls) ? blank_message(cls) : NULL;
}

/* Raises the error for a second member of a oneof. */
static NOINLINE int refuse_call(const Table *table, PyObject *const *values, PyObject *names)
{
    PyObject *given = PyDict_New();
    for (Py_ssize_t i = 0; given && i < PyTuple_GET_SIZE(names); i++)
        if (PyDict_SetItem(given, PyTuple_GET_ITEM(names, i), values[i]) < 0)
            Py_CLEAR(given);
    int status = given ? refuse("refuse_rival_members", table, given) : -1;
    Py_XDECREF(given);
    return status;
}

/* Fills in keyword `i`, which the table lacks. */
static NOINLINE int fill_converted(Message *message, PyObject *const *values, PyObject *names,
                                   Py_ssize_t i)
{
    const Table *table = table_of(message);
    const Field *field = NULL;
    PyObject *value = stored_keyword(table, PyTuple_GET_ITEM(names, i), values[i], &field);
    int status = value ? 0 : -1;
    if (value && value != Py_None) {
        if (message->cells[field->cell].bits)
            status = refuse_call(table, values, names);
        if (status == 0)
            status = assign_field(message, field, value);
    }
    Py_XDECREF(value);
    return status;
}

/* As message_init, for a message whose cells are empty and that nothing else can reach. */
INLINE int fill_from_keywords(Message *message, PyObject *const *values, PyObject *names)
{
    const Table *table = table_of(message);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(names); i++) {
        const Field *field = find_attribute(table, PyTuple_GET_ITEM(names, i));
        PyObject *value = values[i];
        if (UNLIKELY(field == NULL)) {
            if (fill_converted(message, values, names, i) < 0)
                return -1;
            continue;
        }
        if (value == Py_None)
            continue;
        Cell *cell = &message->cells[field->cell];
        if (UNLIKELY(field->shape == ONEOF || cell->bits)) {
            if ((cell->bits && refuse_call(table, values, names) < 0) ||
                assign_field(message, field, value) < 0)
                return -1;
            continue;
        }
        /* With one reference, an argument is most likely a temporary of the caller's. */
        bool is_ours = field->shape != SINGULAR && has_one_reference(value);
        if ((cell->object = checked_value(field, value)) == NULL)
            return -1;
        if (field->oneof)
            cell[1].bits = choice_of(field);
        if (may_cycle(field))
            track_field(message, field, cell->object);
        else if (is_ours)
            PyObject_GC_UnTrack(cell->object);
    }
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
