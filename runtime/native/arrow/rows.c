/* Where a batch's records lie, so that they can be read without the GIL. */
#include "arrow/columns.h"

static Status reserve_rows(Rows *rows, size_t more)
{
    if (rows->count + more <= rows->capacity)
        return DONE;
    size_t capacity = Py_MAX(rows->count + more, 2 * rows->capacity);
    Slice *moved = realloc(rows->records, capacity * sizeof(Slice));
    if (moved == NULL)
        return NO_MEMORY;
    rows->records = moved;
    rows->capacity = capacity;
    return DONE;
}

/* There is room for it. */
static Status add_record(Rows *rows, Slice record)
{
    rows->records[rows->count++] = record;
    rows->size += slice_size(record);
    return slice_size(record) > MAX_SIZE ? DECLINED : DONE;
}

static Status add_spans(Rows *rows, const Py_buffer *data, const Py_buffer *bounds, size_t step)
{
    size_t count = (size_t)bounds->len / 8;
    const Byte *start = data->buf, *numbers = bounds->buf;
    Status status = reserve_rows(rows, count / step);
    for (size_t i = 0; status == DONE && i + 1 < count; i += step) {
        uint64_t first = load64(numbers + 8 * i), end = load64(numbers + 8 * i + 8);
        if (first > end || end > (uint64_t)data->len)
            return DECLINED;
        status = add_record(rows, first == end ? NOTHING : (Slice){start + first, start + end});
    }
    return status;
}

/* A `Run` of _arrow/rows.py, whose data is a memoryview and so stays where it is. */
static Status add_run(Rows *rows, PyObject *run)
{
    PyObject *data, *bounds;
    Py_ssize_t step;
    if (!PyArg_ParseTuple(run, "O!O!n", &PyMemoryView_Type, &data, &PyMemoryView_Type, &bounds,
                          &step))
        return RAISED;
    return add_spans(rows, PyMemoryView_GET_BUFFER(data), PyMemoryView_GET_BUFFER(bounds),
                     (size_t)step);
}

Status gather_rows(Rows *rows, PyObject *parts, PyObject *run_class)
{
    if (!(rows->held = PySequence_Tuple(parts)))
        return RAISED;
    Status status = DONE;
    for (Py_ssize_t i = 0; status == DONE && i < PyTuple_GET_SIZE(rows->held); i++) {
        PyObject *part = PyTuple_GET_ITEM(rows->held, i);
        if (PyBytes_CheckExact(part))
            status = reserve_rows(rows, 1) ? NO_MEMORY : add_record(rows, bytes_slice(part));
        else
            status = (PyObject *)Py_TYPE(part) == run_class ? add_run(rows, part) : DECLINED;
    }
    return status;
}

void free_rows(Rows *rows)
{
    free(rows->records);
    Py_XDECREF(rows->held);
}
