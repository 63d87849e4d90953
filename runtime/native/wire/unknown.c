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
    Source *source = checker ? validate(checker, bytes, DEFAULT_DEPTH) : NULL;
    bool is_complete = source && !source->facts.may_lack_required && !source->facts.has_extensions;
    release_source(source);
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
static int check_live(Message *message, PyObject *records, PyObject *bytes)
{
    State *state = table_of(message)->state;
    if (require(state, call_live(records, "are_checked_as_bytes", "()")) == 0 &&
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

/* The caller holds `records`. */
static int put_live(Output *out, Message *message, PyObject *records, int depth)
{
    PyObject *values, *encodings = map_holders(records, &values, encode_holder, out, depth);
    PyObject *bytes = encodings ? call_live(records, "spliced", "(NNO)", values, encodings,
                                            out->deterministic ? Py_True : Py_False)
                                : NULL;
    if (bytes == NULL)
        return clear_if_protosmith_error(out->root->state), -1;
    int status = put_owned(out, bytes, bytes_slice(bytes));
    if (status == 0 && !out->partial)
        status = check_live(message, records, bytes);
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
