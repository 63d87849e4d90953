/* Tests of many bytes at once. Like those of wire.h, they load up to 32 bytes before a value's end.
 */
#ifndef PROTOSMITH_BLOCKS_H
#define PROTOSMITH_BLOCKS_H

#include "wire/wire.h"

/* Two words, where the compiler can put them in one register. */
#if HAS_GNU_C
typedef uint64_t Block __attribute__((vector_size(16)));
#else
typedef uint64_t Block;
#endif

#if HAS_GNU_C && defined(__SSE2__)
#include <emmintrin.h>
INLINE bool has_high_bit(Block block) { return _mm_movemask_epi8((__m128i)block); }
#elif HAS_GNU_C
INLINE bool has_high_bit(Block block) { return (block[0] | block[1]) & HIGH_BITS; }
#else
INLINE bool has_high_bit(Block block) { return block & HIGH_BITS; }
#endif

INLINE Block load_block(const Byte *p)
{
    Block block;
    memcpy(&block, p, sizeof(Block));
    return block;
}

/* For at most 32 bytes. */
INLINE bool is_short_ascii(Slice text)
{
    size_t size = slice_size(text);
    Block all = {0};
    for (size_t i = 0; i < 32; i += sizeof(Block))
        all |= load_block(text.end - 32 + i) & load_block(tail_masks + size + i);
    return !has_high_bit(all);
}

/* The high bit of each byte of the block at `p` that ends a padded varint, or is the
 * fourth of a long one. The length before a packed run keeps earlier bytes out of it. */
INLINE Block suspect_bytes(const Byte *p)
{
    /* A byte that counts follows one with its high bit set, which lets no borrow through. */
    Block block = load_block(p), zeros = (block - (HIGH_BITS >> 7)) & ~block;
    return load_block(p - 1) & (zeros | (block & load_block(p - 2) & load_block(p - 3)));
}

INLINE bool are_short_varints(Slice run)
{
    Block suspects = {0};
    for (; slice_size(run) > sizeof(Block); run.start += sizeof(Block))
        suspects |= suspect_bytes(run.start);
    suspects |= suspect_bytes(run.end - sizeof(Block)) &
                load_block(tail_masks + 32 - sizeof(Block) + slice_size(run));
    return !has_high_bit(suspects);
}

#endif
