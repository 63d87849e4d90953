/* From a message to JSON. It is first encoded, which checks it and copies what is unopened.
 * Those bytes are canonical: fields come once and in order, and unknown ones last. */
#include "wire/output.h"
#include "wire/scalars.h"
#include "json/json.h"

typedef struct {
    Buffer out;
    State *state;
    JsonOptions options;
    int level;
    bool is_ascii;
} Writer;

static int write_message(Writer *writer, Table *table, Slice records, int depth);

/* ---- Layout ---- */

static NOINLINE int break_line(Writer *writer)
{
    size_t size = (size_t)writer->level * (size_t)writer->options.indent;
    if (make_room(&writer->out, size + 2) < 0)
        return -1;
    *writer->out.cursor++ = '\n';
    memset(writer->out.cursor, ' ', size);
    writer->out.cursor += size;
    return 0;
}

INLINE int write_byte(Writer *writer, Byte c)
{
    if (make_room(&writer->out, 1) < 0)
        return -1;
    *writer->out.cursor++ = c;
    return 0;
}

/* Starts a member or element. `*next` is the opening bracket at first, and then a comma. */
INLINE int start_item(Writer *writer, Byte *next)
{
    if (write_byte(writer, *next) < 0)
        return -1;
    bool first = *next != ',';
    *next = ',';
    return LIKELY(writer->options.indent < 0) ? 0 : (writer->level += first, break_line(writer));
}

INLINE int close_items(Writer *writer, Byte next, Byte closer)
{
    if (next != ',')
        return write_byte(writer, next) < 0 ? -1 : write_byte(writer, closer);
    if (UNLIKELY(writer->options.indent >= 0) && (writer->level--, break_line(writer)) < 0)
        return -1;
    return write_byte(writer, closer);
}

/* A key or an enum's name, which transcoding.py pads so that 32 bytes can be read. */
INLINE int write_name(Writer *writer, Slice padded)
{
    size_t size = slice_size(padded) - 32;
    if (UNLIKELY(size > 32))
        return append(&writer->out, padded.start, size);
    if (make_room(&writer->out, 32) < 0)
        return -1;
    writer->out.cursor = (Byte *)memcpy(writer->out.cursor, padded.start, 32) + size;
    return 0;
}

INLINE int after_colon(Writer *writer)
{
    return LIKELY(writer->options.indent < 0) ? 0 : write_byte(writer, ' ');
}

/* ---- Scalars ---- */

INLINE Byte *write_word(Byte *out, const char *word)
{
    return (Byte *)memcpy(out, word, strlen(word)) + strlen(word);
}

INLINE Byte *write_signed(Byte *out, int64_t value)
{
    *out = '-';
    return write_unsigned(out + (value < 0), value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

static Byte *write_real(State *state, Byte *out, double value, bool is_float)
{
    if (LIKELY(isfinite(value)))
        return is_float ? write_float(state, out, value) : write_double(out, value);
    return write_word(out, value != value ? "\"NaN\""
                           : value > 0    ? "\"Infinity\""
                                          : "\"-Infinity\"");
}

INLINE Byte *write_bare_number(State *state, Byte *out, int kind, uint64_t raw)
{
    switch (kind) {
    case DOUBLE_KIND:
        return write_real(state, out, bits_to_double(raw), false);
    case FLOAT_KIND:
        return write_real(state, out, widen_float((uint32_t)raw), true);
    case BOOL_KIND:
        return raw ? write_word(out, "true") : write_word(out, "false");
    case SINT32_KIND:
    case SINT64_KIND:
        return write_signed(out, unzigzag(raw));
    case SFIXED32_KIND:
        return write_signed(out, (int32_t)raw);
    default:
        return is_unsigned_kind(kind) ? write_unsigned(out, raw) : write_signed(out, (int64_t)raw);
    }
}

INLINE int write_number(Writer *writer, int kind, uint64_t raw, bool quoted)
{
    if (make_room(&writer->out, LONGEST_NUMBER + 2) < 0)
        return -1;
    *writer->out.cursor = '"';
    Byte *out = write_bare_number(writer->state, writer->out.cursor + quoted, kind, raw);
    if (out == NULL)
        return -1;
    *out = '"';
    writer->out.cursor = out + quoted;
    return 0;
}

static int write_enum(Writer *writer, const JsonField *json, uint64_t raw)
{
    if (UNLIKELY(json->is_null_value))
        return append(&writer->out, "null", 4);
    PyObject *name = NULL;
    if (LIKELY(raw < (uint64_t)PyTuple_GET_SIZE(json->small_names))) {
        name = PyTuple_GET_ITEM(json->small_names, raw);
    } else {
        PyObject *number = PyLong_FromLong((int32_t)raw);
        if (number == NULL)
            return -1;
        name = PyDict_GetItem(json->names, number);
        Py_DECREF(number);
    }
    if (name == NULL || name == Py_None || writer->options.enums_as_numbers)
        return write_number(writer, INT32_KIND, raw, false);
    return write_name(writer, bytes_slice(name));
}

static int write_text(Writer *writer, Slice text)
{
    size_t size = slice_size(text);
    if (make_room(&writer->out, size + 16) < 0)
        return -1;
    /* Copies first and asks later: nearly all strings are ASCII with nothing to escape. */
    Byte *out = writer->out.cursor;
    uint64_t odd = 0;
    *out++ = '"';
    for (size_t i = 0; i < size; i += 8) {
        uint64_t word = load64(text.start + i); /* an Output has a margin to read into */
        memcpy(out + i, &word, 8);
        uint64_t found = special_bytes(word) | (word & HIGH_BITS);
        odd |= size - i >= 8 ? found : found << (64 - 8 * (size - i));
    }
    if (LIKELY(odd == 0)) {
        out[size] = '"';
        writer->out.cursor = out + size + 1;
        return 0;
    }
    writer->is_ascii &= is_ascii(text);
    return is_utf8(text) ? write_string(&writer->out, text) : -1;
}

INLINE int write_value(Writer *writer, const Field *field, const JsonField *json, Slice value,
                       int depth)
{
    if (field->kind == STRING_KIND)
        return write_text(writer, value);
    if (field->kind == MESSAGE_KIND)
        return depth == 0 ? -1 : write_message(writer, field->child, value, depth - 1);
    if (field->kind == BYTES_KIND)
        return write_base64(&writer->out, value);
    uint64_t raw = take_number(&value.start, field->wire_type);
    if (field->kind == ENUM_KIND)
        return write_enum(writer, json, raw);
    return write_number(writer, field->kind, raw, is_wide_integer(field->kind));
}

/* ---- Fields ---- */

/* The field of the record at `p`, or NULL where the unknown ones begin. */
INLINE const Field *known_field(const Table *table, const Byte *p)
{
    uint32_t tag = take_tag(&p);
    const Field *field = find_field(table, tag >> 3);
    if (UNLIKELY(tag != field->tag))
        return NULL;
    if (UNLIKELY(field->closed) && !field->packed && is_stray(field, take_value(&p, tag & 7)))
        return NULL;
    return field;
}

static NOINLINE int write_entry(Writer *writer, Table *entry, Slice records, int depth)
{
    const Field *key = &entry->fields[0], *value = &entry->fields[1];
    if (depth == 0 || ensure_json(entry) < 0)
        return -1;
    const Byte *p = records.start + 1;
    int status = key->kind == STRING_KIND
                     ? write_text(writer, take_delimited(&p))
                     : write_number(writer, key->kind, take_number(&p, key->wire_type), true);
    if (status < 0 || write_byte(writer, ':') < 0 || after_colon(writer) < 0)
        return -1;
    p++;
    return write_value(writer, value, &entry->json->fields[1], take_value(&p, value->wire_type),
                       depth - 1);
}

static NOINLINE int write_packed(Writer *writer, const Field *field, const JsonField *json,
                                 Slice run, Byte *next)
{
    bool direct =
        (field->kind == INT32_KIND || field->kind == UINT32_KIND) && writer->options.indent < 0;
    while (run.start < run.end) {
        if (start_item(writer, next) < 0 ||
            write_value(writer, field, json, take_value(&run.start, field->wire_type), 0) < 0)
            return -1;
        /* Runs of small numbers are common enough to have a loop of their own. */
        Byte *out = writer->out.cursor;
        for (const Byte *p = run.start;
             direct && p < run.end && writer->out.end - out > LONGEST_NUMBER; run.start = p) {
            uint64_t raw = take_varint(&p);
            if (raw >= 10000)
                break;
            *out++ = ',';
            out = write_unsigned(out, raw);
        }
        writer->out.cursor = out;
    }
    return 0;
}

/* Writes the value of the field whose records, if it has any, lead `*records`. */
INLINE int write_field(Writer *writer, const Table *table, const Field *field, Slice *records,
                       bool present, int depth)
{
    const JsonField *json = &table->json->fields[field->index];
    Byte next = field->shape == MAP ? '{' : '[';
    if (UNLIKELY(!present) && field->shape == SINGULAR)
        return write_value(writer, field, json, NOTHING, depth);
    for (; present;
         present = records->start < records->end && known_field(table, records->start) == field) {
        records->start += field->tag_size;
        Slice value = take_value(&records->start, field->tag & 7);
        if (field->shape != SINGULAR && !field->packed && start_item(writer, &next) < 0)
            return -1;
        int status = field->packed         ? write_packed(writer, field, json, value, &next)
                     : field->shape == MAP ? write_entry(writer, field->child, value, depth)
                                           : write_value(writer, field, json, value, depth);
        if (status < 0 || field->shape == SINGULAR)
            return status;
    }
    return close_items(writer, next, field->shape == MAP ? '}' : ']');
}

INLINE int write_key(Writer *writer, const Table *table, const Field *field, Byte *next)
{
    Slice key = table->json->fields[field->index].keys[writer->options.schema_names];
    return start_item(writer, next) < 0 || write_name(writer, key) < 0 ? -1 : after_colon(writer);
}

static NOINLINE int write_bare_field(Writer *writer, const Table *table, const Field *field,
                                     Slice records, int depth)
{
    bool present = records.start < records.end && known_field(table, records.start) == field;
    return write_field(writer, table, field, &records, present, depth);
}

/* Writes the unset fields without presence, from index `first` up to `stop`. */
static NOINLINE int write_defaults(Writer *writer, const Table *table, uint32_t first,
                                   uint32_t stop, Byte *next)
{
    for (const Field *field = table->fields + first; field < table->fields + stop; field++)
        if (field->implicit || field->shape != SINGULAR)
            if (write_key(writer, table, field, next) < 0 ||
                write_bare_field(writer, table, field, NOTHING, 0) < 0)
                return -1;
    return 0;
}

INLINE int write_object(Writer *writer, const Table *table, Slice records, int depth)
{
    Byte next = '{';
    uint32_t unwritten = 0;
    for (;;) {
        const Field *field = records.start < records.end ? known_field(table, records.start) : NULL;
        if (UNLIKELY(writer->options.print_defaults) &&
            write_defaults(writer, table, unwritten, field ? field->index : table->field_count,
                           &next) < 0)
            return -1;
        if (field == NULL)
            return close_items(writer, next, '}');
        unwritten = field->index + 1;
        if (write_key(writer, table, field, &next) < 0 ||
            write_field(writer, table, field, &records, true, depth) < 0)
            return -1;
    }
}

/* ---- Messages with a form of their own ---- */

static bool has_unknown(const Table *table, Slice records)
{
    while (records.start < records.end) {
        if (known_field(table, records.start) == NULL)
            return true;
        uint32_t tag = take_tag(&records.start);
        take_value(&records.start, tag & 7);
    }
    return false;
}

static int write_in_python(Writer *writer, const Table *table, Slice records, int depth)
{
    const JsonOptions *o = &writer->options;
    PyObject *text = call_python(table->state, "transcode", "(sOOOy#iiiiii)", "rare_to_json",
                                 o->root, o->registry, table->cls, records.start,
                                 (Py_ssize_t)slice_size(records), depth, o->indent, writer->level,
                                 o->print_defaults, o->schema_names, o->enums_as_numbers);
    if (text == NULL)
        return clear_if_protosmith_error(table->state), -1;
    writer->is_ascii &= is_ascii(bytes_slice(text));
    int status = append(&writer->out, PyBytes_AS_STRING(text), (size_t)PyBytes_GET_SIZE(text));
    Py_DECREF(text);
    return status;
}

static int write_time(Writer *writer, const Table *table, Slice records)
{
    uint64_t parts[2] = {0, 0};
    for (const Field *field;
         records.start < records.end && (field = known_field(table, records.start));)
        records.start++, parts[field->index] = take_varint(&records.start);
    Time time = {(int64_t)parts[0], (int32_t)parts[1]};
    if (write_byte(writer, '"') < 0 || make_room(&writer->out, LONGEST_NUMBER) < 0)
        return -1;
    Byte *end = (table->json->form == TIMESTAMP_FORM ? write_timestamp
                                                     : write_duration)(writer->out.cursor, time);
    return end ? (writer->out.cursor = end, write_byte(writer, '"')) : -1;
}

static int write_dynamic(Writer *writer, const Table *table, Slice records, int depth)
{
    const Field *member = records.start < records.end ? known_field(table, records.start) : NULL;
    if (member == NULL)
        return append(&writer->out, "null", 4);
    if (member->kind == DOUBLE_KIND && !isfinite(bits_to_double(load64(records.start + 1))))
        return -1;
    return write_bare_field(writer, table, member, records, depth);
}

static NOINLINE int write_special(Writer *writer, const Table *table, Slice records, int depth)
{
    switch (table->json->form) {
    case ONLY_FIELD_FORM:
        return write_bare_field(writer, table, &table->fields[0], records, depth);
    case DYNAMIC_FORM:
        return write_dynamic(writer, table, records, depth);
    case TIMESTAMP_FORM:
    case DURATION_FORM:
        return write_time(writer, table, records);
    default:
        return write_in_python(writer, table, records, depth);
    }
}

static int write_message(Writer *writer, Table *table, Slice records, int depth)
{
    if (ensure_json(table) < 0 || allow_signals(table->state) < 0)
        return -1;
    if (UNLIKELY(table->json->form != ORDINARY_FORM ||
                 (table->json->extendable && has_unknown(table, records))))
        return write_special(writer, table, records, depth);
    writer->is_ascii &= table->json->has_ascii_keys;
    return write_object(writer, table, records, depth);
}

PyObject *message_to_json(Message *message, JsonOptions options)
{
    Output wire;
    Writer writer = {.state = table_of(message)->state, .options = options, .is_ascii = true};
    open_output(&wire, table_of(message), true, false);
    open_buffer(&writer.out, writer.state, SPARE_BUFFER);
    PyObject *text = NULL;
    if (put_message(&wire, message, options.max_depth) == 0 &&
        write_message(&writer, table_of(message), (Slice){wire.cursor, wire.end},
                      options.max_depth) == 0) {
        Py_ssize_t size = (Py_ssize_t)filled(&writer.out);
        if (!writer.is_ascii)
            text = make_valid_string((Slice){writer.out.start, writer.out.cursor});
        else if ((text = PyUnicode_New(size, 127)))
            memcpy(PyUnicode_DATA(text), writer.out.start, (size_t)size);
    }
    close_buffer(&writer.out, writer.state, SPARE_BUFFER);
    close_output(&wire);
    return text;
}
