/* From objects to wire bytes.
 *
 * A value that is not plainly valid goes through its Python converter, which can change any
 * message or container. So this holds what it is in the middle of, and rereads list sizes. */
#include "wire/output.h"
#include "wire/scalars.h"

/* Longer strings are encoded apart, so that the room reserved stays near the room used. */
#define LONGEST_DIRECT 1000

/* Shorter lists are likely to be in the cache, where prefetching their trees only costs. */
#define LONGEST_CACHED 1000
#define TREES_AT_ONCE 16

/* Values of this size are copied once, into the result, and not into the buffer first. */
#define LEAST_PIECE 4096

static int put_fields(Output *out, Message *message, const Table *table, int depth);

/* The converter's plain form of `value`. Its refusal leaves the wording to Python. */
static NOINLINE PyObject *convert(const Field *field, PyObject *value)
{
    PyObject *plain = call_python(field->state, "convert", "(ON)", field->spec, Py_NewRef(value));
    if (plain == NULL)
        clear_if_protosmith_error(field->state);
    return plain;
}

static NOINLINE int converted_bits(const Field *field, PyObject *value, uint64_t *raw)
{
    PyObject *plain = convert(field, value);
    bool valid = plain && number_bits(field, plain, raw);
    Py_XDECREF(plain);
    return valid ? 0 : -1;
}

INLINE int bits_of(const Field *field, PyObject *value, uint64_t *raw)
{
    if (LIKELY(number_bits(field, value, raw)))
        return 0;
    uint64_t converted = 0;
    int status = converted_bits(field, value, &converted);
    *raw = converted;
    return status;
}

INLINE int put_text(Output *out, const Field *field, PyObject *owner, const void *data,
                    Py_ssize_t size)
{
    if (size == 0 && field->implicit)
        return 0;
    return put_delimited(out, field, owner, (Slice){data, (const Byte *)data + size});
}

/* Anything but ASCII for a string field, and anything but bytes for a bytes field. */
static NOINLINE int put_other_text(Output *out, const Field *field, PyObject *value)
{
    if (field->kind == STRING_KIND && PyUnicode_CheckExact(value) && PyUnicode_IS_COMPACT(value) &&
        PyUnicode_GET_LENGTH(value) <= LONGEST_DIRECT) {
        if (reserve(out, 4 * (size_t)PyUnicode_GET_LENGTH(value)) < 0)
            return -1;
        Byte *end = out->cursor, *start = push_utf8(end, value);
        if (start)
            return out->cursor = start, put_head(out, field, (size_t)(end - start));
    }
    PyObject *plain = convert(field, value);
    if (plain && field->kind == STRING_KIND)
        Py_SETREF(plain, PyUnicode_AsEncodedString(plain, "utf-8", "surrogateescape"));
    if (plain == NULL)
        return -1;
    int status = put_text(out, field, plain, PyBytes_AS_STRING(plain), PyBytes_GET_SIZE(plain));
    Py_DECREF(plain);
    return status;
}

INLINE int put_child(Output *out, const Field *field, PyObject *child, int depth)
{
    size_t mark;
    if (UNLIKELY(depth == 0) || put_child_end(out, field, &mark) < 0)
        return -1;
    Py_INCREF(child);
    int status = allow_signals(field->state);
    if (LIKELY(status == 0))
        LOCKED(child, status = put_fields(out, (Message *)child, field->child, depth - 1));
    Py_DECREF(child);
    return status < 0 ? -1 : put_child_start(out, field, mark);
}

INLINE int put_record(Output *out, const Field *field, PyObject *value, int depth)
{
    if (field->kind == STRING_KIND) {
        if (LIKELY(PyUnicode_CheckExact(value) && PyUnicode_IS_COMPACT_ASCII(value)))
            return put_text(out, field, NULL, (PyASCIIObject *)value + 1,
                            PyUnicode_GET_LENGTH(value));
        return put_other_text(out, field, value);
    }
    if (field->kind == MESSAGE_KIND)
        return LIKELY(is_instance(value, field->cls)) ? put_child(out, field, value, depth) : -1;
    if (field->kind == BYTES_KIND) {
        if (LIKELY(PyBytes_CheckExact(value)))
            return put_text(out, field, value, PyBytes_AS_STRING(value), PyBytes_GET_SIZE(value));
        return put_other_text(out, field, value);
    }
    uint64_t raw;
    if (bits_of(field, value, &raw) < 0)
        return -1;
    return raw == 0 && field->implicit ? 0 : put_number(out, field, raw);
}

static NOINLINE int put_value(Output *out, const Field *field, PyObject *value, int depth)
{
    return put_record(out, field, value, depth);
}

/* Writes small ints from the end of the list, and returns how many items come before them. */
INLINE Py_ssize_t push_small_ints(Output *out, PyObject *list, Py_ssize_t count)
{
    Byte *cursor = out->cursor;
    PyObject **items = ((PyListObject *)list)->ob_item;
    Py_ssize_t stop = count - Py_MIN(count, (cursor - out->start) / 8);
    for (int64_t value; count > stop; count--) {
        PyObject *item = items[count - 1];
        if (!PyLong_CheckExact(item) || !read_compact_int(item, &value) || value < 0)
            break;
        cursor = push_varint(cursor, (uint64_t)value);
    }
    out->cursor = cursor;
    return count;
}

/* The same for floats, which are objects of their own and so are asked for early. */
INLINE Py_ssize_t push_floats(Output *out, int kind, PyObject *list, Py_ssize_t count)
{
    Byte *cursor = out->cursor;
    PyObject **items = ((PyListObject *)list)->ob_item;
    Py_ssize_t stop = count - Py_MIN(count, (cursor - out->start) / 8);
    for (; count > stop; count--) {
        PyObject *item = items[count - 1];
        PREFETCH(items[count > 64 ? count - 64 : 0]);
        if (!PyFloat_CheckExact(item) || !(fabs(PyFloat_AS_DOUBLE(item)) < FLOAT_OVERFLOW))
            break;
        double value = PyFloat_AS_DOUBLE(item);
        cursor = kind == FLOAT_KIND ? push_number(cursor, FIXED32, narrow_float(value))
                                    : push_number(cursor, FIXED64, load64(&value));
    }
    out->cursor = cursor;
    return count;
}

static NOINLINE int put_packed(Output *out, const Field *field, PyObject *list)
{
    size_t mark = written(out);
    bool direct = field->kind >= INT32_KIND && field->kind <= UINT64_KIND;
    for (Py_ssize_t i = PyList_GET_SIZE(list); i > 0; i = Py_MIN(i, PyList_GET_SIZE(list))) {
        if (direct)
            i = push_small_ints(out, list, i);
        else if (field->kind <= FLOAT_KIND)
            i = push_floats(out, field->kind, list, i);
        if (i == 0)
            break;
        uint64_t raw;
        if (bits_of(field, PyList_GET_ITEM(list, --i), &raw) < 0 || reserve(out, HEAD_ROOM) < 0)
            return -1;
        out->cursor = push_number(out->cursor, field->wire_type, raw);
    }
    return put_head(out, field, written(out) - mark);
}

/* Objects lie scattered, so the next ones are asked for early, and then what they hold. */
INLINE void prefetch_items(const Field *field, PyObject **item)
{
    PREFETCH(item[-8]);
    if ((PyObject *)Py_TYPE(item[-3]) == field->cls && field->kind == MESSAGE_KIND)
        for (uint32_t i = 0; i < field->child->cell_count; i++)
            PREFETCH(((Message *)item[-3])->cells[i].object);
}

static NOINLINE int put_list(Output *out, const Field *field, PyObject *list, int depth)
{
    /* Prefetching looks into objects that it has not locked. */
    bool scattered = !FREE_THREADED && PyList_GET_SIZE(list) > LONGEST_CACHED &&
                     field->kind == MESSAGE_KIND && !field->child->is_leaf;
    for (Py_ssize_t i = PyList_GET_SIZE(list); i > 0; i = Py_MIN(i, PyList_GET_SIZE(list))) {
        if (scattered && i % TREES_AT_ONCE == 0)
            prefetch_trees(&PyList_GET_ITEM(list, i - TREES_AT_ONCE), TREES_AT_ONCE);
        if (!FREE_THREADED && i > 8)
            prefetch_items(field, &PyList_GET_ITEM(list, i - 1));
        if (put_record(out, field, PyList_GET_ITEM(list, --i), depth) < 0)
            return -1;
    }
    return 0;
}

INLINE int put_entry(Output *out, const Field *field, PyObject *key, PyObject *value, int depth)
{
    size_t mark = written(out);
    const Field *parts = field->child->fields;
    if (put_record(out, &parts[1], value, depth) < 0 || put_record(out, &parts[0], key, depth) < 0)
        return -1;
    return put_head(out, field, written(out) - mark);
}

static NOINLINE int put_dict(Output *out, const Field *field, PyObject *dict, int depth)
{
    size_t base = out->item_count, count = (size_t)PyDict_GET_SIZE(dict), mark = written(out);
    if (depth == 0 || reserve_items(out, count) < 0)
        return -1;
    /* A dict can only be walked forwards. */
    Py_ssize_t position = 0;
    for (Item *item = out->items + base; item < out->items + base + count; item++) {
        PyDict_Next(dict, &position, &item->pair.key, &item->pair.value);
        Py_INCREF(item->pair.key);
        Py_INCREF(item->pair.value);
    }
    int status = 0;
    size_t least_piece = out->least_piece;
    if (out->deterministic && count > 1)
        out->least_piece = SIZE_MAX;
    for (out->item_count += count; out->item_count > base;) {
        Item item = out->items[--out->item_count];
        if (status == 0)
            status = put_entry(out, field, item.pair.key, item.pair.value, depth - 1);
        Py_DECREF(item.pair.key);
        Py_DECREF(item.pair.value);
    }
    out->least_piece = least_piece;
    if (status == 0 && out->deterministic && count > 1)
        status = sort_entries(out, field, written(out) - mark, count);
    return status;
}

static NOINLINE int put_unopened(Output *out, const Field *field, Backing *backing, Cell cell,
                                 int depth)
{
    Slice span = span_slice(backing, cell);
    if (check_unchanged(backing, cell) < 0)
        return -1;
    if (LIKELY(may_copy(out, backing, span, depth)))
        return put_owned(out, backing->owner, span);
    /* The rewriter may have to make a table ready, which runs Python code. */
    int status = put_rewritten(out, field, retain_backing(backing), span, depth);
    release_backing(backing);
    return status;
}

INLINE int put_container(Output *out, const Field *field, PyObject *container, int depth)
{
    if ((field->shape == MAP ? PyDict_GET_SIZE(container) : PyList_GET_SIZE(container)) == 0)
        return 0;
    Py_INCREF(container);
    int status;
    LOCKED(container, status = field->shape == MAP ? put_dict(out, field, container, depth)
                               : field->packed     ? put_packed(out, field, container)
                                                   : put_list(out, field, container, depth));
    Py_DECREF(container);
    return status;
}

/* For a cell that is not unset. Only a slot can hold what was never checked. */
INLINE int put_cell(Output *out, Message *message, const Step *step, Cell cell, int depth)
{
    Byte *cursor = out->cursor;
    int64_t number;
    if (step->put == PUT_STRING && LIKELY(PyUnicode_CheckExact(cell.object))) {
        size_t size = (size_t)PyUnicode_GET_LENGTH(cell.object);
        const Byte *data = (const Byte *)((PyASCIIObject *)cell.object + 1);
        if (UNLIKELY(!PyUnicode_IS_COMPACT_ASCII(cell.object) || !has_room(out, size + HEAD_ROOM)))
            return put_value(out, step->field, cell.object, 0);
        if (LIKELY(size > 0) || !step->implicit)
            out->cursor = push_tag_word(push_delimited(cursor, (Slice){data, data + size}),
                                        step->tag_word, step->tag_size);
        return 0;
    }
    if (step->put == PUT_VARINT &&
        LIKELY(Py_IS_TYPE(cell.object, step->type) && read_compact_int(cell.object, &number) &&
               (number >= 0 || !step->is_unsigned) && has_room(out, HEAD_ROOM))) {
        if (LIKELY(number != 0) || !step->implicit)
            out->cursor = push_tag_word(push_varint(cursor, (uint64_t)number), step->tag_word,
                                        step->tag_size);
        return 0;
    }
    if (cell.bits & 1)
        return put_unopened(out, step->field, message->backing, cell, depth);
    if (step->put == PUT_CHILD)
        return put_child(out, step->field, cell.object, depth);
    if (step->put == PUT_CONTAINER)
        return put_container(out, step->field, cell.object, depth);
    return put_value(out, step->field, cell.object, 0);
}

static int put_fields(Output *out, Message *message, const Table *table, int depth)
{
    if (UNLIKELY(unknown_of(message)) && put_unknown_fields(out, message, depth) < 0)
        return -1;
    uint32_t missing = table->required_count;
    for (const Step *next = table->steps, *end = next + table->step_count; next < end; next++) {
        const Step *step = next;
        Cell cell = message->cells[step->cell];
        if (cell.object == step->unset)
            continue;
        if (step->put == PUT_ONEOF) {
            const Field *member = &table->fields[cell.bits >> 1];
            if (member->index < step->field->run_start || member > step->field)
                continue;
            cell = message->cells[step->cell - 1];
            step = &member->step;
        }
        missing -= step->required;
        /* A slot can be emptied, and the collector's hooks can reach a half-made message. */
        if (LIKELY(cell.bits) && put_cell(out, message, step, cell, depth) < 0)
            return -1;
    }
    return LIKELY(missing == 0) || out->partial ? 0 : -1;
}

int put_message(Output *out, Message *message, int depth)
{
    int status;
    LOCKED(message, status = put_fields(out, message, table_of(message), depth));
    return status;
}

typedef PyObject *(*Result)(const Output *out);

/* Closes the output. Returns NULL without an exception if writing had stopped without one. */
INLINE PyObject *finish(Output *out, Result result_of, int status)
{
    if (status == 0 && written(out) > MAX_SIZE)
        status = refuse_size(out->root);
    PyObject *result = status < 0 ? NULL : result_of(out);
    close_output(out);
    return result;
}

/* `fallback` names the Python function that does the same job. */
static PyObject *encode_as(Result result_of, const char *fallback, Message *message,
                           EncodeOptions options)
{
    Output out;
    open_output(&out, table_of(message), options.partial, options.deterministic);
    out.least_piece = LEAST_PIECE;
    PyObject *result = finish(&out, result_of, put_message(&out, message, options.max_depth));
    if (result || PyErr_Occurred())
        return result;
    return call_python(table_of(message)->state, fallback, "(Oiii)", message, options.partial,
                       options.deterministic, options.max_depth);
}

PyObject *encode_message(Message *message, EncodeOptions options)
{
    return encode_as(output_as_bytes, "encode", message, options);
}

PyObject *encode_in_parts(Message *message, EncodeOptions options)
{
    return encode_as(output_as_parts, "encode_in_parts", message, options);
}

static PyObject *output_size(const Output *out) { return PyLong_FromSize_t(written(out)); }

PyObject *encoded_size(Message *message, EncodeOptions options)
{
    return encode_as(output_size, "encoded_size", message, options);
}

PyObject *encode_field(Message *message, const Field *field)
{
    Output out;
    open_output(&out, table_of(message), true, false);
    Cell cell = message->cells[field->cell];
    PyObject *bytes =
        finish(&out, output_as_bytes,
               cell.bits ? put_cell(&out, message, &field->step, cell, DEFAULT_DEPTH) : 0);
    if (bytes || PyErr_Occurred())
        return bytes;
    return call_python(field->state, "field_records", "(OO)", message, field->spec);
}

Backing *join_records(const Field *field, Backing *backing, Cell span)
{
    Output out;
    open_output(&out, field->child, true, false);
    PyObject *bytes =
        finish(&out, output_as_bytes,
               put_rewritten(&out, field, backing, span_slice(backing, span), DEPTH_CEILING));
    if (bytes == NULL)
        return NULL;
    Facts facts = backing->facts;
    facts.odd_start = UINT32_MAX;
    facts.odd_end = 0;
    Backing *joined = new_backing(bytes, facts);
    Py_DECREF(bytes);
    return joined;
}
