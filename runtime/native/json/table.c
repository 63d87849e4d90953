/* A table's names in JSON, made from `describe` in _formats/json/transcoding.py. */
#include "json/json.h"

/* From a dict of bytes to ints, which must outlive the map. */
static int fill_map(NameMap *map, PyObject *dict)
{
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

static int fill_field(JsonField *field, PyObject *row)
{
    PyObject *key, *schema_key, *numbers;
    int is_null_value, takes_null;
    if (!PyArg_ParseTuple(row, "SSppO!O!O!", &key, &schema_key, &is_null_value, &takes_null,
                          &PyTuple_Type, &field->small_names, &PyDict_Type, &field->names,
                          &PyDict_Type, &numbers))
        return -1;
    field->keys[0] = bytes_slice(key);
    field->keys[1] = bytes_slice(schema_key);
    field->is_null_value = is_null_value;
    field->takes_null = takes_null;
    return PyDict_GET_SIZE(numbers) ? fill_map(&field->numbers, numbers) : 0;
}

static int fill_json(JsonTable *json, const Table *table)
{
    PyObject *indexes, *rows;
    int form, extendable, has_ascii_keys;
    if (!PyArg_ParseTuple(json->description, "ippO!O!", &form, &extendable, &has_ascii_keys,
                          &PyDict_Type, &indexes, &PyTuple_Type, &rows))
        return -1;
    json->form = (JsonForm)form;
    json->extendable = extendable;
    json->has_ascii_keys = has_ascii_keys;
    for (uint32_t i = 0; i < table->field_count; i++) {
        PyObject *row = PyTuple_GetItem(rows, i);
        if (row == NULL || fill_field(&json->fields[i], row) < 0)
            return -1;
    }
    return fill_map(&json->indexes, indexes);
}

static void free_json(JsonTable *json, uint32_t field_count)
{
    for (uint32_t i = 0; i < field_count; i++)
        PyMem_Free(json->fields[i].numbers.slots);
    PyMem_Free(json->indexes.slots);
    Py_XDECREF(json->description);
    PyMem_Free(json);
}

int prepare_json(Table *table)
{
    if (ensure_ready(table) < 0)
        return -1;
    JsonTable *json = PyMem_Calloc(1, sizeof(JsonTable) + table->field_count * sizeof(JsonField));
    if (json == NULL)
        return PyErr_NoMemory(), -1;
    json->description = call_python(table->state, "transcode", "(sO)", "describe", table->spec);
    int status = json->description ? fill_json(json, table) : -1;
    /* Another thread may have made one meanwhile. */
    if (status < 0 || table->json)
        free_json(json, table->field_count);
    else
        table->json = json;
    return status;
}

void free_json_table(Table *table)
{
    if (table->json)
        free_json(table->json, table->field_count);
}
