/* The native engine's types, and what its files offer each other.
 *
 * Unless a comment says otherwise, a function that returns an object returns a new
 * reference, or NULL with an exception; one that returns an int returns 0, or -1 with an
 * exception; and arguments are borrowed. The interpreter lock is held, or see threads.h. Making any
 * container can start the collector and so run Python code, which may change any message. */
#ifndef PROTOSMITH_ENGINE_H
#define PROTOSMITH_ENGINE_H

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

#define SMALL_INT_COUNT 4096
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
#define SHORT_LIST 4

typedef struct {
    PyObject **items; /* owned, as are they; there is room for `batch` */
    size_t count, batch;
} FreeContainers;

typedef struct {
    struct Message *first; /* linked by `extra` */
    size_t room, batch;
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

/* ---- Tables ---- */

/* In the order of KINDS in _engine/called_from_c.py. */
typedef enum {
    DOUBLE_KIND,
    FLOAT_KIND,
    INT32_KIND,
    INT64_KIND,
    UINT32_KIND,
    UINT64_KIND,
    SINT32_KIND,
    SINT64_KIND,
    FIXED32_KIND,
    FIXED64_KIND,
    SFIXED32_KIND,
    SFIXED64_KIND,
    BOOL_KIND,
    ENUM_KIND,
    STRING_KIND,
    BYTES_KIND,
    MESSAGE_KIND,
} Kind;

/* A map is a repeated message of entries. A oneof's own attribute is a Field too. */
typedef enum { SINGULAR, REPEATED, MAP, ONEOF } Shape;

/* How validate.c checks a record that has the field's own tag. */
typedef enum {
    CHECK_VARINT,
    CHECK_UTF8,
    CHECK_BYTES,
    CHECK_MESSAGE,
    CHECK_FIXED32,
    CHECK_FIXED64,
    CHECK_PACKED,
    CHECK_MAP,
    CHECK_GROUP,
} Check;

typedef struct Table Table;
typedef struct Field Field;

typedef enum { PUT_STRING, PUT_VARINT, PUT_CHILD, PUT_CONTAINER, PUT_SCALAR, PUT_ONEOF } Put;

/* The encoder's view of a field, or of a run of one oneof's members. It is small, and holds
 * all that the commonest kinds need, because encoding is bound by cache misses. */
typedef struct {
    PyObject *unset;    /* what the cell holds when there is nothing to write; borrowed */
    PyTypeObject *type; /* of a plain scalar's usual values; borrowed */
    const Field *field; /* the last of a run */
    uint64_t tag_word;
    uint32_t cell;
    uint8_t put, tag_size;
    bool implicit, required, is_unsigned;
} Step;

/* Owns its references. */
struct Field {
    uint32_t tag; /* the one that the encoder writes */
    uint32_t index;
    uint32_t next_index; /* the least index that may follow it in canonical bytes */
    uint32_t cell;       /* shared by a oneof's members, whose choice is the next cell */
    uint64_t bits;       /* marks a required field, or a oneof, as seen */
    uint8_t check, kind, shape;
    uint8_t wire_type; /* of one value, even when packed */
    /* One-byte varints from `plain_low` to `plain_low + plain_span` need no more checks. */
    uint8_t plain_low, plain_span;
    uint8_t tag_size;
    bool lazy;     /* messages, lists and maps are built on their first read */
    bool implicit; /* a zero is not written */
    bool packed, packable, required, verified, closed;
    bool in_slot;  /* a scalar that the interpreter reads from its cell itself */
    bool on_cycle; /* of the schema: see collector.h */
    State *state;
    const Table *target;     /* of the messages that it holds, in a map too; or NULL */
    uint64_t tag_word;       /* the tag's bytes, at the end of the word */
    Table *child;            /* a message's table, which may not be ready; or a map's, owned */
    Field *oneof;            /* the oneof that this is a member of */
    PyObject *initial;       /* what a singular field reads as when it is unset */
    PyObject *cls;           /* the message or enum class */
    PyObject *small_members; /* a tuple of enum members by number, with None in gaps */
    PyObject *members;       /* a dict of enum members by number */
    PyObject *numbers;       /* bytes: their numbers, as sorted int32s */
    Step step;
    uint32_t number;
    uint32_t run_start; /* in the last of a oneof's adjacent members, the first's index */
    PyObject *spec;     /* the Python Field or Oneof */
    PyObject *name, *attribute;
    PyMemberDef member;
};

typedef struct {
    PyObject *attribute; /* interned, and borrowed from the field */
    Field *field;
} NameSlot;

struct Table {
    /* A class's table has these from the start, so any thread may read them before it is ready. */
    State *state;      /* a class's table holds a reference to its module */
    PyTypeObject *cls; /* the generated class, which owns this table */
    /* Cells hold the slots, then the other fields, then two for each oneof. */
    uint32_t cell_count;
    bool ready;
    bool leads_to_state;    /* see collector.h */
    bool checks_extensions; /* it has one that can lack a required field */

    /* From here on, it is filled on the class's first use: see adopt_fields. */
    bool is_entry, message_set, extendable;
    bool is_leaf; /* has slots alone */
    uint32_t scalar_count;
    uint32_t field_count, oneof_count, required_count, dense_count, step_count;
    uint64_t required_bits;
    Field *fields;       /* by number, then the oneofs */
    const Field **dense; /* by number, with &no_field in the gaps */
    PyObject **initials; /* of the slots, borrowed from the fields */
    Step *steps;         /* from the last field to the first */
    NameSlot *names;
    uint32_t name_mask;
    FreeMessages *free_messages;      /* in the state, or NULL */
    Table *extensions;                /* those that decoding validates, owned */
    PyObject *spec;                   /* the Python Table */
    PyObject *indexes;                /* attribute name to position in `fields` */
    struct FormatNames *format_names; /* made on first use, owned */
    bool has_format_names;
};

typedef struct {
    PyHeapTypeObject type;
    Table *table; /* owned by the generated class, borrowed by its subclasses */
} MessageClass;

/* ---- Validated bytes ---- */

/* What validation learnt. It holds for every part of the bytes, so children inherit it. */
typedef struct {
    /* All that the encoder would write differently starts within this range. */
    uint32_t odd_start, odd_end;
    uint16_t depth;
    bool may_lack_required, has_maps;
    bool has_extensions;  /* or other unknown fields of a message that may have some */
    bool has_strays;      /* undeclared numbers of closed enums */
    bool has_odd_packing; /* a packed varint that is padded or out of range */
} Facts;

#define ODD_BLOCK 4

typedef struct {
    Py_ssize_t references;
    PyObject *owner; /* exact bytes, or a memoryview of a buffer that the caller lent */
    const Byte *data;
    size_t size;
    Facts facts;
    /* A bit for each ODD_BLOCK bytes, which narrows the facts' odd range; owned, or NULL. */
    uint64_t *odd_blocks;
    uint32_t *sums; /* of a lent buffer, owned: see lent.c. Or else NULL. */
    /* A lent buffer has nothing readable before it, so its first bytes are copied to `head`,
     * after a margin: see `readable` in wire.h. For bytes, `head_size` is 0. */
    size_t head_size;
    Byte head[];
} Source;

/* ---- Messages ---- */

/* An owned object, NULL, or an odd number: a oneof's choice, or where an unopened
 * field's records lie in the message's source. Other fields' may lie among them.
 * A slot may hold any object or NULL, since `object.__setattr__` writes it unchecked. */
typedef union {
    PyObject *object;
    uint64_t bits;
} Cell;

typedef struct Message {
    PyObject_HEAD
    Source *source; /* held while any field is unopened */
    /* The unknown fields: an owned bytearray that is never shared, or NULL; see also extensions.h.
     * Objects lie at multiples of 16, so the low bits are free for collector.h. */
    uintptr_t extra;
    PyObject *weak_references;
    Cell cells[1];
} Message;

#define MESSAGE_HEADER offsetof(Message, cells)

extern PyType_Spec meta_spec, base_spec, accessor_spec, method_spec;
extern const Field no_field;

/* construct.c: what calling a message class does. */
PyObject *construct(PyObject *cls, PyObject *const *args, size_t flags, PyObject *names);

INLINE Table *table_of(const void *message)
{
    return ((MessageClass *)Py_TYPE((PyObject *)message))->table;
}

INLINE bool is_instance(PyObject *object, const void *cls)
{
    return Py_TYPE(object) == cls || PyType_IsSubtype(Py_TYPE(object), (void *)cls);
}

/* class.c: the table, ready or not, of a message class of any import; or else NULL. */
Table *find_table(PyObject *cls);

/* A message's table is always ready. */
INLINE bool is_message(PyObject *object)
{
    return Py_TYPE(object)->tp_vectorcall == construct || find_table((PyObject *)Py_TYPE(object));
}

INLINE PyObject *unknown_of(const Message *message)
{
    return (PyObject *)(message->extra & ~(uintptr_t)15);
}

/* Steals `unknown`, and returns the one that it replaces. */
INLINE PyObject *swap_unknown(Message *message, PyObject *unknown)
{
    PyObject *old = unknown_of(message);
    message->extra = (message->extra & 15) | (uintptr_t)unknown;
    return old;
}

INLINE bool holds_object(Cell cell) { return cell.bits != 0 && !(cell.bits & 1); }

/* Choices leave the top bit clear, so that a scan of cells can tell spans from them. */
#define SPAN_BITS (UINT64_C(1) << 63 | 1)

INLINE bool is_unopened(Cell cell) { return (cell.bits & SPAN_BITS) == SPAN_BITS; }
INLINE size_t span_start(Cell cell) { return (cell.bits >> 32) & MAX_SIZE; }
INLINE size_t span_end(Cell cell) { return (cell.bits >> 1) & MAX_SIZE; }

INLINE Cell make_span(size_t start, size_t end)
{
    return (Cell){.bits = SPAN_BITS | (uint64_t)start << 32 | (uint64_t)end << 1};
}

INLINE uint64_t choice_of(const Field *member) { return (uint64_t)member->index << 1 | 1; }

/* The member that is set in a oneof, given the oneof or any member; or NULL. */
INLINE Field *chosen_member(const Message *message, const Field *field)
{
    uint64_t choice = message->cells[field->cell + 1].bits;
    return choice ? &table_of(message)->fields[choice >> 1] : NULL;
}

/* A field's cell, which is empty for a oneof member that is not the chosen one. */
INLINE Cell cell_of(const Message *message, const Field *field)
{
    if (field->oneof && message->cells[field->cell + 1].bits != choice_of(field))
        return (Cell){NULL};
    return message->cells[field->cell];
}

/* The module's other functions, each list in its folder's functions.c. */
extern PyMethodDef format_functions[], record_functions[], arrow_functions[];

/* table.c */
int prepare_table(Table *table);
const Field *find_sparse_field(const Table *table, uint32_t number);
Field *find_attribute_slowly(const Table *table, PyObject *name);
int traverse_table(Table *table, visitproc visit, void *arg);
void clear_table(Table *table);
void free_table(Table *table);

/* A ready table never changes, so it can be read without the interpreter lock. */
INLINE bool is_ready(const Table *table) { return LIKELY(LOAD_ACQUIRE(table->ready)); }
INLINE int ensure_ready(Table *table) { return is_ready(table) ? 0 : prepare_table(table); }

/* Returns &no_field, whose tag matches nothing, for an unknown number. */
INLINE const Field *find_field(const Table *table, uint32_t number)
{
    return LIKELY(number < table->dense_count) ? table->dense[number]
                                               : find_sparse_field(table, number);
}

INLINE size_t name_hash(const PyObject *name)
{
    return (size_t)((uintptr_t)name * UINT64_C(0x9E3779B97F4A7C15) >> 40);
}

/* Returns NULL, with no exception, for a name that is not a field or oneof. */
INLINE Field *find_attribute(const Table *table, PyObject *name)
{
    for (size_t i = name_hash(name);; i++) {
        const NameSlot *slot = &table->names[i & table->name_mask];
        if (LIKELY(slot->attribute == name))
            return slot->field;
        if (slot->attribute == NULL)
            return find_attribute_slowly(table, name);
    }
}

/* class.c */
PyObject *create_class(State *state, PyTypeObject *meta, PyObject *arguments,
                       Py_ssize_t cell_count);
Table *ready_table(State *state, PyObject *cls); /* NULL with a TypeError for any other object */
int install_attributes(Table *table);

/* message.c */
Message *allocate_message(PyTypeObject *cls); /* with every cell empty */
void fill_initials(Message *message);
PyObject *blank_message(PyTypeObject *cls);
void message_dealloc(PyObject *self);
void store_cell(Message *message, const Field *field, PyObject *value); /* steals; NULL unsets */
void drop_unused_source(Message *message);
int add_unknown(Message *message, const Byte *start, const Byte *end);
PyObject *unknown_bytes(Message *message);            /* with every live edit */
PyObject *get_unknown(PyObject *message);             /* the same, but locks */
int share_cells(Message *target, Message *source);    /* `target` is newly allocated */
int assign_message(Message *target, Message *source); /* locks each */

/* attributes.c */
PyObject *read_field(Message *message, const Field *field);
PyObject *list_set_fields(Message *message);
PyObject *new_accessor(PyTypeObject *cls, Field *field);
int assign_field(Message *message, const Field *field, PyObject *value); /* locks; NULL unsets */
PyObject *message_setattr(PyObject *self, PyObject *const *args, Py_ssize_t count);
PyObject *message_delattr(PyObject *self, PyObject *name);

/* construct.c */
int message_init(PyObject *self, PyObject *args, PyObject *keywords);
PyObject *message_new(PyTypeObject *cls, PyObject *args, PyObject *keywords);

/* source.c */
Source *new_source(PyObject *owner, Facts facts);
void free_source(Source *source);
int compact_source(Message *message, const Source *extra);
PyObject *field_records(Message *message, const Field *field);
PyObject *view_of(PyObject *owner, size_t start, size_t end); /* a memoryview of part of it */
int load_field(Message *message, const Field *field, PyObject *records);

/* lent.c */
int sum_lent(Source *source, const Table *table); /* just after validation */
int check_sums(const Source *source, Cell span);

/* Comes before any use of an unopened field's bytes, but for comparing them. */
INLINE int check_unchanged(const Source *source, Cell span)
{
    return UNLIKELY(source->sums) ? check_sums(source, span) : 0;
}

INLINE Source *retain_source(Source *source)
{
    add_to_count(&source->references, 1);
    return source;
}

INLINE void release_source(Source *source)
{
    if (source && add_to_count(&source->references, -1) == 0)
        free_source(source);
}

/* validate.c: `input` is what a Source's owner may be. Returns NULL with a DecodeError if it is
 * not a valid message. Other threads may run meanwhile. */
Source *validate(Table *table, PyObject *input, int max_depth);

/* build.c */
PyObject *decode_message(State *state, PyTypeObject *cls, PyObject *input, int max_depth);
PyObject *build_field(const Field *field, Source *source,
                      Cell span); /* a container comes untracked */

/* merge.c, encode.c, clone.c and equal.c lock the messages that they are given. */
int merge_message(Message *message, PyObject *bytes, int max_depth);
PyObject *clone_message(Message *message);
PyObject *messages_equal(Message *left, Message *right);

typedef struct {
    bool partial, deterministic;
    int max_depth;
} EncodeOptions;

PyObject *encode_message(Message *message, EncodeOptions options);
/* The same bytes as a list of buffers, which refer to large values and do not copy them. */
PyObject *encode_in_parts(Message *message, EncodeOptions options);
PyObject *encoded_size(Message *message, EncodeOptions options);
PyObject *encode_field(Message *message, const Field *field); /* of a locked message */
/* One canonical record for a singular message that came in several. */
Source *join_records(const Field *field, Source *source, Cell span);

/* prefetch.c: `roots` may be any objects. */
void prefetch_trees(PyObject *const *roots, size_t count);

/* methods.c */
PyObject *new_method(State *state, PyObject *function, bool takes_class);

#endif
