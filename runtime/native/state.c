/* The module's state, and calling Python through it. */
#include "objects/free_lists.h"

#define LARGEST_KEPT (8 << 20)

#if FREE_THREADED
THREAD_LOCAL uint32_t thread_steps;
#endif

PyObject *call_attribute(PyObject *owner, const char *name, const char *format, va_list values)
{
    PyObject *arguments = Py_VaBuildValue(format, values);
    if (arguments && owner == NULL)
        PyErr_SetString(PyExc_RuntimeError, "protosmith's native engine is not set up");
    PyObject *function = arguments && owner ? PyObject_GetAttrString(owner, name) : NULL;
    PyObject *result = function ? PyObject_Call(function, arguments, NULL) : NULL;
    Py_XDECREF(function);
    Py_XDECREF(arguments);
    return result;
}

PyObject *call_python(State *state, const char *name, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    PyObject *result = call_attribute(state->callbacks, name, format, values);
    va_end(values);
    return result;
}

void clear_if_protosmith_error(State *state)
{
    if (PyErr_Occurred() && state->error_class && PyErr_ExceptionMatches(state->error_class))
        PyErr_Clear();
}

int read_parts(PyObject *parts, const char *format, const char *const *names, ...)
{
    PyObject *nothing = PyTuple_New(0);
    va_list results;
    va_start(results, names);
    int done =
        nothing && PyArg_VaParseTupleAndKeywords(nothing, parts, format, (char **)names, results);
    va_end(results);
    Py_XDECREF(nothing);
    return done ? 0 : -1;
}

INLINE Spare swap_spare(State *state, SpareSlot slot, Spare spare)
{
#if FREE_THREADED
    size_t set = PyThreadState_GetID(PyThreadState_Get()) % SPARE_SETS;
    /* Nobody waits. A mutex can be handed to a thread that a fork then leaves behind. */
    if (_Py_atomic_exchange_int(&state->spares[set].is_busy, 1))
        return spare;
#else
    size_t set = 0;
#endif
    Spare old = state->spares[set].slots[slot];
    state->spares[set].slots[slot] = spare;
#if FREE_THREADED
    _Py_atomic_store_int_release(&state->spares[set].is_busy, 0);
#endif
    return old;
}

Spare take_spare(State *state, SpareSlot slot) { return swap_spare(state, slot, (Spare){0}); }

void give_spare(State *state, SpareSlot slot, Spare spare)
{
    if (spare.size <= LARGEST_KEPT)
        spare = swap_spare(state, slot, spare);
    if (spare.memory)
        PyMem_RawFree(spare.memory);
}

int traverse_state(PyObject *module, visitproc visit, void *arg)
{
    State *state = state_of(module);
    Py_VISIT(state->callbacks);
    Py_VISIT(state->error_class);
    Py_VISIT(state->meta_type);
    Py_VISIT(state->base_type);
    Py_VISIT(state->accessor_type);
    Py_VISIT(state->method_type);
    return 0;
}

int clear_state(PyObject *module)
{
    State *state = state_of(module);
    Py_CLEAR(state->callbacks);
    Py_CLEAR(state->error_class);
    Py_CLEAR(state->meta_type);
    Py_CLEAR(state->base_type);
    Py_CLEAR(state->accessor_type);
    Py_CLEAR(state->method_type);
    return 0;
}

void free_state(void *module)
{
    State *state = state_of(module);
    clear_state(module);
    clear_free_lists(state);
    for (size_t i = 0; i < SPARE_SETS * SPARE_COUNT; i++)
        PyMem_RawFree(state->spares[i / SPARE_COUNT].slots[i % SPARE_COUNT].memory);
    for (size_t i = 0; i < SMALL_INT_COUNT; i++)
        Py_XDECREF(state->small_ints[i]);
    for (size_t i = 0; i < STRING_SLOTS; i++)
        Py_XDECREF(state->strings[i].string);
}
