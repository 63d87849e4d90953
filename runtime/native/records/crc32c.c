/* CRC-32C, by the processor's own instructions where it has them. */
#include "records/records.h"

/* A CRC is linear, so a table's entry is the XOR of the entries for its index's bits. */
#define BITS1(x, a) (x), (x) ^ (a)
#define BITS2(x, a, b) BITS1(x, a), BITS1((x) ^ (b), a)
#define BITS3(x, a, b, c) BITS2(x, a, b), BITS2((x) ^ (c), a, b)
#define BITS4(x, a, b, c, d) BITS3(x, a, b, c), BITS3((x) ^ (d), a, b, c)
#define BITS5(x, a, b, c, d, e) BITS4(x, a, b, c, d), BITS4((x) ^ (e), a, b, c, d)
#define BITS6(x, a, b, c, d, e, f) BITS5(x, a, b, c, d, e), BITS5((x) ^ (f), a, b, c, d, e)
#define BITS7(x, a, b, c, d, e, f, g) BITS6(x, a, b, c, d, e, f), BITS6((x) ^ (g), a, b, c, d, e, f)
#define ROW(a, b, c, d, e, f, g, h) {BITS7(0u, a, b, c, d, e, f, g), BITS7(h, a, b, c, d, e, f, g)}

/* Row n is for a byte that n more follow. */
static const uint32_t tables[8][256] = {
    ROW(0xF26B8303, 0xE13B70F7, 0xC79A971F, 0x8AD958CF, 0x105EC76F, 0x20BD8EDE, 0x417B1DBC,
        0x82F63B78),
    ROW(0x13A29877, 0x274530EE, 0x4E8A61DC, 0x9D14C3B8, 0x3FC5F181, 0x7F8BE302, 0xFF17C604,
        0xFBC3FAF9),
    ROW(0xA541927E, 0x4F6F520D, 0x9EDEA41A, 0x38513EC5, 0x70A27D8A, 0xE144FB14, 0xC76580D9,
        0x8B277743),
    ROW(0xDD45AAB8, 0xBF672381, 0x7B2231F3, 0xF64463E6, 0xE964B13D, 0xD725148B, 0xABA65FE7,
        0x52A0C93F),
    ROW(0x38116FAC, 0x7022DF58, 0xE045BEB0, 0xC5670B91, 0x8F2261D3, 0x1BA8B557, 0x37516AAE,
        0x6EA2D55C),
    ROW(0xEF306B19, 0xDB8CA0C3, 0xB2F53777, 0x6006181F, 0xC00C303E, 0x85F4168D, 0x0E045BEB,
        0x1C08B7D6),
    ROW(0x68032CC8, 0xD0065990, 0xA5E0C5D1, 0x4E2DFD53, 0x9C5BFAA6, 0x3D5B83BD, 0x7AB7077A,
        0xF56E0EF4),
    ROW(0x493C7D27, 0x9278FA4E, 0x211D826D, 0x423B04DA, 0x847609B4, 0x0D006599, 0x1A00CB32,
        0x34019664),
};

uint32_t portable_crc(const Byte *data, size_t size)
{
    uint32_t crc = UINT32_MAX;
    for (; size >= 8; data += 8, size -= 8) {
        uint64_t word = load64(data) ^ crc;
        crc = 0;
        for (int i = 0; i < 8; i++)
            crc ^= tables[7 - i][word >> 8 * i & 0xFF];
    }
    for (; size; size--)
        crc = tables[0][(crc ^ *data++) & 0xFF] ^ crc >> 8;
    return ~crc;
}

#if HAS_GNU_C && defined(__x86_64__) && !defined(_WIN32)
#include <nmmintrin.h>
#define CRC_TARGET __attribute__((target("sse4.2")))
#define CRC_64 _mm_crc32_u64
#define CRC_32 _mm_crc32_u32
#define CRC_8 _mm_crc32_u8
#define HAS_CRC_INSTRUCTIONS __builtin_cpu_supports("sse4.2")

#elif defined(_M_X64) && !defined(__clang__) && !defined(__GNUC__) && !defined(PROTOSMITH_PLAIN_C)
#include <nmmintrin.h>
/* Declared here, since the names of windows.h clash with the engine's. */
__declspec(dllimport) int __stdcall IsProcessorFeaturePresent(unsigned long feature);
enum { SSE4_2_FEATURE = 38 };
#define CRC_TARGET
#define CRC_64 _mm_crc32_u64
#define CRC_32 _mm_crc32_u32
#define CRC_8 _mm_crc32_u8
#define HAS_CRC_INSTRUCTIONS IsProcessorFeaturePresent(SSE4_2_FEATURE)

#elif HAS_GNU_C && defined(__aarch64__) && (defined(__linux__) || defined(__ARM_FEATURE_CRC32))
#ifdef __clang__
#define CRC_TARGET __attribute__((target("crc")))
#define CRC_64 __builtin_arm_crc32cd
#define CRC_32 __builtin_arm_crc32cw
#define CRC_8 __builtin_arm_crc32cb
#else
#define CRC_TARGET __attribute__((target("+crc")))
#define CRC_64 __builtin_aarch64_crc32cx
#define CRC_32 __builtin_aarch64_crc32cw
#define CRC_8 __builtin_aarch64_crc32cb
#endif
#ifdef __ARM_FEATURE_CRC32
#define HAS_CRC_INSTRUCTIONS true
#else
/* The C library's functions are not among those that state.h hides. */
#pragma GCC visibility push(default)
#include <sys/auxv.h>
#pragma GCC visibility pop
#define HAS_CRC_INSTRUCTIONS (getauxval(AT_HWCAP) & HWCAP_CRC32)
#endif
#endif

#ifdef HAS_CRC_INSTRUCTIONS
CRC_TARGET static uint32_t hardware_crc(const Byte *data, size_t size)
{
    uint32_t crc = UINT32_MAX;
    for (; size >= 8; data += 8, size -= 8)
        crc = (uint32_t)CRC_64(crc, load64(data));
    if (size >= 4)
        crc = CRC_32(crc, load32(data)), data += 4, size -= 4;
    for (; size; size--)
        crc = CRC_8(crc, *data++);
    return ~crc;
}

Crc fastest_crc(void) { return HAS_CRC_INSTRUCTIONS ? hardware_crc : portable_crc; }
#else
Crc fastest_crc(void) { return portable_crc; }
#endif
