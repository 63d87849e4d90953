/* Tables: a class's fields in the form that the codecs read, made on its first use. */
#include "formats/formats.h"
#include "objects/free_lists.h"
#include "wire/scalars.h"

#define MOST_DENSE 2048

/* No valid record has this tag: its wire type is 7. */
const Field no_field = {.tag = UINT32_MAX};

static Table *new_table(State *state, PyObject *description);

static Check check_for(const Field *field)
{
    if (field->shape == MAP)
        return CHECK_MAP;
    if (field->packed)
        return CHECK_PACKED;
    switch (field->wire_type) {
    case VARINT:
        return CHECK_VARINT;
    case FIXED32:
        return CHECK_FIXED32;
    case FIXED64:
        return CHECK_FIXED64;
    case START_GROUP:
        return CHECK_GROUP;
    default:
        if (field->kind == MESSAGE_KIND)
            return CHECK_MESSAGE;
        return field->kind == STRING_KIND && field->verified ? CHECK_UTF8 : CHECK_BYTES;
    }
}

static void find_plain_range(Field *field)
{
    int low = field->implicit, high = field->kind == BOOL_KIND ? 1 : 0x7F;
    if (field->closed && field->kind == ENUM_KIND) {
        PyObject *members = field->small_members;
        int count = (int)Py_MIN(PyTuple_GET_SIZE(members), 0x80);
        while (low < count && PyTuple_GET_ITEM(members, low) == Py_None)
            low++;
        for (high = low; high + 1 < count && PyTuple_GET_ITEM(members, high + 1) != Py_None;)
            high++;
        if (low >= count)
            high = low - 1;
    }
    field->plain_low = (uint8_t)low;
    field->plain_count = (uint8_t)(high - low + 1);
}

static void derive_field(Field *field)
{
    Byte tag[16] = {0};
    field->tag = field->number << 3 | (field->packed ? LENGTH : field->wire_type);
    field->tag_size = (uint8_t)(write_varint(tag, field->tag) - tag);
    field->tag_word = load64(tag) << (64 - 8 * field->tag_size);
    field->lazy = field->shape != SINGULAR || field->kind == MESSAGE_KIND;
    field->packable = field->shape == REPEATED && field->kind < STRING_KIND;
    field->next_index = field->index + (field->shape == SINGULAR || field->packed);
    field->check = (uint8_t)check_for(field);
    find_plain_range(field);
}

static PyObject *unless_none(PyObject *object)
{
    return object == Py_None ? NULL : Py_NewRef(object);
}

static int link_child(Field *field, PyObject *entry)
{
    if (field->shape == MAP) {
        if (!(field->child = new_table(field->state, entry)))
            return -1;
        field->target = field->child->fields[1].target;
    } else if (field->kind == MESSAGE_KIND) {
        if (!field->cls || !(field->target = field->child = find_table(field->cls))) {
            PyErr_Format(PyExc_TypeError, "the type of field %R is not a message class",
                         field->name);
            return -1;
        }
    }
    return 0;
}

/* Reads a FieldParts of _engine/native_tables.py. */
static int fill_field(Table *table, Field *field, PyObject *parts)
{
    static const char *const names[] = {
        "spec",      "name",    "attribute", "shape",   "number",   "kind",
        "wire_type", "oneof",   "implicit",  "packed",  "required", "verified",
        "closed",    "in_slot", "on_cycle",  "initial", "cls",      "small_members",
        "members",   "numbers", "entry",     NULL};
    PyObject *spec, *name, *attribute, *initial = Py_None, *cls = Py_None, *entry = Py_None;
    PyObject *small_members = NULL, *members = NULL, *numbers = NULL;
    int oneof = -1, implicit = 0, packed = 0, required = 0, verified = 0, closed = 0, in_slot = 0,
        on_cycle = 0;
    if (read_parts(parts, "OUUb|IbbipppppppOOO!O!SO", names, &spec, &name, &attribute,
                   &field->shape, &field->number, &field->kind, &field->wire_type, &oneof,
                   &implicit, &packed, &required, &verified, &closed, &in_slot, &on_cycle, &initial,
                   &cls, &PyTuple_Type, &small_members, &PyDict_Type, &members, &numbers,
                   &entry) < 0)
        return -1;
    field->state = table->state;
    field->spec = Py_NewRef(spec);
    field->name = Py_NewRef(name);
    field->attribute = Py_NewRef(attribute);
    PyUnicode_InternInPlace(&field->name);
    PyUnicode_InternInPlace(&field->attribute);
    field->initial = Py_NewRef(initial);
    field->cls = unless_none(cls);
    field->small_members = Py_XNewRef(small_members);
    field->members = Py_XNewRef(members);
    field->numbers = Py_XNewRef(numbers);
    field->implicit = implicit, field->packed = packed, field->required = required;
    field->verified = verified, field->closed = closed;
    field->in_slot = in_slot, field->on_cycle = on_cycle;
    field->oneof = oneof < 0 ? NULL : &table->fields[table->field_count + oneof];
    if (field->cls && !(field->shortcuts = PyDict_New()))
        return -1;
    derive_field(field);
    return link_child(field, entry);
}

static void assign_cells(Table *table)
{
    Field *end = table->fields + table->field_count;
    uint32_t cell = 0;
    for (Field *field = table->fields; field < end; field++) {
        if (field->in_slot) {
            table->initials[cell] = field->initial;
            field->cell = cell++;
        }
    }
    table->scalar_count = cell;
    table->is_leaf = true;
    for (Field *field = table->fields; field < end; field++) {
        table->is_leaf &= field->in_slot;
        if (!field->in_slot && !field->oneof)
            field->cell = cell++;
    }
    for (Field *oneof = end; oneof < end + table->oneof_count; oneof++, cell += 2)
        oneof->cell = cell;
    for (Field *field = table->fields; field < end; field++)
        if (field->oneof)
            field->cell = field->oneof->cell;
    table->cell_count = cell;
}

static Put put_for(const Field *field)
{
    if (field->lazy)
        return field->shape == SINGULAR ? PUT_CHILD : PUT_CONTAINER;
    if (field->kind == STRING_KIND)
        return PUT_STRING;
    return field->wire_type == VARINT && !is_zigzag_kind(field->kind) ? PUT_VARINT : PUT_SCALAR;
}

static Step step_for(const Field *field)
{
    return (Step){
        .unset = field->in_slot ? field->initial : NULL,
        .type = field->kind == ENUM_KIND   ? (PyTypeObject *)field->cls
                : field->kind == BOOL_KIND ? &PyBool_Type
                                           : &PyLong_Type,
        .field = field,
        .tag_word = field->tag_word,
        .cell = field->cell,
        .put = (uint8_t)put_for(field),
        .tag_size = field->tag_size,
        .implicit = field->implicit,
        .required = field->required,
        .is_unsigned = is_unsigned_kind(field->kind),
    };
}

static void plan_steps(Table *table)
{
    for (uint32_t i = table->field_count; i-- > 0;) {
        Field *field = &table->fields[i];
        field->step = step_for(field);
        Step *last = table->step_count ? &table->steps[table->step_count - 1] : NULL;
        if (!field->oneof)
            table->steps[table->step_count++] = field->step;
        else if (!last || last->field->oneof != field->oneof)
            table->steps[table->step_count++] =
                (Step){.field = field, .cell = field->cell + 1, .put = PUT_ONEOF};
        table->fields[table->steps[table->step_count - 1].field->index].run_start = i;
    }
}

/* Bits may be shared in very wide messages. That makes validation call more bytes odd or
 * incomplete than are, and the rewriter, which is exact, has the last word. */
static void assign_bits(Table *table)
{
    for (Field *field = table->fields; field < table->fields + table->field_count; field++) {
        if (field->oneof) {
            field->bits = UINT64_C(1) << (32 + (field->oneof->index - table->field_count) % 31);
        } else if (field->required || table->is_entry) {
            uint32_t position = table->required_count++;
            field->bits = position < 31 ? UINT64_C(1) << position : 0;
            table->required_bits |= position < 31 ? field->bits : UINT64_C(1) << 63;
        }
    }
    /* The low bits are then all set once every required field has been seen. */
    table->first_seen = table->required_count > 31 ? 0 : (uint32_t)~table->required_bits;
}

static int index_numbers(Table *table)
{
    uint32_t count = 16; /* every one-byte tag */
    for (uint32_t i = 0; i < table->field_count && table->fields[i].number < MOST_DENSE; i++)
        count = Py_MAX(count, table->fields[i].number + 1);
    if (!(table->dense = PyMem_Malloc(count * sizeof(Field *))))
        return PyErr_NoMemory(), -1;
    table->dense_count = count;
    for (uint32_t number = 0; number < count; number++)
        table->dense[number] = find_sparse_field(table, number);
    for (uint32_t number = 1; number < 16; number++)
        if (table->dense[number] != &no_field)
            table->checks[table->dense[number]->tag] = table->dense[number]->check;
    return 0;
}

static int index_attributes(Table *table)
{
    uint32_t count = table->field_count + table->oneof_count, size = 4;
    while (size < 3 * count)
        size *= 2;
    if (!(table->names = PyMem_Calloc(size, sizeof(NameSlot))))
        return PyErr_NoMemory(), -1;
    table->name_mask = size - 1;
    for (Field *field = table->fields; field < table->fields + count; field++) {
        size_t i = name_hash(field->attribute);
        while (table->names[i & table->name_mask].attribute)
            i++;
        table->names[i & table->name_mask] = (NameSlot){field->attribute, field};
    }
    return 0;
}

/* Reads a TableParts of _engine/native_tables.py. */
static int fill_table(Table *table, PyObject *description)
{
    static const char *const names[] = {"spec",       "fields",     "oneof_count",
                                        "indexes",    "is_entry",   "message_set",
                                        "extendable", "extensions", NULL};
    PyObject *spec, *rows, *indexes, *extensions;
    int is_entry, message_set, extendable;
    uint32_t oneof_count;
    if (read_parts(description, "OO!IO!pppO", names, &spec, &PyTuple_Type, &rows, &oneof_count,
                   &PyDict_Type, &indexes, &is_entry, &message_set, &extendable, &extensions) < 0)
        return -1;
    uint32_t count = (uint32_t)PyTuple_GET_SIZE(rows);
    table->fields = PyMem_Calloc(count + 1, sizeof(Field));
    table->initials = PyMem_Calloc(count + 1, sizeof(PyObject *));
    table->steps = PyMem_Calloc(count + 1, sizeof(Step));
    if (!table->fields || !table->initials || !table->steps)
        return PyErr_NoMemory(), -1;
    table->spec = Py_NewRef(spec);
    table->indexes = Py_NewRef(indexes);
    table->is_entry = is_entry, table->message_set = message_set, table->extendable = extendable;
    table->field_count = count - oneof_count, table->oneof_count = oneof_count;
    for (uint32_t i = 0; i < count; i++) {
        table->fields[i].index = i;
        if (fill_field(table, &table->fields[i], PyTuple_GET_ITEM(rows, i)) < 0)
            return -1;
    }
    assign_cells(table);
    plan_steps(table);
    assign_bits(table);
    if (extensions != Py_None && !(table->extensions = new_table(table->state, extensions)))
        return -1;
    return index_numbers(table) < 0 ? -1 : index_attributes(table);
}

static Table *new_table(State *state, PyObject *description)
{
    Table *table = PyMem_Calloc(1, sizeof(Table));
    if (table == NULL)
        return PyErr_NoMemory(), NULL;
    table->state = state;
    if (fill_table(table, description) < 0)
        return free_table(table), NULL;
    table->ready = true;
    return table;
}

static int describe_slots(Table *table)
{
    for (Field *field = table->fields; field < table->fields + table->field_count; field++) {
        if (field->in_slot && !(field->member.name = PyUnicode_AsUTF8(field->attribute)))
            return -1;
        field->member.type = T_OBJECT_EX;
        field->member.offset = (Py_ssize_t)(MESSAGE_HEADER + field->cell * sizeof(Cell));
    }
    return 0;
}

/* Another thread may have come this far meanwhile. The first one's fields stay. */
static bool adopt_fields(Table *table, Table *built)
{
    if (table->fields)
        return false;
    built->free_messages = free_messages_for(table->state, table->cell_count);
    size_t start = offsetof(Table, is_entry);
    memcpy((char *)table + start, (char *)built + start, sizeof(Table) - start);
    return true;
}

int prepare_table(Table *table)
{
    PyObject *description = call_python(table->state, "describe_class", "(ON)", table->cls,
                                        PyObject_GetAttrString(table->state->module, "note_state"));
    Table *built = description ? new_table(table->state, description) : NULL;
    Py_XDECREF(description);
    if (built == NULL)
        return -1;
    if (built->cell_count != table->cell_count) {
        PyErr_SetString(PyExc_TypeError, "a message's fields changed after its class was made");
        return free_table(built), -1;
    }
    if (describe_slots(built) < 0)
        return free_table(built), -1;
    bool is_adopted;
    LOCKED(table->state->module, is_adopted = adopt_fields(table, built));
    if (is_adopted)
        PyMem_Free(built);
    else
        free_table(built);
    if (install_attributes(table) < 0)
        return -1;
    STORE_RELEASE(table->ready);
    return 0;
}

const Field *find_sparse_field(const Table *table, uint32_t number)
{
    uint32_t low = 0, high = table->field_count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (table->fields[middle].number < number)
            low = middle + 1;
        else
            high = middle;
    }
    bool found = low < table->field_count && table->fields[low].number == number;
    return found ? &table->fields[low] : &no_field;
}

Field *find_attribute_slowly(const Table *table, PyObject *name)
{
    PyObject *index = PyDict_GetItem(table->indexes, name);
    return index ? &table->fields[PyLong_AsLong(index)] : NULL;
}

static Field *end_of_rows(const Table *table)
{
    return table->fields ? table->fields + table->field_count + table->oneof_count : NULL;
}

int traverse_table(Table *table, visitproc visit, void *arg)
{
    int status = 0;
    Py_VISIT(table->spec);
    Py_VISIT(table->descriptors);
    Py_VISIT(table->defaults);
    for (Field *field = table->fields; field != end_of_rows(table) && !status; field++) {
        Py_VISIT(field->spec);
        Py_VISIT(field->initial);
        Py_VISIT(field->cls);
        Py_VISIT(field->small_members);
        Py_VISIT(field->members);
        Py_VISIT(field->shortcuts);
        if (field->shape == MAP && field->child)
            status = traverse_table(field->child, visit, arg);
    }
    return status || !table->extensions ? status : traverse_table(table->extensions, visit, arg);
}

/* Drops what can lead back to the class. Only freeing may use the table afterwards. */
void clear_table(Table *table)
{
    Py_CLEAR(table->spec);
    table->is_reflected = false;
    Py_CLEAR(table->descriptors);
    Py_CLEAR(table->defaults);
    for (Field *field = table->fields; field != end_of_rows(table); field++) {
        Py_CLEAR(field->spec);
        Py_CLEAR(field->initial);
        Py_CLEAR(field->cls);
        Py_CLEAR(field->small_members);
        Py_CLEAR(field->members);
        Py_CLEAR(field->shortcuts);
        if (field->shape == MAP && field->child)
            clear_table(field->child);
    }
    if (table->extensions)
        clear_table(table->extensions);
}

void free_table(Table *table)
{
    clear_table(table);
    free_names(table);
    for (Field *field = table->fields; field != end_of_rows(table); field++) {
        Py_XDECREF(field->numbers);
        Py_XDECREF(field->name);
        Py_XDECREF(field->attribute);
        if (field->shape == MAP && field->child)
            free_table(field->child);
    }
    if (table->extensions)
        free_table(table->extensions);
    Py_XDECREF(table->indexes);
    PyMem_Free(table->fields);
    PyMem_Free(table->initials);
    PyMem_Free(table->steps);
    PyMem_Free(table->dense);
    PyMem_Free(table->names);
    PyMem_Free(table);
}
