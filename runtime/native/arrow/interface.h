/* Arrow's C data interface, which needs no library, and which fixes this layout. */
#ifndef PROTOSMITH_INTERFACE_H
#define PROTOSMITH_INTERFACE_H

#include "state.h"

typedef struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
} ArrowArray;

#endif
