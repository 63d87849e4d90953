/* The plainest calls of protosmith.reflect, whose functions of the same names have the rules.
 *
 * An answer is given the call's arguments, and returns NULL without an exception to pass it on. */
#ifndef PROTOSMITH_REFLECTION_H
#define PROTOSMITH_REFLECTION_H

#include "wire/wire.h"

/* reflect_fields.c */
PyObject *answer_all_fields(State *state, PyObject *const *args);
PyObject *answer_get_field(State *state, PyObject *const *args);
PyObject *answer_has_field(State *state, PyObject *const *args);
PyObject *answer_set_field(State *state, PyObject *const *args);
PyObject *answer_clear_field(State *state, PyObject *const *args);
PyObject *answer_which_oneof(State *state, PyObject *const *args);
PyObject *note_descriptors(PyObject *module, PyObject *args);

/* reflect_trees.c */
PyObject *answer_is_initialized(State *state, PyObject *const *args);
PyObject *answer_discard_unknown_fields(State *state, PyObject *const *args);

extern PyMethodDef reflection_functions[];

/* A message of another import of the package is none to this one. */
INLINE bool is_own_message(const State *state, PyObject *object)
{
    return is_message(object) && table_of(object)->state == state;
}

/* For unknown fields that are not live. */
INLINE Slice records_in(PyObject *unknown)
{
    const Byte *start = (const Byte *)PyByteArray_AS_STRING(unknown);
    return (Slice){start, start + PyByteArray_GET_SIZE(unknown)};
}

#endif
