/* Tracking a message, and the collector's walk over it: see collector.h. */
#include "objects/collector.h"
#include "objects/extensions.h"

void track_container(PyObject *object)
{
    if ((!PyList_CheckExact(object) && !PyDict_CheckExact(object)) || PyObject_GC_IsTracked(object))
        return;
    Py_INCREF(object);
    LOCKED(object, if (!FREE_THREADED || !PyObject_GC_IsTracked(object)) PyObject_GC_Track(object));
    Py_DECREF(object);
}

void track_field(Message *message, const Field *field, PyObject *value)
{
    track_message(message);
    if (field->shape != SINGULAR)
        track_container(value);
}

int message_traverse(PyObject *self, visitproc visit, void *arg)
{
    const Table *table = table_of(self);
    for (uint32_t i = table->scalar_count; i < table->cell_count; i++)
        if (holds_object(((Message *)self)->cells[i]))
            Py_VISIT(((Message *)self)->cells[i].object);
    if (UNLIKELY(is_live(unknown_of((Message *)self))))
        Py_VISIT(unknown_of((Message *)self));
    Py_VISIT(Py_TYPE(self));
    return 0;
}

int message_clear(PyObject *self)
{
    Message *message = (Message *)self;
    /* Backwards, so that a oneof loses its choice before its value. */
    for (uint32_t i = table_of(self)->cell_count; i-- > table_of(self)->scalar_count;) {
        Cell old = message->cells[i];
        message->cells[i].object = NULL;
        release_cell(old);
    }
    return 0;
}
