/* What every file of the native engine starts from: the compiler's features, and the module's
 * state. table.h builds on it, and message.h on that.
 *
 * Unless a comment says otherwise, a function that returns an object returns a new
 * reference, or NULL with an exception; one that returns an int returns 0, or -1 with an
 * exception; and arguments are borrowed. The interpreter lock is held, or see threads.h. Making any
 * container can start the collector and so run Python code, which may change any message. */
#ifndef PROTOSMITH_STATE_H
#define PROTOSMITH_STATE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <structmember.h>

#if PY_BIG_ENDIAN || SIZEOF_VOID_P != 8 || defined(PYPY_VERSION) ||                                \
    (defined(Py_GIL_DISABLED) && PY_VERSION_HEX < 0x030E0000)
#error "the native engine needs 64-bit little-endian CPython, from 3.14 on if it is free-threaded"
#endif

/* Every GNU extension has a plain alternative, which PROTOSMITH_PLAIN_C forces. */
#if defined(__GNUC__) && !defined(PROTOSMITH_PLAIN_C)
#define HAS_GNU_C 1
#else
#define HAS_GNU_C 0
#endif

#if HAS_GNU_C
#define LIKELY(x) __builtin_expect(!!(x), 1)
#define UNLIKELY(x) __builtin_expect(!!(x), 0)
#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define PREFETCH(p) __builtin_prefetch(p)
#define LOAD_ACQUIRE(flag) __atomic_load_n(&(flag), __ATOMIC_ACQUIRE)
#define STORE_RELEASE(flag) __atomic_store_n(&(flag), true, __ATOMIC_RELEASE)
#pragma GCC visibility push(hidden)
#else
#define LIKELY(x) (x)
#define UNLIKELY(x) (x)
#define INLINE static inline
#define NOINLINE
#define PREFETCH(p) (void)(p)
#define LOAD_ACQUIRE(flag) (*(const volatile bool *)&(flag))
#define STORE_RELEASE(flag) (*(volatile bool *)&(flag) = true)
#endif

#include "threads.h"

/* Slots take functions as `void *`, which ISO C converts only by way of an integer. */
#define SLOT(slot, function) {slot, (void *)(uintptr_t)(function)}

/* The same as in _core/limits.py. */
#define DEFAULT_DEPTH 100
#define DEPTH_CEILING 1000
#define MAX_SIZE 0x7FFFFFFF

typedef uint8_t Byte;

/* ---- The module's state ---- */

/* Every varint of one or two bytes; but fewer for free threads, which make them all at import. */
#define SMALL_INT_COUNT (FREE_THREADED ? 4096 : 16384)
#define STRING_SLOTS 2048
#define SPARE_COUNT 4
#define SPARE_SETS (FREE_THREADED ? 16 : 1)

/* Working memory that waits for its next user. */
typedef struct {
    void *memory; /* from PyMem_RawMalloc, or NULL */
    size_t size;
} Spare;

/* See objects/free_lists.h. Messages have one for each number of cells below FREE_SIZES, and
 * lists for each length below SHORT_LIST. */
#define FREE_SIZES 24
#define SHORT_LIST 5

typedef struct {
    PyObject **items; /* owned, as are they; there is room for `capacity` */
    size_t count, capacity;
} FreeContainers;

typedef struct {
    struct Message *first; /* linked by `extra` */
    size_t size, batch;    /* the bytes of one, and how many were last made together */
} FreeMessages;

/* One for each import in each interpreter. Tables and fields point to theirs. Owns its
 * references. */
typedef struct {
    PyObject *module;    /* borrowed */
    PyObject *callbacks; /* _engine/called_from_c.py */
    PyObject *error_class;
    PyTypeObject *meta_type, *base_type, *accessor_type, *method_type;
    uint32_t steps;         /* of all walks: see allow_signals */
    bool checks_extensions; /* some table does */
    struct {
#if FREE_THREADED
        char apart[128]; /* from other threads' cache lines */
        int is_busy;
#endif
        Spare slots[SPARE_COUNT];
    } spares[SPARE_SETS];
    FreeMessages free_messages[FREE_SIZES];
    size_t free_message_bytes; /* of all sizes */
    int emptied_lists;         /* how many are being emptied, one within another */
    FreeContainers free_lists[SHORT_LIST], free_dicts;
    PyObject *small_ints[SMALL_INT_COUNT]; /* each made on first use */
    struct {
        uint64_t hash;
        PyObject *string;
    } strings[STRING_SLOTS];
} State;

INLINE State *state_of(PyObject *module) { return PyModule_GetState(module); }

/* state.c: calls a function of _engine/called_from_c.py. `format` builds a tuple,
 * which can start the collector: what is passed must be held. */
PyObject *call_python(State *state, const char *name, const char *format, ...);
/* The same for any `owner`, which is NULL only for callbacks that are not set up. */
PyObject *call_attribute(PyObject *owner, const char *name, const char *format, va_list values);
void clear_if_protosmith_error(State *state);
/* Reads a dict of named parts, as PyArg_ParseTupleAndKeywords does. Objects are borrowed. */
int read_parts(PyObject *parts, const char *format, const char *const *names, ...);
/* Each kind of working memory has a slot. Giving back frees what is not worth keeping. */
typedef enum { SPARE_OUTPUT, SPARE_ITEMS, SPARE_BUFFER, SPARE_SECOND_BUFFER } SpareSlot;
Spare take_spare(State *state, SpareSlot slot);
void give_spare(State *state, SpareSlot slot, Spare spare);
int traverse_state(PyObject *module, visitproc visit, void *arg);
int clear_state(PyObject *module);
void free_state(void *module);

/* For each step of a walk that can be long, so that Ctrl-C stops it. Can run Python code. */
INLINE int allow_signals(State *state)
{
    return LIKELY(++STEPS(state) & 0xFFFF) ? 0 : PyErr_CheckSignals();
}

/* Input of this size is worth letting go of the interpreter lock for. */
#define LEAST_UNLOCKED (128 << 10)

/* The module's other functions, each list in its folder's functions.c. */
extern PyMethodDef format_functions[], record_functions[], arrow_functions[];

#endif
