/* A message, the validated bytes that back its unopened fields, and the operations on both. */
#ifndef PROTOSMITH_MESSAGE_H
#define PROTOSMITH_MESSAGE_H

#include "table.h"

/* ---- Backing bytes ---- */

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
    PyObject *owner; /* exact bytes, or a memoryview of the caller's buffer */
    const Byte *data;
    size_t size;
    Facts facts;
    /* A bit for each ODD_BLOCK bytes, which narrows the facts' odd range; owned, or NULL. */
    uint64_t *odd_blocks;
    uint32_t *sums; /* of a zero-copy buffer, owned: see zero_copy_checks.c. Or else NULL. */
    /* A zero-copy buffer has nothing readable before it, so its first bytes are copied to `head`,
     * after a margin: see `readable` in wire.h. For bytes, `head_size` is 0. */
    size_t head_size;
    Byte head[];
} Backing;

/* ---- Messages ---- */

/* An owned object, NULL, or an odd number: a oneof's choice, or where an unopened
 * field's records lie in the message's backing. Other fields' may lie among them.
 * A slot may hold any object or NULL, since `object.__setattr__` writes it unchecked. */
typedef union {
    PyObject *object;
    uint64_t bits;
} Cell;

typedef struct Message {
    PyObject_HEAD
    Backing *backing; /* held while any field is unopened */
    /* The unknown fields: an owned bytearray that is never shared, or NULL; see also extensions.h.
     * Objects lie at multiples of 16, so the low bits are free for collector.h. */
    uintptr_t extra;
    PyObject *weak_references;
    Cell cells[1];
} Message;

#define MESSAGE_HEADER offsetof(Message, cells)

extern PyType_Spec meta_spec, base_spec, accessor_spec, method_spec;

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
void drop_unused_backing(Message *message);
int add_unknown(Message *message, const Byte *start, const Byte *end);
PyObject *unknown_bytes(Message *message);              /* with every live edit */
PyObject *get_unknown(PyObject *message);               /* the same, but locks */
int share_cells(Message *target, Message *original);    /* `target` is newly allocated */
int assign_message(Message *target, Message *original); /* locks each */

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

/* backing_bytes.c */
Backing *new_backing(PyObject *owner, Facts facts);
void free_backing(Backing *backing);
int compact_backing(Message *message, const Backing *extra);
PyObject *field_records(Message *message, const Field *field);
PyObject *view_of(PyObject *owner, size_t start, size_t end); /* a memoryview of part of it */
int load_field(Message *message, const Field *field, PyObject *records);

/* zero_copy_checks.c */
int sum_blocks(Backing *backing, const Table *table); /* just after validation */
int check_sums(const Backing *backing, Cell span);

/* Comes before any use of an unopened field's bytes, but for comparing them. */
INLINE int check_unchanged(const Backing *backing, Cell span)
{
    return UNLIKELY(backing->sums) ? check_sums(backing, span) : 0;
}

INLINE Backing *retain_backing(Backing *backing)
{
    add_to_count(&backing->references, 1);
    return backing;
}

INLINE void release_backing(Backing *backing)
{
    if (backing && add_to_count(&backing->references, -1) == 0)
        free_backing(backing);
}

/* validate.c: `input` is what a Backing's owner may be. Returns NULL with a DecodeError if it is
 * not a valid message. Other threads may run meanwhile. */
Backing *validate(Table *table, PyObject *input, int max_depth);

/* build.c */
PyObject *decode_message(State *state, PyTypeObject *cls, PyObject *input, int max_depth);
PyObject *build_field(const Field *field, Backing *backing,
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
Backing *join_records(const Field *field, Backing *backing, Cell span);

/* prefetch.c: `roots` may be any objects. */
void prefetch_trees(PyObject *const *roots, size_t count);

/* methods.c */
PyObject *new_method(State *state, PyObject *function, bool takes_class);

#endif
