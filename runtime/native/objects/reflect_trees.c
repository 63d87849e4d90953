/* Reflection on a message and all below it: unset required fields, and unknown fields.
 *
 * Both walks leave unopened what cannot matter, and ask Python about extensions. Their functions
 * return 0, or else -1 to stop: with an exception, or without one to leave the job to Python. */
#include "objects/extensions.h"
#include "objects/reflection.h"
#include "wire/build.h"

/* The same bytes are searched at no more levels than this, and below those are opened. */
#define MOST_SEARCHES 4

/* A thread's stack may be small, so a deeper tree is left to Python, whose walks do not recurse. */
#define LEAST_DEPTH_LEFT (DEPTH_CEILING - DEFAULT_DEPTH)

typedef struct Tree Tree;
struct Tree {
    int (*visit)(Tree *tree, Message *message, int depth); /* of a locked message */
    PyObject *ask;                                         /* about extensions, or NULL */
    bool is_complete;
    bool visits_once;
    PyObject *seen; /* the addresses of shared objects, made for the first; owned */
    int searches;   /* that found something, on the way to here */
};

/* ---- Walking ---- */

/* Returns 1 for an object that was met before. One that has a single holder cannot have been. */
static int was_seen(Tree *tree, PyObject *object)
{
    if (tree->seen == NULL && !(tree->seen = PySet_New(NULL)))
        return -1;
    Py_ssize_t before = PySet_GET_SIZE(tree->seen);
    PyObject *address = PyLong_FromVoidPtr(object);
    int status = address ? PySet_Add(tree->seen, address) : -1;
    Py_XDECREF(address);
    return status < 0 ? -1 : PySet_GET_SIZE(tree->seen) == before;
}

static int visit_message(Tree *tree, PyObject *message, int depth)
{
    if (depth < LEAST_DEPTH_LEFT || allow_signals(table_of(message)->state) < 0)
        return -1;
    int status;
    LOCKED(message, status = tree->visit(tree, (Message *)message, depth));
    return status;
}

/* `child` is borrowed from a locked holder. */
INLINE int visit_child(Tree *tree, const Field *field, PyObject *child, int depth)
{
    if (!is_instance(child, field->target->cls))
        return -1;
    bool may_recur = tree->visits_once && !has_one_reference(child) && !field->target->is_leaf;
    Py_INCREF(child);
    int status = may_recur ? was_seen(tree, child) : 0;
    if (status == 0)
        status = visit_message(tree, child, depth - 1);
    Py_DECREF(child);
    return status < 0 ? -1 : 0;
}

static int visit_items(Tree *tree, const Field *field, PyObject *items, int depth)
{
    int status = 0;
    if (PyList_CheckExact(items)) {
        for (Py_ssize_t i = 0; status == 0 && i < PyList_GET_SIZE(items); i++)
            status = visit_child(tree, field, PyList_GET_ITEM(items, i), depth);
        return status;
    }
    if (!PyDict_CheckExact(items))
        return -1;
    PyObject *child;
    for (Py_ssize_t position = 0; status == 0 && PyDict_Next(items, &position, NULL, &child);)
        status = visit_child(tree, field, child, depth);
    return status;
}

/* For a field that holds messages. */
static int visit_field(Tree *tree, Message *message, const Field *field, int depth)
{
    if (is_unopened(cell_of(message, field))) {
        PyObject *opened = read_field(message, field);
        if (opened == NULL)
            return -1;
        Py_DECREF(opened);
    }
    Cell cell = cell_of(message, field);
    if (!holds_object(cell))
        return cell.bits ? -1 : 0;
    if (field->shape == SINGULAR)
        return visit_child(tree, field, cell.object, depth);
    bool may_recur = tree->visits_once && !has_one_reference(cell.object);
    PyObject *items = Py_NewRef(cell.object);
    int status = may_recur ? was_seen(tree, items) : 0;
    if (status == 0)
        LOCKED(items, status = visit_items(tree, field, items, depth));
    Py_DECREF(items);
    return status < 0 ? -1 : 0;
}

/* ---- Required fields ---- */

/* Whether records are sure to parse, with nothing to lack. A number is, whatever it belongs to.
 * With no registry, the extensions of the message's own file are those that decoding validated. */
static bool are_harmless(const Table *table, Slice records, bool may_have_registry)
{
    while (records.start < records.end) {
        uint32_t tag = take_tag(&records.start);
        Slice value = take_value(&records.start, tag & 7);
        if ((tag & 7) != LENGTH && (tag & 7) != START_GROUP)
            continue;
        if (may_have_registry || !table->extensions || table->message_set)
            return false;
        const Field *field = find_field(table->extensions, tag >> 3);
        /* Each level takes two bytes, so a short message cannot be too deep. */
        bool is_shallow = slice_size(value) < DEFAULT_DEPTH;
        if (tag != field->tag || (field->target && (checks_extensions(table) || !is_shallow)))
            return false;
    }
    return true;
}

static NOINLINE int check_extension_values(Tree *tree, Message *message, int depth)
{
    if (!is_live(unknown_of(message)) &&
        are_harmless(table_of(message), records_in(unknown_of(message)), tree->ask != NULL))
        return 0;
    PyObject *held = tree->ask ? PyObject_CallOneArg(tree->ask, (PyObject *)message) : NULL;
    int status = held && PyTuple_CheckExact(held) ? 0 : -1;
    for (Py_ssize_t i = 0; status == 0 && i < PyTuple_GET_SIZE(held); i++) {
        PyObject *child = PyTuple_GET_ITEM(held, i);
        status = is_message(child) ? visit_message(tree, child, depth - 1) : -1;
    }
    Py_XDECREF(held);
    return status;
}

INLINE bool are_complete(const Facts *facts, int depth)
{
    return !facts->may_lack_required && !facts->has_extensions && facts->depth < depth;
}

static int check_required(Tree *tree, Message *message, int depth)
{
    const Table *table = table_of(message);
    if (table->extendable && unknown_of(message) &&
        check_extension_values(tree, message, depth) < 0)
        return -1;
    if (table->is_leaf && table->required_count == 0)
        return 0;
    for (const Field *field = table->fields; field < table->fields + table->field_count; field++) {
        if (!field->required && !field->target)
            continue;
        Cell cell = cell_of(message, field);
        if (cell.bits == 0 || cell.object == Py_None)
            tree->is_complete &= !field->required;
        else if (field->target &&
                 !(is_unopened(cell) && are_complete(&message->backing->facts, depth)) &&
                 visit_field(tree, message, field, depth) < 0)
            return -1;
    }
    return 0;
}

static PyObject *check_tree(PyObject *root, PyObject *ask)
{
    Tree tree = {.visit = check_required, .ask = ask, .is_complete = true};
    return visit_message(&tree, root, DEPTH_CEILING) < 0 ? NULL : PyBool_FromLong(tree.is_complete);
}

/* ---- Unknown fields ---- */

/* Such a number lies in an extension range, so its records stay. */
INLINE bool is_own_extension(const Table *table, uint32_t tag)
{
    return table->extensions && find_field(table->extensions, tag >> 3) != &no_field;
}

/* Whether validated records may have something to discard, at any depth. */
static bool may_have_unknown(const Table *table, const Backing *backing, Slice records)
{
    while (records.start < records.end) {
        uint32_t tag = take_tag(&records.start);
        Slice value = take_value(&records.start, tag & 7);
        const Field *field = find_field(table, tag >> 3);
        if (UNLIKELY(!accepts_tag(field, tag))
                ? !is_own_extension(table, tag)
                : may_be_stray(field, backing) ||
                      (field->target && may_have_unknown(field->child, backing, value)))
            return true;
    }
    return false;
}

static bool has_only_own_extensions(const Table *table, Slice records)
{
    while (records.start < records.end) {
        uint32_t tag = take_tag(&records.start);
        if (!is_own_extension(table, tag))
            return false;
        take_value(&records.start, tag & 7);
    }
    return true;
}

static int discard_own(Tree *tree, Message *message)
{
    const Table *table = table_of(message);
    PyObject *unknown = unknown_of(message);
    if (!is_live(unknown) && !table->extendable) {
        Py_DECREF(swap_unknown(message, NULL));
        return 0;
    }
    if (!is_live(unknown) && has_only_own_extensions(table, records_in(unknown)))
        return 0;
    PyObject *done = tree->ask ? PyObject_CallOneArg(tree->ask, (PyObject *)message) : NULL;
    Py_XDECREF(done);
    return done ? 0 : -1;
}

static int discard_in_field(Tree *tree, Message *message, const Field *field, int depth)
{
    Cell cell = cell_of(message, field);
    if (!is_unopened(cell) || tree->searches == MOST_SEARCHES)
        return visit_field(tree, message, field, depth);
    const Backing *backing = message->backing;
    if (check_unchanged(backing, cell) < 0)
        return -1;
    /* Other fields' records may lie in the span. */
    bool found = false;
    for (Slice rest = span_slice(backing, cell); !found && rest.start < rest.end;) {
        uint32_t tag = take_tag(&rest.start);
        Slice value = take_value(&rest.start, tag & 7);
        found = tag == field->tag && may_have_unknown(field->child, backing, value);
    }
    tree->searches++;
    int status = found ? visit_field(tree, message, field, depth) : 0;
    tree->searches--;
    return status;
}

static int discard_unknown(Tree *tree, Message *message, int depth)
{
    const Table *table = table_of(message);
    if (unknown_of(message) && discard_own(tree, message) < 0)
        return -1;
    if (table->is_leaf)
        return 0;
    for (const Field *field = table->fields; field < table->fields + table->field_count; field++)
        if (field->target && cell_of(message, field).bits &&
            discard_in_field(tree, message, field, depth) < 0)
            return -1;
    return 0;
}

/* Python can start again wherever this stops. */
static int discard_in_tree(PyObject *root, PyObject *ask)
{
    Tree tree = {.visit = discard_unknown, .ask = ask, .visits_once = true};
    int status = visit_message(&tree, root, DEPTH_CEILING);
    Py_XDECREF(tree.seen);
    return status;
}

/* ---- The ways in ---- */

PyObject *answer_is_initialized(State *state, PyObject *const *args)
{
    return is_own_message(state, args[0]) ? check_tree(args[0], NULL) : NULL;
}

PyObject *answer_discard_unknown_fields(State *state, PyObject *const *args)
{
    bool done = is_own_message(state, args[0]) && discard_in_tree(args[0], NULL) == 0;
    return done ? Py_NewRef(Py_None) : NULL;
}

static PyObject *py_is_initialized(PyObject *module, PyObject *args)
{
    PyObject *root, *ask;
    if (!PyArg_ParseTuple(args, "OO", &root, &ask))
        return NULL;
    PyObject *result = is_own_message(state_of(module), root) ? check_tree(root, ask) : NULL;
    return result || PyErr_Occurred() ? result : Py_NewRef(Py_None);
}

static PyObject *py_discard_unknown(PyObject *module, PyObject *args)
{
    PyObject *root, *ask;
    if (!PyArg_ParseTuple(args, "OO", &root, &ask))
        return NULL;
    bool done = is_own_message(state_of(module), root) && discard_in_tree(root, ask) == 0;
    return PyErr_Occurred() ? NULL : PyBool_FromLong(done);
}

PyMethodDef reflection_functions[] = {
    {"note_descriptors", note_descriptors, METH_VARARGS, NULL},
    {"is_initialized", py_is_initialized, METH_VARARGS, NULL},
    {"discard_unknown", py_discard_unknown, METH_VARARGS, NULL},
    {0},
};
