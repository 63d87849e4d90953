/* The module's functions for dicts and text format. Each returns None to leave its job to
 * Python. Callers are all in protosmith/_formats, which has checked the registry. */
#include "formats/formats.h"

static PyObject *none_if_declined(PyObject *result)
{
    return result || PyErr_Occurred() ? result : Py_NewRef(Py_None);
}

/* Every function takes its subject, a registry, a depth, and then `flag_count` flags. */
static int read_options(FormatOptions *options, PyObject *const *args, Py_ssize_t count,
                        bool *const *flags, Py_ssize_t flag_count)
{
    long depth = count == 3 + flag_count ? PyLong_AsLong(args[2]) : -1;
    if (depth < 0 || depth > DEPTH_CEILING)
        return PyErr_SetString(PyExc_TypeError, "expected a registry, a depth and flags"), -1;
    options->registry = args[1];
    options->max_depth = (int)depth;
    for (Py_ssize_t i = 0; i < flag_count; i++) {
        int truth = PyObject_IsTrue(args[3 + i]);
        if (truth < 0)
            return -1;
        *flags[i] = truth;
    }
    return 0;
}

/* Python has the error for any other subject. */
static bool is_writable(FormatOptions *options, PyObject *subject)
{
    return is_message(subject) && (options->root = (PyObject *)table_of(subject)->cls);
}

static PyObject *try_to_dict(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    FormatOptions o = {0};
    bool *flags[] = {&o.json, &o.print_defaults, &o.schema_names, &o.enums_as_numbers};
    if (read_options(&o, args, count, flags, 4) < 0)
        return NULL;
    return none_if_declined(is_writable(&o, args[0]) ? message_to_dict((Message *)args[0], o)
                                                     : NULL);
}

static PyObject *try_to_text(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    FormatOptions o = {0};
    bool one_line, *flags[] = {&one_line, &o.print_unknown};
    if (read_options(&o, args, count, flags, 2) < 0)
        return NULL;
    o.indent = one_line ? -1 : TEXT_INDENT;
    return none_if_declined(is_writable(&o, args[0]) ? message_to_text((Message *)args[0], o)
                                                     : NULL);
}

/* The class comes first, before the usual arguments. */
static PyObject *try_from_dict(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    FormatOptions o = {0};
    bool *flags[] = {&o.json, &o.ignore_unknown};
    if (read_options(&o, args + (count > 0), count - 1, flags, 2) < 0)
        return NULL;
    o.root = args[0];
    return none_if_declined(message_from_dict(state_of(module), args[0], args[1], o));
}

#define FAST(name) {#name, (PyCFunction)(void (*)(void))name, METH_FASTCALL, NULL}

PyMethodDef format_functions[] = {FAST(try_to_dict), FAST(try_to_text), FAST(try_from_dict), {0}};
