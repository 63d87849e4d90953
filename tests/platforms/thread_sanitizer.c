/* Tells ThreadSanitizer about the interpreter's locks, which it cannot see: only the engine is
 * instrumented. The linker's --wrap sends the engine's calls here.
 *
 * The interpreter may let go of a critical section inside any call, and takes the innermost one
 * again before it returns. So each access counts as holding that one, and no outer one. */

#include <sanitizer/tsan_interface.h>
#include <stddef.h>

#define UNSEEN __attribute__((no_sanitize_thread))

static _Thread_local void *sections[1 << 13][2];
static _Thread_local size_t depth;

UNSEEN static void tell(void (*event)(void *))
{
    for (int i = 0; i < 2; i++)
        if (sections[depth][i])
            event(sections[depth][i]);
}

UNSEEN static void enter(void *one, void *other)
{
    depth++;
    sections[depth][0] = one;
    sections[depth][1] = other;
    tell(__tsan_acquire);
}

#define WRAP(name, parameters)                                                                     \
    void __real_##name parameters;                                                                 \
    UNSEEN void __wrap_##name parameters

WRAP(PyCriticalSection_Begin, (void *section, void *object))
{
    __real_PyCriticalSection_Begin(section, object);
    enter(object, NULL);
}

WRAP(PyCriticalSection2_Begin, (void *section, void *one, void *other))
{
    __real_PyCriticalSection2_Begin(section, one, other);
    enter(one, other);
}

#define WRAP_END(name)                                                                             \
    WRAP(name, (void *section))                                                                    \
    {                                                                                              \
        tell(__tsan_release);                                                                      \
        depth--;                                                                                   \
        __real_##name(section);                                                                    \
    }

WRAP_END(PyCriticalSection_End)
WRAP_END(PyCriticalSection2_End)

WRAP(PyMutex_Lock, (void *mutex))
{
    __real_PyMutex_Lock(mutex);
    __tsan_acquire(mutex);
}

WRAP(PyMutex_Unlock, (void *mutex))
{
    __tsan_release(mutex);
    __real_PyMutex_Unlock(mutex);
}

#define WRAP_ACCESS(name)                                                                          \
    void name##_pc(void *address, void *caller);                                                   \
    WRAP(name, (void *address))                                                                    \
    {                                                                                              \
        tell(__tsan_acquire);                                                                      \
        name##_pc(address, __builtin_return_address(0));                                           \
        tell(__tsan_release);                                                                      \
    }

#define WRAP_ACCESSES(size) WRAP_ACCESS(__tsan_read##size) WRAP_ACCESS(__tsan_write##size)

WRAP_ACCESSES(1)
WRAP_ACCESSES(2)
WRAP_ACCESSES(4)
WRAP_ACCESSES(8)
WRAP_ACCESSES(16)
