/* The two framings: a varint length; and TFRecord's length and content, each with a checksum. */
#include "records/records.h"

enum { TFRECORD_HEADER = 12, TFRECORD_TRAILER = 4, LONGEST_LENGTH = 10 };

/* A longer record is read in pieces, so that its length is not allocated on trust. */
#define LONGEST_READ (1 << 20)

static size_t least_header(Framing framing)
{
    return framing.code == TFRECORD ? TFRECORD_HEADER : 1;
}
static size_t trailer_size(Framing framing)
{
    return framing.code == TFRECORD ? TFRECORD_TRAILER : 0;
}

INLINE uint32_t checksum(Framing framing, const Byte *data, size_t size)
{
    uint32_t crc = framing.crc(data, size);
    return (crc >> 15 | crc << 17) + 0xA282EAD8u;
}

/* ---- Reading ---- */

/* Returns the header's size, or 0 if it is cut or damaged. */
INLINE size_t read_header(Framing framing, Slice rest, uint64_t *length)
{
    const Byte *p = rest.start;
    if (framing.code == TFRECORD) {
        if (slice_size(rest) < TFRECORD_HEADER || checksum(framing, p, 8) != load32(p + 8))
            return 0;
        *length = load64(p);
        return TFRECORD_HEADER;
    }
    *length = 0;
    for (size_t i = 0; i < Py_MIN(slice_size(rest), LONGEST_LENGTH); i++) {
        /* No limit reaches these bits, and they could be shifted out. */
        if (i >= 5 && p[i] & 0x7F)
            return 0;
        *length |= (uint64_t)(p[i] & 0x7F) << 7 * i;
        if (p[i] < 0x80)
            return i + 1;
    }
    return 0;
}

/* The trailer follows `content`. */
INLINE bool is_sound(Framing framing, Slice content)
{
    return framing.code != TFRECORD ||
           checksum(framing, content.start, slice_size(content)) == load32(content.end);
}

PyObject *split_records(Framing framing, PyObject *bytes, size_t start, size_t limit, bool verify)
{
    Slice rest = bytes_slice(bytes);
    const Byte *base = rest.start;
    size_t trailer = trailer_size(framing), header, used = 0, room = 0;
    int64_t *bounds = NULL;
    uint64_t length;
    for (rest.start += start; (header = read_header(framing, rest, &length)) != 0;) {
        if (length > limit || header + length + trailer > slice_size(rest))
            break;
        Slice content = {rest.start + header, rest.start + header + length};
        if (verify && !is_sound(framing, content))
            break;
        if (used == room) {
            room = room ? 4 * room : 32;
            int64_t *larger = PyMem_Realloc(bounds, room * sizeof *bounds);
            if (larger == NULL)
                return PyMem_Free(bounds), PyErr_NoMemory();
            bounds = larger;
        }
        bounds[used++] = content.start - base;
        bounds[used++] = content.end - base;
        rest.start = content.end + trailer;
    }
    PyObject *spans =
        PyBytes_FromStringAndSize((char *)bounds, (Py_ssize_t)(used * sizeof *bounds));
    PyMem_Free(bounds);
    return spans;
}

/* Exact bytes. None counts as no bytes: the caller's next read tells what it means. */
static PyObject *read_bytes(PyObject *read, size_t size)
{
    PyObject *argument = PyLong_FromSize_t(size);
    PyObject *chunk = argument ? PyObject_CallOneArg(read, argument) : NULL;
    Py_XDECREF(argument);
    if (chunk && !PyBytes_CheckExact(chunk))
        Py_SETREF(chunk, chunk == Py_None ? PyBytes_FromString("") : PyBytes_FromObject(chunk));
    return chunk;
}

/* A varint's length is not known until its last byte. */
static PyObject *read_header_bytes(Framing framing, PyObject *read)
{
    PyObject *head = read_bytes(read, least_header(framing));
    for (Py_ssize_t size = 1; framing.code == DELIMITED && size < 3; size++) {
        if (!head || PyBytes_GET_SIZE(head) != size || bytes_slice(head).end[-1] < 0x80)
            break;
        PyBytes_ConcatAndDel(&head, read_bytes(read, 1));
    }
    return head;
}

/* `body` is a record's content and trailer. NULL without an exception if it is damaged. */
static PyObject *plain_record(State *state, Framing framing, PyObject *body, PyObject *cls,
                              int depth)
{
    Slice content = bytes_slice(body);
    content.end -= trailer_size(framing);
    if (!is_sound(framing, content))
        return NULL;
    PyObject *record = trailer_size(framing) ? slice_bytes(content) : Py_NewRef(body);
    if (record && cls != (PyObject *)&PyBytes_Type)
        Py_SETREF(record, decode_message(state, (PyTypeObject *)cls, record, depth));
    if (record == NULL)
        clear_if_protosmith_error(state);
    return record;
}

/* Steals `record`. Py_BuildValue would take as long as decoding a small one. */
static PyObject *with_size(size_t size, PyObject *record)
{
    PyObject *number = PyLong_FromSize_t(size);
    PyObject *pair = number ? PyTuple_Pack(2, number, record) : NULL;
    Py_XDECREF(number);
    Py_DECREF(record);
    return pair;
}

PyObject *read_record(State *state, Framing framing, PyObject *read, size_t limit, PyObject *cls,
                      int depth)
{
    PyObject *seen = read_header_bytes(framing, read);
    uint64_t length;
    size_t header = seen ? read_header(framing, bytes_slice(seen), &length) : 0;
    if (header == 0 || length > Py_MIN(limit, LONGEST_READ))
        return seen;
    size_t size = length + trailer_size(framing);
    PyObject *body = size ? read_bytes(read, size) : PyBytes_FromString("");
    if (body && (size_t)PyBytes_GET_SIZE(body) == size) {
        PyObject *record = plain_record(state, framing, body, cls, depth);
        if (record || PyErr_Occurred()) {
            Py_DECREF(seen);
            Py_DECREF(body);
            return record ? with_size(header + size, record) : NULL;
        }
    }
    PyBytes_ConcatAndDel(&seen, body);
    return seen;
}

/* ---- Writing ---- */

static int append_frame(Framing framing, PyObject *buffer, Slice content)
{
    if (!PyByteArray_Check(buffer))
        return PyErr_BadArgument(), -1;
    uint64_t length = slice_size(content);
    size_t header = framing.code == TFRECORD ? TFRECORD_HEADER : varint_size(length);
    Py_ssize_t used = PyByteArray_GET_SIZE(buffer);
    if (PyByteArray_Resize(buffer, used + (Py_ssize_t)(header + length + trailer_size(framing))) <
        0)
        return -1;
    Byte *out = (Byte *)PyByteArray_AS_STRING(buffer) + used;
    memcpy(out + header, content.start, length);
    if (framing.code == TFRECORD) {
        uint32_t of_length = checksum(framing, (const Byte *)&length, 8);
        uint32_t of_content = checksum(framing, content.start, length);
        memcpy(out, &length, 8);
        memcpy(out + 8, &of_length, 4);
        memcpy(out + header + length, &of_content, 4);
    } else {
        write_varint(out, length);
    }
    return 0;
}

/* Returns NULL without an exception for an item that Python must see: a view, an instance of
 * a subclass, which may have its own `encode`, or a message whose error needs its place. */
static PyObject *plain_content(State *state, PyObject *item, EncodeOptions options)
{
    if (PyBytes_CheckExact(item))
        return PyBytes_GET_SIZE(item) <= MAX_SIZE ? Py_NewRef(item) : NULL;
    if (!is_message(item) || Py_TYPE(item) != table_of(item)->cls)
        return NULL;
    PyObject *content = encode_message((Message *)item, options);
    if (content == NULL)
        clear_if_protosmith_error(state);
    return content;
}

PyObject *pack_records(State *state, Framing framing, PyObject *items, PyObject *buffers,
                       Py_ssize_t count, Py_ssize_t full, EncodeOptions options)
{
    Py_ssize_t turn = count % PyTuple_GET_SIZE(buffers);
    for (PyObject *item; (item = PyIter_Next(items)) != NULL;) {
        PyObject *content = plain_content(state, item, options);
        if (content == NULL && !PyErr_Occurred())
            return Py_BuildValue("(n(N))", count, item);
        Py_DECREF(item);
        PyObject *buffer = PyTuple_GET_ITEM(buffers, turn);
        int status = -1;
        if (content)
            LOCKED(buffer, status = append_frame(framing, buffer, bytes_slice(content)));
        Py_XDECREF(content);
        if (status < 0 || allow_signals(state) < 0)
            return NULL;
        count++;
        if (PyByteArray_GET_SIZE(buffer) >= full)
            return Py_BuildValue("(n())", count);
        if (++turn == PyTuple_GET_SIZE(buffers))
            turn = 0;
    }
    return PyErr_Occurred() ? NULL : Py_BuildValue("(nO)", count, Py_None);
}
