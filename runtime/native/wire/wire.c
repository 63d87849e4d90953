/* The parts of reading the wire format that are too long to inline. */
#include "wire/wire.h"

const Byte zero_bytes[64] = {0};

#define EIGHT(x) x, x, x, x, x, x, x, x
const Byte tail_masks[64] = {
    EIGHT(0), EIGHT(0), EIGHT(0), EIGHT(0), EIGHT(0xFF), EIGHT(0xFF), EIGHT(0xFF), EIGHT(0xFF),
};

INLINE uint64_t or_of_32_bytes(const Byte *p)
{
    return load64(p) | load64(p + 8) | load64(p + 16) | load64(p + 24);
}

/* For more than 32 bytes. */
bool is_long_ascii(Slice text)
{
    uint64_t all = or_of_32_bytes(text.end - 32);
    for (const Byte *p = text.start; p < text.end - 32; p += 32)
        all |= or_of_32_bytes(p);
    return !(all & HIGH_BITS);
}

/* The length of the well-formed sequence at a byte above 0x7F, or 0. */
INLINE int sequence_length(const Byte *p, const Byte *end)
{
    Byte lead = *p;
    int length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (lead < 0xC2 || lead > 0xF4 || end - p < length)
        return 0;
    /* These bounds exclude padded forms, surrogates and what lies past U+10FFFF. */
    Byte low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    Byte high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    if (p[1] < low || p[1] > high)
        return 0;
    for (int i = 2; i < length; i++)
        if ((p[i] & 0xC0) != 0x80)
            return 0;
    return length;
}

bool is_utf8(Slice text)
{
    const Byte *p = text.start;
    while (p < text.end) {
        if (*p < 0x80) {
            p += text.end - p >= 8 && !(load64(p) & HIGH_BITS) ? 8 : 1;
            continue;
        }
        int length = sequence_length(p, text.end);
        if (length == 0)
            return false;
        p += length;
    }
    return true;
}

Slice take_group(const Byte **cursor)
{
    const Byte *p = *cursor;
    Slice group = {p, p};
    for (int open = 1; open > 0;) {
        group.end = p;
        int wire_type = take_tag(&p) & 7;
        if (wire_type == START_GROUP)
            open++;
        else if (wire_type == END_GROUP)
            open--;
        else if (wire_type == LENGTH)
            take_delimited(&p);
        else
            take_number(&p, wire_type);
    }
    *cursor = p;
    return group;
}
