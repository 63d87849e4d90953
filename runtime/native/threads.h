/* Free-threaded builds. On the others, the interpreter lock does it all, and this is no code.
 *
 * - A message's cells, backing and unknown fields, and the items of a list or dict, are used
 *   only within LOCKED on that object, unless no other thread can reach it yet. Whoever starts on
 *   a message locks it: a function that is given one takes it to be locked, unless it says not.
 * - Like the interpreter lock, such a lock is let go wherever Python code can run. That includes
 *   every Py_DECREF, and both ends of an inner LOCKED. So what is locked must be held.
 * - The interpreter reads slots and lists without a lock, so they are written with `publish`.
 * - Tables and their names are set once, under the module's lock, and then never change.
 * - Threads slow each other by writing to the same memory, be it only a reference count. So
 *   what the State caches is immortal, or split between threads, or left out. */
#ifndef PROTOSMITH_THREADS_H
#define PROTOSMITH_THREADS_H

#ifdef Py_GIL_DISABLED

#define FREE_THREADED 1

#ifdef _MSC_VER
#define THREAD_LOCAL __declspec(thread)
#else
#define THREAD_LOCAL _Thread_local
#endif

/* It only paces the checks for signals, so it need not belong to an interpreter. */
extern THREAD_LOCAL uint32_t thread_steps;
#define STEPS(state) (*((void)(state), &thread_steps))

/* The statement must not jump out. */
#define LOCKED(object, ...)                                                                        \
    do {                                                                                           \
        Py_BEGIN_CRITICAL_SECTION(object);                                                         \
        __VA_ARGS__;                                                                               \
        Py_END_CRITICAL_SECTION();                                                                 \
    } while (0)

#define BOTH_LOCKED(one, other, ...)                                                               \
    do {                                                                                           \
        Py_BEGIN_CRITICAL_SECTION2(one, other);                                                    \
        __VA_ARGS__;                                                                               \
        Py_END_CRITICAL_SECTION2();                                                                \
    } while (0)

INLINE void publish(PyObject **place, PyObject *value)
{
    _Py_atomic_store_ptr_release(place, value);
}

/* Returns the new count. */
INLINE Py_ssize_t add_to_count(Py_ssize_t *count, Py_ssize_t change)
{
    return _Py_atomic_add_ssize(count, change) + change;
}

INLINE bool has_one_reference(PyObject *object)
{
    return PyUnstable_Object_IsUniquelyReferenced(object);
}

/* A new reference; or NULL, with no exception for a missing key. */
INLINE PyObject *get_item(PyObject *dict, PyObject *key)
{
    PyObject *value;
    return PyDict_GetItemRef(dict, key, &value) > 0 ? value : NULL;
}

/* For a descriptor: the interpreter then uses it without counting. */
INLINE void defer_counting(PyObject *object) { PyUnstable_Object_EnableDeferredRefcount(object); }

/* For an object that this thread made, and that no other is using yet. */
INLINE void make_immortal(PyObject *object) { Py_SET_REFCNT(object, (Py_ssize_t)UINT32_MAX + 1); }

#else

#define FREE_THREADED 0
#define STEPS(state) ((state)->steps)
#define LOCKED(object, ...) __VA_ARGS__
#define BOTH_LOCKED(one, other, ...) __VA_ARGS__

INLINE void publish(PyObject **place, PyObject *value) { *place = value; }
INLINE Py_ssize_t add_to_count(Py_ssize_t *count, Py_ssize_t change) { return *count += change; }
INLINE bool has_one_reference(PyObject *object) { return Py_REFCNT(object) == 1; }

INLINE PyObject *get_item(PyObject *dict, PyObject *key)
{
    return Py_XNewRef(PyDict_GetItemWithError(dict, key));
}

INLINE void defer_counting(PyObject *Py_UNUSED(object)) {}
INLINE void make_immortal(PyObject *Py_UNUSED(object)) {}

#endif

#endif
