/* Equality. Functions here return 1 for equal, 0 for different and -1 with an exception.
 * Comparing odd values runs Python code, so this holds what it is in the middle of. */
#include "wire/scalars.h"

static int same_message(Message *left, Message *right, int depth);

static int ask_python(PyObject *answer)
{
    int result = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    return result;
}

static int same_floats(const Field *field, PyObject *left, PyObject *right)
{
    uint64_t a, b;
    if (!float_bits(field, left, &a) || !float_bits(field, right, &b))
        return ask_python(
            call_python(field->state, "same_floats", "(OOO)", field->spec, left, right));
    double x = field->kind == FLOAT_KIND ? widen_float((uint32_t)a) : bits_to_double(a);
    double y = field->kind == FLOAT_KIND ? widen_float((uint32_t)b) : bits_to_double(b);
    return x == y || (x != x && y != y);
}

/* For values that the caller holds. */
INLINE int same_held(const Field *field, PyObject *left, PyObject *right, int depth)
{
    if (left == right)
        return 1;
    if (field->kind == MESSAGE_KIND && is_instance(left, field->cls) &&
        is_instance(right, field->cls))
        return same_message((Message *)left, (Message *)right, depth - 1);
    return field->kind <= FLOAT_KIND ? same_floats(field, left, right)
                                     : PyObject_RichCompareBool(left, right, Py_EQ);
}

INLINE int same_value(const Field *field, PyObject *left, PyObject *right, int depth)
{
    if (left == right)
        return 1;
    if (left == NULL || right == NULL)
        return 0;
    Py_INCREF(left);
    Py_INCREF(right);
    int result = same_held(field, left, right, depth);
    Py_DECREF(left);
    Py_DECREF(right);
    return result;
}

static int same_list(const Field *field, PyObject *left, PyObject *right, int depth)
{
    int result = PyList_GET_SIZE(left) == PyList_GET_SIZE(right);
    for (Py_ssize_t i = 0; result > 0 && i < PyList_GET_SIZE(left) && i < PyList_GET_SIZE(right);
         i++)
        result = same_value(field, PyList_GET_ITEM(left, i), PyList_GET_ITEM(right, i), depth);
    return result;
}

static int same_dict(const Field *part, PyObject *left, PyObject *right, int depth)
{
    int result = PyDict_GET_SIZE(left) == PyDict_GET_SIZE(right);
    PyObject *key, *value;
    for (Py_ssize_t position = 0; result > 0 && PyDict_Next(left, &position, &key, &value);) {
        Py_INCREF(key);
        Py_INCREF(value);
        PyObject *other = get_item(right, key);
        result = other ? same_held(part, value, other, depth) : PyErr_Occurred() ? -1 : 0;
        Py_XDECREF(other);
        Py_DECREF(key);
        Py_DECREF(value);
    }
    return result;
}

INLINE bool same_bytes(const Backing *left, Cell a, const Backing *right, Cell b)
{
    Slice x = span_slice(left, a), y = span_slice(right, b);
    return slice_size(x) == slice_size(y) &&
           (x.start == y.start || memcmp(x.start, y.start, slice_size(x)) == 0);
}

static int same_lazy_field(const Field *field, Message *left, Message *right, int depth)
{
    PyObject *a = read_field(left, field), *b = a ? read_field(right, field) : NULL;
    int result = -1;
    if (b && (a == b || field->shape == SINGULAR))
        result = same_held(field, a, b, depth);
    else if (b && field->shape == REPEATED)
        BOTH_LOCKED(a, b, result = same_list(field, a, b, depth));
    else if (b)
        LOCKED(a, result = same_dict(&field->child->fields[1], a, b, depth));
    Py_XDECREF(a);
    Py_XDECREF(b);
    return result;
}

INLINE int same_field(const Field *field, Message *left, Message *right, int depth)
{
    Cell a = cell_of(left, field), b = cell_of(right, field);
    if (field->in_slot)
        return same_value(field, a.object, b.object, depth);
    if (is_unopened(a) && is_unopened(b) && left->backing->facts.depth <= depth &&
        same_bytes(left->backing, a, right->backing, b))
        return 1;
    return a.bits == b.bits && !is_unopened(a) ? 1 : same_lazy_field(field, left, right, depth);
}

static int same_unknown(Message *left, Message *right)
{
    if (LIKELY(unknown_of(left) == NULL && unknown_of(right) == NULL))
        return 1;
    PyObject *a = unknown_bytes(left), *b = a ? unknown_bytes(right) : NULL;
    int result = b ? PyObject_RichCompareBool(a, b, Py_EQ) : -1;
    if (result == 0)
        result = ask_python(call_python(table_of(left)->state, "same_unknown", "(OOO)",
                                        table_of(left)->spec, a, b));
    Py_XDECREF(a);
    Py_XDECREF(b);
    return result;
}

INLINE int same_fields(const Table *table, Message *left, Message *right, int depth)
{
    for (const Field *field = table->fields; field < table->fields + table->field_count; field++) {
        int result = same_field(field, left, right, depth);
        if (result <= 0)
            return result;
    }
    return same_unknown(left, right);
}

static int same_message(Message *left, Message *right, int depth)
{
    if (left == right)
        return 1;
    const Table *table = table_of(left);
    if (depth < 0)
        return ask_python(call_python(table->state, "refuse_depth", "()"));
    if (allow_signals(table->state) < 0)
        return -1;
    int result;
    BOTH_LOCKED(left, right, result = same_fields(table, left, right, depth));
    return result;
}

PyObject *messages_equal(Message *left, Message *right)
{
    int result = same_message(left, right, DEPTH_CEILING);
    return result < 0 ? NULL : PyBool_FromLong(result);
}
