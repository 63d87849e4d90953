/* The one walk behind every writer, compiled into each so that its calls cost nothing.
 *
 * A writer first defines two types. `Writer` has a member `Walk walk`. `Items` is a message,
 * list or map that is being written; `into` is always the one that a value belongs to. It then
 * includes this file and defines the functions declared next. */
#include "formats/canonical_records.h"

typedef enum { MESSAGE_ITEMS, LIST_ITEMS, MAP_ITEMS } ItemsKind;

INLINE int open_items(Writer *writer, Items *into, Items *items, ItemsKind kind);
/* Called whenever opening succeeded. `status` is that of writing the items. */
INLINE int close_items(Writer *writer, Items *into, Items *items, int status);
/* One of these comes before each value. */
INLINE int start_member(Writer *writer, Items *message, const Spelling *key);
INLINE int start_element(Writer *writer, Items *list);

INLINE int emit_string(Writer *writer, Items *into, Slice text);
INLINE int emit_bytes(Writer *writer, Items *into, Slice data);
INLINE int emit_number(Writer *writer, Items *into, const Field *field, uint64_t raw);
INLINE int emit_enum(Writer *writer, Items *into, const Field *field, const FieldNames *names,
                     uint64_t raw);
/* May take more elements of a packed run after the first, in some quicker way. */
INLINE void emit_more(Writer *writer, const Field *field, Slice *run);
/* `records` are a key and a value, each after a one-byte tag. */
static int write_entry(Writer *writer, Items *map, Table *entry, Slice records, int depth);
/* The table's names are ready. An ordinary message is for `write_object`. */
static int write_message(Writer *writer, Items *into, Table *table, Slice records, int depth);

INLINE Job *job_of(const Writer *writer) { return writer->walk.job; }
INLINE const FormatOptions *options_of(const Writer *writer) { return &writer->walk.options; }

INLINE int write_value(Writer *writer, Items *into, const Field *field, const FieldNames *names,
                       Slice value, int depth)
{
    if (field->kind == STRING_KIND)
        return emit_string(writer, into, value);
    if (field->kind == MESSAGE_KIND)
        return depth == 0 || ensure_names(job_of(writer), field->child) < 0
                   ? -1
                   : write_message(writer, into, field->child, value, depth - 1);
    if (field->kind == BYTES_KIND)
        return emit_bytes(writer, into, value);
    uint64_t raw = take_number(&value.start, field->wire_type);
    return field->kind == ENUM_KIND ? emit_enum(writer, into, field, names, raw)
                                    : emit_number(writer, into, field, raw);
}

static NOINLINE int write_packed(Writer *writer, Items *list, const Field *field,
                                 const FieldNames *names, Slice run)
{
    while (run.start < run.end) {
        uint64_t raw = take_number(&run.start, field->wire_type);
        if (start_element(writer, list) < 0 ||
            (field->kind == ENUM_KIND ? emit_enum(writer, list, field, names, raw)
                                      : emit_number(writer, list, field, raw)) < 0)
            return -1;
        emit_more(writer, field, &run);
    }
    return 0;
}

INLINE int write_element(Writer *writer, Items *items, const Field *field, const FieldNames *names,
                         Slice value, int depth)
{
    if (field->packed)
        return write_packed(writer, items, field, names, value);
    if (field->shape == MAP)
        return depth == 0 || ensure_names(job_of(writer), field->child) < 0
                   ? -1
                   : write_entry(writer, items, field->child, value, depth - 1);
    return start_element(writer, items) < 0
               ? -1
               : write_value(writer, items, field, names, value, depth);
}

INLINE Slice take_record(const Field *field, Slice *records)
{
    records->start += field->tag_size;
    return take_value(&records->start, field->tag & 7);
}

/* Whether the field has another record at the start of `records`. */
INLINE bool goes_on(const Table *table, const Field *field, Slice records)
{
    if (records.start == records.end ||
        *records.start != (Byte)(field->tag | (field->tag > 0x7F) << 7))
        return false;
    return (field->tag_size == 1 && !field->closed) || next_field(table, records) == field;
}

/* Writes the value of a field whose records lead `*records` if it is `present`. */
INLINE int write_field(Writer *writer, Items *into, const Table *table, const Field *field,
                       const FieldNames *names, Slice *records, bool present, int depth)
{
    if (field->shape == SINGULAR)
        return write_value(writer, into, field, names,
                           present ? take_record(field, records) : NOTHING, depth);
    Items items;
    if (open_items(writer, into, &items, field->shape == MAP ? MAP_ITEMS : LIST_ITEMS) < 0)
        return -1;
    int status = 0;
    for (; present && status == 0; present = goes_on(table, field, *records))
        status = write_element(writer, &items, field, names, take_record(field, records), depth);
    return close_items(writer, into, &items, status);
}

/* The same, for callers that are seldom used. */
static NOINLINE int write_lone_field(Writer *writer, Items *into, const Table *table,
                                     const Field *field, Slice records, int depth)
{
    bool present = next_field(table, records) == field;
    return write_field(writer, into, table, field, field_names(table, field), &records, present,
                       depth);
}

INLINE int start_field(Writer *writer, Items *message, const Table *table, const Field *field)
{
    return start_member(writer, message, &field_names(table, field)->keys[writer->walk.keys]);
}

/* Writes the unset fields without presence, from index `first` up to `stop`. */
static NOINLINE int write_defaults(Writer *writer, Items *message, const Table *table,
                                   uint32_t first, uint32_t stop)
{
    for (const Field *field = table->fields + first; field < table->fields + stop; field++)
        if (field->implicit || field->shape != SINGULAR)
            if (start_field(writer, message, table, field) < 0 ||
                write_lone_field(writer, message, table, field, NOTHING, 0) < 0)
                return -1;
    return 0;
}

/* Takes the fields from `*records`, which leaves the unknown ones. */
INLINE int write_fields(Writer *writer, Items *message, const Table *table, Slice *records,
                        int depth)
{
    const FieldNames *all_names = names_of(table)->fields;
    for (uint32_t unwritten = 0;;) {
        const Field *field = next_field(table, *records);
        if (UNLIKELY(options_of(writer)->print_defaults) &&
            write_defaults(writer, message, table, unwritten,
                           field ? field->index : table->field_count) < 0)
            return -1;
        if (field == NULL)
            return 0;
        const FieldNames *names = &all_names[field->index];
        unwritten = field->index + 1;
        if (start_member(writer, message, &names->keys[writer->walk.keys]) < 0 ||
            write_field(writer, message, table, field, names, records, true, depth) < 0)
            return -1;
    }
}

/* The same for those up to `number`. */
static NOINLINE int write_fields_up_to(Writer *writer, Items *message, const Table *table,
                                       Slice *records, uint32_t number, int depth)
{
    Slice part = *records;
    if (number < UINT32_MAX)
        part.end = skip_fields(table, part, number);
    int status = write_fields(writer, message, table, &part, depth);
    records->start = part.start;
    return status;
}

static int write_extension(Writer *writer, Items *message, const Content *holder, int depth)
{
    const Field *field = next_field(holder->table, holder->records);
    if (field == NULL)
        return 0;
    return start_field(writer, message, holder->table, field) < 0
               ? -1
               : write_lone_field(writer, message, holder->table, field, holder->records, depth);
}

/* Text format has extensions among the fields, by number. The others have them last. */
static NOINLINE int write_members(Writer *writer, Items *message, const Table *table, Slice records,
                                  int depth)
{
    Walk *walk = &writer->walk;
    bool among = walk->keys == TEXT_LABEL && names_of(table)->extendable;
    if (!among && write_fields_up_to(writer, message, table, &records, UINT32_MAX, depth) < 0)
        return -1;
    if (!names_of(table)->extendable || records.start == records.end)
        return 0;
    Extensions extensions;
    Content holder;
    if (open_extensions(walk, &extensions, table, unknown_part(table, records)) < 0)
        return -1;
    int status = 0;
    while (status == 0 && (status = next_extension(walk, &extensions, &holder, depth)) > 0) {
        uint32_t number = holder.table->fields[0].number;
        status = among ? write_fields_up_to(writer, message, table, &records, number, depth) : 0;
        status = status < 0 ? -1 : write_extension(writer, message, &holder, depth);
        close_content(walk, &holder);
    }
    close_extensions(walk, &extensions);
    if (status == 0 && among)
        status = write_fields_up_to(writer, message, table, &records, UINT32_MAX, depth);
    return status;
}

INLINE int write_object(Writer *writer, Items *into, const Table *table, Slice records, int depth)
{
    Items message;
    if (count_step(job_of(writer)) < 0 || open_items(writer, into, &message, MESSAGE_ITEMS) < 0)
        return -1;
    int status = UNLIKELY(names_of(table)->extendable)
                     ? write_members(writer, &message, table, records, depth)
                     : write_fields(writer, &message, table, &records, depth);
    return close_items(writer, into, &message, status);
}

/* A writer that makes no objects `may_unlock`. */
static int write_root(Writer *writer, Items *into, Message *message, bool may_unlock)
{
    Content root;
    if (open_root(&writer->walk, &root, message) < 0)
        return -1;
    job_of(writer)->is_large = may_unlock && slice_size(root.records) >= LEAST_UNLOCKED;
    drop_lock(job_of(writer));
    int status =
        write_message(writer, into, root.table, root.records, options_of(writer)->max_depth);
    close_root(&writer->walk, &root);
    return status;
}
