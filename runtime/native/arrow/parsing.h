/* Chosen features of examples, as the buffers of numpy arrays. */
#ifndef PROTOSMITH_PARSING_H
#define PROTOSMITH_PARSING_H

#include "arrow/columns.h"

/* Takes records, as bytes or memoryviews, and a tuple of `Wanted` of tensorflow/_wanted.py.
 * Gives (values, splits) for each of those, or None if it declines. Values are a bytearray of
 * numbers or a list of objects. Splits are a bytearray, which is empty if the length is fixed. */
PyObject *py_read_wanted(PyObject *module, PyObject *args);

#endif
