#include "proto/types.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays are used as they travel");

static const struct type_info {
    const char *name;
    unsigned size;
    gb_type widest; /* the type of its gb_number */
    int fraction_bits;
} TYPES[] = {
    [GB_TYPE_NONE] = {"none", 0, GB_TYPE_NONE, 0},
    [GB_I8] = {"i8", 1, GB_I64, 0},
    [GB_I16] = {"i16", 2, GB_I64, 0},
    [GB_I32] = {"i32", 4, GB_I64, 0},
    [GB_I64] = {"i64", 8, GB_I64, 0},
    [GB_U8] = {"u8", 1, GB_U64, 0},
    [GB_U16] = {"u16", 2, GB_U64, 0},
    [GB_U32] = {"u32", 4, GB_U64, 0},
    [GB_U64] = {"u64", 8, GB_U64, 0},
    [GB_F16] = {"f16", 2, GB_F64, 10},
    [GB_BF16] = {"bf16", 2, GB_F64, 7},
    [GB_F32] = {"f32", 4, GB_F64, 23},
    [GB_F64] = {"f64", 8, GB_F64, 52},
};

static const struct type_info *info_of(gb_type type)
{
    return &TYPES[(size_t)type < GB_COUNT(TYPES) ? type : GB_TYPE_NONE];
}

const char *gb_type_name(gb_type type)
{
    return info_of(type)->name;
}

size_t gb_type_size(gb_type type)
{
    return info_of(type)->size;
}

bool gb_type_is_integer(gb_type type)
{
    return info_of(type)->widest == GB_I64 || info_of(type)->widest == GB_U64;
}

gb_type gb_type_named(const char *name, size_t length)
{
    for (size_t type = GB_I8; type < GB_COUNT(TYPES); type++)
        if (strlen(TYPES[type].name) == length && memcmp(TYPES[type].name, name, length) == 0)
            return (gb_type)type;
    return GB_TYPE_NONE;
}

/* The two 16-bit formats differ only in where the exponent ends and the fraction begins. */
static double half_to_real(uint16_t bits, int fraction_bits)
{
    int top = (1 << (15 - fraction_bits)) - 1;
    int exponent = (bits & 0x7fff) >> fraction_bits;
    int fraction = bits & ((1 << fraction_bits) - 1);
    double value = exponent == top ? (fraction ? (double)NAN : (double)INFINITY)
                                   : ldexp(fraction + (exponent ? 1 << fraction_bits : 0),
                                           GB_MAX(exponent, 1) - top / 2 - fraction_bits);
    return bits & 0x8000 ? -value : value;
}

static uint16_t real_to_half(double value, int fraction_bits)
{
    int top = (1 << (15 - fraction_bits)) - 1;
    int infinity = top << fraction_bits;
    int bits = isnan(value) ? infinity | 1 << (fraction_bits - 1) : infinity;
    if (isfinite(value)) {
        int exponent = value == 0 ? 1 : GB_MAX(ilogb(value) + top / 2, 1);
        /* Rounding up carries into the exponent, which is what is wanted. */
        int scaled = (int)nearbyint(ldexp(fabs(value), fraction_bits + top / 2 - exponent));
        bits = GB_MIN(((exponent - 1) << fraction_bits) + scaled, infinity);
    }
    return (uint16_t)(signbit(value) ? bits | 0x8000 : bits);
}

gb_number gb_number_load(gb_type type, const void *element)
{
    const struct type_info *info = info_of(type);
    gb_number number = {.type = info->widest};
    memcpy(&number.natural, element, info->size);
    if (info->widest == GB_I64) {
        uint64_t sign = gb_bit(8 * info->size - 1);
        number.natural = (number.natural ^ sign) - sign;
    } else if (type == GB_F32) {
        float single;
        memcpy(&single, element, sizeof single);
        number.real = (double)single;
    } else if (type == GB_F16 || type == GB_BF16) {
        number.real = half_to_real((uint16_t)number.natural, info->fraction_bits);
    }
    return number;
}

double gb_number_as_real(gb_number number)
{
    return number.type == GB_F64   ? number.real
           : number.type == GB_I64 ? (double)number.integer
                                   : (double)number.natural;
}

static bool store_real(double value, gb_type type, void *element)
{
    if (type == GB_F32) {
        float single = (float)value;
        memcpy(element, &single, sizeof single);
        return isfinite(single) || !isfinite(value);
    }
    if (type == GB_F64) {
        memcpy(element, &value, sizeof value);
        return true;
    }
    uint16_t half = real_to_half(value, info_of(type)->fraction_bits);
    memcpy(element, &half, sizeof half);
    return isfinite(half_to_real(half, info_of(type)->fraction_bits)) || !isfinite(value);
}

bool gb_number_store(gb_number number, gb_type type, void *element)
{
    const struct type_info *info = info_of(type);
    if (info->widest == GB_F64)
        return store_real(gb_number_as_real(number), type, element);
    if (!info->size)
        return false;
    if (number.type == GB_F64) {
        double value = number.real;
        if (value != trunc(value) || value < -0x1p63 || value >= 0x1p64)
            return false;
        number = value < 0 ? (gb_number){GB_I64, .integer = (int64_t)value}
                           : (gb_number){GB_U64, .natural = (uint64_t)value};
    }
    bool is_signed = info->widest == GB_I64;
    uint64_t largest = UINT64_MAX >> (64 - 8 * info->size + is_signed);
    bool negative = number.type == GB_I64 && number.integer < 0;
    memcpy(element, &number.natural, info->size);
    return negative ? is_signed && ~number.natural <= largest : number.natural <= largest;
}

static locale_t c_locale;

static void make_c_locale(void)
{
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

static locale_t plain_locale(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_c_locale);
    return c_locale;
}

bool gb_number_parse(const char *text, gb_number *number)
{
    const char *digits = text + (*text == '-' || *text == '+');
    char *end;
    errno = 0;
    if (gb_is_digit(*digits)) {
        *number = *text == '-' ? (gb_number){GB_I64, .integer = strtoll(text, &end, 10)}
                               : (gb_number){GB_U64, .natural = strtoull(text, &end, 10)};
        bool negative_zero = *text == '-' && number->integer == 0;
        if (!*end && !errno && !negative_zero)
            return true;
        errno = 0;
    }
    *number = (gb_number){GB_F64, .real = strtod_l(text, &end, plain_locale())};
    bool overflowed = errno == ERANGE && isinf(number->real);
    return end != text && !*end && !gb_is_blank(*text) && !overflowed;
}

static bool reads_back(const char *text, double value, gb_type type)
{
    uint64_t wanted = 0;
    uint64_t got = 0;
    store_real(value, type, &wanted);
    store_real(strtod(text, NULL), type, &got);
    return got == wanted;
}

gb_number_text gb_number_show(gb_number number, gb_type type)
{
    gb_number_text shown;
    if (number.type == GB_I64) {
        snprintf(shown.text, sizeof shown.text, "%" PRId64, number.integer);
    } else if (number.type == GB_U64) {
        snprintf(shown.text, sizeof shown.text, "%" PRIu64, number.natural);
    } else if (isnan(number.real)) {
        gb_text_copy(shown.text, sizeof shown.text, "nan");
    } else if (number.real == trunc(number.real) && fabs(number.real) < 1e15) {
        snprintf(shown.text, sizeof shown.text, "%.0f", number.real);
    } else {
        locale_t before = uselocale(plain_locale());
        /* %g drops trailing zeros, so no shorter text lies below the digits that always hold. */
        for (int digits = info_of(type)->fraction_bits * 3 / 10; digits <= 17; digits++) {
            snprintf(shown.text, sizeof shown.text, "%.*g", digits, number.real);
            if (reads_back(shown.text, number.real, type))
                break;
        }
        uselocale(before);
    }
    return shown;
}

uint64_t gb_shape_elements(const uint64_t *shape, size_t rank)
{
    uint64_t count = 1;
    for (size_t i = 0; i < rank; i++)
        count = gb_multiply_saturating(count, shape[i]);
    return count;
}

gb_shape_text gb_shape_show(const uint64_t *shape, size_t rank)
{
    gb_shape_text shown = {"["};
    size_t length = 1;
    for (size_t i = 0; i < rank && i < GB_MAX_RANK; i++)
        length += (size_t)snprintf(shown.text + length, sizeof shown.text - length, "%s%" PRIu64,
                                   i ? ", " : "", shape[i]);
    shown.text[length] = ']';
    return shown;
}
