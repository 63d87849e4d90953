/* The values of a dict that are held back, and put into the message once it is decoded. */
#include "formats/read_dict.h"

/* Steals `step`, which may be NULL. */
static int add_step(PyObject *steps, PyObject *step)
{
    int status = step ? PyList_Append(steps, step) : -1;
    Py_XDECREF(step);
    return status;
}

static int add_steps(const Reader *reader, PyObject *steps, const Place *place)
{
    if ((place->parent && add_steps(reader, steps, place->parent) < 0) ||
        add_step(steps, PyLong_FromLong((long)place->field->index)) < 0)
        return -1;
    if (place->item < 0)
        return 0;
    if (place->field->shape == REPEATED)
        return add_step(steps, PyLong_FromSsize_t(place->item));
    const Byte *key = reader->out.start + place->item;
    return add_step(steps, take_scalar(&place->field->child->fields[0], &key));
}

int hold(Reader *reader, const Place *place, PyObject *value)
{
    if (value && reader->held == NULL)
        reader->held = PyList_New(0);
    PyObject *steps = value && reader->held ? PyList_New(0) : NULL;
    if (steps && (add_steps(reader, steps, place) < 0 || PyList_Append(steps, value) < 0))
        Py_CLEAR(steps);
    Py_XDECREF(value);
    return add_step(reader->held, steps);
}

INLINE const Field *field_at(PyObject *message, PyObject *step)
{
    return &table_of(message)->fields[PyLong_AsLong(step)];
}

static int put_held(PyObject *message, PyObject *steps)
{
    PyObject **step = &PyList_GET_ITEM(steps, 0), **last = step + PyList_GET_SIZE(steps) - 2;
    PyObject *at = Py_NewRef(message);
    for (; at && step < last; step++)
        Py_SETREF(at, is_message(at) ? read_field((Message *)at, field_at(at, *step))
                                     : PyObject_GetItem(at, *step));
    int status = at == NULL       ? -1
                 : is_message(at) ? assign_field((Message *)at, field_at(at, *last), last[1])
                                  : PyObject_SetItem(at, *last, last[1]);
    Py_XDECREF(at);
    return status;
}

PyObject *ask_python(Reader *reader, const char *method, const Field *field, PyObject *given,
                     int depth)
{
    const Job *job = reader->out.job;
    if (reader->is_alone)
        return NULL;
    if (reader->python == NULL)
        reader->python =
            call_python(job->state, "transcode", "(sOOii)", "PartReader", job->root->cls,
                        job->options.registry, reader->json, reader->ignore_unknown);
    return reader->python
               ? PyObject_CallMethod(reader->python, method, "OOi", field->spec, given, depth)
               : NULL;
}

PyObject *finish_root(Reader *reader, PyObject *cls, size_t start, PyObject *outer, int status)
{
    PyObject *held = reader->held;
    PyObject *message = status == 0 ? take_message(&reader->out, start, cls) : NULL;
    for (Py_ssize_t i = 0; message && held && i < PyList_GET_SIZE(held); i++)
        if (put_held(message, PyList_GET_ITEM(held, i)) < 0)
            Py_CLEAR(message);
    Py_XSETREF(reader->held, outer);
    return message;
}
