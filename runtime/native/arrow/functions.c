/* The module's functions for Arrow tables and numpy arrays. Each gives None if it declines. */
#include "arrow/columns.h"
#include "arrow/import.h"
#include "arrow/parsing.h"

PyObject *not_done(Status status)
{
    if (status == DECLINED)
        Py_RETURN_NONE;
    return status == NO_MEMORY ? PyErr_NoMemory() : NULL;
}

/* Gives a capsule. `most_bytes` limits the records' total size, unless it is negative. */
static PyObject *py_fill_columns(PyObject *module, PyObject *args)
{
    PyObject *parts, *run_class, *cls, *plans;
    int depth;
    Py_ssize_t most_bytes;
    if (!PyArg_ParseTuple(args, "OOOO!in", &parts, &run_class, &cls, &PyTuple_Type, &plans, &depth,
                          &most_bytes))
        return NULL;
    const Table *table = ready_table(state_of(module), cls);
    Rows rows = {0};
    Column root = {.form = STRUCT_FORM};
    Status status = table ? gather_rows(&rows, parts, run_class) : RAISED;
    if (status == DONE && rows.size > (size_t)most_bytes)
        status = DECLINED;
    if (status == DONE && read_plan(&root, table, plans, rows.count) < 0)
        status = RAISED;
    if (status == DONE)
        status = fill_rows(&root, &rows, depth);
    PyObject *result = status ? not_done(status) : export_batch(&root);
    free_column(&root);
    free_rows(&rows);
    return result;
}

/* Gives a description of the columns, and a capsule. */
static PyObject *py_fill_examples(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *parts, *run_class, *wanted;
    int sequences;
    unsigned int most_features;
    if (!PyArg_ParseTuple(args, "OOOpI", &parts, &run_class, &wanted, &sequences, &most_features))
        return NULL;
    Rows rows = {0};
    Status status = gather_rows(&rows, parts, run_class);
    PyObject *result =
        status ? not_done(status) : fill_examples(&rows, wanted, sequences, most_features);
    free_rows(&rows);
    return result;
}

static PyObject *py_field_array(PyObject *Py_UNUSED(module), PyObject *const *args,
                                Py_ssize_t count)
{
    if (count != 4)
        return PyErr_BadArgument(), NULL;
    return field_array(args[0], args[1], args[2], args[3]);
}

PyMethodDef arrow_functions[] = {
    {"field_array", (PyCFunction)(void (*)(void))py_field_array, METH_FASTCALL, NULL},
    {"fill_columns", py_fill_columns, METH_VARARGS, NULL},
    {"fill_examples", py_fill_examples, METH_VARARGS, NULL},
    {"read_wanted", py_read_wanted, METH_VARARGS, NULL},
    {"import_rows", py_import_rows, METH_VARARGS, NULL},
    {0},
};
