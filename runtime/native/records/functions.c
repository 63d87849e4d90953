/* The module's functions for record files. Callers are all in this package. */
#include "records/records.h"

static PyObject *refuse(const char *expected)
{
    return PyErr_Format(PyExc_ValueError, "expected %s", expected);
}

/* A converter for PyArg_ParseTuple. */
static int as_framing(PyObject *object, void *result)
{
    long code = PyLong_AsLong(object);
    *(Framing *)result = (Framing){(FramingCode)code, fastest_crc()};
    return code == DELIMITED || code == TFRECORD || refuse("a framing's code");
}

static bool is_depth(int depth) { return depth >= 0 && depth <= DEPTH_CEILING; }

/* On success the caller releases `spans->bounds`. */
static int open_spans(Spans *spans, PyObject *bytes, PyObject *bounds)
{
    if (PyObject_GetBuffer(bounds, &spans->bounds, PyBUF_SIMPLE) < 0)
        return -1;
    spans->data = bytes_slice(bytes).start;
    spans->count = spans->bounds.len / 16;
    for (Py_ssize_t i = 0; i < spans->count; i++) {
        const Byte *pair = (const Byte *)spans->bounds.buf + 16 * i;
        uint64_t start = load64(pair), end = load64(pair + 8);
        if (start > end || end > (uint64_t)PyBytes_GET_SIZE(bytes) || end - start > MAX_SIZE) {
            PyBuffer_Release(&spans->bounds);
            return refuse("spans within the bytes"), -1;
        }
    }
    return 0;
}

/* The spans' bytes; or with a class their messages, up to the first that is not valid. */
static PyObject *list_records(State *state, PyObject *bytes, PyObject *bounds, PyObject *cls,
                              int depth)
{
    Spans spans;
    if (open_spans(&spans, bytes, bounds) < 0)
        return NULL;
    PyObject *list = PyList_New(0);
    for (Py_ssize_t i = 0; list && i < spans.count; i++) {
        PyObject *record = slice_bytes(span_at(&spans, i));
        if (record && cls)
            Py_SETREF(record, decode_message(state, (PyTypeObject *)cls, record, depth));
        if (record == NULL && (clear_if_protosmith_error(state), !PyErr_Occurred()))
            break;
        if (record == NULL || PyList_Append(list, record) < 0)
            Py_CLEAR(list);
        Py_XDECREF(record);
    }
    PyBuffer_Release(&spans.bounds);
    return list;
}

/* The second argument is for tests, which cannot choose their processor. */
static PyObject *py_crc32c(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *bytes;
    int portable = 0;
    if (!PyArg_ParseTuple(args, "S|p", &bytes, &portable))
        return NULL;
    Crc crc = portable ? portable_crc : fastest_crc();
    return PyLong_FromUnsignedLong(crc(bytes_slice(bytes).start, slice_size(bytes_slice(bytes))));
}

static PyObject *py_split_records(PyObject *Py_UNUSED(module), PyObject *args)
{
    Framing framing;
    PyObject *bytes;
    Py_ssize_t start;
    unsigned limit;
    int verify;
    if (!PyArg_ParseTuple(args, "O&SnIp", as_framing, &framing, &bytes, &start, &limit, &verify))
        return NULL;
    if (start < 0 || start > PyBytes_GET_SIZE(bytes))
        return refuse("a position within the bytes");
    return split_records(framing, bytes, (size_t)start, limit, verify);
}

/* Takes a framing, `read`, a limit, a class and a depth, without a tuple: it runs for each record.
 */
static PyObject *py_read_record(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    Framing framing;
    if (count != 5)
        return refuse("five arguments");
    if (!as_framing(args[0], &framing))
        return NULL;
    size_t limit = PyLong_AsSize_t(args[2]);
    if (PyErr_Occurred())
        return NULL;
    size_t depth = PyLong_AsSize_t(args[4]);
    return depth <= DEPTH_CEILING
               ? read_record(state_of(module), framing, args[1], limit, args[3], (int)depth)
               : refuse("a depth");
}

static PyObject *py_slice_records(PyObject *module, PyObject *args)
{
    PyObject *bytes, *bounds;
    return PyArg_ParseTuple(args, "SO", &bytes, &bounds)
               ? list_records(state_of(module), bytes, bounds, NULL, 0)
               : NULL;
}

static PyObject *py_decode_records(PyObject *module, PyObject *args)
{
    PyObject *cls, *bytes, *bounds;
    int depth;
    if (!PyArg_ParseTuple(args, "OSOi", &cls, &bytes, &bounds, &depth))
        return NULL;
    return is_depth(depth) ? list_records(state_of(module), bytes, bounds, cls, depth)
                           : refuse("a depth");
}

static PyObject *py_pack_records(PyObject *module, PyObject *args)
{
    Framing framing;
    PyObject *items, *buffers;
    Py_ssize_t count, full;
    int partial, deterministic, depth;
    if (!PyArg_ParseTuple(args, "O&OO!nnppi", as_framing, &framing, &items, &PyTuple_Type, &buffers,
                          &count, &full, &partial, &deterministic, &depth))
        return NULL;
    if (!PyIter_Check(items) || !PyTuple_GET_SIZE(buffers) || count < 0 || !is_depth(depth))
        return refuse("an iterator, some buffers, a count and a depth");
    return pack_records(state_of(module), framing, items, buffers, count, full,
                        (EncodeOptions){partial, deterministic, depth});
}

static PyObject *py_tally_fields(PyObject *module, PyObject *args)
{
    PyObject *bytes, *bounds, *resolve;
    unsigned scope;
    Spans spans;
    if (!PyArg_ParseTuple(args, "SOIO", &bytes, &bounds, &scope, &resolve) ||
        open_spans(&spans, bytes, bounds) < 0)
        return NULL;
    PyObject *result = tally_fields(state_of(module), &spans, scope, resolve);
    PyBuffer_Release(&spans.bounds);
    return result;
}

#define ARGUMENTS(name) {#name, py_##name, METH_VARARGS, NULL}

PyMethodDef record_functions[] = {
    ARGUMENTS(crc32c),
    ARGUMENTS(split_records),
    {"read_record", (PyCFunction)(void (*)(void))py_read_record, METH_FASTCALL, NULL},
    ARGUMENTS(slice_records),
    ARGUMENTS(decode_records),
    ARGUMENTS(pack_records),
    ARGUMENTS(tally_fields),
    {0},
};
