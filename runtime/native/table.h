/* A message class's table: its fields, resolved once, as every codec reads them. */
#ifndef PROTOSMITH_TABLE_H
#define PROTOSMITH_TABLE_H

#include "state.h"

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

/* How validate.c checks a record that has the field's own tag. Each is a bit, or else compilers
 * turn its tests, which are in order of frequency, into a slower jump through a table. */
typedef enum {
    CHECK_GROUP = 0,
    CHECK_MESSAGE = 1,
    CHECK_VARINT = 2,
    CHECK_UTF8 = 4,
    CHECK_BYTES = 8,
    CHECK_MAP = 16,
    CHECK_PACKED = 32,
    CHECK_FIXED32 = 64,
    CHECK_FIXED64 = 128,
} Check;

/* No field has this one of `bits`. A message that starts without it is checked at its end. */
#define PLAIN_END (UINT64_C(1) << 31)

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
    /* The `plain_count` one-byte varints from `plain_low` on need no more checks. */
    uint8_t plain_low, plain_count;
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
    PyObject *shortcuts; /* a dict, if there is a `cls`: see everyday.c */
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
    uint64_t first_seen; /* the low 32 bits that no field has to set: see assign_bits */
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
    bool is_reflected;     /* it has the next two tuples, which go by position in `fields` */
    PyObject *descriptors; /* of protosmith.reflect */
    PyObject *defaults;
    uint8_t checks[256]; /* for each first byte of a record, its Check if it is a field's own tag */
};

typedef struct {
    PyHeapTypeObject type;
    Table *table; /* owned by the generated class, borrowed by its subclasses */
} MessageClass;

extern const Field no_field;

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

#endif
