/* From a message to JSON text. */
#include "formats/canonical_records.h"

typedef struct {
    Buffer out;
    Walk walk;
    int level;
} Writer;

typedef struct {
    Byte next; /* the opening bracket at first, and then a comma */
    Byte closer;
} Items;

#include "formats/json/mapping.h"

/* ---- Layout ---- */

INLINE bool is_indented(const Writer *writer) { return UNLIKELY(options_of(writer)->indent >= 0); }

static NOINLINE int break_line(Writer *writer)
{
    size_t size = (size_t)writer->level * (size_t)options_of(writer)->indent;
    if (make_room(&writer->out, size + 2) < 0)
        return -1;
    *writer->out.cursor++ = '\n';
    memset(writer->out.cursor, ' ', size);
    writer->out.cursor += size;
    return 0;
}

INLINE int open_items(Writer *Py_UNUSED(writer), Items *Py_UNUSED(into), Items *items,
                      ItemsKind kind)
{
    *items = kind == LIST_ITEMS ? (Items){'[', ']'} : (Items){'{', '}'};
    return 0;
}

INLINE int close_items(Writer *writer, Items *Py_UNUSED(into), Items *items, int status)
{
    if (UNLIKELY(status < 0))
        return -1;
    if (UNLIKELY(items->next != ','))
        return append(&writer->out, (Byte[]){items->next, items->closer}, 2);
    if (is_indented(writer) && (writer->level--, break_line(writer)) < 0)
        return -1;
    return append_byte(&writer->out, items->closer);
}

INLINE int start_element(Writer *writer, Items *list)
{
    if (append_byte(&writer->out, list->next) < 0)
        return -1;
    bool first = list->next != ',';
    list->next = ',';
    return is_indented(writer) ? (writer->level += first, break_line(writer)) : 0;
}

INLINE int after_colon(Writer *writer)
{
    return is_indented(writer) ? append_byte(&writer->out, ' ') : 0;
}

INLINE int start_member(Writer *writer, Items *message, const Spelling *key)
{
    Byte *out = writer->out.cursor;
    size_t size = slice_size(key->printed);
    if (!is_indented(writer) && LIKELY(size <= 32 && writer->out.end - out > 32)) {
        *out = message->next;
        message->next = ',';
        writer->out.cursor = (Byte *)memcpy(out + 1, key->printed.start, 32) + size;
        return 0;
    }
    if (start_element(writer, message) < 0 || append_padded(&writer->out, key->printed) < 0)
        return -1;
    return after_colon(writer);
}

/* ---- Scalars ---- */

INLINE int print_number(Writer *writer, int kind, uint64_t raw, bool quoted)
{
    if (make_room(&writer->out, LONGEST_NUMBER + 2) < 0)
        return -1;
    Byte *out = writer->out.cursor;
    *out = '"';
    if (kind <= FLOAT_KIND && UNLIKELY(!isfinite(real_value(kind, raw))))
        quoted = true, out = write_word(out + 1, name_of_real(real_value(kind, raw)));
    else if ((out = write_number(job_of(writer), out + quoted, kind, raw)) == NULL)
        return -1;
    *out = '"';
    writer->out.cursor = out + quoted;
    return 0;
}

INLINE int emit_number(Writer *writer, Items *Py_UNUSED(into), const Field *field, uint64_t raw)
{
    return print_number(writer, field->kind, raw, is_wide_integer(field->kind));
}

/* Runs of small numbers are common enough to have a loop of their own. */
INLINE void emit_more(Writer *writer, const Field *field, Slice *run)
{
    if ((field->kind != INT32_KIND && field->kind != UINT32_KIND) || is_indented(writer))
        return;
    Byte *out = writer->out.cursor, *end = writer->out.end;
    for (const Byte *p = run->start; p < run->end && end - out > LONGEST_NUMBER; run->start = p) {
        uint64_t raw = take_varint(&p);
        if (raw >= 10000)
            break;
        *out++ = ',';
        out = write_unsigned(out, raw);
    }
    writer->out.cursor = out;
}

INLINE int emit_integer(Writer *writer, Items *Py_UNUSED(into), int64_t value)
{
    return print_number(writer, INT64_KIND, (uint64_t)value, false);
}

INLINE int emit_null(Writer *writer, Items *Py_UNUSED(into))
{
    return append(&writer->out, "null", 4);
}

INLINE int emit_name(Writer *writer, Items *Py_UNUSED(into), const Spelling *name)
{
    return append_padded(&writer->out, name->printed);
}

INLINE int emit_enum(Writer *writer, Items *into, const Field *Py_UNUSED(field),
                     const FieldNames *names, uint64_t raw)
{
    return write_json_enum(writer, into, names, raw);
}

static NOINLINE int print_odd_string(Writer *writer, Slice text)
{
    writer->walk.is_ascii &= is_ascii(text);
    return is_utf8(text) ? write_string(&writer->out, text) : -1;
}

INLINE int print_string(Writer *writer, Slice text)
{
    if (make_room(&writer->out, slice_size(text) + 2 * TEXT_BLOCK) < 0)
        return -1;
    return copy_if_plain(&writer->out, text, true) ? 0 : print_odd_string(writer, text);
}

INLINE int emit_string(Writer *writer, Items *Py_UNUSED(into), Slice text)
{
    return print_string(writer, text);
}

INLINE int emit_bytes(Writer *writer, Items *Py_UNUSED(into), Slice data)
{
    Buffer *out = &writer->out;
    if (make_room(out, base64_size(data) + 2) < 0)
        return -1;
    *out->cursor = '"';
    out->cursor = write_base64(out->cursor + 1, data);
    *out->cursor++ = '"';
    return 0;
}

/* ---- Messages ---- */

static NOINLINE int write_entry(Writer *writer, Items *map, Table *entry, Slice records, int depth)
{
    const Field *key = &entry->fields[0];
    const Byte *p = records.start + 1;
    if (start_element(writer, map) < 0)
        return -1;
    int status = key->kind == STRING_KIND
                     ? print_string(writer, take_delimited(&p))
                     : print_number(writer, key->kind, take_number(&p, key->wire_type), true);
    if (status < 0 || append_byte(&writer->out, ':') < 0 || after_colon(writer) < 0)
        return -1;
    return write_entry_value(writer, map, entry, p, depth);
}

static int write_message(Writer *writer, Items *into, Table *table, Slice records, int depth)
{
    if (UNLIKELY(names_of(table)->form != ORDINARY_FORM))
        return write_form(writer, into, table, records, depth);
    if (UNLIKELY(!names_of(table)->has_ascii_keys))
        writer->walk.is_ascii = false;
    return write_object(writer, into, table, records, depth);
}

PyObject *message_to_json(Job *job, Message *message)
{
    Writer writer = {.walk = {.job = job,
                              .keys = job->options.schema_names ? SCHEMA_KEY : JSON_KEY,
                              .is_ascii = true}};
    open_buffer(&writer.out, job, SPARE_BUFFER);
    int status = write_root(&writer, NULL, message, true);
    PyObject *text = status < 0 ? NULL : buffer_text(&writer.out, writer.walk.is_ascii);
    close_buffer(&writer.out);
    return text;
}
