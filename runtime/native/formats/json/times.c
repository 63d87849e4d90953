/* Timestamps and durations as JSON text. */
#include "formats/json/json.h"

#define FIRST_SECOND INT64_C(-62135596800) /* of the year 1 */
#define LAST_SECOND INT64_C(253402300799)  /* of the year 9999 */
#define LONGEST_DURATION INT64_C(315576000000)
#define BILLION 1000000000
#define DAY 86400

/* Days from the start of the year 1 to the start of a month, which may be the 13th. */
static int days_before(int year, int month)
{
    static const short starts[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    int leap_years_end = month > 2 ? year : year - 1;
    return (year - 1) * 365 + leap_years_end / 4 - leap_years_end / 100 + leap_years_end / 400 +
           starts[month - 1];
}

static Byte *write_padded(Byte *out, int value, int width, char after)
{
    for (int i = width; i-- > 0; value /= 10)
        out[i] = (Byte)('0' + value % 10);
    out[width] = (Byte)after;
    return out + width + 1;
}

/* None, three, six or nine decimals, then `unit`. */
static Byte *write_fraction(Byte *out, int nanos, char unit)
{
    int width = 9;
    for (; width > 0 && nanos % 1000 == 0; width -= 3)
        nanos /= 1000;
    if (width)
        *out++ = '.';
    return write_padded(out, nanos, width, unit);
}

Byte *write_timestamp(Byte *out, Time time)
{
    if (time.seconds < FIRST_SECOND || time.seconds > LAST_SECOND || time.nanos < 0 ||
        time.nanos >= BILLION)
        return NULL;
    int days = (int)((time.seconds - FIRST_SECOND) / DAY),
        second = (int)((time.seconds - FIRST_SECOND) % DAY);
    int year = (int)(days * INT64_C(400) / 146097) + 2, month = 12;
    while (days_before(year, 1) > days)
        year--;
    while (days_before(year, month) > days)
        month--;
    out = write_padded(write_padded(out, year, 4, '-'), month, 2, '-');
    out = write_padded(out, days - days_before(year, month) + 1, 2, 'T');
    out = write_padded(write_padded(out, second / 3600, 2, ':'), second / 60 % 60, 2, ':');
    return write_fraction(write_padded(out, second % 60, 2, 0) - 1, time.nanos, 'Z');
}

Byte *write_duration(Byte *out, Time time)
{
    if (time.seconds < -LONGEST_DURATION || time.seconds > LONGEST_DURATION ||
        time.nanos <= -BILLION || time.nanos >= BILLION || (time.seconds < 0 && time.nanos > 0) ||
        (time.seconds > 0 && time.nanos < 0))
        return NULL;
    if (time.seconds < 0 || time.nanos < 0)
        *out++ = '-';
    return write_fraction(write_unsigned(out, (uint64_t)llabs(time.seconds)), abs(time.nanos), 's');
}

/* Reads `width` digits of a number up to `most`, then `after` unless that is 0. */
static const Byte *read_part(const Byte *p, int width, int most, char after, int *value)
{
    for (*value = 0; p && width > 0; width--)
        p = is_digit(*p) ? (*value = *value * 10 + (*p - '0'), p + 1) : NULL;
    if (p == NULL || *value > most)
        return NULL;
    return after == 0 ? p : *p == after ? p + 1 : NULL;
}

static const Byte *read_fraction(const Byte *p, int32_t *nanos)
{
    *nanos = 0;
    if (p == NULL || *p != '.')
        return p;
    if (!is_digit(*++p))
        return NULL;
    for (int32_t weight = BILLION / 10; weight > 0 && is_digit(*p); weight /= 10)
        *nanos += (*p++ - '0') * weight;
    return p;
}

static const Byte *read_zone(const Byte *p, int *offset)
{
    int hours, minutes;
    *offset = 0;
    if (p == NULL || (*p != '+' && *p != '-'))
        return p && *p == 'Z' ? p + 1 : NULL;
    int sign = *p == '-' ? -1 : 1;
    p = read_part(read_part(p + 1, 2, 23, ':', &hours), 2, 59, 0, &minutes);
    *offset = sign * (hours * 3600 + minutes * 60);
    return p;
}

const Byte *read_timestamp(const Byte *p, Time *time)
{
    int year, month, day, hour, minute, second, offset;
    p = read_part(read_part(read_part(p, 4, 9999, '-', &year), 2, 12, '-', &month), 2, 31, 'T',
                  &day);
    p = read_part(read_part(read_part(p, 2, 23, ':', &hour), 2, 59, ':', &minute), 2, 59, 0,
                  &second);
    p = read_zone(read_fraction(p, &time->nanos), &offset);
    if (p == NULL || year == 0 || month == 0 || day == 0 ||
        day > days_before(year, month + 1) - days_before(year, month))
        return NULL;
    int64_t days = days_before(year, month) + day - 1;
    time->seconds = FIRST_SECOND + days * DAY + hour * 3600 + minute * 60 + second - offset;
    return time->seconds >= FIRST_SECOND && time->seconds <= LAST_SECOND ? p : NULL;
}

const Byte *read_duration(const Byte *p, Time *time)
{
    int sign = *p == '-' ? (p++, -1) : 1;
    if (!is_digit(*p))
        return NULL;
    for (time->seconds = 0; is_digit(*p); p++)
        if ((time->seconds = time->seconds * 10 + (*p - '0')) > LONGEST_DURATION)
            return NULL;
    p = read_fraction(p, &time->nanos);
    time->seconds *= sign;
    time->nanos *= sign;
    return p && *p == 's' ? p + 1 : NULL;
}
