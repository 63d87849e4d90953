/* A column for each feature of TensorFlow's Example and SequenceExample, which share a wire
 * form. The columns are found as the records are read. tensorflow/_features.py has the reference.
 *
 * Anything that comes twice where once is usual is declined, as is a change of kind. */
#include "arrow/columns.h"

#define FIRST (1 << 3 | LENGTH)
#define SECOND (2 << 3 | LENGTH)
/* The numbers of Feature's members. */
enum { NO_LIST, BYTES_LIST, FLOAT_LIST, INT64_LIST };

typedef struct {
    Slice name; /* in a record, or in the caller's list of those wanted */
    bool is_sequence;
    uint32_t list;   /* which member its values are in, once that is known */
    size_t last_row; /* where it was last seen, and one */
    Column column;   /* of lists of values, or for a sequence of lists of those */
} Feature;

typedef struct {
    Feature *features;
    uint32_t *places; /* positions in `features` and one, by open addressing */
    size_t count, most, mask, rows;
    bool is_open; /* takes every name, and not only those it was given */
} Features;

static Column *lists_of(Feature *feature)
{
    return feature->is_sequence ? feature->column.children : &feature->column;
}

static Status shape_lists(Column *column, size_t rows)
{
    shape_column(column, LIST_FORM, MESSAGE_KIND, true, rows);
    if (add_children(column, 1))
        return NO_MEMORY;
    shape_column(column->children, NULL_FORM, MESSAGE_KIND, false, rows);
    return DONE;
}

static Status add_feature(Features *all, Slice name, bool is_sequence, uint32_t *place)
{
    if (all->count == all->most || !is_utf8(name))
        return DECLINED;
    Feature *feature = &all->features[all->count++];
    *feature = (Feature){.name = name, .is_sequence = is_sequence};
    *place = (uint32_t)all->count;
    Status status = shape_lists(&feature->column, all->rows);
    return status == DONE && is_sequence ? shape_lists(lists_of(feature), all->rows) : status;
}

/* Where a name is, or would go. NULL if that takes too many probes. */
INLINE uint32_t *find_place(const Features *all, Slice name, bool is_sequence)
{
    size_t hash = (size_t)hash_text(name) + is_sequence;
    for (size_t probes = 0; probes < MOST_PROBES; probes++) {
        uint32_t *place = &all->places[(hash + probes) & all->mask];
        const Feature *feature = *place ? &all->features[*place - 1] : NULL;
        if (!feature || (feature->is_sequence == is_sequence && same_text(feature->name, name)))
            return place;
    }
    return NULL;
}

static NOINLINE Status settle_kind(Feature *feature, uint32_t list, size_t rows)
{
    if (feature->list != NO_LIST)
        return DECLINED;
    feature->list = list;
    Column *values = lists_of(feature)->children;
    Kind kind = list == BYTES_LIST ? BYTES_KIND : list == FLOAT_LIST ? FLOAT_KIND : INT64_KIND;
    shape_column(values, NUMBER_FORM, kind, false, rows);
    mark_items(values);
    values->tag = 1 << 3 | (list == BYTES_LIST ? LENGTH : list == FLOAT_LIST ? FIXED32 : VARINT);
    return DONE;
}

/* A BytesList, FloatList or Int64List. */
INLINE Status put_values(Column *values, Slice records)
{
    Status status = DONE;
    for (Record record; status == DONE && records.start < records.end;) {
        if (!(records.start = scan_record(records.start, records.end, 0, &record)))
            return DECLINED;
        if (record.tag == FIRST)
            status = values->form == TEXT_FORM ? put_text(values, values->length, record.value)
                                               : put_packed(values, record.value);
        else if (record.tag == values->tag)
            status = put_bits(values, values->length, record.number);
    }
    return status;
}

/* One Feature message. With no member it leaves a null. */
INLINE Status put_feature(const Features *all, Feature *feature, size_t slot, Slice records)
{
    Column *lists = lists_of(feature);
    Record record = {0};
    if (records.start == records.end)
        return DONE;
    if (scan_record(records.start, records.end, 0, &record) != records.end)
        return DECLINED;
    uint32_t list = record.tag >> 3;
    if (list > INT64_LIST || (record.tag & 7) != LENGTH)
        return DONE;
    Status status = LIKELY(list == feature->list) ? DONE : settle_kind(feature, list, all->rows);
    if (status == DONE)
        status = put_values(lists->children, record.value);
    return status ? status : put_list(lists, slot);
}

/* A FeatureList. */
static Status put_steps(const Features *all, Feature *feature, size_t row, Slice records)
{
    Column *steps = lists_of(feature);
    for (Record record; records.start < records.end;) {
        if (!(records.start = scan_record(records.start, records.end, 0, &record)))
            return DECLINED;
        if (record.tag != FIRST)
            continue;
        size_t slot = steps->length;
        Status status = put_feature(all, feature, slot, record.value);
        if (status)
            return status;
        steps->length = slot + 1;
    }
    return put_list(&feature->column, row);
}

INLINE Status put_entry(Features *all, size_t row, bool is_sequence, Slice records)
{
    Slice name = NOTHING, value = NOTHING;
    for (Record record; records.start < records.end;) {
        if (!(records.start = scan_record(records.start, records.end, 0, &record)))
            return DECLINED;
        if (record.tag == FIRST && name.start == name.end)
            name = record.value;
        else if (record.tag == SECOND && value.start == value.end)
            value = record.value;
        else if (record.tag == FIRST || record.tag == SECOND)
            return DECLINED;
    }
    uint32_t *place = find_place(all, name, is_sequence);
    if (UNLIKELY(place == NULL))
        return DECLINED;
    if (*place == 0) {
        Status status = all->is_open ? add_feature(all, name, is_sequence, place) : DONE;
        if (status || !all->is_open)
            return status;
    }
    Feature *feature = &all->features[*place - 1];
    if (UNLIKELY(feature->last_row > row))
        return DECLINED;
    feature->last_row = row + 1;
    return is_sequence ? put_steps(all, feature, row, value)
                       : put_feature(all, feature, row, value);
}

/* Features or FeatureLists. */
static Status put_entries(Features *all, size_t row, bool is_sequence, Slice records)
{
    Status status = DONE;
    for (Record record; status == DONE && records.start < records.end;) {
        if (!(records.start = scan_record(records.start, records.end, 0, &record)))
            return DECLINED;
        if (record.tag == FIRST)
            status = put_entry(all, row, is_sequence, record.value);
    }
    return status;
}

static Status put_examples(Features *all, const Rows *rows, bool sequences)
{
    Status status = DONE;
    for (size_t row = 0; status == DONE && row < rows->count; row++) {
        Slice records = rows->records[row];
        for (Record record; status == DONE && records.start < records.end;) {
            if (!(records.start = scan_record(records.start, records.end, 0, &record)))
                return DECLINED;
            if (record.tag == FIRST || (sequences && record.tag == SECOND))
                status = put_entries(all, row, record.tag == SECOND, record.value);
        }
    }
    return status;
}

/* Moves the columns of the features that were seen into a struct. */
static Status gather_columns(Features *all, Column *root)
{
    if (add_children(root, all->count))
        return NO_MEMORY;
    root->child_count = 0;
    for (size_t i = 0; i < all->count; i++) {
        if (all->features[i].last_row) {
            root->children[root->child_count++] = all->features[i].column;
            all->features[i].column = (Column){0};
        }
    }
    return finish_column(root, all->rows);
}

/* ---- With the GIL ---- */

static Status start_features(Features *all, PyObject *wanted)
{
    size_t size = 64;
    while (size < 2 * all->most)
        size *= 2;
    all->mask = size - 1;
    if (!(all->features = malloc((all->most + 1) * sizeof(Feature))) ||
        !(all->places = calloc(size, sizeof(uint32_t))))
        return NO_MEMORY;
    Status status = DONE;
    for (Py_ssize_t i = 0; status == DONE && !all->is_open && i < PyTuple_GET_SIZE(wanted); i++) {
        PyObject *name;
        int is_sequence;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(wanted, i), "pS", &is_sequence, &name))
            return RAISED;
        uint32_t *place = find_place(all, bytes_slice(name), is_sequence);
        status = place ? add_feature(all, bytes_slice(name), is_sequence, place) : DECLINED;
    }
    return status;
}

/* A list of (is_sequence, name, the number of Feature's member or 0), one for each column. */
static PyObject *describe_columns(const Features *all)
{
    PyObject *found = PyList_New(0);
    for (size_t i = 0; found && i < all->count; i++) {
        const Feature *feature = &all->features[i];
        if (!feature->last_row)
            continue;
        PyObject *row =
            Py_BuildValue("(Os#I)", feature->is_sequence ? Py_True : Py_False, feature->name.start,
                          (Py_ssize_t)slice_size(feature->name), feature->list);
        if (row == NULL || PyList_Append(found, row) < 0)
            Py_CLEAR(found);
        Py_XDECREF(row);
    }
    return found;
}

static PyObject *export_examples(const Features *all, Column *root)
{
    PyObject *found = describe_columns(all), *capsule = found ? export_batch(root) : NULL;
    PyObject *result = capsule ? PyTuple_Pack(2, found, capsule) : NULL;
    Py_XDECREF(found);
    Py_XDECREF(capsule);
    return result;
}

/* `wanted` is a tuple of (is_sequence, name as bytes), or None for every feature. */
PyObject *fill_examples(const Rows *rows, PyObject *wanted, bool sequences, size_t most_features)
{
    Features all = {.is_open = !PyTuple_Check(wanted), .rows = rows->count};
    all.most = all.is_open ? most_features : (size_t)PyTuple_GET_SIZE(wanted);
    Column root = {.form = STRUCT_FORM};
    Status status = start_features(&all, wanted);
    PyThreadState *thread = PyEval_SaveThread();
    if (status == DONE)
        status = put_examples(&all, rows, sequences);
    if (status == DONE)
        status = gather_columns(&all, &root);
    PyEval_RestoreThread(thread);
    PyObject *result = status ? not_done(status) : export_examples(&all, &root);
    for (size_t i = 0; i < all.count; i++)
        free_column(&all.features[i].column);
    free_column(&root);
    free(all.features);
    free(all.places);
    return result;
}
