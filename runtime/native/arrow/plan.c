/* Empty columns from the plan that _arrow/layout.py makes, which is trusted. */
#include "arrow/columns.h"

static int index_children(Column *column)
{
    /* Roomy, so that most numbers which no column takes find an empty place at once. */
    uint32_t size = 32;
    while (size < 2 * column->child_count)
        size *= 2;
    if (!(column->by_number = calloc(size, sizeof(Column *))))
        return PyErr_NoMemory(), -1;
    column->number_mask = size - 1;
    for (size_t i = 0; i < column->child_count; i++) {
        uint32_t place = column->children[i].tag >> 3;
        while (column->by_number[place & column->number_mask])
            place++;
        column->by_number[place & column->number_mask] = &column->children[i];
    }
    return 0;
}

static uint32_t value_tag(const Field *field) { return field->number << 3 | field->wire_type; }

static int read_children(Column *column, const Table *table, PyObject *plans, size_t rows);

/* `plan` is a `_Plan`. Its oneof is a position among `siblings`, the columns of one struct. */
static int read_column(Column *column, Column *siblings, const Table *table, PyObject *plan,
                       size_t rows)
{
    int form, nullable, oneof;
    uint32_t number;
    PyObject *children, *holder;
    if (!PyArg_ParseTuple(plan, "iIpiO!(iLL)O", &form, &number, &nullable, &oneof, &PyTuple_Type,
                          &children, &column->tick, &column->least_seconds, &column->most_seconds,
                          &holder))
        return -1;
    if (holder != Py_None && !(table = ready_table(table->state, holder)))
        return -1;
    const Field *field = column->field = find_field(table, number);
    column->tag = value_tag(field);
    column->oneof = oneof < 0 ? NULL : &siblings[oneof];
    column->closed = field->closed && field->shape != MAP;
    if ((form == STRUCT_FORM || form == WRAPPER_FORM) && ensure_ready(field->child) < 0)
        return -1;
    if (form == WRAPPER_FORM) {
        field = find_field(field->child, 1);
        column->wrapped_tag = value_tag(field);
        form = NUMBER_FORM;
    }
    shape_column(column, (Form)form, (Kind)field->kind, nullable, rows);
    if (form == STRUCT_FORM)
        return read_plan(column, field->child, children, rows);
    if (form != LIST_FORM && form != MAP_FORM)
        return 0;
    if (read_children(column, table, children, rows) < 0)
        return -1;
    mark_items(column->children);
    return 0;
}

static int read_children(Column *column, const Table *table, PyObject *plans, size_t rows)
{
    size_t count = (size_t)PyTuple_GET_SIZE(plans);
    if (add_children(column, count))
        return PyErr_NoMemory(), -1;
    Column *children = column->children;
    for (size_t i = 0; i < count; i++)
        if (read_column(&children[i], children, table, PyTuple_GET_ITEM(plans, i), rows) < 0)
            return -1;
    return 0;
}

int read_plan(Column *column, const Table *table, PyObject *plans, size_t rows)
{
    return read_children(column, table, plans, rows) < 0 ? -1 : index_children(column);
}
