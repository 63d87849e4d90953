/* Making the canonical records that writers walk. Encoding does it, and so checks them. */
#include "formats/canonical_records.h"

#define LEAST_ALLOWANCE (256 << 10)
#define ALLOWED_COPIES 4

static int encode_content(const Walk *walk, Content *content, Message *message, int depth)
{
    content->table = table_of(message);
    content->is_copy = true;
    open_output(&content->copy, content->table, true, walk->sorts_maps);
    content->copy.for_format = true;
    if (put_message(&content->copy, message, depth) < 0) {
        close_output(&content->copy);
        return clear_if_protosmith_error(walk->job->state), -1;
    }
    content->records = (Slice){content->copy.cursor, content->copy.end};
    return 0;
}

int open_root(Walk *walk, Content *root, Message *message)
{
    walk->options = walk->job->options;
    if (encode_content(walk, root, message, walk->options.max_depth) < 0)
        return -1;
    walk->allowance = LEAST_ALLOWANCE + ALLOWED_COPIES * slice_size(root->records);
    return 0;
}

void close_root(Walk *walk, Content *root)
{
    take_lock(walk->job);
    close_output(&root->copy);
}

static bool may_hold(Walk *walk, size_t size)
{
    return size <= walk->allowance && (walk->allowance -= size, true);
}

static int parse_content(Walk *walk, Content *content, Slice bytes, int depth)
{
    size_t size = slice_size(bytes);
    PyObject *data = PyBytes_FromStringAndSize((const char *)bytes.start, (Py_ssize_t)size);
    PyObject *message =
        data ? decode_message(walk->job->state, (PyTypeObject *)content->cls, data, depth) : NULL;
    Py_XDECREF(data);
    if (message == NULL)
        return clear_if_protosmith_error(walk->job->state), -1;
    int status = encode_content(walk, content, (Message *)message, depth);
    Py_DECREF(message);
    if (status < 0)
        return -1;
    bool is_same = slice_size(content->records) == size &&
                   memcmp(content->records.start, bytes.start, size) == 0;
    if (!is_same && may_hold(walk, slice_size(content->records)))
        return 0;
    close_output(&content->copy);
    content->is_copy = false;
    content->records = bytes;
    return is_same ? 0 : -1;
}

int open_content(Walk *walk, Content *content, PyObject *cls, Slice bytes, int depth)
{
    content->cls = cls;
    if (cls && slice_size(bytes) <= MAX_SIZE && parse_content(walk, content, bytes, depth) == 0)
        return 0;
    Py_XDECREF(cls);
    return -1;
}

void close_content(Walk *walk, Content *content)
{
    take_lock(walk->job);
    if (content->is_copy) {
        walk->allowance += slice_size(content->records);
        close_output(&content->copy);
    }
    Py_DECREF(content->cls);
}

/* ---- Finding records ---- */

INLINE uint32_t number_at(const Byte *p) { return take_tag(&p) >> 3; }

INLINE const Byte *skip_record(const Byte *p)
{
    uint32_t tag = take_tag(&p);
    take_value(&p, tag & 7);
    return p;
}

const Byte *skip_fields(const Table *table, Slice records, uint32_t number)
{
    for (const Field *field; (field = next_field(table, records)) && field->number <= number;)
        records.start = skip_record(records.start);
    return records.start;
}

Slice value_of(const Table *table, Slice records, uint32_t index)
{
    const Field *field = &table->fields[index];
    records.start = skip_fields(table, records, field->number - 1);
    if (next_field(table, records) != field)
        return NOTHING;
    records.start += field->tag_size;
    return take_value(&records.start, field->wire_type);
}

/* ---- Extensions ---- */

static int by_number_then_place(const void *a, const void *b)
{
    const Byte *one = ((const Slice *)a)->start, *other = ((const Slice *)b)->start;
    if (number_at(one) != number_at(other))
        return number_at(one) < number_at(other) ? -1 : 1;
    return (one > other) - (one < other);
}

int append_sorted(Buffer *out, Slice records, size_t count)
{
    Slice *each = PyMem_Malloc(count * sizeof(Slice));
    if (each == NULL)
        return PyErr_NoMemory(), -1;
    for (size_t i = 0; i < count; records.start = each[i++].end)
        each[i] = (Slice){records.start, skip_record(records.start)};
    qsort(each, count, sizeof(Slice), by_number_then_place);
    int status = 0;
    for (size_t i = 0; status == 0 && i < count; i++)
        status = append(out, each[i].start, slice_size(each[i]));
    PyMem_Free(each);
    return status < 0 ? -1 : make_room(out, TEXT_BLOCK);
}

int open_extensions(Walk *walk, Extensions *extensions, const Table *table, Slice unknown)
{
    if (table->message_set && slice_size(unknown))
        return -1;
    *extensions = (Extensions){.table = table, .rest = unknown};
    size_t count = 0;
    uint32_t last = 0;
    for (const Byte *p = unknown.start; p < unknown.end; p = skip_record(p), count++) {
        extensions->is_copy |= number_at(p) < last;
        last = number_at(p);
    }
    if (!extensions->is_copy)
        return 0;
    if (!may_hold(walk, slice_size(unknown)))
        return -1;
    open_buffer(&extensions->copy, walk->job, SPARE_SECOND_BUFFER);
    if (append_sorted(&extensions->copy, unknown, count) < 0)
        return close_buffer(&extensions->copy), -1;
    extensions->rest = (Slice){extensions->copy.start, extensions->copy.cursor};
    return 0;
}

int next_extension(Walk *walk, Extensions *extensions, Content *holder, int depth)
{
    for (Slice *rest = &extensions->rest; rest->start < rest->end;) {
        const Byte *start = rest->start;
        uint32_t number = number_at(start);
        while (rest->start < rest->end && number_at(rest->start) == number)
            rest->start = skip_record(rest->start);
        PyObject *cls = extension_at(walk->job, extensions->table, number);
        if (cls || PyErr_Occurred())
            return open_content(walk, holder, cls, (Slice){start, rest->start}, depth) < 0 ? -1 : 1;
    }
    return 0;
}

void close_extensions(Walk *walk, Extensions *extensions)
{
    if (extensions->is_copy) {
        walk->allowance += filled(&extensions->copy);
        close_buffer(&extensions->copy);
    }
}
