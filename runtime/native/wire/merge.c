/* Merging validated bytes into a message that is in use.
 *
 * Memory can run out, or a signal come, half way. So each change is noted before it is made,
 * and undoing the changes allocates nothing. */
#include "objects/extensions.h"
#include "wire/build.h"

typedef enum { SET_FIELD, GREW_LIST, SET_KEY, GREW_UNKNOWN } Action;

/* Owns its references. */
typedef struct {
    Action action;
    PyObject *target; /* a message, list or dict */
    const Field *field;
    PyObject *key;
    PyObject *old;   /* the value before, or NULL */
    Py_ssize_t size; /* before it grew */
} Change;

#define FEW_CHANGES 24

typedef struct {
    Backing *backing;
    Change *changes; /* `few`, until they outgrow it */
    Change *few;
    size_t count, capacity;
    bool met_live; /* a message with live extensions */
} Merge;

/* ---- Undoing ---- */

static int note(Merge *merge, Change change)
{
    if (merge->count == merge->capacity) {
        size_t capacity = 2 * merge->capacity;
        Change *old = merge->changes == merge->few ? NULL : merge->changes;
        Change *changes = PyMem_Realloc(old, capacity * sizeof(Change));
        if (changes == NULL)
            return PyErr_NoMemory(), -1;
        if (old == NULL)
            memcpy(changes, merge->few, merge->count * sizeof(Change));
        merge->changes = changes, merge->capacity = capacity;
    }
    Py_INCREF(change.target);
    Py_XINCREF(change.key);
    Py_XINCREF(change.old);
    merge->changes[merge->count++] = change;
    return 0;
}

/* Not by slicing, which allocates. */
static void shorten_list(PyObject *list, Py_ssize_t size)
{
    while (PyList_GET_SIZE(list) > size) {
        PyObject *last = PyList_GET_ITEM(list, PyList_GET_SIZE(list) - 1);
        Py_SET_SIZE(list, PyList_GET_SIZE(list) - 1);
        publish(&PyList_GET_ITEM(list, PyList_GET_SIZE(list)), NULL);
        Py_DECREF(last);
    }
}

static void shorten_unknown(Message *message, Py_ssize_t size)
{
    PyObject *unknown = unknown_of(message);
    if (size == 0 && !is_live(unknown))
        Py_XDECREF(swap_unknown(message, NULL));
    else if (unknown && PyByteArray_GET_SIZE(unknown) > size)
        Py_SET_SIZE(unknown, size);
}

static void undo(const Change *change)
{
    PyObject *target = change->target;
    if (change->action == SET_FIELD)
        store_cell((Message *)target, change->field, Py_XNewRef(change->old));
    else if (change->action == GREW_LIST)
        shorten_list(target, change->size);
    else if (change->action == GREW_UNKNOWN)
        shorten_unknown((Message *)target, change->size);
    else if ((change->old ? PyDict_SetItem(target, change->key, change->old)
                          : PyDict_DelItem(target, change->key)) < 0)
        PyErr_Clear();
}

static void undo_all(const Merge *merge)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    for (size_t i = merge->count; i-- > 0;)
        LOCKED(merge->changes[i].target, undo(&merge->changes[i]));
    PyErr_Restore(type, value, traceback);
}

static void forget_all(Merge *merge)
{
    for (size_t i = 0; i < merge->count; i++) {
        Py_DECREF(merge->changes[i].target);
        Py_XDECREF(merge->changes[i].key);
        Py_XDECREF(merge->changes[i].old);
    }
    if (merge->changes != merge->few)
        PyMem_Free(merge->changes);
}

/* ---- Changing ---- */

static int merge_records(Merge *merge, Message *message, Slice records);

/* Steals `value`, which may be NULL. */
static int set_field(Merge *merge, Message *message, const Field *field, PyObject *value)
{
    const Field *chosen = field->oneof ? chosen_member(message, field) : NULL;
    Change change = {
        .action = SET_FIELD, .target = (PyObject *)message, .field = chosen ? chosen : field};
    int status = value ? 0 : -1;
    if (status == 0 && is_unopened(cell_of(message, change.field))) {
        PyObject *opened = read_field(message, change.field);
        status = opened ? 0 : -1;
        Py_XDECREF(opened);
    }
    Cell old = cell_of(message, change.field);
    change.old = holds_object(old) ? old.object : NULL;
    if (status < 0 || note(merge, change) < 0)
        return Py_XDECREF(value), -1;
    store_cell(message, field, value);
    return 0;
}

static int merge_child(Merge *merge, Message *message, const Field *field, Slice records)
{
    PyObject *child = read_field(message, field);
    if (child == NULL)
        return -1;
    int status;
    if (child == Py_None)
        status = set_field(merge, message, field,
                           build_message(field->child->cls, merge->backing, records));
    else
        LOCKED(child, status = merge_records(merge, (Message *)child, records));
    Py_DECREF(child);
    return status;
}

static int extend_list(Merge *merge, PyObject *list, PyObject *items)
{
    bool is_noted = merge->count && merge->changes[merge->count - 1].target == list;
    if (!is_noted &&
        note(merge, (Change){.action = GREW_LIST, .target = list, .size = PyList_GET_SIZE(list)}) <
            0)
        return -1;
    return PyList_SetSlice(list, PY_SSIZE_T_MAX, PY_SSIZE_T_MAX, items);
}

static int update_dict(Merge *merge, PyObject *dict, PyObject *items)
{
    PyObject *key, *value;
    for (Py_ssize_t position = 0; PyDict_Next(items, &position, &key, &value);) {
        Change change = {.action = SET_KEY, .target = dict, .key = key, .old = get_item(dict, key)};
        int status = PyErr_Occurred() ? -1 : note(merge, change);
        Py_XDECREF(change.old);
        if (status < 0 || PyDict_SetItem(dict, key, value) < 0)
            return -1;
    }
    return 0;
}

static int merge_items(Merge *merge, Message *message, const Field *field, Slice records)
{
    PyObject *container = read_field(message, field);
    Cell span = widen_span((Cell){NULL}, merge->backing, records.start, records.end);
    PyObject *items = container ? build_field(field, merge->backing, span) : NULL;
    int status =
        items ? (field->shape == MAP ? update_dict : extend_list)(merge, container, items) : -1;
    Py_XDECREF(items);
    Py_XDECREF(container);
    return status;
}

/* Whether the field has nothing to merge with, and can point into the new bytes. */
INLINE bool can_stay_unopened(const Merge *merge, const Message *message, const Field *field)
{
    return message->cells[field->cell].bits == 0 &&
           (message->backing == NULL || message->backing == merge->backing);
}

static int set_unopened(Merge *merge, Message *message, const Field *field, Slice records)
{
    Change change = {.action = SET_FIELD, .target = (PyObject *)message, .field = field};
    if (note(merge, change) < 0)
        return -1;
    if (message->backing == NULL)
        message->backing = retain_backing(merge->backing);
    message->cells[field->cell] =
        widen_span((Cell){NULL}, merge->backing, records.start, records.end);
    if (field->oneof)
        message->cells[field->cell + 1].bits = choice_of(field);
    return 0;
}

/* As `skip_run`, for a tag of any size and wire type. */
INLINE const Byte *skip_whole_run(const Field *field, uint32_t tag, const Byte *p, const Byte *end)
{
    p = skip_run(field, tag, p, end);
    for (const Byte *next = p; !field->closed && p < end && take_tag(&next) == tag; p = next)
        take_value(&next, tag & 7);
    return p;
}

static int merge_records(Merge *merge, Message *message, Slice records)
{
    PyObject *unknown = unknown_of(message);
    merge->met_live |= is_live(unknown);
    int status = note(merge, (Change){.action = GREW_UNKNOWN,
                                      .target = (PyObject *)message,
                                      .size = unknown ? PyByteArray_GET_SIZE(unknown) : 0});
    for (const Byte *p = records.start; status >= 0 && p < records.end;) {
        const Byte *record = p;
        uint32_t tag = take_tag(&p);
        const Field *field = find_field(table_of(message), tag >> 3);
        if ((status = allow_signals(table_of(message)->state)) < 0 ||
            (status = set_aside(message, field, merge->backing, tag, record, &p)) != 0)
            continue;
        if (!field->lazy) {
            status = set_field(merge, message, field, build_scalar(field, merge->backing, &p));
        } else if (can_stay_unopened(merge, message, field)) {
            p = skip_whole_run(field, tag, p, records.end);
            status = set_unopened(merge, message, field, (Slice){record, p});
        } else if (field->shape == SINGULAR) {
            status = merge_child(merge, message, field, take_value(&p, tag & 7));
        } else {
            p = skip_whole_run(field, tag, p, records.end);
            status = merge_items(merge, message, field, (Slice){record, p});
        }
    }
    return status < 0 ? -1 : 0;
}

static int merge_bytes(Merge *merge, Message *message, PyObject *bytes, int max_depth)
{
    if (!(merge->backing = validate(table_of(message), bytes, max_depth)))
        return -1;
    int status;
    LOCKED(message, status = merge_records(merge, message, whole_slice(merge->backing)));
    release_backing(merge->backing);
    return status;
}

/* Gives a message's live extensions what was added to its records from `start` on. */
static int merge_additions(Merge *merge, Message *message, Py_ssize_t start, PyObject *done,
                           int max_depth)
{
    PyObject *records;
    LOCKED(message, records = Py_XNewRef(unknown_of(message)));
    PyObject *pairs = is_live(records)
                          ? call_live(records, "additions", "(nOi)", start, done, max_depth)
                          : PyList_New(0);
    Py_XDECREF(records);
    int status = pairs ? 0 : -1;
    for (Py_ssize_t i = 0; status == 0 && i < PyList_GET_SIZE(pairs); i++) {
        PyObject *pair = PyList_GET_ITEM(pairs, i);
        status = merge_bytes(merge, (Message *)PyTuple_GET_ITEM(pair, 0), PyTuple_GET_ITEM(pair, 1),
                             max_depth);
    }
    Py_XDECREF(pairs);
    return status;
}

/* The changes grow meanwhile, and so bring the extensions within extensions. */
static NOINLINE int merge_live_values(Merge *merge, int max_depth)
{
    PyObject *done = PyDict_New();
    int status = done ? 0 : -1;
    for (size_t i = 0; status == 0 && i < merge->count; i++) {
        Change change = merge->changes[i];
        if (change.action == GREW_UNKNOWN)
            status = merge_additions(merge, (Message *)change.target, change.size, done, max_depth);
    }
    Py_XDECREF(done);
    return status;
}

int merge_message(Message *message, PyObject *bytes, int max_depth)
{
    Change few[FEW_CHANGES];
    Merge merge = {.changes = few, .few = few, .capacity = FEW_CHANGES};
    int status = merge_bytes(&merge, message, bytes, max_depth);
    if (status == 0 && merge.met_live)
        status = merge_live_values(&merge, max_depth);
    if (status < 0)
        undo_all(&merge);
    forget_all(&merge);
    return status;
}
