/* Objects from validated bytes: a message with its scalars, and later each other field. */
#include "wire/build.h"
#include "objects/free_lists.h"

/* A bytes value of this size is left in its backing until it is read. */
#define LEAST_UNOPENED 1024

/* ---- Undeclared numbers of closed enums, which join the unknown fields ---- */

static int keep_packed_strays(Message *message, const Field *field, Slice run)
{
    while (run.start < run.end) {
        const Byte *value = run.start;
        if (is_declared(field, take_varint(&run.start)))
            continue;
        Byte tag[8];
        if (add_unknown(message, tag, write_varint(tag, field->number << 3 | VARINT)) < 0 ||
            add_unknown(message, value, run.start) < 0)
            return -1;
    }
    return 0;
}

int keep_strays(Message *message, const Field *field, const Byte *record)
{
    const Byte *p = record;
    uint32_t tag = take_tag(&p);
    Slice value = take_value(&p, tag & 7);
    if (is_packed_tag(field, tag))
        return keep_packed_strays(message, field, value);
    if (!is_stray(field, value))
        return 0;
    return add_unknown(message, record, p) < 0 ? -1 : 1;
}

/* ---- Lists ---- */

INLINE Py_ssize_t count_packed(const Field *field, Slice run)
{
    if (field->wire_type != VARINT)
        return (Py_ssize_t)(slice_size(run) / fixed_size(field));
    /* The product sums the bytes, each of which is 1 where a varint goes on. */
    size_t count = slice_size(run);
    for (; slice_size(run) > 8; run.start += 8)
        count -= ((load64(run.start) & HIGH_BITS) >> 7) * (HIGH_BITS >> 7) >> 56;
    count -= ((tail_word(run.end, slice_size(run), 0) & HIGH_BITS) >> 7) * (HIGH_BITS >> 7) >> 56;
    return (Py_ssize_t)count;
}

INLINE Py_ssize_t count_items(const Field *field, const Backing *backing, Slice span)
{
    Py_ssize_t count = 0;
    while (span.start < span.end) {
        uint32_t tag = take_tag(&span.start);
        Slice value = take_value(&span.start, tag & 7);
        if (accepts_tag(field, tag))
            count += is_packed_tag(field, tag) ? count_packed(field, readable(backing, value)) : 1;
    }
    return count;
}

/* Steals `item`, which may be NULL. The list has room for it. */
INLINE int add_item(PyObject *list, PyObject *item)
{
    if (UNLIKELY(item == NULL))
        return -1;
    ((PyListObject *)list)->ob_item[PyList_GET_SIZE(list)] = item;
    Py_SET_SIZE(list, PyList_GET_SIZE(list) + 1);
    return 0;
}

/* Adds leading numbers that are their own bits and have a ready object. Returns their end. */
INLINE const Byte *add_small_ints(PyObject *list, PyObject *const *small_ints, Slice run)
{
    PyObject **first = ((PyListObject *)list)->ob_item, **item = first + PyList_GET_SIZE(list);
    while (run.start + 1 < run.end) {
        /* Without a branch on the length, which is as good as random. */
        size_t longer = run.start[0] >> 7,
               value = (run.start[0] & 0x7F) | (size_t)run.start[1] * longer << 7;
        if (value >= SMALL_INT_COUNT || small_ints[value] == NULL)
            break;
        *item++ = Py_NewRef(small_ints[value]);
        run.start += 1 + longer;
    }
    Py_SET_SIZE(list, item - first);
    return run.start;
}

static int add_floats(PyObject *list, Slice run)
{
    for (; run.start < run.end; run.start += 4)
        if (add_item(list, PyFloat_FromDouble(widen_float(load32(run.start)))) < 0)
            return -1;
    return 0;
}

INLINE int add_numbers(PyObject *list, const Field *field, const Backing *backing, Slice run)
{
    if (field->kind == FLOAT_KIND)
        return add_floats(list, run);
    bool direct = field->kind >= INT32_KIND && field->kind <= UINT64_KIND;
    while (run.start < run.end) {
        if (direct && (run.start = add_small_ints(list, field->state->small_ints, run)) == run.end)
            break;
        uint64_t raw = take_number(&run.start, field->wire_type);
        if (!(may_be_stray(field, backing) && !is_declared(field, raw)) &&
            add_item(list, make_number(field, raw)) < 0)
            return -1;
    }
    return 0;
}

static PyObject *build_list(const Field *field, Backing *backing, Slice span)
{
    PyObject *list = take_list(field->state, count_items(field, backing, span));
    if (list == NULL || PyList_GET_SIZE(list) == 0)
        return list;
    /* It is filled as it grows, since a closed enum may leave some numbers out. */
    Py_SET_SIZE(list, 0);
    while (span.start < span.end) {
        uint32_t tag = take_tag(&span.start);
        Slice value = take_value(&span.start, tag & 7);
        if (UNLIKELY(!accepts_tag(field, tag)))
            continue;
        int status = field->packable ? add_numbers(list, field, backing, value)
                     : field->kind == MESSAGE_KIND
                         ? add_item(list, build_message(field->child->cls, backing, value))
                         : add_item(list, make_text(field, readable(backing, value)));
        if (status < 0 || allow_signals(field->state) < 0)
            return Py_DECREF(list), NULL;
    }
    return list;
}

/* ---- Maps ---- */

static PyObject *default_part(const Field *part)
{
    if (part->kind == MESSAGE_KIND)
        return ensure_ready(part->child) < 0 ? NULL : blank_message(part->child->cls);
    const Byte *nothing = NOTHING.start;
    return take_scalar(part, &nothing);
}

/* An entry's key or value, given the span of its records and the last one's value. */
INLINE PyObject *build_part(const Field *part, Backing *backing, Cell span, const Byte *last)
{
    if (UNLIKELY(span.bits == 0))
        return default_part(part);
    return part->kind == MESSAGE_KIND ? build_field(part, backing, span)
                                      : build_scalar(part, backing, &last);
}

/* Steals the key and value, either of which may be NULL. */
INLINE int add_pair(PyObject *dict, PyObject *key, PyObject *value)
{
    int status = value ? PyDict_SetItem(dict, key, value) : -1;
    Py_XDECREF(key);
    Py_XDECREF(value);
    return status;
}

/* A canonical entry is its key and then its value, each after a one-byte tag. */
INLINE int add_tidy_entry(PyObject *dict, const Field *parts, Backing *backing, const Byte *p)
{
    p++;
    PyObject *key = build_scalar(&parts[0], backing, &p);
    if (key == NULL)
        return -1;
    p++;
    if (parts[1].kind == MESSAGE_KIND)
        return add_pair(dict, key, build_message(parts[1].child->cls, backing, take_delimited(&p)));
    return add_pair(dict, key, build_scalar(&parts[1], backing, &p));
}

static NOINLINE int add_entry(PyObject *dict, const Table *entry, Backing *backing, Slice records)
{
    Cell spans[2] = {{NULL}, {NULL}};
    const Byte *last[2] = {NULL, NULL};
    for (const Byte *p = records.start; p < records.end;) {
        const Byte *record = p;
        uint32_t tag = take_tag(&p);
        const Byte *value = p;
        take_value(&p, tag & 7);
        int part = tag == entry->fields[1].tag;
        if (part || tag == entry->fields[0].tag) {
            spans[part] = widen_span(spans[part], backing, record, p);
            last[part] = value;
        }
    }
    PyObject *key = build_part(&entry->fields[0], backing, spans[0], last[0]);
    return add_pair(dict, key,
                    key ? build_part(&entry->fields[1], backing, spans[1], last[1]) : NULL);
}

static int add_entries(PyObject *dict, const Field *field, Backing *backing, Slice span)
{
    while (span.start < span.end) {
        uint32_t tag = take_tag(&span.start);
        Slice entry = take_value(&span.start, tag & 7);
        if (tag != field->tag || (may_be_stray(field, backing) && is_stray(field, entry)))
            continue;
        int status = is_canonical(backing, entry)
                         ? add_tidy_entry(dict, field->child->fields, backing, entry.start)
                         : add_entry(dict, field->child, backing, entry);
        if (status < 0 || allow_signals(field->state) < 0)
            return -1;
    }
    return 0;
}

/* ---- Messages ---- */

static NOINLINE PyObject *build_joined(const Field *field, Backing *backing, Cell span)
{
    Backing *joined = join_records(field, backing, span);
    if (joined == NULL)
        return NULL;
    PyObject *child = build_field(field, joined, make_span(0, joined->size));
    release_backing(joined);
    return child;
}

/* The caller holds `backing` throughout. */
PyObject *build_field(const Field *field, Backing *backing, Cell span)
{
    Slice records = span_slice(backing, span);
    if (field->shape == REPEATED)
        return build_list(field, backing, records);
    if (field->shape == MAP) {
        PyObject *dict = take_dict(field->state);
        if (dict && add_entries(dict, field, backing, records) < 0)
            Py_CLEAR(dict);
        if (dict)
            PyObject_GC_UnTrack(dict);
        return dict;
    }
    take_tag(&records.start);
    if (field->kind == BYTES_KIND)
        return build_scalar(field, backing, &records.start);
    Slice child = take_value(&records.start, field->wire_type);
    if (UNLIKELY(records.start != records.end))
        return build_joined(field, backing, span);
    return build_message(field->child->cls, backing, child);
}

/* Replaces the initial value, or one from an earlier record. */
INLINE int fill_slot(Message *message, const Field *field, Backing *backing, const Byte **cursor)
{
    PyObject *value = build_scalar(field, backing, cursor);
    if (UNLIKELY(value == NULL))
        return -1;
    Py_SETREF(message->cells[field->cell].object, value);
    return 0;
}

/* The same for any scalar, whose cell may be empty or stay unopened. */
INLINE int fill_scalar(Message *message, const Field *field, Backing *backing, const Byte *record,
                       const Byte **cursor)
{
    Cell *cell = &message->cells[field->cell];
    const Byte *after = *cursor;
    if (UNLIKELY(holds_object(*cell)))
        Py_DECREF(cell->object);
    if (field->kind == BYTES_KIND && slice_size(take_delimited(&after)) >= LEAST_UNOPENED) {
        *cell = widen_span((Cell){NULL}, backing, record, *cursor = after);
        if (message->backing == NULL)
            message->backing = retain_backing(backing);
        return 0;
    }
    return (cell->object = build_scalar(field, backing, cursor)) ? 0 : -1;
}

/* For a message that is blank and that nothing else can reach. */
INLINE int fill_cells(Message *message, const Table *table, Backing *backing, Slice records)
{
    for (const Byte *p = records.start; p < records.end;) {
        const Byte *record = p;
        uint32_t tag = *p++;
        if (tag >= 0x80)
            tag = LIKELY(*p < 0x80) ? tag - 0x80 + ((uint32_t)*p++ << 7) : (p--, take_tag(&p));
        const Field *field = find_field(table, tag >> 3);
        if (tag == field->tag && field->in_slot && !may_be_stray(field, backing)) {
            if (UNLIKELY(fill_slot(message, field, backing, &p) < 0))
                return -1;
            continue;
        }
        int status = set_aside(message, field, backing, tag, record, &p);
        if (UNLIKELY(status < 0))
            return -1;
        if (UNLIKELY(status))
            continue;
        Cell *cell = &message->cells[field->cell];
        if (field->oneof && cell[1].bits != choice_of(field)) {
            release_cell(*cell);
            cell[0].bits = 0;
            cell[1].bits = choice_of(field);
        }
        if (field->lazy) {
            p = skip_run(field, tag, p, records.end);
            *cell = widen_span(*cell, backing, record, p);
            if (message->backing == NULL)
                message->backing = retain_backing(backing);
        } else if (UNLIKELY(fill_scalar(message, field, backing, record, &p) < 0)) {
            return -1;
        }
    }
    return 0;
}

PyObject *build_message(PyTypeObject *cls, Backing *backing, Slice records)
{
    Message *message = new_blank(cls);
    if (message == NULL)
        return NULL;
    if (fill_cells(message, table_of(message), backing, records) < 0)
        return Py_DECREF(message), NULL;
    /* A scalar may have displaced a oneof's only unopened member. */
    if (UNLIKELY(backing->facts.odd_end) && message->backing)
        drop_unused_backing(message);
    return (PyObject *)message;
}

PyObject *decode_message(State *state, PyTypeObject *cls, PyObject *input, int max_depth)
{
    Table *table = ready_table(state, (PyObject *)cls);
    Backing *backing = table ? validate(table, input, max_depth) : NULL;
    if (backing == NULL)
        return NULL;
    PyObject *message = UNLIKELY(backing->head_size) && sum_blocks(backing, table) < 0
                            ? NULL
                            : build_message(cls, backing, whole_slice(backing));
    release_backing(backing);
    return message;
}
