/* The lists and objects around one place in JSON text, so that Python need read no others.
 * `Level` in _formats/json/outline.py says what is noted of each. */
#include "formats/json/json.h"

typedef struct {
    Buffer marks; /* a stack, with the items of each open list or object */
    Buffer key;
    Slice text;
    const Byte *place;
    PyObject *levels;
} Outline;

typedef struct {
    const Byte *item, *value;
} Mark;

typedef struct {
    const Byte *opener, *resume;
    size_t base; /* in `marks` */
    Py_ssize_t done;
} Level;

static PyObject *key_at(Outline *outline, const Byte *p)
{
    Buffer *key = &outline->key;
    key->cursor = key->start;
    return read_loose_string(key, p + 1, outline->text.end)
               ? PyUnicode_DecodeUTF8((const char *)key->start, (Py_ssize_t)filled(key),
                                      "surrogatepass")
               : NULL;
}

/* Steals `item`, which may be NULL. */
static bool add(PyObject *list, PyObject *item)
{
    bool done = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return done;
}

static NOINLINE bool add_level(Outline *outline, const Level *level)
{
    const Byte *start = outline->text.start;
    PyObject *keys = PyErr_Occurred() ? NULL : PyList_New(0);
    PyObject *items = keys ? PyList_New(0) : NULL, *values = items ? PyList_New(0) : NULL;
    bool done = values != NULL;
    for (size_t at = level->base; done && at < filled(&outline->marks); at += sizeof(Mark)) {
        Mark mark;
        memcpy(&mark, outline->marks.start + at, sizeof(Mark));
        done = (*level->opener == '[' || add(keys, key_at(outline, mark.item))) &&
               add(items, PyLong_FromSsize_t(mark.item - start)) &&
               add(values, PyLong_FromSsize_t(mark.value - start));
    }
    done =
        done && add(outline->levels, Py_BuildValue("(nnnOOO)", level->opener - start, level->done,
                                                   level->resume - start, keys, items, values));
    Py_XDECREF(keys);
    Py_XDECREF(items);
    Py_XDECREF(values);
    return done;
}

static const Byte *scan_value(Outline *outline, Mark mark, int depth);

/* From the first item to after the closing bracket. */
static const Byte *scan_items(Outline *outline, Level *level, const Byte *p, int depth)
{
    bool is_list = *level->opener == '[';
    for (;; p = skip_space(p + 1)) {
        Mark mark = {p, p};
        if (!is_list &&
            !(mark.value = skip_colon(skip_string(&outline->key, p, outline->text.end))))
            return NULL;
        bool is_kept = !is_list || filled(&outline->marks) - level->base < 2 * sizeof(Mark);
        if ((is_kept && append(&outline->marks, &mark, sizeof(Mark)) < 0) ||
            !(p = scan_value(outline, mark, depth)))
            return NULL;
        if (p <= outline->place) {
            level->done++;
            level->resume = p;
            if (is_list)
                outline->marks.cursor = outline->marks.start + level->base;
        }
        if (*(p = skip_space(p)) != ',')
            return *p == *level->opener + 2 ? p + 1 : NULL;
    }
}

static const Byte *scan_value(Outline *outline, Mark mark, int depth)
{
    const Byte *p = mark.value;
    if ((*p != '[' && *p != '{') || depth == 0)
        return skip_value(&outline->key, p, outline->text.end, 0);
    Level level = {p, p, filled(&outline->marks), 0};
    p = skip_space(p + 1);
    p = *p == *level.opener + 2 ? p + 1 : scan_items(outline, &level, p, depth - 1);
    bool is_around = p == NULL || (mark.item <= outline->place && outline->place < p);
    if (is_around && !add_level(outline, &level))
        p = NULL;
    outline->marks.cursor = outline->marks.start + level.base;
    return p;
}

PyObject *outline_json(Job *job, Slice text, size_t place)
{
    Outline outline = {.text = text, .place = text.start + place, .levels = PyList_New(0)};
    if (outline.levels == NULL)
        return NULL;
    open_buffer(&outline.marks, job, SPARE_BUFFER);
    open_buffer(&outline.key, job, SPARE_SECOND_BUFFER);
    const Byte *p = skip_space(text.start);
    p = scan_value(&outline, (Mark){text.start, p}, DEEPEST_JSON);
    close_buffer(&outline.key);
    close_buffer(&outline.marks);
    PyObject *result =
        PyErr_Occurred() ? NULL : Py_BuildValue("(On)", outline.levels, p ? p - text.start : 0);
    Py_DECREF(outline.levels);
    return result;
}
