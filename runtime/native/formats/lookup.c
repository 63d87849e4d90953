/* Finding the types that Any values and extensions name, as _formats/lookup.py does. */
#include "formats/formats.h"

/* An item of one of the registry's dicts, or NULL. Steals `key`, which may be NULL. */
static PyObject *look_up(Job *job, const char *index, PyObject *key)
{
    const FormatOptions *options = &job->options;
    if (key && job->registry == NULL)
        job->registry =
            options->registry != Py_None
                ? Py_NewRef(options->registry)
                : call_python(job->state, "transcode", "(sO)", "registry_around", job->root->cls);
    PyObject *dict = key && job->registry ? PyObject_GetAttrString(job->registry, index) : NULL;
    PyObject *found = dict ? get_item(dict, key) : NULL;
    Py_XDECREF(dict);
    Py_XDECREF(key);
    return found;
}

/* Steals `cls`, which may be NULL. */
static PyObject *made_ready(State *state, PyObject *cls, PyObject *extension)
{
    Table *table = cls ? ready_table(state, cls) : NULL;
    if (table && (has_names(table) || prepare_names(table, extension) == 0))
        return cls;
    Py_XDECREF(cls);
    return NULL;
}

PyObject *packed_class(Job *job, Slice type_url)
{
    take_lock(job);
    Slice name = {type_url.end, type_url.end};
    while (name.start > type_url.start && name.start[-1] != '/')
        name.start--;
    if (name.start == type_url.start)
        return NULL;
    return made_ready(job->state, look_up(job, "_messages", make_valid_string(name)), Py_None);
}

/* Steals `extension`, which may be NULL. */
static PyObject *holder_of(State *state, PyObject *extension)
{
    if (extension == NULL)
        return NULL;
    PyObject *cls = made_ready(state, PyObject_GetAttrString(extension, "_holder"), extension);
    Py_DECREF(extension);
    return cls;
}

PyObject *extension_at(Job *job, const Table *table, uint32_t number)
{
    take_lock(job);
    PyObject *key = Py_BuildValue("(NI)", PyObject_GetAttrString(table->spec, "full_name"), number);
    return holder_of(job->state, look_up(job, "_by_number", key));
}

/* An extension of another class is a miss, even if that is another version of this one. */
PyObject *extension_named(Job *job, const Table *table, Slice name)
{
    take_lock(job);
    PyObject *extension = look_up(job, "_extensions", make_valid_string(name));
    PyObject *extendee = extension ? PyObject_GetAttrString(extension, "extendee") : NULL;
    if (extendee != (PyObject *)table->cls)
        Py_CLEAR(extension);
    Py_XDECREF(extendee);
    return holder_of(job->state, extension);
}
