/* Where to_json, from_dict and the like enter C, if their options are plain. Python has the rest.
 */
#include "formats/read_dict.h"

#define WIDEST_INDENT 64

typedef struct {
    const char *name;
    bool *flag; /* NULL for `indent` */
} Keyword;

static bool read_count(PyObject *given, int most, int *count)
{
    int64_t value;
    if (!PyLong_CheckExact(given) || !read_compact_int(given, &value) || value < 0 || value > most)
        return false;
    return *count = (int)value, true;
}

static bool is_registry(State *state, PyObject *given)
{
    PyObject *answer = call_python(state, "transcode", "(sO)", "is_registry", given);
    Py_XDECREF(answer);
    return answer == Py_True;
}

INLINE bool is_named(PyObject *name, const char *word)
{
    return PyUnicode_CompareWithASCIIString(name, word) == 0;
}

static bool read_option(Job *job, const Keyword *own, PyObject *name, PyObject *given)
{
    FormatOptions *o = &job->options;
    while (own->name && !is_named(name, own->name))
        own++;
    if (own->flag)
        return *own->flag = given == Py_True, PyBool_Check(given);
    if (own->name)
        return given == Py_None || read_count(given, WIDEST_INDENT, &o->indent);
    if (is_named(name, "registry"))
        return (o->registry = given) == Py_None || is_registry(job->state, given);
    return is_named(name, "max_depth") && read_count(given, DEPTH_CEILING, &o->max_depth);
}

/* `own` are the method's keywords but for `registry` and `max_depth`, which all have. */
static bool start_job(Job *job, Table *root, const Keyword *own, PyObject *names,
                      PyObject *const *values)
{
    if (root == NULL)
        return false;
    *job = (Job){.state = root->state,
                 .root = root,
                 .options = {.registry = Py_None, .max_depth = DEFAULT_DEPTH, .indent = -1}};
    for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); i++)
        if (!read_option(job, own, PyTuple_GET_ITEM(names, i), values[i]))
            return false;
    return ensure_names(job, root) == 0;
}

static PyObject *end_job(Job *job, PyObject *result)
{
    if (result == NULL)
        clear_if_protosmith_error(job->state);
    Py_XDECREF(job->registry);
    Py_XDECREF(job->answers);
    return result;
}

static Table *table_to_write(PyObject *self) { return is_message(self) ? table_of(self) : NULL; }

#define PRINTING(o)                                                                                \
    {"print_defaults", &o.print_defaults}, {"schema_names", &o.schema_names},                      \
    {                                                                                              \
        "enums_as_numbers", &o.enums_as_numbers                                                    \
    }

PyObject *answer_to_json(PyObject *const *args, PyObject *names)
{
    Job job;
    Keyword own[] = {{"indent", NULL}, PRINTING(job.options), {0}};
    return start_job(&job, table_to_write(args[0]), own, names, args + 1)
               ? end_job(&job, message_to_json(&job, (Message *)args[0]))
               : NULL;
}

PyObject *answer_to_dict(PyObject *const *args, PyObject *names)
{
    Job job;
    Keyword own[] = {{"json", &job.options.json}, PRINTING(job.options), {0}};
    return start_job(&job, table_to_write(args[0]), own, names, args + 1)
               ? end_job(&job, message_to_dict(&job, (Message *)args[0]))
               : NULL;
}

PyObject *answer_to_text(PyObject *const *args, PyObject *names)
{
    Job job;
    Keyword own[] = {
        {"one_line", &job.options.one_line}, {"print_unknown", &job.options.print_unknown}, {0}};
    return start_job(&job, table_to_write(args[0]), own, names, args + 1)
               ? end_job(&job, message_to_text(&job, (Message *)args[0]))
               : NULL;
}

PyObject *answer_from_json(PyObject *const *args, PyObject *names)
{
    Job job;
    Keyword own[] = {{"ignore_unknown", &job.options.ignore_unknown}, {0}};
    return start_job(&job, find_table(args[0]), own, names, args + 2)
               ? end_job(&job, message_from_json(&job, args[0], args[1]))
               : NULL;
}

PyObject *answer_from_dict(PyObject *const *args, PyObject *names)
{
    Job job;
    Keyword own[] = {
        {"json", &job.options.json}, {"ignore_unknown", &job.options.ignore_unknown}, {0}};
    return start_job(&job, find_table(args[0]), own, names, args + 2)
               ? end_job(&job, message_from_dict(&job, args[0], args[1]))
               : NULL;
}

/* ---- For _messages/well_known/structs.py ---- */

static bool start_plain_job(Job *job, Table *root, int depth)
{
    bool is_started = start_job(job, root, NULL, NULL, NULL);
    job->options.max_depth = Py_MAX(0, Py_MIN(depth, DEPTH_CEILING));
    return is_started && names_of(root)->is_plain_data;
}

static PyObject *or_none(PyObject *result)
{
    return result || PyErr_Occurred() ? result : Py_NewRef(Py_None);
}

static PyObject *py_from_plain_data(PyObject *module, PyObject *args)
{
    PyObject *cls, *given, *message = NULL;
    int depth;
    Job job;
    if (!PyArg_ParseTuple(args, "OOi", &cls, &given, &depth))
        return NULL;
    if (start_plain_job(&job, ready_table(state_of(module), cls), depth))
        message = end_job(&job, message_from_plain_data(&job, cls, given));
    return or_none(message);
}

static PyObject *py_to_plain_data(PyObject *Py_UNUSED(module), PyObject *message)
{
    PyObject *data = NULL;
    Job job;
    if (start_plain_job(&job, table_to_write(message), DEPTH_CEILING))
        data = end_job(&job, message_to_dict(&job, (Message *)message));
    return or_none(data);
}

/* ---- For _formats/json/outline.py and pruning.py, which document these ---- */

typedef PyObject *Reading(Job *job, PyObject *cls, PyObject *given);

static PyObject *read_again(PyObject *module, PyObject *args, Reading *read)
{
    PyObject *cls, *given;
    int ignore_unknown;
    Job job = {.state = PyModule_GetState(module), .options = {.json = true}};
    if (!PyArg_ParseTuple(args, "OOOipO!", &cls, &given, &job.options.registry,
                          &job.options.max_depth, &ignore_unknown, &PyList_Type, &job.trail))
        return NULL;
    job.options.ignore_unknown = ignore_unknown;
    job.options.max_depth = Py_MAX(0, Py_MIN(job.options.max_depth, DEPTH_CEILING));
    job.root = ready_table(job.state, cls);
    PyObject *message = job.root && ensure_names(&job, job.root) == 0
                            ? end_job(&job, read(&job, cls, given))
                            : NULL;
    return or_none(message);
}

static PyObject *py_trace_json(PyObject *module, PyObject *args)
{
    return read_again(module, args, message_from_json);
}

static PyObject *py_trace_dict(PyObject *module, PyObject *args)
{
    return read_again(module, args, message_from_dict);
}

static PyObject *py_outline_json(PyObject *module, PyObject *args)
{
    PyObject *data;
    Py_ssize_t place;
    Job job = {.state = PyModule_GetState(module)};
    if (!PyArg_ParseTuple(args, "Sn", &data, &place))
        return NULL;
    Slice text = bytes_slice(data);
    return outline_json(&job, text, Py_MIN((size_t)place, slice_size(text)));
}

PyMethodDef format_functions[] = {
    {"from_plain_data", py_from_plain_data, METH_VARARGS, NULL},
    {"to_plain_data", py_to_plain_data, METH_O, NULL},
    {"trace_json", py_trace_json, METH_VARARGS, NULL},
    {"trace_dict", py_trace_dict, METH_VARARGS, NULL},
    {"outline_json", py_outline_json, METH_VARARGS, NULL},
    {0},
};
