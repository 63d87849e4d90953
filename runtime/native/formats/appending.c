/* The parts of appending records that are too long to inline. */
#include "formats/appending.h"
#include "formats/canonical_records.h"

int close_long_record(Buffer *out, const Field *field, size_t start)
{
    size_t size = filled(out) - start, more = varint_size(size) - 1;
    if (make_room(out, RECORD_ROOM) < 0)
        return -1;
    if (field->wire_type == START_GROUP)
        return out->cursor = write_varint(out->cursor, field->tag + 1), 0;
    memmove(out->start + start + more, out->start + start, size);
    write_varint(out->start + start - 1, size);
    out->cursor += more;
    return 0;
}

int append_delimited(Buffer *out, const Field *field, Slice value)
{
    size_t size = slice_size(value);
    if (size == 0 && field->implicit)
        return 0;
    if (make_room(out, RECORD_ROOM + size) < 0)
        return -1;
    append_tag(out, field);
    out->cursor = (Byte *)memcpy(write_varint(out->cursor, size), value.start, size) + size;
    return 0;
}

static int append_time(Buffer *out, const Table *table, Slice text)
{
    Time time;
    bool is_timestamp = names_of(table)->form == TIMESTAMP_FORM;
    if ((is_timestamp ? read_timestamp : read_duration)(text.start, &time) != text.end ||
        append_number(out, &table->fields[0], (uint64_t)time.seconds) < 0)
        return -1;
    return append_number(out, &table->fields[1], (uint64_t)(int64_t)time.nanos);
}

static int append_field_mask(Buffer *out, const Table *table, Slice text)
{
    for (const Byte *p = text.start; p < text.end; p++) {
        if (*p == ',')
            continue;
        size_t start = open_record(out, &table->fields[0]);
        for (; start && p < text.end && *p != ','; p++)
            if (!(Py_ISALNUM(*p) || *p == '.' || *p == '*') ||
                (Py_ISUPPER(*p) && append_byte(out, '_') < 0) ||
                append_byte(out, Py_TOLOWER(*p)) < 0)
                return -1;
        if (start == 0 || close_record(out, &table->fields[0], start) < 0)
            return -1;
    }
    return 0;
}

int append_spelled(Buffer *out, const Table *table, Slice text)
{
    Form form = names_of(table)->form;
    return form == FIELD_MASK_FORM  ? append_field_mask(out, table, text)
           : form < FIELD_MASK_FORM ? append_time(out, table, text)
                                    : -1;
}

PyObject *open_any(Buffer *out, const Table *table, Slice url)
{
    PyObject *cls = packed_class(out->job, url);
    if (cls && (names_of(class_table(cls))->has_type_key ||
                append_delimited(out, &table->fields[0], url) < 0 ||
                open_record(out, &table->fields[1]) == 0))
        Py_CLEAR(cls);
    return cls;
}

PyObject *take_message(Buffer *out, size_t start, PyObject *cls)
{
    Slice records = {out->start + start, out->cursor};
    out->cursor = out->start + start;
    take_lock(out->job);
    if (slice_size(records) > MAX_SIZE)
        return NULL;
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, records.end - records.start);
    if (bytes == NULL)
        return NULL;
    copy_to_object(out->job, PyBytes_AS_STRING(bytes), records);
    PyObject *message = decode_message(out->job->state, (PyTypeObject *)cls, bytes, DEPTH_CEILING);
    Py_DECREF(bytes);
    return message;
}

int append_message(Buffer *out, PyObject *message)
{
    EncodeOptions options = {.partial = true, .max_depth = DEPTH_CEILING};
    PyObject *bytes = message ? encode_message((Message *)message, options) : NULL;
    int status =
        bytes ? append(out, PyBytes_AS_STRING(bytes), (size_t)PyBytes_GET_SIZE(bytes)) : -1;
    Py_XDECREF(bytes);
    Py_XDECREF(message);
    return status;
}

PyObject *next_holder(Buffer *out, const Table *table, Slice key, ExtensionOrder *order)
{
    if (key.end[-1] != ']' || table->message_set || !is_utf8(key))
        return NULL;
    PyObject *cls = extension_named(out->job, table, (Slice){key.start + 1, key.end - 1});
    if (cls == NULL)
        return NULL;
    uint32_t number = class_table(cls)->fields[0].number;
    if (order->last == 0)
        order->start = filled(out);
    order->is_unsorted |= number < order->last;
    order->last = number;
    return cls;
}

int sort_extensions(Buffer *out, const ExtensionOrder *order)
{
    size_t size = filled(out) - order->start, count = 0;
    take_lock(out->job);
    /* With this room the records stay where they are, while they are copied after themselves. */
    if (make_room(out, size + TEXT_BLOCK) < 0)
        return -1;
    Slice records = {out->start + order->start, out->cursor};
    for (const Byte *p = records.start; p < records.end; count++) {
        uint32_t tag = take_tag(&p);
        take_value(&p, tag & 7);
    }
    if (append_sorted(out, records, count) < 0)
        return -1;
    out->cursor = (Byte *)memmove(out->start + order->start, records.end, size) + size;
    return 0;
}
