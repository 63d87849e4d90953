/* The bytes that each field path takes, for `inspect --sizes`.
 *
 * A scope is a number that Python gives to a path and its type. Python is asked once what a
 * tag means in a scope, and ends the nesting at its depth limit. Damage is left to it. */
#include "records/records.h"

/* What a value's bytes must be. In the order of `Content` in _cli/data/sizes.py. */
typedef enum {
    ANY_BYTES,
    TEXT,
    VARINT_RUN,
    FIXED32_RUN,
    FIXED64_RUN,
    FIELDS,
    FIELDS_IF_LIKELY,
    FIELDS_BY_URL,
} Content;

typedef enum { FAILED = -1, SOUND, DAMAGED } Outcome;

typedef struct {
    uint32_t scope;
    Content content;
} Meaning;

typedef struct {
    uint64_t key; /* the outer scope and the tag; 0 in a free slot */
    Meaning meaning;
    Py_ssize_t bytes, count;
} Total;

typedef struct {
    State *state;
    PyObject *resolve;
    Total *totals;
    size_t used, capacity;
} Tally;

/* ---- Bytes that have not been validated. These return NULL for any fault. ---- */

INLINE const Byte *checked_varint(Slice rest, size_t longest, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < Py_MIN(slice_size(rest), longest); i++) {
        *value |= (uint64_t)(rest.start[i] & 0x7F) << 7 * i;
        if (rest.start[i] < 0x80)
            return rest.start + i + 1;
    }
    return NULL;
}

INLINE const Byte *checked_tag(Slice rest, uint32_t *tag)
{
    uint64_t value;
    const Byte *after = checked_varint(rest, 5, &value);
    *tag = (uint32_t)value;
    return value >= 8 && value <= UINT32_MAX ? after : NULL;
}

/* Any value but a group. Returns its end, and gives it without its length. */
INLINE const Byte *checked_plain(Slice rest, uint32_t tag, Slice *value)
{
    uint64_t size = (tag & 7) == FIXED64 ? 8 : 4;
    *value = rest;
    if ((tag & 7) == VARINT)
        return value->end = checked_varint(rest, 10, &size);
    if ((tag & 7) == LENGTH)
        value->start = checked_varint(rest, 5, &size);
    else if ((tag & 7) != FIXED64 && (tag & 7) != FIXED32)
        return NULL;
    return value->start && size <= slice_size(*value) ? (value->end = value->start + size) : NULL;
}

static NOINLINE const Byte *checked_group(Slice rest, uint32_t tag, Slice *value)
{
    uint32_t open[DEPTH_CEILING], depth = 0;
    open[depth++] = tag;
    *value = rest;
    while (depth && rest.start) {
        Slice inner;
        value->end = rest.start;
        if ((rest.start = checked_tag(rest, &tag)) == NULL)
            return NULL;
        if ((tag & 7) == START_GROUP && depth < DEPTH_CEILING)
            open[depth++] = tag;
        else if (tag == open[depth - 1] - START_GROUP + END_GROUP)
            depth--;
        else
            rest.start = checked_plain(rest, tag, &inner);
    }
    return rest.start;
}

INLINE const Byte *checked_field(Slice rest, uint32_t *tag, Slice *value)
{
    if ((rest.start = checked_tag(rest, tag)) == NULL)
        return NULL;
    return (*tag & 7) == START_GROUP ? checked_group(rest, *tag, value)
                                     : checked_plain(rest, *tag, value);
}

static bool is_varint_run(Slice run)
{
    size_t unfinished = 0;
    for (const Byte *p = run.start; p < run.end && unfinished < 10; p++)
        unfinished = *p < 0x80 ? 0 : unfinished + 1;
    return unfinished == 0;
}

static bool is_plain_text(Slice text)
{
    for (const Byte *p = text.start; p < text.end; p++)
        if ((*p < ' ' && *p != '\t' && *p != '\n' && *p != '\r') || *p == 0x7F)
            return false;
    return is_utf8(text);
}

/* The same guess as `is_message` in _cli/data/guesses.py. */
static bool is_likely_message(Slice rest)
{
    if (rest.start == rest.end || (*rest.start != '\n' && is_plain_text(rest)))
        return false;
    uint32_t tag;
    for (Slice value; rest.start && rest.start < rest.end;)
        rest.start = checked_field(rest, &tag, &value);
    return rest.start != NULL;
}

/* ---- The totals ---- */

static Total *slot_for(const Tally *tally, uint64_t key)
{
    for (size_t i = (size_t)mix_hash(0, key);; i++) {
        Total *total = &tally->totals[i & (tally->capacity - 1)];
        if (total->key == key || total->key == 0)
            return total;
    }
}

static int grow(Tally *tally)
{
    Tally old = *tally;
    size_t capacity = old.capacity ? 4 * old.capacity : 32;
    Total *totals = PyMem_Calloc(capacity, sizeof(Total));
    if (totals == NULL)
        return PyErr_NoMemory(), -1;
    tally->totals = totals, tally->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++)
        if (old.totals[i].key)
            *slot_for(tally, old.totals[i].key) = old.totals[i];
    PyMem_Free(old.totals);
    return 0;
}

/* `url` starts at NULL, unless the field is an Any's value. */
static int ask(const Tally *tally, uint32_t scope, uint32_t tag, Slice url, Meaning *meaning)
{
    PyObject *answer = PyObject_CallFunction(tally->resolve, "IIy#", scope, tag, url.start,
                                             (Py_ssize_t)(url.start ? slice_size(url) : 0));
    int content = ANY_BYTES;
    bool is_parsed = answer && PyArg_ParseTuple(answer, "Ii", &meaning->scope, &content);
    meaning->content = (Content)content;
    Py_XDECREF(answer);
    return is_parsed ? 0 : -1;
}

/* The result is good until the next call. */
static Total *total_of(Tally *tally, uint32_t scope, uint32_t tag)
{
    uint64_t key = (uint64_t)scope << 32 | tag;
    Total *total = slot_for(tally, key);
    if (LIKELY(total->key))
        return total;
    if (2 * ++tally->used > tally->capacity && grow(tally) < 0)
        return NULL;
    total = slot_for(tally, key);
    total->key = key;
    return ask(tally, scope, tag, (Slice){0}, &total->meaning) < 0 ? NULL : total;
}

static Outcome tally_message(Tally *tally, uint32_t scope, Slice message);

static Outcome tally_value(Tally *tally, Meaning meaning, Slice value)
{
    switch (meaning.content) {
    case TEXT:
        return is_utf8(value) ? SOUND : DAMAGED;
    case VARINT_RUN:
        return is_varint_run(value) ? SOUND : DAMAGED;
    case FIXED32_RUN:
        return slice_size(value) % 4 ? DAMAGED : SOUND;
    case FIXED64_RUN:
        return slice_size(value) % 8 ? DAMAGED : SOUND;
    case FIELDS_IF_LIKELY:
        return is_likely_message(value) ? tally_message(tally, meaning.scope, value) : SOUND;
    case FIELDS:
        return tally_message(tally, meaning.scope, value);
    default:
        return SOUND;
    }
}

static Outcome tally_message(Tally *tally, uint32_t scope, Slice message)
{
    Slice url = {0}, value;
    uint32_t tag;
    for (const Byte *p = message.start, *after; p < message.end; p = after) {
        if ((after = checked_field((Slice){p, message.end}, &tag, &value)) == NULL)
            return DAMAGED;
        Total *total = total_of(tally, scope, tag);
        if (total == NULL || allow_signals(tally->state) < 0)
            return FAILED;
        total->bytes += after - p;
        total->count++;
        if (p == message.start && tag == (1 << 3 | LENGTH))
            url = value;
        Meaning meaning = total->meaning;
        if (meaning.content == FIELDS_BY_URL && url.start &&
            ask(tally, scope, tag, url, &meaning) < 0)
            return FAILED;
        Outcome outcome = tally_value(tally, meaning, value);
        if (outcome != SOUND)
            return outcome;
    }
    return SOUND;
}

static PyObject *list_totals(const Tally *tally)
{
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < tally->capacity; i++) {
        const Total *total = &tally->totals[i];
        if (total->key == 0)
            continue;
        PyObject *row = Py_BuildValue("(Inn)", total->meaning.scope, total->bytes, total->count);
        if (row == NULL || PyList_Append(list, row) < 0)
            Py_CLEAR(list);
        Py_XDECREF(row);
    }
    return list;
}

PyObject *tally_fields(State *state, const Spans *spans, uint32_t scope, PyObject *resolve)
{
    Tally tally = {.state = state, .resolve = resolve};
    Outcome outcome = grow(&tally) < 0 ? FAILED : SOUND;
    Py_ssize_t index = 0;
    while (outcome == SOUND && index < spans->count)
        outcome = tally_message(&tally, scope, span_at(spans, index++));
    PyObject *result = outcome == SOUND     ? list_totals(&tally)
                       : outcome == DAMAGED ? PyLong_FromSsize_t(index - 1)
                                            : NULL;
    PyMem_Free(tally.totals);
    return result;
}
