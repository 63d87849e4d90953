/* A repeated field of numbers as a numpy array, which is filled through the buffer protocol. */
#include "arrow/columns.h"

/* A position in _NATIVE_DTYPES of arrays.py. */
static Py_ssize_t dtype_of(Kind kind)
{
    if (kind == BOOL_KIND || kind == FLOAT_KIND || kind == DOUBLE_KIND)
        return kind == BOOL_KIND ? 0 : kind == FLOAT_KIND ? 1 : 2;
    return 3 + 2 * is_wide_integer(kind) + is_unsigned_kind(kind);
}

static bool new_array(PyObject *empty, PyObject *dtypes, const Field *field, size_t count,
                      Py_buffer *buffer)
{
    PyObject *args[] = {make_unsigned(field->state, count),
                        PyTuple_GetItem(dtypes, dtype_of((Kind)field->kind))};
    PyObject *array = args[0] && args[1] ? PyObject_Vectorcall(empty, args, 2, NULL) : NULL;
    bool done = array && PyObject_GetBuffer(array, buffer, PyBUF_WRITABLE) == 0;
    Py_XDECREF(args[0]);
    Py_XDECREF(array);
    return done;
}

static PyObject *finish_array(Py_buffer *buffer, bool is_filled)
{
    PyObject *result = Py_NewRef(is_filled ? buffer->obj : Py_None);
    PyBuffer_Release(buffer);
    return result;
}

INLINE void put_element(const Py_buffer *buffer, size_t index, bool is_zigzag, uint64_t raw)
{
    uint64_t value = is_zigzag ? (uint64_t)unzigzag(raw) : raw;
    Byte *start = buffer->buf;
    if (buffer->itemsize == 8)
        memcpy(start + 8 * index, &value, 8);
    else if (buffer->itemsize == 4)
        memcpy(start + 4 * index, &value, 4);
    else
        start[index] = (Byte)value;
}

INLINE bool put_elements(const Py_buffer *buffer, const Field *field, PyObject *list,
                         Py_ssize_t count)
{
    bool is_plain = PyList_GET_SIZE(list) == count;
    for (Py_ssize_t i = 0; is_plain && i < count; i++) {
        uint64_t raw = 0;
        is_plain = number_bits(field, PyList_GET_ITEM(list, i), &raw);
        put_element(buffer, (size_t)i, is_zigzag_kind(field->kind), raw);
    }
    return is_plain;
}

static PyObject *of_list(PyObject *empty, PyObject *dtypes, const Field *field, PyObject *list)
{
    Py_ssize_t count = list ? PyList_GET_SIZE(list) : 0;
    Py_buffer buffer;
    if (!new_array(empty, dtypes, field, (size_t)count, &buffer))
        return NULL;
    bool is_plain = true;
    if (list)
        LOCKED(list, is_plain = put_elements(&buffer, field, list, count));
    return finish_array(&buffer, is_plain);
}

/* `run` is a packed run, or else whole records. */
static size_t count_values(const Field *field, Slice run)
{
    size_t tag_size = field->packed ? 0 : field->tag_size, varints = 0;
    if (field->wire_type != VARINT)
        return slice_size(run) / (tag_size + (field->wire_type == FIXED32 ? 4 : 8));
    for (const Byte *p = run.start; p < run.end; p++)
        varints += *p < 0x80;
    return field->packed ? varints : varints / 2;
}

/* `run` is canonical, and so holds the field's records alone. */
static PyObject *of_records(PyObject *empty, PyObject *dtypes, const Field *field, Slice run)
{
    size_t tag_size = field->packed ? 0 : field->tag_size;
    if (field->packed) {
        run.start += field->tag_size;
        run = take_delimited(&run.start);
    }
    size_t count = count_values(field, run);
    Py_buffer buffer;
    if (!new_array(empty, dtypes, field, count, &buffer))
        return NULL;
    if (field->packed && field->wire_type != VARINT) {
        memcpy(buffer.buf, run.start, slice_size(run));
        return finish_array(&buffer, true);
    }
    const Py_buffer out = buffer;
    const bool is_zigzag = is_zigzag_kind(field->kind);
    const int wire_type = field->wire_type;
    for (size_t i = 0; i < count; i++) {
        run.start += tag_size;
        put_element(&out, i, is_zigzag, take_number(&run.start, wire_type));
    }
    return finish_array(&buffer, true);
}

static const Field *numeric_field(PyObject *message, PyObject *name)
{
    if (!is_message(message) || !PyUnicode_CheckExact(name))
        return NULL;
    const Field *field = find_attribute(table_of(message), name);
    if (field == NULL || field->shape != REPEATED || !field->packable)
        return NULL;
    return field->name == name || PyUnicode_Compare(field->name, name) == 0 ? field : NULL;
}

static PyObject *of_cell(PyObject *empty, PyObject *dtypes, const Field *field, Message *message)
{
    Cell cell = message->cells[field->cell];
    /* What is read is held, since making the array may run Python code. */
    if (!is_unopened(cell)) {
        PyObject *list = Py_XNewRef(cell.object), *array = of_list(empty, dtypes, field, list);
        Py_XDECREF(list);
        return array;
    }
    Slice records = span_slice(message->backing, cell);
    if (!is_canonical(message->backing, records))
        Py_RETURN_NONE;
    Backing *backing = retain_backing(message->backing);
    PyObject *array = of_records(empty, dtypes, field, records);
    release_backing(backing);
    return array;
}

PyObject *field_array(PyObject *message, PyObject *name, PyObject *empty, PyObject *dtypes)
{
    const Field *field = numeric_field(message, name);
    if (field == NULL)
        Py_RETURN_NONE;
    PyObject *array;
    LOCKED(message, array = of_cell(empty, dtypes, field, (Message *)message));
    return array;
}
