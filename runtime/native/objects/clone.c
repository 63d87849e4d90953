/* Deep copies. Each level is first copied flat, then deepened where no other code sees it. */
#include "objects/extensions.h"
#include "wire/scalars.h"

static PyObject *clone_within(Message *message, int depth);

/* An element, or a singular child. */
INLINE PyObject *clone_value(const Field *field, PyObject *value, int depth)
{
    if (field->kind == MESSAGE_KIND)
        return is_instance(value, field->cls) ? clone_within((Message *)value, depth - 1)
                                              : Py_NewRef(value);
    if (LIKELY(is_plain(field, value) && has_own_type(field, value)))
        return Py_NewRef(value);
    return call_python(field->state, "plain_or_same", "(OO)", field->spec, value);
}

static PyObject *clone_list(const Field *field, PyObject *list, int depth)
{
    /* Made first and then filled, since making it can change the original. */
    PyObject *copy = PyList_New(0);
    if (copy && PyList_SetSlice(copy, 0, 0, list) < 0)
        Py_CLEAR(copy);
    for (Py_ssize_t i = 0; copy && i < PyList_GET_SIZE(copy); i++) {
        PyObject *old = PyList_GET_ITEM(copy, i), *item = clone_value(field, old, depth);
        if (item == NULL)
            return Py_DECREF(copy), NULL;
        PyList_SET_ITEM(copy, i, item);
        Py_DECREF(old);
    }
    return copy;
}

static PyObject *clone_dict(const Field *part, PyObject *dict, int depth)
{
    PyObject *copy = PyDict_New(), *key, *old;
    if (copy && PyDict_Update(copy, dict) < 0)
        Py_CLEAR(copy);
    /* Counted, since a key whose hash changes would make the dict grow. */
    Py_ssize_t left = copy ? PyDict_GET_SIZE(copy) : 0;
    for (Py_ssize_t position = 0; copy && left-- > 0 && PyDict_Next(copy, &position, &key, &old);) {
        PyObject *value = clone_value(part, old, depth);
        if (value == NULL || (value != old && PyDict_SetItem(copy, key, value) < 0))
            Py_CLEAR(copy);
        Py_XDECREF(value);
    }
    return copy;
}

static int deepen_field(Message *copy, const Field *field, int depth)
{
    Cell cell = cell_of(copy, field);
    /* Bytes that may nest past the ceiling are opened, to find out. */
    if (cell.bits == 0 || (is_unopened(cell) && copy->backing->facts.depth <= depth))
        return 0;
    PyObject *old = read_field(copy, field), *value = NULL;
    if (old == NULL)
        return -1;
    bool empty = field->shape != SINGULAR && PyObject_Size(old) == 0;
    if (!empty)
        value = field->shape == SINGULAR   ? clone_value(field, old, depth)
                : field->shape == REPEATED ? clone_list(field, old, depth)
                                           : clone_dict(&field->child->fields[1], old, depth);
    Py_DECREF(old);
    if (value == NULL && !empty)
        return -1;
    if (value && field->shape != SINGULAR)
        PyObject_GC_UnTrack(value);
    store_cell(copy, field, value);
    return 0;
}

static PyObject *clone_holder(Message *holder, void *Py_UNUSED(context), int depth)
{
    return clone_within(holder, depth);
}

static NOINLINE int deepen_extensions(Message *copy, int depth)
{
    PyObject *values, *clones = map_holders(unknown_of(copy), &values, clone_holder, NULL, depth);
    PyObject *done =
        clones ? call_live(unknown_of(copy), "take_clones", "(NN)", values, clones) : NULL;
    Py_XDECREF(done);
    return done ? 0 : -1;
}

static PyObject *clone_within(Message *message, int depth)
{
    const Table *table = table_of(message);
    if (depth < 0)
        return call_python(table->state, "refuse_depth", "()");
    if (allow_signals(table->state) < 0)
        return NULL;
    Message *copy = allocate_message(Py_TYPE(message));
    int status = -1;
    if (copy)
        LOCKED(message, status = share_cells(copy, message));
    if (!table->is_leaf) {
        for (const Field *field = table->fields;
             status == 0 && field < table->fields + table->field_count; field++)
            if (field->lazy && holds_object(copy->cells[field->cell]) |
                                   (copy->backing && copy->backing->facts.depth > depth))
                status = deepen_field(copy, field, depth);
        if (status == 0 && copy->backing)
            status = compact_backing(copy, NULL);
    }
    if (status == 0 && UNLIKELY(is_live(unknown_of(copy))))
        status = deepen_extensions(copy, depth);
    if (status < 0)
        return Py_XDECREF(copy), NULL;
    return (PyObject *)copy;
}

PyObject *clone_message(Message *message) { return clone_within(message, DEPTH_CEILING); }
