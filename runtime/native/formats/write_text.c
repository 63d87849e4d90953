/* From a message to text format. Every line ends in one byte: a newline, or a space. */
#include "formats/canonical_records.h"

#define INDENT 2

typedef struct {
    Buffer out;
    Walk walk;
    size_t margin, indent;
    Byte line_end;
} Writer;

/* A list or map prints nothing of its own, but repeats its field's label. */
typedef struct {
    Slice label; /* of the next value: padded, and empty for the root */
    bool has_braces;
} Items;

#include "formats/walk.h"

/* ---- Layout ---- */

/* Leaves `room` bytes of room after the margin. */
INLINE int start_line(Writer *writer, size_t room)
{
    if (make_room(&writer->out, writer->margin + 32 + room) < 0)
        return -1;
    Byte *out = writer->out.cursor;
    memset(out, ' ', 32);
    if (UNLIKELY(writer->margin > 32))
        memset(out, ' ', writer->margin);
    writer->out.cursor = out + writer->margin;
    return 0;
}

/* Prints a label and two bytes, and leaves `room` after them. */
INLINE int print_label(Writer *writer, const Items *into, const char *after, size_t room)
{
    if (start_line(writer, slice_size(into->label) + 2 + room) < 0 ||
        append_padded(&writer->out, into->label) < 0)
        return -1;
    writer->out.cursor = (Byte *)memcpy(writer->out.cursor, after, 2) + 2;
    return 0;
}

/* `end` is that of a value, with room after it, or NULL. */
INLINE int end_line(Writer *writer, Byte *end)
{
    if (UNLIKELY(end == NULL))
        return -1;
    *end = writer->line_end;
    writer->out.cursor = end + 1;
    return 0;
}

INLINE int open_items(Writer *writer, Items *into, Items *items, ItemsKind kind)
{
    *items = (Items){into->label, kind == MESSAGE_ITEMS && slice_size(into->label) > 0};
    if (!items->has_braces)
        return 0;
    if (print_label(writer, into, " {", 1) < 0)
        return -1;
    writer->margin += writer->indent;
    return end_line(writer, writer->out.cursor);
}

INLINE int close_items(Writer *writer, Items *Py_UNUSED(into), Items *items, int status)
{
    if (status < 0 || !items->has_braces)
        return status;
    writer->margin -= writer->indent;
    return start_line(writer, 2) < 0 ? -1 : end_line(writer, write_word(writer->out.cursor, "}"));
}

INLINE int start_member(Writer *Py_UNUSED(writer), Items *message, const Spelling *key)
{
    message->label = key->printed;
    return 0;
}

INLINE int start_element(Writer *Py_UNUSED(writer), Items *Py_UNUSED(list)) { return 0; }

/* ---- Scalars ---- */

INLINE int print_number(Writer *writer, const Items *into, int kind, uint64_t raw)
{
    if (print_label(writer, into, ": ", LONGEST_NUMBER + 1) < 0)
        return -1;
    Byte *out = writer->out.cursor;
    double real = kind <= FLOAT_KIND ? real_value(kind, raw) : 0;
    if (UNLIKELY(!isfinite(real)))
        return end_line(writer, write_word(out, real != real ? "nan" : real > 0 ? "inf" : "-inf"));
    return end_line(writer, write_number(job_of(writer), out, kind, raw));
}

INLINE int emit_number(Writer *writer, Items *into, const Field *field, uint64_t raw)
{
    return print_number(writer, into, field->kind, raw);
}

INLINE void emit_more(Writer *Py_UNUSED(writer), const Field *Py_UNUSED(field),
                      Slice *Py_UNUSED(run))
{
}

INLINE int emit_enum(Writer *writer, Items *into, const Field *Py_UNUSED(field),
                     const FieldNames *names, uint64_t raw)
{
    const Spelling *name = enum_name(names, raw);
    if (name == NULL)
        return print_number(writer, into, INT32_KIND, raw);
    Slice bare = {name->printed.start + 1, name->printed.end - 1};
    if (print_label(writer, into, ": ", 0) < 0 || append_padded(&writer->out, bare) < 0)
        return -1;
    return append_byte(&writer->out, writer->line_end);
}

/* How each byte is printed: up to four characters, and then their count. */
#define LETTER(c) ((uint64_t)2 << 32 | '\\' | (c) << 8)
#define OCTAL(c)                                                                                   \
    ((uint64_t)4 << 32 | 0x3030305C | (c) / 64 << 8 | (c) / 8 % 8 << 16 | (c) % 8 << 24)
#define PRINTED(c)                                                                                 \
    ((c) == '\n'                                ? LETTER('n')                                      \
     : (c) == '\r'                              ? LETTER('r')                                      \
     : (c) == '\t'                              ? LETTER('t')                                      \
     : (c) == '"' || (c) == '\'' || (c) == '\\' ? LETTER(c)                                        \
     : (c) < ' ' || (c) >= 0x7F                 ? OCTAL(c)                                         \
                                                : (uint64_t)1 << 32 | (c))
static const uint64_t printed_bytes[256] = {EACH_256(PRINTED, 0)};

/* The length of the character at `p` if it is valid UTF-8 beyond ASCII, or else 0. */
INLINE size_t wide_character(const Byte *p, const Byte *end)
{
    size_t length = *p < 0xE0 ? 2 : *p < 0xF0 ? 3 : 4;
    return *p >= 0xC2 && length <= (size_t)(end - p) && is_utf8((Slice){p, p + length}) ? length
                                                                                        : 0;
}

/* Room is made a part at a time, since few strings grow fourfold. */
INLINE int print_escaped(Writer *writer, Slice text, bool keeps_utf8)
{
    while (text.start < text.end) {
        size_t size = Py_MIN(slice_size(text), 4096);
        if (make_room(&writer->out, 4 * size) < 0)
            return -1;
        Byte *out = writer->out.cursor;
        for (const Byte *stop = text.start + size; text.start < stop;) {
            size_t length = keeps_utf8 ? wide_character(text.start, text.end) : 0;
            uint64_t printed = length ? load32(text.start) : printed_bytes[*text.start];
            memcpy(out, &printed, 4);
            out += length ? length : printed >> 32;
            text.start += length ? length : 1;
            if (length)
                writer->walk.is_ascii = false;
        }
        writer->out.cursor = out;
    }
    return 0;
}

static int print_quoted(Writer *writer, const Items *into, Slice text, bool is_string)
{
    if (print_label(writer, into, ": ", slice_size(text) + 2 * TEXT_BLOCK) < 0)
        return -1;
    if (copy_if_plain(&writer->out, text, false))
        return end_line(writer, writer->out.cursor);
    *writer->out.cursor++ = '"';
    int status = is_string ? print_escaped(writer, text, true) : print_escaped(writer, text, false);
    if (status < 0 || make_room(&writer->out, 2) < 0)
        return -1;
    return end_line(writer, write_word(writer->out.cursor, "\""));
}

INLINE int emit_string(Writer *writer, Items *into, Slice text)
{
    return print_quoted(writer, into, text, true);
}

INLINE int emit_bytes(Writer *writer, Items *into, Slice data)
{
    return print_quoted(writer, into, data, false);
}

/* ---- Messages ---- */

static int write_entry(Writer *writer, Items *map, Table *entry, Slice records, int depth)
{
    return write_message(writer, map, entry, records, depth);
}

/* Whether it surely reads back between brackets. Python knows the rarer ones that do. */
static bool is_plain_url(Slice url)
{
    for (const Byte *p = url.start; p < url.end; p++)
        if (!Py_ISALNUM(*p) && *p != '.' && *p != '_' && *p != '-' && *p != '/')
            return false;
    return *url.start != '/';
}

static int write_under_url(Writer *writer, Items *any, Slice url, const Content *content, int depth)
{
    Buffer label;
    open_buffer(&label, job_of(writer), SPARE_SECOND_BUFFER);
    int status = make_room(&label, slice_size(url) + 32);
    if (status == 0) {
        label.cursor = write_word(label.cursor, "[");
        label.cursor = (Byte *)memcpy(label.cursor, url.start, slice_size(url)) + slice_size(url);
        any->label = (Slice){label.start, write_word(label.cursor, "]")};
        status = write_message(writer, any, content->table, content->records, depth);
    }
    close_buffer(&label);
    return status;
}

static int write_content(Writer *writer, Items *any, const Table *table, Slice records, int depth)
{
    Walk *walk = &writer->walk;
    Slice url = value_of(table, records, 0);
    PyObject *cls = depth > 0 ? packed_class(walk->job, url) : NULL;
    if (cls == NULL)
        return depth > 0 && PyErr_Occurred() ? -1
                                             : write_members(writer, any, table, records, depth);
    /* Inside an Any, map order is part of the bytes that reading back must give. */
    bool sorted_outside = walk->sorts_maps;
    walk->sorts_maps = false;
    Content content;
    if (open_content(walk, &content, cls, value_of(table, records, 1), depth - 1) < 0)
        return -1;
    int status = is_plain_url(url) ? write_under_url(writer, any, url, &content, depth - 1) : -1;
    close_content(walk, &content);
    walk->sorts_maps = sorted_outside;
    return status;
}

static NOINLINE int write_any(Writer *writer, Items *into, const Table *table, Slice records,
                              int depth)
{
    Items any;
    if (open_items(writer, into, &any, MESSAGE_ITEMS) < 0)
        return -1;
    return close_items(writer, into, &any, write_content(writer, &any, table, records, depth));
}

static int write_message(Writer *writer, Items *into, Table *table, Slice records, int depth)
{
    if (UNLIKELY(options_of(writer)->print_unknown) && slice_size(unknown_part(table, records)))
        return -1;
    Form form = names_of(table)->form;
    if (UNLIKELY(form >= ANY_FORM))
        return form == ANY_FORM ? write_any(writer, into, table, records, depth) : -1;
    return write_object(writer, into, table, records, depth);
}

PyObject *message_to_text(Job *job, Message *message)
{
    bool one_line = job->options.one_line;
    Writer writer = {
        .walk = {.job = job, .keys = TEXT_LABEL, .sorts_maps = true, .is_ascii = true},
        .indent = one_line ? 0 : INDENT,
        .line_end = one_line ? ' ' : '\n',
    };
    Items top = {.label = NOTHING};
    open_buffer(&writer.out, job, SPARE_BUFFER);
    int status = write_root(&writer, &top, message, true);
    writer.out.cursor -= one_line && filled(&writer.out) > 0;
    PyObject *text = status < 0 ? NULL : buffer_text(&writer.out, writer.walk.is_ascii);
    close_buffer(&writer.out);
    return text;
}
