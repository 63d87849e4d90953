/* Numbers as text, spelled as Python spells them. */
#include "formats/formats.h"

/* The first digit is the lowest byte. */
#define DIGITS(n)                                                                                  \
    (0x30303030 | (n) / 1000 | (n) / 100 % 10 << 8 | (n) / 10 % 10 << 16 | (n) % 10 << 24)
#define GROUPS_5(n) DIGITS(n), DIGITS(n + 1), DIGITS(n + 2), DIGITS(n + 3), DIGITS(n + 4)
#define GROUPS_20(n) GROUPS_5(n), GROUPS_5(n + 5), GROUPS_5(n + 10), GROUPS_5(n + 15)
#define GROUPS_100(n)                                                                              \
    GROUPS_20(n), GROUPS_20(n + 20), GROUPS_20(n + 40), GROUPS_20(n + 60), GROUPS_20(n + 80)
#define GROUPS_500(n)                                                                              \
    GROUPS_100(n), GROUPS_100(n + 100), GROUPS_100(n + 200), GROUPS_100(n + 300),                  \
        GROUPS_100(n + 400)
#define GROUPS_2500(n)                                                                             \
    GROUPS_500(n), GROUPS_500(n + 500), GROUPS_500(n + 1000), GROUPS_500(n + 1500),                \
        GROUPS_500(n + 2000)

const uint32_t digit_groups[10000] = {GROUPS_2500(0), GROUPS_2500(2500), GROUPS_2500(5000),
                                      GROUPS_2500(7500)};

Byte *write_large_unsigned(Byte *out, uint64_t value)
{
    out = write_unsigned(out, value / 10000);
    memcpy(out, &digit_groups[value % 10000], 4);
    return out + 4;
}

/* Up to 1e22 these are exact. */
#define EXACT_POWERS 22
static const double powers[] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11, 1e12, 1e13,
    1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22, 1e23, 1e24, 1e25, 1e26, 1e27,
    1e28, 1e29, 1e30, 1e31, 1e32, 1e33, 1e34, 1e35, 1e36, 1e37, 1e38, 1e39, 1e40, 1e41,
    1e42, 1e43, 1e44, 1e45, 1e46, 1e47, 1e48, 1e49, 1e50, 1e51, 1e52, 1e53, 1e54,
};

static double scale(double value, int power)
{
    return power >= 0 ? value * powers[power] : value / powers[-power];
}

/* The power of ten of a positive normal number's first digit, or one less. */
static int estimate_power(double value)
{
    int binary = (int)(load64(&value) >> 52) - 1023;
    return (binary * 78913 + (1 << 28)) / (1 << 18) - 1024;
}

static Byte *write_zeros(Byte *out, int count)
{
    memset(out, '0', 16);
    return out + count;
}

static Byte *write_digits(Byte *out, const Byte *digits, int count)
{
    memcpy(out, digits, 20);
    return out + count;
}

/* Writes `whole` times ten to `power`, laid out as by `repr`. */
static Byte *write_decimal(Byte *out, uint64_t whole, int power)
{
    Byte digits[48] = {0};
    int count = (int)(write_unsigned(digits, whole) - digits), point = count + power;
    while (count > 1 && digits[count - 1] == '0')
        count--;
    if (point < -3 || point > 16) {
        *out++ = digits[0];
        if (count > 1)
            *out++ = '.', out = write_digits(out, digits + 1, count - 1);
        *out++ = 'e';
        *out++ = point > 0 ? '+' : '-';
        return write_unsigned(write_zeros(out, abs(point - 1) < 10), (uint64_t)abs(point - 1));
    }
    if (point <= 0)
        *out++ = '0';
    else
        out =
            write_zeros(write_digits(out, digits, Py_MIN(count, point)), Py_MAX(point - count, 0));
    *out++ = '.';
    if (point >= count)
        return write_zeros(out, 1);
    out = write_zeros(out, Py_MAX(-point, 0));
    return write_digits(out, digits + Py_MAX(point, 0), count - Py_MAX(point, 0));
}

static Byte *write_repr(Job *job, Byte *out, double value)
{
    take_lock(job);
    char *text = PyOS_double_to_string(value, 'r', 0, Py_DTSF_ADD_DOT_0, NULL);
    if (text == NULL)
        return NULL;
    size_t size = strlen(text);
    memcpy(out, text, size);
    PyMem_Free(text);
    return out + size;
}

#if HAS_GNU_C
/* Whether the decimal of `value` rounded at ten to `-power` reads back as it, in exact
 * arithmetic. `value` is not a power of two, so its neighbours are equally far. */
static bool survives_rounding(double value, int power, uint64_t *whole)
{
    uint64_t bits = load64(&value), fives = 1;
    int shift = 1075 - (int)(bits >> 52) - power;
    for (int i = 0; i < power; i++)
        fives *= 5;
    __uint128_t exact = (__uint128_t)(bits % (UINT64_C(1) << 52) + (UINT64_C(1) << 52)) * fives;
    __uint128_t unit = (__uint128_t)1 << shift, rest = exact & (unit - 1);
    *whole = (uint64_t)(exact >> shift);
    *whole += 2 * rest > unit || (2 * rest == unit && *whole % 2);
    /* `fives` is odd, so the distance is never exactly half way to a neighbour. */
    return 2 * Py_MIN(rest, unit - rest) < fives;
}

/* For a value that 15 digits, which end at ten to `-power`, do not identify. */
static Byte *write_long_double(Job *job, Byte *out, double value, int power)
{
    uint64_t whole;
    if (power >= 1 && value < 1e14 && load64(&value) << 12 != 0)
        for (int more = 1; more <= 2; more++)
            if (survives_rounding(value, power + more, &whole))
                return write_decimal(out, whole, -power - more);
    return write_repr(job, out, value);
}
#else
#define write_long_double(job, out, value, power) write_repr(job, out, value)
#endif

/* For finite values. At most one decimal of 15 digits reads back as a given double. */
Byte *write_double(Job *job, Byte *out, double value)
{
    if (signbit(value))
        *out++ = '-', value = -value;
    if (value == 0)
        return write_decimal(out, 0, 0);
    int power = 14 - estimate_power(value);
    if (power > EXACT_POWERS || power <= -EXACT_POWERS)
        return write_repr(job, out, value);
    power -= scale(value, power) >= 1e15;
    uint64_t whole = (uint64_t)(int64_t)(scale(value, power) + 0.5);
    if (scale((double)(int64_t)whole, -power) == value)
        return write_decimal(out, whole, -power);
    return write_long_double(job, out, value, power);
}

/* The shortest decimal of a positive 32-bit value, as `*whole` times ten to `-*last`. Doubles
 * have 29 bits to spare, so the arithmetic decides every case that is not within a hair of a tie.
 */
INLINE bool find_digits(double value, int64_t *whole, int *last)
{
    if (value > 3.4e38)
        return false;
    /* Six digits, less their trailing zeros, are the shortest if any six or fewer are. That
     * does not hold for the tiniest values, which have fewer bits. */
    int digits = value > 1.2e-38 ? 6 : 1, power = digits - 1 - estimate_power(value);
    power -= scale(value, power) >= powers[digits];
    for (; digits <= 9; digits++, power++) {
        double scaled = scale(value, power);
        *whole = (int64_t)(scaled + 0.5);
        bool exact = power >= 0 && power <= 12;
        double error = fabs((double)*whole - scaled);
        if (error > 0.49999 && !exact)
            return false;
        *whole -= error == 0.5 && *whole % 2;
        double candidate = scale((double)*whole, -power);
        if (abs(power) > EXACT_POWERS &&
            (float)(candidate * (1 - 0x1p-49)) != (float)(candidate * (1 + 0x1p-49)))
            return false;
        if ((float)candidate == (float)value)
            return *last = power, true;
    }
    return false;
}

static int shorten_in_python(Job *job, double *value)
{
    take_lock(job);
    PyObject *shortest = call_python(job->state, "shortest_float", "(d)", *value);
    if (shortest == NULL)
        return -1;
    *value = PyFloat_AsDouble(shortest);
    Py_DECREF(shortest);
    return 0;
}

/* For finite 32-bit values. */
Byte *write_float(Job *job, Byte *out, double value)
{
    int64_t whole = 0;
    int power = 0;
    if (signbit(value))
        *out++ = '-', value = -value;
    if (value == 0 || find_digits(value, &whole, &power))
        return write_decimal(out, (uint64_t)whole, -power);
    return shorten_in_python(job, &value) < 0 ? NULL : write_repr(job, out, value);
}

int shorten_float(Job *job, double *value)
{
    int64_t whole = 0;
    int power = 0;
    if (*value == 0 || (find_digits(fabs(*value), &whole, &power) && abs(power) <= EXACT_POWERS)) {
        *value = copysign(scale((double)whole, -power), *value);
        return 0;
    }
    Byte text[LONGEST_NUMBER + 1], *end = write_float(job, text, *value);
    return end && (*end = 0, read_double(job, text, value)) ? 0 : -1;
}

static const Byte *skip_digits(const Byte *p)
{
    if (!is_digit(*p))
        return NULL;
    while (is_digit(*p))
        p++;
    return p;
}

const Byte *skip_number(const Byte *p)
{
    p += *p == '-';
    p = *p == '0' ? p + 1 : skip_digits(p);
    if (p && *p == '.')
        p = skip_digits(p + 1);
    if (p && (*p | 0x20) == 'e')
        p = skip_digits(p + 1 + (p[1] == '+' || p[1] == '-'));
    return p;
}

#if HAS_GNU_C
/* `whole` divided by ten to `power`, which is at most 27, in exact arithmetic. */
static bool divide_exactly(uint64_t whole, int power, double *value)
{
    uint64_t fives = 1;
    for (int i = 0; i < power; i++)
        fives *= 5;
    /* The quotient has 63 or 64 bits, so its lowest can stand for any remainder. */
    int shift = 63 + __builtin_clzll(whole) - __builtin_clzll(fives);
    __uint128_t wide = (__uint128_t)whole << shift;
    uint64_t quotient = (uint64_t)(wide / fives);
    quotient |= (__uint128_t)quotient * fives != wide;
    *value = (double)quotient * bits_to_double((uint64_t)(1023 - shift - power) << 52);
    return true;
}
#else
#define divide_exactly(whole, power, value) false
#endif

/* The magnitude of a number with at most 19 digits and a small power. */
static bool read_short_double(const Byte *p, const Byte *end, double *value)
{
    uint64_t whole = 0;
    int power = 0, step = 0;
    if (end - p > 28)
        return false;
    for (; p < end && (*p | 0x20) != 'e'; p++) {
        if (*p == '.')
            step = 1;
        else if (whole >= UINT64_C(1000000000000000000))
            return false;
        else
            whole = whole * 10 + (*p - '0'), power -= step;
    }
    if (end - p > 5)
        return false;
    if (p < end)
        power += atoi((const char *)p + 1);
    /* One operation on exact operands rounds once. */
    if (whole >> 53 == 0 && abs(power) <= EXACT_POWERS)
        return *value = scale((double)(int64_t)whole, power), true;
    return whole > 0 && power <= 0 && power >= -27 && divide_exactly(whole, -power, value);
}

/* Finite values only. */
const Byte *read_double(Job *job, const Byte *p, double *value)
{
    const Byte *end = skip_number(p);
    if (end == NULL)
        return NULL;
    if (read_short_double(p + (*p == '-'), end, value))
        return *value = *p == '-' ? -*value : *value, end;
    char *stop;
    take_lock(job);
    *value = PyOS_string_to_double((const char *)p, &stop, NULL);
    if (*value == -1.0 && PyErr_Occurred())
        return PyErr_Clear(), NULL;
    return (const Byte *)stop == end && isfinite(*value) ? end : NULL;
}
