/* Reaching the live values of extensions: see extensions.h. */
#include "objects/extensions.h"

PyObject *call_live(PyObject *records, const char *name, const char *format, ...)
{
    Py_INCREF(records);
    va_list values;
    va_start(values, format);
    PyObject *result = call_attribute(records, name, format, values);
    va_end(values);
    Py_DECREF(records);
    return result;
}

PyObject *map_holders(PyObject *records, PyObject **values, FromHolder make, void *context,
                      int depth)
{
    PyObject *by_extension = PyObject_GetAttrString(records, "values");
    *values = by_extension ? PyDict_Values(by_extension) : NULL;
    Py_XDECREF(by_extension);
    PyObject *results = *values ? PyList_New(0) : NULL;
    for (Py_ssize_t i = 0; results && i < PyList_GET_SIZE(*values); i++) {
        PyObject *holder = PyObject_GetAttrString(PyList_GET_ITEM(*values, i), "holder");
        PyObject *result = holder ? make((Message *)holder, context, depth) : NULL;
        if (result == NULL || PyList_Append(results, result) < 0)
            Py_CLEAR(results);
        Py_XDECREF(result);
        Py_XDECREF(holder);
    }
    if (results == NULL)
        Py_CLEAR(*values);
    return results;
}
