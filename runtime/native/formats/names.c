/* A table's names in each format, made from `describe` in _formats/json/for_c.py. */
#include "formats/formats.h"

#define PADDING 32

/* One part of a description, borrowed. After a fault, every later part is NULL too. */
static PyObject *part(PyObject *description, const char *name, PyTypeObject *type)
{
    if (PyErr_Occurred())
        return NULL;
    PyObject *found = PyDict_Check(description) ? PyDict_GetItemString(description, name) : NULL;
    if (found && Py_IS_TYPE(found, type))
        return found;
    return PyErr_Format(PyExc_TypeError, "a description needs %s, a %s", name, type->tp_name);
}

static bool flag(PyObject *description, const char *name)
{
    return part(description, name, &PyBool_Type) == Py_True;
}

static long number(PyObject *description, const char *name)
{
    PyObject *found = part(description, name, &PyLong_Type);
    return found ? PyLong_AsLong(found) : 0;
}

static Spelling spelling(PyObject *description, const char *name)
{
    PyObject *both = part(description, name, &PyDict_Type);
    PyObject *string = part(both, "string", &PyUnicode_Type);
    PyObject *printed = part(both, "printed", &PyBytes_Type);
    if (printed == NULL)
        return (Spelling){0};
    return (Spelling){string, {bytes_slice(printed).start, bytes_slice(printed).end - PADDING}};
}

/* From a dict of bytes to ints. */
static int fill_map(NameMap *map, PyObject *dict)
{
    if (dict == NULL)
        return -1;
    size_t size = 2;
    while (size < 3 * (size_t)PyDict_GET_SIZE(dict))
        size *= 2;
    if (!(map->slots = PyMem_Calloc(size, sizeof(Name))))
        return PyErr_NoMemory(), -1;
    map->mask = size - 1;
    PyObject *name, *value;
    for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &name, &value);) {
        size_t i = hash_slice(bytes_slice(name));
        while (map->slots[i & map->mask].name.start)
            i++;
        map->slots[i & map->mask] = (Name){bytes_slice(name), (int32_t)PyLong_AsLong(value)};
    }
    return 0;
}

static int fill_enum(FieldNames *names, PyObject *description)
{
    PyObject *values = part(description, "values", &PyList_Type);
    if (values == NULL)
        return -1;
    names->value_count = (uint32_t)PyList_GET_SIZE(values);
    if (!(names->values = PyMem_Calloc(names->value_count, sizeof(EnumValue))))
        return PyErr_NoMemory(), -1;
    for (uint32_t i = 0; i < names->value_count; i++) {
        names->values[i].number = (uint32_t)number(PyList_GET_ITEM(values, i), "number");
        names->values[i].name = spelling(PyList_GET_ITEM(values, i), "name");
    }
    names->is_null_value = flag(description, "is_null_value");
    return fill_map(&names->numbers, part(description, "numbers", &PyDict_Type));
}

static int fill_field(FieldNames *names, const Field *field, PyObject *description)
{
    names->keys[JSON_KEY] = spelling(description, "json_key");
    names->keys[SCHEMA_KEY] = spelling(description, "schema_key");
    names->keys[TEXT_LABEL] = spelling(description, "text_label");
    names->takes_null = flag(description, "takes_null");
    names->takes_none = flag(description, "takes_none");
    if (field->kind == ENUM_KIND)
        return fill_enum(names, part(description, "enum", &PyDict_Type));
    return PyErr_Occurred() ? -1 : 0;
}

static int fill_names(Names *names, const Table *table)
{
    PyObject *description = names->description;
    names->form = (Form)number(description, "form");
    names->extendable = flag(description, "extendable");
    names->has_ascii_keys = flag(description, "has_ascii_keys");
    names->has_type_key = flag(description, "has_type_key");
    names->is_empty_type = flag(description, "is_empty_type");
    names->is_plain_data = flag(description, "is_plain_data");
    PyObject *fields = part(description, "fields", &PyList_Type);
    for (uint32_t i = 0; fields && i < table->field_count; i++) {
        PyObject *field = PyList_GetItem(fields, i);
        if (field == NULL || fill_field(&names->fields[i], &table->fields[i], field) < 0)
            return -1;
    }
    if (fill_map(&names->by_name, part(description, "by_name", &PyDict_Type)) < 0)
        return -1;
    return fill_map(&names->by_json_key, part(description, "by_json_key", &PyDict_Type));
}

static void release_names(Names *names, uint32_t field_count)
{
    for (uint32_t i = 0; i < field_count; i++) {
        PyMem_Free(names->fields[i].values);
        PyMem_Free(names->fields[i].numbers.slots);
    }
    PyMem_Free(names->by_name.slots);
    PyMem_Free(names->by_json_key.slots);
    Py_XDECREF(names->description);
    PyMem_Free(names);
}

/* Another thread may have made them meanwhile. The first one's stay. */
static void adopt_names(Table *table, Names *names)
{
    if (!has_names(table)) {
        table->format_names = names;
        STORE_RELEASE(table->has_format_names);
    }
}

int prepare_names(Table *table, PyObject *extension)
{
    if (ensure_ready(table) < 0)
        return -1;
    Names *names = PyMem_Calloc(1, sizeof(Names) + table->field_count * sizeof(FieldNames));
    if (names == NULL)
        return PyErr_NoMemory(), -1;
    names->description =
        call_python(table->state, "transcode", "(sOO)", "describe", table->spec, extension);
    int status = names->description ? fill_names(names, table) : -1;
    if (status == 0)
        LOCKED(table->state->module, adopt_names(table, names));
    if (status < 0 || names_of(table) != names)
        release_names(names, table->field_count);
    return status;
}

void free_names(Table *table)
{
    if (names_of(table))
        release_names(names_of(table), table->field_count);
}

const Spelling *search_enum(const FieldNames *names, uint32_t number)
{
    for (uint32_t low = 0, high = names->value_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (names->values[middle].number == number)
            return &names->values[middle].name;
        if (names->values[middle].number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}
