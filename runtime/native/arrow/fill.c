/* One walk over each record, which puts every value that has a column into it.
 *
 * A number that comes twice is overwritten and a message is merged, as decoding does. Other
 * repeats are declined: text, times, wire columns, and a oneof that is set again. */
#include "arrow/columns.h"

#define BILLION 1000000000

/* The thread's state while it has given up the GIL, and NULL once it has taken it back. */
typedef struct {
    PyThreadState *thread;
} Walk;

static Status put_records(Walk *walk, Column *column, size_t slot, Slice records, int depth);

static void take_gil(Walk *walk)
{
    if (walk->thread)
        PyEval_RestoreThread(walk->thread);
    walk->thread = NULL;
}

/* With the GIL. The bytes that the encoder writes for a message's records. */
static PyObject *rewritten(const Field *field, Slice records, int depth)
{
    PyTypeObject *cls = (PyTypeObject *)field->cls;
    PyObject *data =
        PyBytes_FromStringAndSize((const char *)records.start, (Py_ssize_t)slice_size(records));
    PyObject *message = data ? decode_message(field->state, cls, data, depth) : NULL;
    EncodeOptions options = {.partial = true, .max_depth = DEPTH_CEILING};
    PyObject *result = message ? encode_message((Message *)message, options) : NULL;
    Py_XDECREF(data);
    Py_XDECREF(message);
    return result;
}

/* Keeps the GIL afterwards: to wait for it at every value would cost far more. */
static NOINLINE Status put_wire(Walk *walk, Column *column, size_t slot, Slice records, int depth)
{
    if (slot < column->length)
        return DECLINED;
    if (records.start == records.end)
        return put_text(column, slot, records);
    take_gil(walk);
    PyObject *data = rewritten(column->field, records, depth);
    if (data == NULL) {
        clear_if_protosmith_error(column->field->state);
        return PyErr_Occurred() ? RAISED : DECLINED;
    }
    Status status = put_text(column, slot, bytes_slice(data));
    Py_DECREF(data);
    return status;
}

static NOINLINE Status put_time(Column *column, size_t slot, Slice records, int depth)
{
    int64_t seconds = 0, nanos = 0;
    for (Record record; records.start < records.end;) {
        if (!(records.start = scan_record(records.start, records.end, depth, &record)))
            return DECLINED;
        if (record.tag == (1 << 3 | VARINT))
            seconds = (int64_t)record.number;
        else if (record.tag == (2 << 3 | VARINT))
            nanos = (int32_t)record.number;
    }
    bool is_duration = column->form == DURATION_FORM;
    int64_t least_nanos = is_duration && seconds <= 0 ? 1 - BILLION : 0;
    int64_t most_nanos = is_duration && seconds < 0 ? 0 : BILLION - 1;
    int32_t tick = column->tick;
    if (slot < column->length || seconds < column->least_seconds ||
        seconds > column->most_seconds || nanos < least_nanos || nanos > most_nanos ||
        (int32_t)nanos % tick)
        return DECLINED;
    return put_bits(column, slot, (uint64_t)(seconds * (BILLION / tick) + (int32_t)nanos / tick));
}

INLINE Status put_scalar(Column *column, size_t slot, Record record)
{
    return column->form == NUMBER_FORM ? put_bits(column, slot, record.number)
                                       : put_text(column, slot, record.value);
}

static NOINLINE Status put_wrapped(Column *column, size_t slot, Slice records, int depth)
{
    Status status = put_present(column, slot);
    for (Record record; status == DONE && records.start < records.end;) {
        if (!(records.start = scan_record(records.start, records.end, depth, &record)))
            return DECLINED;
        if (record.tag == column->wrapped_tag)
            status = put_scalar(column, slot, record);
    }
    return status;
}

/* `depth` is what the message that holds the record has left. */
INLINE Status put_value(Walk *walk, Column *column, size_t slot, Record record, int depth)
{
    if (LIKELY((column->form == NUMBER_FORM || column->form == TEXT_FORM) && !column->wrapped_tag))
        return put_scalar(column, slot, record);
    if (UNLIKELY(depth == 0))
        return DECLINED;
    if (LIKELY(column->form == STRUCT_FORM))
        return put_present(column, slot) ? NO_MEMORY
                                         : put_records(walk, column, slot, record.value, depth - 1);
    if (column->wrapped_tag)
        return put_wrapped(column, slot, record.value, depth - 1);
    if (column->form == WIRE_FORM)
        return put_wire(walk, column, slot, record.value, depth - 1);
    return column->form == RIVAL_FORM ? DONE : put_time(column, slot, record.value, depth - 1);
}

INLINE Status put_items(Walk *walk, Column *list, size_t slot, Record record, int depth)
{
    Column *items = list->children;
    Status status = DONE;
    if (record.tag == items->tag) {
        if (!is_stray_number(items, record.number))
            status = put_value(walk, items, items->length, record, depth);
    } else if ((record.tag & 7) == LENGTH && items->form == NUMBER_FORM && !items->wrapped_tag) {
        status = put_packed(items, record.value);
    }
    return status ? status : put_list(list, slot);
}

INLINE Status put_member(Walk *walk, Column *member, size_t slot, Record record, int depth)
{
    if (member->form == LIST_FORM || member->form == MAP_FORM)
        return put_items(walk, member, slot, record, depth);
    if (UNLIKELY(record.tag != member->tag))
        return DONE;
    /* Only a map's value has no presence and a closed enum. There the whole entry goes. */
    if (is_stray_number(member, record.number))
        return member->nullable ? DONE : DECLINED;
    if (member->oneof) {
        if (UNLIKELY(member->oneof->chosen > slot))
            return DECLINED;
        member->oneof->chosen = slot + 1;
    }
    return put_value(walk, member, slot, record, depth);
}

INLINE Column *find_member_column(const Column *column, uint32_t number)
{
    for (uint32_t place = number;; place++) {
        Column *member = column->by_number[place & column->number_mask];
        if (member == NULL || LIKELY(member->tag >> 3 == number))
            return member;
    }
}

static Status put_records(Walk *walk, Column *column, size_t slot, Slice records, int depth)
{
    for (Record record; records.start < records.end;) {
        if (UNLIKELY(!(records.start = scan_record(records.start, records.end, depth, &record))))
            return DECLINED;
        Column *member = find_member_column(column, record.tag >> 3);
        Status status = member ? put_member(walk, member, slot, record, depth) : DONE;
        if (UNLIKELY(status))
            return status;
    }
    return DONE;
}

Status fill_rows(Column *root, const Rows *rows, int depth)
{
    Walk walk = {PyEval_SaveThread()};
    Status status = DONE;
    for (size_t row = 0; status == DONE && row < rows->count; row++)
        status = put_records(&walk, root, row, rows->records[row], depth);
    if (status == DONE)
        status = finish_column(root, rows->count);
    take_gil(&walk);
    return status;
}
