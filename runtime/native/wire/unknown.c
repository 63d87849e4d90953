/* Writing unknown fields and extensions. Python knows which are edited and which are checked. */
#include "objects/extensions.h"
#include "wire/output.h"

/* Steals `answer`, which may be NULL. Python words every fault. */
static int require(State *state, PyObject *answer)
{
    Py_XDECREF(answer);
    clear_if_protosmith_error(state);
    return answer == Py_True ? 0 : -1;
}

/* Whether validating a message's unknown fields shows that no extension lacks a required field.
 * If not, there may be an exception. */
static bool is_plainly_complete(const Table *table, PyObject *bytes)
{
    if (!checks_extensions(table))
        return true;
    PyObject *cls = call_python(table->state, "extension_checker", "(O)", table->cls);
    Table *checker = cls && cls != Py_None ? ready_table(table->state, cls) : NULL;
    Backing *backing = checker ? validate(checker, bytes, DEFAULT_DEPTH) : NULL;
    bool is_complete =
        backing && !backing->facts.may_lack_required && !backing->facts.has_extensions;
    release_backing(backing);
    Py_XDECREF(cls);
    clear_if_protosmith_error(table->state);
    return is_complete;
}

int check_unknown_fields(const Output *out, const Table *table, size_t size)
{
    if (out->partial || !checks_extensions(table))
        return 0;
    PyObject *bytes = PyBytes_FromStringAndSize((const char *)out->cursor, (Py_ssize_t)size);
    int status = bytes && is_plainly_complete(table, bytes) ? 0 : -1;
    if (status < 0 && !PyErr_Occurred())
        status = require(table->state, call_python(table->state, "are_complete_records", "(OO)",
                                                   table->spec, bytes));
    Py_XDECREF(bytes);
    return status;
}

/* `bytes` are its live `records`, with their edits. */
static int check_live(Message *message, PyObject *records, PyObject *bytes, bool is_as_read)
{
    State *state = table_of(message)->state;
    if ((is_as_read || require(state, call_live(records, "are_checked_as_bytes", "()")) == 0) &&
        is_plainly_complete(table_of(message), bytes))
        return 0;
    return PyErr_Occurred()
               ? -1
               : require(state, call_python(state, "has_complete_extensions", "(O)", message));
}

/* Uses the room in front of what is written, and leaves the output as it was. */
static PyObject *encode_holder(Message *holder, void *context, int depth)
{
    Output *out = context;
    size_t mark = buffered(out), least_piece = out->least_piece;
    bool partial = out->partial;
    out->least_piece = SIZE_MAX, out->partial = true;
    int status = put_message(out, holder, depth);
    out->least_piece = least_piece, out->partial = partial;
    const Byte *start = out->cursor;
    out->cursor = out->end - mark;
    return status < 0 ? NULL : PyBytes_FromStringAndSize((const char *)start, out->cursor - start);
}

/* Whether each value's holder encodes to what it was read from; or -1. */
static int are_as_read(PyObject *values, PyObject *encodings)
{
    int same = 1;
    for (Py_ssize_t i = 0; same == 1 && i < PyList_GET_SIZE(values); i++) {
        PyObject *read = PyObject_GetAttrString(PyList_GET_ITEM(values, i), "as_read");
        same = read ? PyObject_RichCompareBool(read, PyList_GET_ITEM(encodings, i), Py_EQ) : -1;
        Py_XDECREF(read);
    }
    return same;
}

/* Declines if the records have an extension that no registry may know. */
static int check_nameable(State *state, PyObject *records)
{
    PyObject *introduced = call_live(records, "introduced", "()");
    int status = introduced && PyList_GET_SIZE(introduced) == 0 ? 0 : -1;
    Py_XDECREF(introduced);
    clear_if_protosmith_error(state);
    return status;
}

/* The caller holds `records`. */
static int put_live(Output *out, Message *message, PyObject *records, int depth)
{
    if (out->for_format && check_nameable(out->root->state, records) < 0)
        return -1;
    PyObject *values, *encodings = map_holders(records, &values, encode_holder, out, depth);
    int is_as_read = encodings ? are_as_read(values, encodings) : -1;
    PyObject *bytes = is_as_read < 0 ? NULL
                      : is_as_read   ? PyBytes_FromObject(records)
                                     : call_live(records, "spliced", "(OOO)", values, encodings,
                                                 out->deterministic ? Py_True : Py_False);
    Py_XDECREF(values);
    Py_XDECREF(encodings);
    if (bytes == NULL)
        return clear_if_protosmith_error(out->root->state), -1;
    int status = put_owned(out, bytes, bytes_slice(bytes));
    if (status == 0 && !out->partial)
        status = check_live(message, records, bytes, is_as_read);
    Py_DECREF(bytes);
    return status;
}

int put_unknown_fields(Output *out, Message *message, int depth)
{
    const Table *table = table_of(message);
    PyObject *unknown = unknown_of(message);
    if (!is_live(unknown)) {
        size_t size = (size_t)PyByteArray_GET_SIZE(unknown);
        return put_bytes(out, PyByteArray_AS_STRING(unknown), size) < 0
                   ? -1
                   : check_unknown_fields(out, table, size);
    }
    Py_INCREF(unknown);
    int status = put_live(out, message, unknown, depth);
    Py_DECREF(unknown);
    return status;
}
