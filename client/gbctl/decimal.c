#include "client/gbctl/decimal.h"

#include <float.h>

#include "base/text.h"

enum {
    MOST_DIGITS = 19, /* that always fit 64 bits */
    LONGEST_NUMBER = 400,
};

/* Each is exact with a 64-bit significand, and those up to 1e22 are as doubles. */
static const long double POWERS[] = {1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,
                                     1e7L,  1e8L,  1e9L,  1e10L, 1e11L, 1e12L, 1e13L,
                                     1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L, 1e20L,
                                     1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};

/* One operation on exact operands rounds correctly. Rounding that again, from long double, can go
 * wrong only if it fell just halfway between two doubles. */
static bool scale(uint64_t digits, ptrdiff_t exponent, double *real)
{
    size_t power = (size_t)(exponent < 0 ? -exponent : exponent);
    if (digits <= gb_bit(DBL_MANT_DIG) && power <= 22) {
        double factor = (double)POWERS[power];
        *real = exponent < 0 ? (double)digits / factor : (double)digits * factor;
        return true;
    }
    if (LDBL_MANT_DIG < 64 || power >= GB_COUNT(POWERS))
        return false;
    long double wide =
        exponent < 0 ? (long double)digits / POWERS[power] : (long double)digits * POWERS[power];
    *real = (double)wide;
    long double mirrored = wide + (wide - (long double)*real);
    return mirrored == wide || (long double)(double)mirrored != mirrored;
}

/* Adds to `*value`, and counts the digits from the first that is not 0. */
static const char *scan_digits(const char *at, const char *end, uint64_t *value, size_t *count)
{
    uint64_t sum = *value;
    while (!*count && at < end && *at == '0')
        at++;
    const char *first = at;
    for (; at < end && gb_is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    *value = sum;
    *count += (size_t)(at - first);
    return at;
}

static const char *scan_exponent(const char *at, const char *end, ptrdiff_t *exponent)
{
    bool negative = at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    uint64_t value = 0;
    size_t count = 0;
    const char *stop = scan_digits(at, end, &value, &count);
    if (stop == at || count > 3)
        return NULL;
    *exponent += negative ? -(ptrdiff_t)value : (ptrdiff_t)value;
    return stop;
}

const char *gbc_decimal_scan(const char *at, const char *end, char point, gb_number *number)
{
    bool negative = at < end && *at == '-';
    at += negative;
    uint64_t digits = 0;
    size_t count = 0;
    ptrdiff_t exponent = 0;
    const char *whole_end = scan_digits(at, end, &digits, &count);
    if (whole_end == at)
        return NULL;
    at = whole_end;
    if (at < end && (*at == '.' || *at == point)) {
        at = scan_digits(at + 1, end, &digits, &count);
        exponent = whole_end + 1 - at;
    }
    if (at < end && (*at == 'e' || *at == 'E'))
        at = scan_exponent(at + 1, end, &exponent);
    if (!at || count > MOST_DIGITS)
        return NULL;
    if (at == whole_end) {
        *number = (gb_number){negative ? GB_I64 : GB_U64, .natural = negative ? -digits : digits};
        return !negative || number->integer < 0 ? at : NULL;
    }
    double real;
    if (!scale(digits, exponent, &real))
        return NULL;
    *number = (gb_number){GB_F64, .real = negative ? -real : real};
    return at;
}

bool gbc_decimal_parse(const char *at, const char *end, char point, gb_number *number)
{
    char text[LONGEST_NUMBER];
    size_t length = (size_t)(end - at);
    if (gbc_decimal_scan(at, end, point, number) == end)
        return true;
    if (length >= sizeof text || memchr(at, '\0', length))
        return false;
    memcpy(text, at, length);
    text[length] = '\0';
    char *other_point = strchr(text, point);
    if (other_point)
        *other_point = '.';
    return gb_number_parse(text, number);
}
