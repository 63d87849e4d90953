/* Handing finished columns over through Arrow's C data interface, which needs no library. */
#include "arrow/columns.h"
#include "arrow/interface.h"

/* One allocation: this, its children, and then the pointers to them. */
typedef struct {
    void *buffers[3];
    ArrowArray children[];
} Holdings;

/* A consumer may have moved a child out, which leaves its `release` NULL. */
static void release_array(ArrowArray *array)
{
    Holdings *holdings = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++)
        if (holdings->children[i].release)
            holdings->children[i].release(&holdings->children[i]);
    for (int i = 0; i < 3; i++)
        free(holdings->buffers[i]);
    free(holdings);
    array->release = NULL;
}

/* After a failure, `array` holds what was moved so far, if it has a `release`. */
static bool move_column(Column *column, ArrowArray *array)
{
    size_t count = column->child_count;
    while (count > 0 && column->children[count - 1].form == RIVAL_FORM)
        count--;
    Holdings *holdings =
        calloc(1, sizeof(Holdings) + count * (sizeof(ArrowArray) + sizeof(ArrowArray *)));
    if (holdings == NULL)
        return false;
    *array = (ArrowArray){
        .length = (int64_t)column->length,
        .null_count = column->nullable ? -1 : 0,
        .n_buffers =
            (column->form != NULL_FORM) + (column->values != NULL) + (column->text != NULL),
        .n_children = (int64_t)count,
        .buffers = (const void **)holdings->buffers,
        .children = (ArrowArray **)(void *)(holdings->children + count),
        .release = release_array,
        .private_data = holdings,
    };
    holdings->buffers[0] = column->validity;
    holdings->buffers[1] = column->values;
    holdings->buffers[2] = column->text;
    column->validity = column->values = column->text = NULL;
    for (size_t i = 0; i < count; i++)
        if (!move_column(&column->children[i], array->children[i] = &holdings->children[i]))
            return false;
    return true;
}

static void free_array(ArrowArray *array)
{
    if (array && array->release)
        array->release(array);
    free(array);
}

static void free_capsule(PyObject *capsule)
{
    free_array(PyCapsule_GetPointer(capsule, "arrow_array"));
}

PyObject *export_batch(Column *root)
{
    ArrowArray *array = calloc(1, sizeof(ArrowArray));
    PyObject *capsule = array && move_column(root, array)
                            ? PyCapsule_New(array, "arrow_array", free_capsule)
                            : PyErr_NoMemory();
    if (capsule == NULL)
        free_array(array);
    return capsule;
}
