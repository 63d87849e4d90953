/* Asking the processor for objects before the encoder needs them.
 *
 * A large tree lies scattered, and a depth-first walk waits for memory at every step. Going
 * breadth first over a few subtrees makes those waits overlap. Nothing here runs Python code
 * or changes an object, so every pointer is borrowed. */
#include "message.h"

#define QUEUE_SIZE 512
#define MOST_LIST_ITEMS 4
#define MOST_MAP_VALUES 8

/* Marks a container whose storage has been asked for, and whose items come next. */
#define OPENED ((uintptr_t)1)

typedef struct {
    uintptr_t entries[QUEUE_SIZE];
    size_t count;
} Queue;

/* A full queue drops the entry, which also ends the walk of a cycle. */
INLINE void enqueue(Queue *queue, uintptr_t entry)
{
    queue->entries[queue->count] = entry;
    queue->count += queue->count < QUEUE_SIZE - 1;
}

/* Most objects reach into a second cache line. */
INLINE void prefetch_block(const void *start)
{
    PREFETCH(start);
    PREFETCH((const void *)((uintptr_t)start + 56));
}

INLINE void request(Queue *queue, PyObject *object)
{
    prefetch_block(object);
    enqueue(queue, (uintptr_t)object);
}

INLINE void request_cells(Queue *queue, const Message *message)
{
    const Table *table = table_of(message);
    for (uint32_t i = table->scalar_count; i < table->cell_count; i++)
        if (holds_object(message->cells[i]))
            request(queue, message->cells[i].object);
}

INLINE void request_items(Queue *queue, PyObject *container)
{
    if (PyList_CheckExact(container)) {
        /* The encoder starts from the end. */
        Py_ssize_t size = PyList_GET_SIZE(container);
        for (Py_ssize_t i = Py_MAX(0, size - MOST_LIST_ITEMS); i < size; i++)
            request(queue, PyList_GET_ITEM(container, i));
        return;
    }
    PyObject *value;
    Py_ssize_t position = 0;
    for (int i = 0; i < MOST_MAP_VALUES && PyDict_Next(container, &position, NULL, &value); i++)
        request(queue, value);
}

INLINE void visit(Queue *queue, PyObject *object)
{
    if (Py_TYPE(object)->tp_vectorcall == construct) {
        request_cells(queue, (Message *)object);
    } else if (PyList_CheckExact(object)) {
        PREFETCH(((PyListObject *)object)->ob_item);
        enqueue(queue, (uintptr_t)object | OPENED);
    } else if (PyDict_CheckExact(object)) {
        prefetch_block(((PyDictObject *)object)->ma_keys);
        enqueue(queue, (uintptr_t)object | OPENED);
    }
}

void prefetch_trees(PyObject *const *roots, size_t count)
{
    Queue queue;
    queue.count = 0;
    for (size_t i = 0; i < count; i++)
        request(&queue, roots[i]);
    for (size_t i = 0; i < queue.count; i++) {
        PyObject *object = (PyObject *)(queue.entries[i] & ~OPENED);
        if (queue.entries[i] & OPENED)
            request_items(&queue, object);
        else
            visit(&queue, object);
    }
}
