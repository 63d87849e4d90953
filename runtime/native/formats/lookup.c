/* Finding the types that Any values and extensions name, as _formats/lookup.py does. */
#include "formats/formats.h"

/* An item of one of the registry's dicts, or NULL. Steals `key`, which may be NULL. */
static PyObject *look_up(Lookup *lookup, const char *index, PyObject *key)
{
    const FormatOptions *options = &lookup->options;
    if (key && lookup->registry == NULL)
        lookup->registry =
            options->registry != Py_None
                ? Py_NewRef(options->registry)
                : call_python(lookup->state, "transcode", "(sO)", "registry_around", options->root);
    PyObject *dict =
        key && lookup->registry ? PyObject_GetAttrString(lookup->registry, index) : NULL;
    PyObject *found = dict ? Py_XNewRef(PyDict_GetItemWithError(dict, key)) : NULL;
    Py_XDECREF(dict);
    Py_XDECREF(key);
    return found;
}

/* Steals `cls`, which may be NULL. */
static PyObject *made_ready(State *state, PyObject *cls, PyObject *extension)
{
    Table *table = cls ? ready_table(state, cls) : NULL;
    if (table && (names_of(table) || prepare_names(table, extension) == 0))
        return cls;
    Py_XDECREF(cls);
    return NULL;
}

PyObject *packed_class(Lookup *lookup, Slice type_url)
{
    Slice name = {type_url.end, type_url.end};
    while (name.start > type_url.start && name.start[-1] != '/')
        name.start--;
    if (name.start == type_url.start)
        return NULL;
    return made_ready(lookup->state, look_up(lookup, "_messages", make_valid_string(name)),
                      Py_None);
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

PyObject *extension_at(Lookup *lookup, const Table *table, uint32_t number)
{
    PyObject *key = Py_BuildValue("(NI)", PyObject_GetAttrString(table->spec, "full_name"), number);
    return holder_of(lookup->state, look_up(lookup, "_by_number", key));
}

/* An extension of another class is a miss, even if that is another version of this one. */
PyObject *extension_named(Lookup *lookup, const Table *table, Slice name)
{
    PyObject *extension = look_up(lookup, "_extensions", make_valid_string(name));
    PyObject *extendee = extension ? PyObject_GetAttrString(extension, "extendee") : NULL;
    if (extendee != (PyObject *)table->cls)
        Py_CLEAR(extension);
    Py_XDECREF(extendee);
    return holder_of(lookup->state, extension);
}
