/* Noticing that a buffer decoded with `copy=False` has changed, before anything trusts it.
 *
 * Each block has a checksum, except those within a value that any bytes would do for: their
 * pages are never touched. A write in the very midst of a call is not noticed. */
#include "records/records.h"

#define BLOCK 512
#define UNCHECKED 0

static uint32_t sum_block(Crc crc, const Backing *backing, size_t block)
{
    return crc(backing->data + block * BLOCK, Py_MIN(BLOCK, backing->size - block * BLOCK)) | 1;
}

static void leave_out_opaque(Backing *backing, const Table *table, Slice records)
{
    while (records.start < records.end) {
        uint32_t tag = take_tag(&records.start);
        Slice value = take_value(&records.start, tag & 7);
        const Field *field = find_field(table, tag >> 3);
        if (slice_size(value) < 2 * BLOCK || tag != field->tag)
            continue;
        size_t first = ((size_t)(value.start - backing->data) + BLOCK - 1) / BLOCK;
        size_t stop = (size_t)(value.end - backing->data) / BLOCK;
        if (field->child)
            leave_out_opaque(backing, field->child, value);
        else if (field->kind == BYTES_KIND || (field->packed && field->wire_type != VARINT))
            memset(backing->sums + first, UNCHECKED, (stop - first) * sizeof(uint32_t));
    }
}

int sum_blocks(Backing *backing, const Table *table)
{
    size_t count = (backing->size + BLOCK - 1) / BLOCK;
    if (!(backing->sums = PyMem_Malloc(count * sizeof(uint32_t))))
        return PyErr_NoMemory(), -1;
    memset(backing->sums, 1, count * sizeof(uint32_t));
    leave_out_opaque(backing, table, whole_slice(backing));
    Crc crc = fastest_crc();
    for (size_t block = 0; block < count; block++)
        if (backing->sums[block] != UNCHECKED)
            backing->sums[block] = sum_block(crc, backing, block);
    return 0;
}

int check_sums(const Backing *backing, Cell span)
{
    Crc crc = fastest_crc();
    for (size_t block = span_start(span) / BLOCK; block * BLOCK < span_end(span); block++) {
        uint32_t sum = backing->sums[block];
        if (sum != UNCHECKED && sum != sum_block(crc, backing, block)) {
            PyErr_SetString(PyExc_BufferError,
                            "the buffer given to decode(copy=False) has changed since");
            return -1;
        }
    }
    return 0;
}
