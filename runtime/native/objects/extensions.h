/* Extensions whose values a program holds. _engine/live_extensions.py has the rules.
 *
 * A message that has any keeps its unknown fields in a LiveRecords. That is a subclass of
 * bytearray, which also holds each value in a message of one field: its holder. Such a message is
 * always tracked. Every function here that is not inline runs Python code. */
#ifndef PROTOSMITH_EXTENSIONS_H
#define PROTOSMITH_EXTENSIONS_H

#include "message.h"

/* `unknown` may be NULL. */
INLINE bool is_live(PyObject *unknown) { return unknown && !PyByteArray_CheckExact(unknown); }

INLINE bool checks_extensions(const Table *table) { return LOAD_ACQUIRE(table->checks_extensions); }

/* Calls a method of live records, which it holds meanwhile. `format` builds a tuple. */
PyObject *call_live(PyObject *records, const char *name, const char *format, ...);

/* Sets `values` to a new list of the live values, or to NULL on failure. Returns a list of what
 * `make` gives for each one's holder; or NULL, with an exception if `make` left one. */
typedef PyObject *(*FromHolder)(Message *holder, void *context, int depth);
PyObject *map_holders(PyObject *records, PyObject **values, FromHolder make, void *context,
                      int depth);

#endif
