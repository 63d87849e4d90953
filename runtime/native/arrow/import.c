/* Pairing exported arrays with the trusted plan that _arrow/wire_plans.py made of their types. */
#include "arrow/import.h"

#define MOST_SEARCHED 16384

static int refuse_array(void)
{
    PyErr_SetString(PyExc_ValueError, "expected the array that the plan describes");
    return -1;
}

static void free_source(Source *source)
{
    for (size_t i = 0; i < source->child_count; i++)
        free_source(&source->children[i]);
    PyMem_Free(source->children);
}

static int take_buffers(Source *source, const ArrowArray *array)
{
    Reading reading = source->reading;
    source->offset = array->offset;
    if (array->n_buffers > 0 && array->null_count != 0)
        source->validity = array->buffers[0];
    bool has_values = (reading >= READ_NUMBER && reading <= READ_DURATION) || reading == READ_LIST;
    if (!has_values || array->length == 0)
        return 0;
    if (array->n_buffers != 2 + (reading == READ_BYTES) || !(source->values = array->buffers[1]))
        return refuse_array();
    if (reading == READ_BYTES && (source->text = array->buffers[2]))
        source->limit = offset_at(source, array->offset + array->length);
    else if (reading == READ_BYTES)
        source->text = NOTHING.start;
    return 0;
}

/* Whether a struct's member adds nothing to any row, as most do in a table of a wide type.
 * A long array may be shared by many batches, and so is not searched. */
static bool is_blank(const Source *source, const ArrowArray *array)
{
    if (source->reading == READ_NULLS || array->null_count == array->length)
        return true;
    bool skips_zeros = source->field->implicit && !source->field->closed;
    if (!(skips_zeros || source->reading == READ_LIST) || !source->values ||
        array->length > MOST_SEARCHED)
        return false;
    size_t size = (size_t)source->size, count = (size_t)array->length;
    const Byte *start = source->values + size * (size_t)array->offset;
    if (source->reading != READ_NUMBER)
        return memcmp(start, start + size, size * count) == 0;
    if (size == 0) {
        start += array->offset / 8;
        size = 1, count = (size_t)(array->offset % 8 + array->length + 7) / 8;
    }
    return *start == 0 && memcmp(start, start + 1, size * count - 1) == 0;
}

/* The array that one of its children reads, or NULL if that is missing or too short. */
static const ArrowArray *child_array(Source *source, const ArrowArray *array, int position)
{
    if (source->reading == READ_WRAPPER)
        return array;
    if (position < 0 || position >= array->n_children)
        return NULL;
    const ArrowArray *child = array->children[position];
    source->limit = child->length;
    int64_t each = source->reading == READ_STRUCT       ? 1
                   : source->reading == READ_FIXED_LIST ? source->size
                                                        : 0;
    return each == 0 || child->length / each >= array->offset + array->length ? child : NULL;
}

/* `plan` is a `Plan`, of a field of `table`. The root has no `parent`, and reads `array` itself.
 * Returns 1 for a member that can be left out. */
static int read_source(Source *source, Source *parent, const ArrowArray *array, const Table *table,
                       PyObject *plan)
{
    int reading, position;
    uint32_t number;
    long long size;
    PyObject *children, *holder, *cast;
    if (!PyArg_ParseTuple(plan, "iILO!OiiO", &reading, &number, &size, &PyTuple_Type, &children,
                          &cast, &position, &source->oneof, &holder))
        return -1;
    source->reading = (Reading)reading;
    source->size = size;
    if (parent && !(array = child_array(parent, array, position)))
        return refuse_array();
    if (holder != Py_None && !(table = ready_table(table->state, holder)))
        return -1;
    source->field = parent ? find_field(table, number) : NULL;
    if (parent && (reading == READ_STRUCT || reading == READ_WRAPPER)) {
        if (source->field->shape != MAP && ensure_ready(source->field->child) < 0)
            return -1;
        table = source->field->child;
    }
    if (take_buffers(source, array) < 0)
        return -1;
    bool is_member = parent && parent->reading == READ_STRUCT &&
                     (parent->field == NULL || parent->field->shape != MAP);
    if (is_member && is_blank(source, array))
        return 1;
    size_t count = (size_t)PyTuple_GET_SIZE(children);
    if (count && !(source->children = PyMem_Calloc(count, sizeof(Source))))
        return PyErr_NoMemory(), -1;
    for (size_t i = 0; i < count; i++) {
        Source *child = &source->children[source->child_count++];
        int status = read_source(child, source, array, table, PyTuple_GET_ITEM(children, i));
        if (status < 0)
            return -1;
        if (status > 0)
            source->children[--source->child_count] = (Source){0};
    }
    return 0;
}

PyObject *py_import_rows(PyObject *module, PyObject *args)
{
    PyObject *capsule, *cls, *plan;
    if (!PyArg_ParseTuple(args, "OOO!", &capsule, &cls, &PyTuple_Type, &plan))
        return NULL;
    const ArrowArray *array = PyCapsule_GetPointer(capsule, "arrow_array");
    const Table *table = array ? ready_table(state_of(module), cls) : NULL;
    if (table == NULL || (array->release == NULL && refuse_array()))
        return NULL;
    Source root = {0};
    PyObject *rows = read_source(&root, NULL, array, table, plan) < 0
                         ? NULL
                         : list_rows(&root, array->length, table);
    free_source(&root);
    return rows || PyErr_Occurred() ? rows : Py_NewRef(Py_None);
}
