/* The values of chosen features of Examples. tensorflow/_wanted.py has the reference.
 *
 * Reading only notes where bytes and floats lie, so that each is copied once, into its result.
 * Every fault is declined, for Python to word. So are groups and a Feature in two parts. */
#include "arrow/parsing.h"

#define FIRST (1 << 3 | LENGTH)
#define SECOND (2 << 3 | LENGTH)
/* Fewer records take less time than getting the GIL back may. */
#define MANY_ROWS 4096
/* The numbers of Feature's members. */
enum { BYTES_LIST = 1, FLOAT_LIST, INT64_LIST };

/* Owns its columns and `pieces`. The slices are borrowed from the arguments. */
typedef struct {
    Slice name, fallback;
    int member, is_text;
    Py_ssize_t length; /* of each row, or -1 for any */
    Slice found;       /* its Feature in the current row */
    size_t count;      /* of values */
    Slice *pieces;     /* each bytes value, or each run of floats */
    size_t piece_count, piece_capacity;
    Column integers, splits;
} Wanted;

typedef struct {
    Wanted *wanted;
    Wanted **places; /* by open addressing */
    size_t count, mask;
    uint64_t sizes; /* a bit for the size of each name, which spares most others a hash */
} Choice;

/* Where a name is, or would go. NULL if that takes too many probes. */
INLINE Wanted **find_place(const Choice *choice, Slice name)
{
    size_t hash = (size_t)hash_text(name);
    for (size_t probes = 0; probes < MOST_PROBES; probes++) {
        Wanted **place = &choice->places[(hash + probes) & choice->mask];
        if (*place == NULL || same_text((*place)->name, name))
            return place;
    }
    return NULL;
}

INLINE uint64_t size_bit(Slice name) { return (uint64_t)1 << slice_size(name) % 64; }

/* scan_record, and quicker for one of this tag that has under 128 bytes. */
INLINE const Byte *scan_likely(const Byte *p, const Byte *end, uint32_t tag, Record *record)
{
    if (LIKELY(end - p >= 2 && p[0] == tag)) {
        ptrdiff_t size = p[1];
        if (LIKELY(size < 0x80 && size <= end - p - 2))
            return *record = (Record){tag, 0, {p + 2, p + 2 + size}}, p + 2 + size;
    }
    return scan_record(p, end, 0, record);
}

/* ---- Finding a row's features. The last entry of a name counts. ---- */

INLINE Status note_feature(const Choice *choice, Slice name, Slice feature)
{
    if (!(choice->sizes & size_bit(name)))
        return DONE;
    Wanted **place = find_place(choice, name);
    if (place && *place)
        (*place)->found = feature;
    return place ? DONE : DECLINED;
}

static NOINLINE Status find_in_untidy_entry(const Choice *choice, Slice records)
{
    Slice name = NOTHING, feature = NOTHING;
    for (Record record; records.start < records.end;) {
        if (!(records.start = scan_record(records.start, records.end, 0, &record)))
            return DECLINED;
        if (record.tag == FIRST)
            name = record.value;
        else if (record.tag == SECOND && feature.start != feature.end)
            return DECLINED;
        else if (record.tag == SECOND)
            feature = record.value;
    }
    return note_feature(choice, name, feature);
}

INLINE Status find_in_entry(const Choice *choice, Slice entry)
{
    Record name, feature = {0};
    const Byte *p = scan_likely(entry.start, entry.end, FIRST, &name);
    if (LIKELY(p && name.tag == FIRST && scan_likely(p, entry.end, SECOND, &feature) == entry.end &&
               feature.tag == SECOND))
        return note_feature(choice, name.value, feature.value);
    return find_in_untidy_entry(choice, entry);
}

INLINE Status find_in_map(const Choice *choice, Slice records)
{
    for (Record record; records.start < records.end;) {
        if (!(records.start = scan_likely(records.start, records.end, FIRST, &record)) ||
            (record.tag == FIRST && find_in_entry(choice, record.value)))
            return DECLINED;
    }
    return DONE;
}

static Status find_in_example(const Choice *choice, Slice records)
{
    for (Record record; records.start < records.end;) {
        if (!(records.start = scan_record(records.start, records.end, 0, &record)) ||
            (record.tag == FIRST && find_in_map(choice, record.value)))
            return DECLINED;
    }
    return DONE;
}

/* ---- Taking their values ---- */

INLINE Status add_piece(Wanted *wanted, Slice piece, size_t count)
{
    if (UNLIKELY(wanted->piece_count == wanted->piece_capacity)) {
        size_t capacity = Py_MAX(2 * wanted->piece_capacity, 256);
        Slice *moved = realloc(wanted->pieces, capacity * sizeof(Slice));
        if (moved == NULL)
            return NO_MEMORY;
        wanted->pieces = moved;
        wanted->piece_capacity = capacity;
    }
    wanted->pieces[wanted->piece_count++] = piece;
    wanted->count += count;
    return DONE;
}

/* One record of a list, which ends at `end`. */
INLINE Status add_values(Wanted *wanted, const Record *record, const Byte *end)
{
    size_t size = slice_size(record->value);
    Column *integers = &wanted->integers;
    Status status = DONE;
    if (wanted->member == BYTES_LIST)
        return record->tag == FIRST ? add_piece(wanted, record->value, 1) : DONE;
    if (wanted->member == FLOAT_LIST && record->tag == FIRST)
        return size % 4 ? DECLINED : add_piece(wanted, record->value, size / 4);
    if (wanted->member == FLOAT_LIST)
        return record->tag == (1 << 3 | FIXED32) ? add_piece(wanted, (Slice){end - 4, end}, 1)
                                                 : DONE;
    if (record->tag == FIRST)
        status = put_packed(integers, record->value);
    else if (record->tag == integers->tag)
        status = put_bits(integers, integers->length, record->number);
    wanted->count = integers->length;
    return status;
}

INLINE Status add_list(Wanted *wanted, Slice records)
{
    Status status = DONE;
    for (Record record; status == DONE && records.start < records.end;) {
        if (!(records.start = scan_likely(records.start, records.end, FIRST, &record)))
            return DECLINED;
        status = add_values(wanted, &record, records.start);
    }
    return status;
}

static Status add_feature(Wanted *wanted, Slice records, bool *has_kind)
{
    uint32_t tag = (uint32_t)wanted->member << 3 | LENGTH;
    Status status = DONE;
    for (Record record; status == DONE && records.start < records.end;) {
        if (!(records.start = scan_likely(records.start, records.end, tag, &record)))
            return DECLINED;
        if (record.tag >> 3 > INT64_LIST || (record.tag & 7) != LENGTH)
            continue;
        *has_kind = true;
        status = record.tag == tag ? add_list(wanted, record.value) : DECLINED;
    }
    return status;
}

INLINE Status add_row(Wanted *wanted, size_t row)
{
    size_t before = wanted->count;
    bool has_kind = false;
    Status status = add_feature(wanted, wanted->found, &has_kind);
    wanted->found = NOTHING;
    if (status == DONE && !has_kind)
        status = add_feature(wanted, wanted->fallback, &has_kind);
    if (status)
        return status;
    if (wanted->length < 0)
        return put_bits(&wanted->splits, row + 1, wanted->count);
    return has_kind && wanted->count - before == (size_t)wanted->length ? DONE : DECLINED;
}

/* Shuffled records lie far apart, and each step through one waits for the step before. */
INLINE void fetch_early(const Py_buffer *record)
{
#ifdef __GNUC__
    for (Py_ssize_t i = 0; i < Py_MIN(record->len, 1024); i += 64)
        __builtin_prefetch((const Byte *)record->buf + i);
#else
    (void)record;
#endif
}

static Status add_rows(const Choice *choice, const Py_buffer *records, size_t count)
{
    Status status = DONE;
    for (size_t row = 0; status == DONE && row < count; row++) {
        const Byte *start = records[row].buf;
        if (row + 2 < count)
            fetch_early(&records[row + 2]);
        if (records[row].len)
            status = find_in_example(choice, (Slice){start, start + records[row].len});
        for (size_t i = 0; status == DONE && i < choice->count; i++)
            status = add_row(&choice->wanted[i], row);
    }
    return status;
}

/* ---- With the GIL ---- */

static void shape_integers(Column *column, size_t rows)
{
    shape_column(column, NUMBER_FORM, INT64_KIND, false, rows + 16);
    mark_items(column);
    column->tag = 1 << 3 | VARINT;
}

static Status start_wanted(Wanted *wanted, PyObject *given, size_t rows)
{
    PyObject *name, *fallback;
    if (!PyArg_ParseTuple(given, "SipnS", &name, &wanted->member, &wanted->is_text, &wanted->length,
                          &fallback))
        return RAISED;
    wanted->name = bytes_slice(name);
    wanted->fallback = bytes_slice(fallback);
    wanted->found = NOTHING;
    shape_integers(&wanted->integers, rows);
    shape_integers(&wanted->splits, rows);
    return wanted->length < 0 ? put_bits(&wanted->splits, 0, 0) : DONE;
}

/* `choice` starts as zeros, and is the caller's to free. */
static Status start_choice(Choice *choice, PyObject *given, size_t rows)
{
    size_t count = (size_t)PyTuple_GET_SIZE(given), size = 64;
    while (size < 4 * count)
        size *= 2;
    if (!(choice->wanted = calloc(count + 1, sizeof(Wanted))) ||
        !(choice->places = calloc(size, sizeof(Wanted *))))
        return NO_MEMORY;
    choice->count = count;
    choice->mask = size - 1;
    for (size_t i = 0; i < count; i++) {
        Wanted *wanted = &choice->wanted[i], **place;
        Status status = start_wanted(wanted, PyTuple_GET_ITEM(given, i), rows);
        if (status || !(place = find_place(choice, wanted->name)) || *place)
            return status ? status : DECLINED;
        *place = wanted;
        choice->sizes |= size_bit(wanted->name);
    }
    return DONE;
}

static void free_choice(Choice *choice)
{
    for (size_t i = 0; i < choice->count; i++) {
        free_column(&choice->wanted[i].integers);
        free_column(&choice->wanted[i].splits);
        free(choice->wanted[i].pieces);
    }
    free(choice->wanted);
    free(choice->places);
}

static PyObject *export_integers(const Column *column)
{
    return PyByteArray_FromStringAndSize((const char *)column->values,
                                         (Py_ssize_t)(8 * column->length));
}

static PyObject *export_floats(const Wanted *wanted)
{
    PyObject *floats = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(4 * wanted->count));
    char *out = floats ? PyByteArray_AS_STRING(floats) : NULL;
    for (size_t i = 0; out && i < wanted->piece_count; i++) {
        memcpy(out, wanted->pieces[i].start, slice_size(wanted->pieces[i]));
        out += slice_size(wanted->pieces[i]);
    }
    return floats;
}

static PyObject *export_objects(const Wanted *wanted)
{
    PyObject *list = PyList_New((Py_ssize_t)wanted->piece_count);
    for (size_t i = 0; list && i < wanted->piece_count; i++) {
        const char *start = (const char *)wanted->pieces[i].start;
        Py_ssize_t size = (Py_ssize_t)slice_size(wanted->pieces[i]);
        PyObject *item = wanted->is_text ? PyUnicode_DecodeUTF8(start, size, NULL)
                                         : PyBytes_FromStringAndSize(start, size);
        if (item == NULL)
            Py_CLEAR(list);
        else
            PyList_SET_ITEM(list, (Py_ssize_t)i, item);
    }
    return list;
}

static PyObject *export_wanted(const Wanted *wanted)
{
    PyObject *values = wanted->member == BYTES_LIST   ? export_objects(wanted)
                       : wanted->member == FLOAT_LIST ? export_floats(wanted)
                                                      : export_integers(&wanted->integers);
    PyObject *splits = values ? export_integers(&wanted->splits) : NULL;
    PyObject *pair = splits ? PyTuple_Pack(2, values, splits) : NULL;
    Py_XDECREF(values);
    Py_XDECREF(splits);
    return pair;
}

static PyObject *export_choice(const Choice *choice)
{
    PyObject *list = PyList_New((Py_ssize_t)choice->count);
    for (size_t i = 0; list && i < choice->count; i++) {
        PyObject *pair = export_wanted(&choice->wanted[i]);
        if (pair == NULL)
            Py_CLEAR(list);
        else
            PyList_SET_ITEM(list, (Py_ssize_t)i, pair);
    }
    if (list || !PyErr_ExceptionMatches(PyExc_UnicodeDecodeError))
        return list;
    PyErr_Clear();
    return not_done(DECLINED);
}

static PyObject *read_records(const Py_buffer *records, size_t count, PyObject *wanted)
{
    Choice choice = {0};
    Status status = start_choice(&choice, wanted, count);
    PyThreadState *thread = count >= MANY_ROWS ? PyEval_SaveThread() : NULL;
    if (status == DONE)
        status = add_rows(&choice, records, count);
    if (thread)
        PyEval_RestoreThread(thread);
    PyObject *result = status ? not_done(status) : export_choice(&choice);
    free_choice(&choice);
    return result;
}

PyObject *py_read_wanted(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *given, *wanted, *held;
    if (!PyArg_ParseTuple(args, "OO!", &given, &PyTuple_Type, &wanted) ||
        !(held = PySequence_Tuple(given)))
        return NULL;
    size_t count = (size_t)PyTuple_GET_SIZE(held), taken = 0;
    /* While its buffer is taken, a memoryview cannot be released. */
    Py_buffer *records = PyMem_New(Py_buffer, count + 1);
    while (records && taken < count &&
           PyObject_GetBuffer(PyTuple_GET_ITEM(held, taken), &records[taken], PyBUF_SIMPLE) == 0)
        taken++;
    PyObject *result = records == NULL  ? PyErr_NoMemory()
                       : taken == count ? read_records(records, count, wanted)
                                        : NULL;
    while (taken)
        PyBuffer_Release(&records[--taken]);
    PyMem_Free(records);
    Py_DECREF(held);
    return result;
}
