/* Base64: written in the standard alphabet with padding, and read in either, with or without. */
#include "formats/json/json.h"

#if HAS_GNU_C && defined(__x86_64__)
#include <immintrin.h>

/* Twelve bytes are sixteen characters, and a vector has two such blocks. These take whole
 * vectors from the start of their input, where the processor can, and leave the rest. */
#define WITH_VECTORS __attribute__((target("avx2")))
#define has_vectors() __builtin_cpu_supports("avx2")
#define TWICE(...) _mm256_setr_epi8(__VA_ARGS__, __VA_ARGS__)
#define ALL(c) _mm256_set1_epi8(c)

WITH_VECTORS static Byte *write_vectors(Byte *out, Slice *data)
{
    const Byte *p = data->start;
    for (const Byte *end = data->end; end - p >= 28; p += 24, out += 32) {
        __m256i in = _mm256_loadu2_m128i((const __m128i *)(p + 12), (const __m128i *)p);
        in = _mm256_shuffle_epi8(in, TWICE(1, 0, 2, 1, 4, 3, 5, 4, 7, 6, 8, 7, 10, 9, 11, 10));
        /* The products shift each six bits into a byte of their own. */
        __m256i bits =
            _mm256_or_si256(_mm256_mulhi_epu16(_mm256_and_si256(in, _mm256_set1_epi32(0x0FC0FC00)),
                                               _mm256_set1_epi32(0x04000040)),
                            _mm256_mullo_epi16(_mm256_and_si256(in, _mm256_set1_epi32(0x003F03F0)),
                                               _mm256_set1_epi32(0x01000010)));
        /* 0 for a capital, 1 for a small letter, and one number each for the other characters. */
        __m256i range =
            _mm256_sub_epi8(_mm256_subs_epu8(bits, ALL(51)), _mm256_cmpgt_epi8(bits, ALL(25)));
        __m256i offsets =
            TWICE('A', 'a' - 26, -4, -4, -4, -4, -4, -4, -4, -4, -4, -4, '+' - 62, '/' - 63, 0, 0);
        _mm256_storeu_si256((__m256i *)out,
                            _mm256_add_epi8(bits, _mm256_shuffle_epi8(offsets, range)));
    }
    data->start = p;
    return out;
}

/* Stops at a vector with any character outside the standard alphabet. */
WITH_VECTORS static Byte *decode_vectors(Byte *out, Slice *text)
{
    const Byte *p = text->start;
    /* The last store of each is four bytes too wide. In place, it stays behind what is unread. */
    for (const Byte *end = text->end; end - p >= 32; p += 32, out += 24) {
        __m256i in = _mm256_loadu_si256((const __m256i *)p);
        __m256i row = _mm256_and_si256(_mm256_srli_epi32(in, 4), ALL(15));
        /* Each row of ASCII has a bit, and each column lists the rows in which it is no digit. */
        __m256i rows = TWICE(16, 16, 1, 2, 4, 8, 4, 8, 16, 16, 16, 16, 16, 16, 16, 16);
        __m256i columns = TWICE(21, 17, 17, 17, 17, 17, 17, 17, 17, 17, 19, 26, 27, 27, 27, 26);
        if (!_mm256_testz_si256(_mm256_shuffle_epi8(rows, row),
                                _mm256_shuffle_epi8(columns, _mm256_and_si256(in, ALL(15)))))
            break;
        /* A slash shares its row with the plus sign, so it counts as in the one before. */
        row = _mm256_add_epi8(row, _mm256_cmpeq_epi8(in, ALL('/')));
        __m256i offsets =
            TWICE(0, 63 - '/', 62 - '+', 4, -'A', -'A', 26 - 'a', 26 - 'a', 0, 0, 0, 0, 0, 0, 0, 0);
        __m256i bits = _mm256_add_epi8(in, _mm256_shuffle_epi8(offsets, row));
        bits = _mm256_maddubs_epi16(bits, _mm256_set1_epi16(0x0140));
        bits = _mm256_madd_epi16(bits, _mm256_set1_epi32(0x00011000));
        bits = _mm256_shuffle_epi8(bits, TWICE(2, 1, 0, 6, 5, 4, 10, 9, 8, 14, 13, 12, 0, 0, 0, 0));
        _mm_storeu_si128((__m128i *)out, _mm256_castsi256_si128(bits));
        _mm_storeu_si128((__m128i *)(out + 12), _mm256_extracti128_si256(bits, 1));
    }
    text->start = p;
    return out;
}
#else
#define has_vectors() false
#define write_vectors(out, data) (out)
#define decode_vectors(out, text) (out)
#endif

/* The two characters for each twelve bits. */
#define CHARACTER(n)                                                                               \
    (n + (n < 26 ? 'A' : n < 52 ? 'a' - 26 : n < 62 ? '0' - 52 : n < 63 ? '+' - 62 : '/' - 63))
#define PAIR(n) (CHARACTER((n) / 64) | CHARACTER((n) % 64) << 8)
static const uint16_t character_pairs[4096] = {EACH_1024(PAIR, 0), EACH_1024(PAIR, 1024),
                                               EACH_1024(PAIR, 2048), EACH_1024(PAIR, 3072)};

/* A character's six bits, in either alphabet; or, at any place in a group, NOT_BASE64. */
#define NOT_BASE64 0xFF000000u
#define WITHIN(c, low, high) ((c) >= low && (c) <= high)
#define BITS(c)                                                                                    \
    (WITHIN(c, 'A', 'Z')    ? c - 'A'                                                              \
     : WITHIN(c, 'a', 'z')  ? c - 'a' + 26                                                         \
     : WITHIN(c, '0', '9')  ? (c + 4) % 64                                                         \
     : c == '+' || c == '-' ? 62                                                                   \
     : c == '/' || c == '_' ? 63                                                                   \
                            : -1)
static const int8_t character_bits[256] = {EACH_256(BITS, 0)};

INLINE uint32_t bits_at(const Byte *p, int place)
{
    return (uint32_t)character_bits[p[place]] << (18 - 6 * place);
}

INLINE Byte *write_quad(Byte *out, uint32_t bits)
{
    uint32_t quad = character_pairs[bits >> 12] | (uint32_t)character_pairs[bits & 0xFFF] << 16;
    return (Byte *)memcpy(out, &quad, 4) + 4;
}

Byte *write_base64(Byte *out, Slice data)
{
    if (slice_size(data) >= 28 && has_vectors())
        out = write_vectors(out, &data);
    const Byte *p = data.start;
    for (; data.end - p >= 3; p += 3)
        out = write_quad(out, (uint32_t)p[0] << 16 | (uint32_t)p[1] << 8 | p[2]);
    if (p < data.end) {
        bool two = data.end - p == 2;
        out = write_quad(out, (uint32_t)p[0] << 16 | (two ? (uint32_t)p[1] << 8 : 0));
        memset(out - 2 + two, '=', 2 - two);
    }
    return out;
}

Byte *decode_base64(Byte *out, Slice text)
{
    if (slice_size(text) >= 32 && has_vectors())
        out = decode_vectors(out, &text);
    const Byte *p = text.start, *end = text.end;
    if ((end - p) % 4 == 0)
        for (int i = 0; i < 2 && end > p && end[-1] == '='; i++)
            end--;
    uint32_t all = 0, bits;
    for (; end - p >= 4; p += 4, out += 3) {
        all |= bits = bits_at(p, 0) | bits_at(p, 1) | bits_at(p, 2) | bits_at(p, 3);
        uint32_t bytes = bits << 8;
        bytes = bytes >> 24 | (bytes >> 8 & 0xFF00) | (bytes & 0xFF00) << 8 | bytes << 24;
        memcpy(out, &bytes, 4);
    }
    int rest = (int)(end - p);
    bits = 0;
    for (int i = 0; i < rest; i++)
        bits |= bits_at(p, i);
    for (int i = 1; i < rest; i++)
        *out++ = (Byte)(bits >> (24 - 8 * i));
    return (all | bits) & NOT_BASE64 || rest == 1 ? NULL : out;
}
