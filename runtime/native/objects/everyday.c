/* Everyday values for a field: nested dicts, enum names, tuples, arrays, datetimes and the like.
 *
 * `taken_whole` in _core/checks.py is the reference. Functions named `take_` return NULL without an
 * exception to decline, and Python then starts again. So nothing here may use up an iterator.
 *
 * What a name or a type means for a field is Python's to say. It is asked once, and the answer is
 * kept in the field's `shortcuts`. */
#include "objects/checks.h"
#include "objects/free_lists.h"

static PyObject *take_whole(const Field *field, PyObject *given, int depth);

/* ---- Messages ---- */

/* With every cell empty. It declines a class that has code of its own to run. */
INLINE Message *start_message(const Field *field)
{
    PyTypeObject *cls = (PyTypeObject *)field->cls;
    if (cls != field->child->cls || cls->tp_new != message_new || cls->tp_init != message_init ||
        cls->tp_finalize || Py_TYPE(cls)->tp_call != PyType_Type.tp_call)
        return NULL;
    return ensure_ready(field->child) < 0 ? NULL : allocate_message(cls);
}

INLINE PyObject *finish_message(Message *message, bool is_filled)
{
    fill_initials(message);
    return is_filled ? (PyObject *)message : (Py_DECREF(message), NULL);
}

/* For a message that nothing else can reach. A oneof's second member finds its cell full. */
INLINE bool fill_cell(Message *message, const Field *field, PyObject *given, int depth)
{
    Cell *cell = &message->cells[field->cell];
    if (cell->bits)
        return false;
    PyObject *value;
    if (!is_storable(field, given, &value))
        value = take_whole(field, given, depth);
    if ((cell->object = value) == NULL)
        return false;
    if (field->oneof)
        cell[1].bits = choice_of(field);
    if (may_cycle(field))
        track_field(message, field, value);
    return true;
}

/* For a key that is not both the name and the attribute of a field. */
static NOINLINE const Field *renamed_field(const Table *table, PyObject *dict, PyObject *key)
{
    PyObject *attribute =
        call_python(table->state, "attribute_for_key", "(OOO)", table->spec, dict, key);
    const Field *field = attribute ? find_attribute(table, attribute) : NULL;
    Py_XDECREF(attribute);
    return field;
}

INLINE bool fill_item(Message *message, PyObject *dict, PyObject *key, PyObject *given, int depth)
{
    if (!PyUnicode_CheckExact(key))
        return false;
    const Field *field = find_attribute(table_of(message), key);
    if (UNLIKELY(field == NULL || field->name != field->attribute))
        field = renamed_field(table_of(message), dict, key);
    return field && field->shape != ONEOF &&
           (given == Py_None || fill_cell(message, field, given, depth));
}

static bool fill_items(Message *message, PyObject *dict, int depth)
{
    PyObject *key, *given;
    bool is_filled = true;
    Py_ssize_t position = 0, count = PyDict_GET_SIZE(dict);
    while (is_filled && count-- > 0 && PyDict_Next(dict, &position, &key, &given)) {
        Py_INCREF(key), Py_INCREF(given);
        is_filled = fill_item(message, dict, key, given, depth);
        Py_DECREF(key);
        Py_DECREF(given);
    }
    return is_filled;
}

static PyObject *take_fields(const Field *field, PyObject *dict, int depth)
{
    if (depth == 0 || allow_signals(field->state) < 0)
        return NULL;
    Message *message = start_message(field);
    if (message == NULL)
        return NULL;
    bool is_filled;
    LOCKED(dict, is_filled = fill_items(message, dict, depth - 1));
    return finish_message(message, is_filled);
}

static PyObject *take_wrapped(const Field *field, PyObject *given)
{
    Message *message = start_message(field);
    if (message == NULL)
        return NULL;
    const Table *table = field->child;
    return finish_message(message,
                          table->field_count == 1 && fill_cell(message, table->fields, given, 0));
}

/* Python words a refusal again, with its place. */
static PyObject *take_by_method(const Field *field, PyObject *method, PyObject *given)
{
    PyObject *message = PyObject_CallMethodOneArg(field->cls, method, given);
    if (message == NULL &&
        (PyErr_ExceptionMatches(PyExc_ValueError) || PyErr_ExceptionMatches(PyExc_TypeError)))
        PyErr_Clear();
    return message;
}

/* ---- One value ---- */

/* What `shortcut` in _engine/called_from_c.py says. `key` is the name, or else the type. */
INLINE PyObject *shortcut_for(const Field *field, PyObject *key, PyObject *given)
{
    PyObject *found = get_item(field->shortcuts, key);
    if (LIKELY(found) || PyErr_Occurred())
        return found;
    found = call_python(field->state, "shortcut", "(OO)", field->spec, given);
    /* Wrong names are endless, so they are not kept. */
    if (found == Py_None && key == given)
        Py_CLEAR(found);
    if (found && PyDict_SetItem(field->shortcuts, key, found) < 0)
        Py_CLEAR(found);
    return found;
}

/* For a value that is not plainly valid. */
static PyObject *take_other(const Field *field, PyObject *given, int depth)
{
    if (field->kind == ENUM_KIND)
        return PyUnicode_CheckExact(given) ? shortcut_for(field, given, given) : NULL;
    if (field->kind != MESSAGE_KIND || PyType_HasFeature(Py_TYPE(given), Py_TPFLAGS_HEAPTYPE))
        return NULL;
    PyObject *way = shortcut_for(field, (PyObject *)Py_TYPE(given), given);
    PyObject *message = way == NULL || way == Py_None ? NULL
                        : way != Py_True              ? take_by_method(field, way, given)
                        : PyDict_CheckExact(given)    ? take_fields(field, given, depth)
                                                      : take_wrapped(field, given);
    Py_XDECREF(way);
    return message;
}

/* An element of a new list or map. Unlike a singular one, a 32-bit float keeps its digits. */
INLINE PyObject *take_element(const Field *field, PyObject *given, int depth)
{
    uint64_t raw;
    if (field->kind >= STRING_KIND)
        return is_plain(field, given) ? Py_NewRef(given) : take_other(field, given, depth);
    if (!number_bits(field, given, &raw))
        return take_other(field, given, depth);
    if (has_own_type(field, given))
        return Py_NewRef(given);
    if (field->kind == ENUM_KIND)
        return make_number(field, raw);
    return PyFloat_FromDouble(PyFloat_Check(given) ? PyFloat_AS_DOUBLE(given)
                                                   : PyLong_AsDouble(given));
}

/* ---- Lists and maps ---- */

/* Steals a list that nothing else can reach, which may be NULL, and converts it in place. */
static PyObject *take_elements(const Field *field, PyObject *list, int depth)
{
    for (Py_ssize_t i = 0; list && i < PyList_GET_SIZE(list); i++) {
        PyObject *given = PyList_GET_ITEM(list, i), *value = take_element(field, given, depth);
        if (value == NULL)
            return Py_DECREF(list), NULL;
        PyList_SET_ITEM(list, i, value);
        Py_DECREF(given);
    }
    return list;
}

/* Steals `list`, and fills it from a list or tuple, unless making it has changed that one's size.
 */
static PyObject *copy_items(PyObject *list, PyObject *given)
{
    if (Py_SIZE(given) != PyList_GET_SIZE(list))
        return Py_DECREF(list), NULL;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(list); i++)
        PyList_SET_ITEM(list, i, Py_NewRef(PySequence_Fast_GET_ITEM(given, i)));
    return list;
}

static PyObject *list_of_items(State *state, PyObject *given)
{
    PyObject *list = take_list(state, PyObject_Length(given));
    if (list)
        LOCKED(given, list = copy_items(list, given));
    return list;
}

/* The other built-in collections that can be read twice. */
INLINE bool is_collection(PyObject *given)
{
    return PyRange_Check(given) || PyAnySet_CheckExact(given) ||
           Py_IS_TYPE(given, &PyDictKeys_Type) || Py_IS_TYPE(given, &PyDictValues_Type);
}

static PyObject *list_of_collection(PyObject *given)
{
    PyObject *list = PySequence_List(given);
    if (list)
        PyObject_GC_UnTrack(list);
    return list;
}

#define NUMBER_AS(type, make)                                                                      \
    {                                                                                              \
        type number;                                                                               \
        memcpy(&number, item, sizeof number);                                                      \
        return make(number);                                                                       \
    }

/* `code` is that of the `struct` module. */
INLINE PyObject *take_array_item(char code, const char *item)
{
    /* clang-format off */
    switch (code) {
    case 'f': NUMBER_AS(float, PyFloat_FromDouble)
    case 'd': NUMBER_AS(double, PyFloat_FromDouble)
    case '?': NUMBER_AS(unsigned char, PyBool_FromLong)
    case 'b': NUMBER_AS(signed char, PyLong_FromLong)
    case 'B': NUMBER_AS(unsigned char, PyLong_FromLong)
    case 'h': NUMBER_AS(short, PyLong_FromLong)
    case 'H': NUMBER_AS(unsigned short, PyLong_FromLong)
    case 'i': NUMBER_AS(int, PyLong_FromLong)
    case 'I': NUMBER_AS(unsigned int, PyLong_FromLongLong)
    case 'l': NUMBER_AS(long, PyLong_FromLong)
    case 'L': NUMBER_AS(unsigned long, PyLong_FromUnsignedLong)
    case 'q': NUMBER_AS(long long, PyLong_FromLongLong)
    case 'Q': NUMBER_AS(unsigned long long, PyLong_FromUnsignedLongLong)
    default: return NULL;
    }
    /* clang-format on */
}

static PyObject *take_buffer(const Field *field, const Py_buffer *view)
{
    if (view->ndim != 1 || strlen(view->format) != 1)
        return NULL;
    char code = view->format[0];
    /* Every such number is valid as it is. */
    bool fits = code == 'f' ? field->kind <= FLOAT_KIND : code == 'd' && field->kind == DOUBLE_KIND;
    Py_ssize_t count = view->shape[0], stride = view->strides[0];
    PyObject *list = new_list(count);
    for (Py_ssize_t i = 0; list && i < count; i++) {
        PyObject *number = take_array_item(code, (const char *)view->buf + i * stride);
        if (number == NULL)
            return Py_DECREF(list), NULL;
        PyList_SET_ITEM(list, i, number);
    }
    return fits ? list : take_elements(field, list, 0);
}

/* Only these very types: a subclass, such as a masked array, may iterate over other values. */
static bool is_array(PyTypeObject *type)
{
    return PyType_HasFeature(type, Py_TPFLAGS_IMMUTABLETYPE) &&
           (!strcmp(type->tp_name, "numpy.ndarray") || !strcmp(type->tp_name, "array.array"));
}

static NOINLINE PyObject *take_array(const Field *field, PyObject *given)
{
    Py_buffer view;
    if (field->kind >= STRING_KIND || !is_array(Py_TYPE(given)))
        return NULL;
    if (PyObject_GetBuffer(given, &view, PyBUF_RECORDS_RO) < 0)
        return PyErr_Clear(), NULL;
    PyObject *list = take_buffer(field, &view);
    PyBuffer_Release(&view);
    return list;
}

static bool fill_map(const Field *parts, PyObject *map, PyObject *dict, int depth)
{
    PyObject *key, *given;
    bool is_filled = true;
    Py_ssize_t position = 0, count = PyDict_GET_SIZE(dict);
    while (is_filled && count-- > 0 && PyDict_Next(dict, &position, &key, &given)) {
        Py_INCREF(key), Py_INCREF(given);
        PyObject *value = is_plain(&parts[0], key) ? take_element(&parts[1], given, depth) : NULL;
        is_filled = value && PyDict_SetItem(map, key, value) == 0;
        Py_XDECREF(value);
        Py_DECREF(key);
        Py_DECREF(given);
    }
    return is_filled;
}

static NOINLINE PyObject *take_map(const Field *field, PyObject *dict, int depth)
{
    PyObject *map = PyDict_CheckExact(dict) ? PyDict_New() : NULL;
    if (map == NULL)
        return NULL;
    bool is_filled;
    LOCKED(dict, is_filled = fill_map(field->child->fields, map, dict, depth));
    return is_filled ? map : (Py_DECREF(map), NULL);
}

/* ---- Fields ---- */

/* For a value that is not storable. A list comes untracked. */
static PyObject *take_whole(const Field *field, PyObject *given, int depth)
{
    if (field->shape == SINGULAR)
        return take_other(field, given, depth);
    if (field->shape == MAP)
        return take_map(field, given, depth);
    if (PyList_CheckExact(given) || PyTuple_CheckExact(given))
        return take_elements(field, list_of_items(field->state, given), depth);
    return is_collection(given) ? take_elements(field, list_of_collection(given), depth)
                                : take_array(field, given);
}

PyObject *converted_value(const Field *field, PyObject *given)
{
    PyObject *value = take_whole(field, given, DEFAULT_DEPTH);
    return value || PyErr_Occurred()
               ? value
               : call_python(field->state, "checked", "(OO)", field->spec, given);
}
