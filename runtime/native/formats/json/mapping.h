/* The walk, with what ProtoJSON adds to it, for the writers of JSON text and of its objects. */
#include "formats/json/json.h"
#include "formats/walk.h"

INLINE int emit_null(Writer *writer, Items *into);
INLINE int emit_integer(Writer *writer, Items *into, int64_t value);
INLINE int emit_name(Writer *writer, Items *into, const Spelling *name);

INLINE int write_json_enum(Writer *writer, Items *into, const FieldNames *names, uint64_t raw)
{
    if (UNLIKELY(names->is_null_value))
        return emit_null(writer, into);
    const Spelling *name = options_of(writer)->enums_as_numbers ? NULL : enum_name(names, raw);
    return name ? emit_name(writer, into, name) : emit_integer(writer, into, (int32_t)raw);
}

/* `p` is after the entry's key. */
INLINE int write_entry_value(Writer *writer, Items *map, const Table *entry, const Byte *p,
                             int depth)
{
    const Field *value = &entry->fields[1];
    p++;
    return write_value(writer, map, value, field_names(entry, value),
                       take_value(&p, value->wire_type), depth);
}

static int write_dynamic(Writer *writer, Items *into, const Table *table, Slice records, int depth)
{
    const Field *member = next_field(table, records);
    if (member == NULL)
        return emit_null(writer, into);
    if (member->index == NUMBER_MEMBER) {
        double number = bits_to_double(load64(records.start + 1));
        if (!isfinite(number))
            return -1;
        if (fabs(number) < 1e16 && number == trunc(number) && (number != 0 || !signbit(number)))
            return emit_integer(writer, into, (int64_t)number);
    }
    return write_lone_field(writer, into, table, member, records, depth);
}

static int write_time(Writer *writer, Items *into, const Table *table, Slice records)
{
    Slice seconds = value_of(table, records, 0), nanos = value_of(table, records, 1);
    Time time = {(int64_t)take_varint(&seconds.start), (int32_t)take_varint(&nanos.start)};
    Byte room[32 + LONGEST_NUMBER] = {0}, *start = room + 32;
    Byte *end = names_of(table)->form == TIMESTAMP_FORM ? write_timestamp(start, time)
                                                        : write_duration(start, time);
    return end ? emit_string(writer, into, (Slice){start, end}) : -1;
}

static int write_field_mask(Writer *writer, Items *into, const Table *table, Slice records)
{
    Buffer text;
    open_buffer(&text, job_of(writer), SPARE_SECOND_BUFFER);
    int status = make_room(&text, slice_size(records) + TEXT_BLOCK);
    while (status == 0 && next_field(table, records)) {
        if (filled(&text))
            *text.cursor++ = ',';
        Byte *end = write_camel_case(text.cursor, take_record(&table->fields[0], &records));
        status = end ? (text.cursor = end, 0) : -1;
    }
    if (status == 0)
        status = emit_string(writer, into, (Slice){text.start, text.cursor});
    close_buffer(&text);
    return status;
}

static int write_packed_members(Writer *writer, Items *message, const Table *any, Slice type_url,
                                Slice value, int depth)
{
    const FieldNames *fields = names_of(any)->fields;
    Content content;
    if (depth-- == 0 || open_content(&writer->walk, &content,
                                     packed_class(job_of(writer), type_url), value, depth) < 0)
        return -1;
    const Names *names = names_of(content.table);
    int status = -1;
    if (!names->has_type_key && start_member(writer, message, &fields[0].keys[JSON_KEY]) == 0 &&
        emit_string(writer, message, type_url) == 0) {
        writer->walk.is_ascii &= names->has_ascii_keys;
        if (names->form == ORDINARY_FORM)
            status = write_members(writer, message, content.table, content.records, depth);
        else if (start_member(writer, message, &fields[1].keys[JSON_KEY]) == 0)
            status = write_message(writer, message, content.table, content.records, depth);
    }
    close_content(&writer->walk, &content);
    return status;
}

static int write_any(Writer *writer, Items *into, const Table *table, Slice records, int depth)
{
    Items message;
    if (open_items(writer, into, &message, MESSAGE_ITEMS) < 0)
        return -1;
    int status = 0;
    if (next_field(table, records))
        status = write_packed_members(writer, &message, table, value_of(table, records, 0),
                                      value_of(table, records, 1), depth);
    return close_items(writer, into, &message, status);
}

/* For a message whose form is not the ordinary one. */
static NOINLINE int write_form(Writer *writer, Items *into, const Table *table, Slice records,
                               int depth)
{
    switch (names_of(table)->form) {
    case ONLY_FIELD_FORM:
        return write_lone_field(writer, into, table, &table->fields[0], records, depth);
    case DYNAMIC_FORM:
        return write_dynamic(writer, into, table, records, depth);
    case TIMESTAMP_FORM:
    case DURATION_FORM:
        return write_time(writer, into, table, records);
    case FIELD_MASK_FORM:
        return write_field_mask(writer, into, table, records);
    case ANY_FORM:
        return write_any(writer, into, table, records, depth);
    default:
        return -1;
    }
}
