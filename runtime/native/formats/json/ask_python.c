/* Values in spellings that only Python knows, which it is asked for one at a time. */
#include "formats/read_dict.h"

PyObject *ask_about(Job *job, Question question, PyObject *subject, PyObject *given)
{
    take_lock(job);
    if (job->answers == NULL && !PyErr_Occurred())
        job->answers = call_python(job->state, "transcode", "(sOOi)", "answers", job->root->cls,
                                   job->options.registry, job->options.ignore_unknown);
    PyObject *number = given && !PyErr_Occurred() ? PyLong_FromLong(question) : NULL;
    PyObject *answer =
        number ? PyObject_CallFunctionObjArgs(job->answers, number, subject, given, NULL) : NULL;
    Py_XDECREF(number);
    return answer;
}

PyObject *ask_about_text(Job *job, Question question, PyObject *subject, Slice text)
{
    take_lock(job);
    if (PyErr_Occurred())
        return NULL;
    PyObject *given = PyBytes_FromStringAndSize((const char *)text.start, text.end - text.start);
    PyObject *answer = ask_about(job, question, subject, given);
    Py_XDECREF(given);
    return answer;
}

int append_answer(Buffer *out, const Field *field, PyObject *answer)
{
    uint64_t raw = 0;
    int status = -1;
    if (answer == Py_None)
        status = LEFT_OUT;
    else if (answer && PyBytes_CheckExact(answer))
        status = field ? append_delimited(out, field, bytes_slice(answer))
                       : append(out, PyBytes_AS_STRING(answer), (size_t)PyBytes_GET_SIZE(answer));
    else if (answer && field && number_bits(field, answer, &raw))
        status = append_number(out, field, raw);
    Py_XDECREF(answer);
    return status;
}

/* ---- In dicts ---- */

INLINE bool is_json_scalar(PyObject *given)
{
    return PyUnicode_CheckExact(given) || PyFloat_CheckExact(given) || PyLong_CheckExact(given) ||
           PyBool_Check(given) || given == Py_None;
}

int read_odd_scalar(Reader *reader, const Field *field, PyObject *given)
{
    if (!is_json_scalar(given))
        return PyDict_CheckExact(given) || PyList_CheckExact(given) ? -1 : NOT_PLAIN;
    int status = append_answer(&reader->out, field,
                               ask_about(reader->out.job, VALUE_OF, field->spec, given));
    return status == LEFT_OUT ? NOT_PLAIN : status;
}

/* A valid one leaves its map to Python, which can tell whether it repeats another. */
int check_odd_key(Reader *reader, const Field *key, PyObject *given)
{
    if (!is_json_scalar(given))
        return NOT_PLAIN;
    PyObject *answer = ask_about(reader->out.job, KEY_OF, key->spec, given);
    return answer ? (Py_DECREF(answer), NOT_PLAIN) : -1;
}

void note_item(Reader *reader, PyObject *container, Py_ssize_t index)
{
    Job *job = reader->out.job;
    clear_if_protosmith_error(job->state);
    PyObject *step =
        job->trail && !PyErr_Occurred() ? Py_BuildValue("(On)", container, index) : NULL;
    if (step)
        PyList_Append(job->trail, step);
    Py_XDECREF(step);
}
