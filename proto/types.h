/* Element types, and single values of them. */
#pragma once

#include "base/error.h"

/* A scalar as a caller gives it, before it is converted to a declared type. */
typedef struct gb_number {
    gb_type type; /* GB_I64, GB_U64 or GB_F64 */
    union {
        int64_t integer;
        uint64_t natural;
        double real;
    };
} gb_number;

/* GB_TYPE_NONE if no type has this name. */
gb_type gb_type_named(const char *name, size_t length);
bool gb_type_is_integer(gb_type type);

/* Reads a decimal integer, a real, "nan" or "inf" that fills the text, whatever the locale. */
bool gb_number_parse(const char *text, gb_number *number);
double gb_number_as_real(gb_number number);

/* Reads one element, which need not be aligned. */
gb_number gb_number_load(gb_type type, const void *element);

/* Writes one element. False if the value does not fit; a real may round, but not to infinity. */
bool gb_number_store(gb_number number, gb_type type, void *element);

/* The shortest text that reads back as the same element. */
typedef struct gb_number_text {
    char text[32];
} gb_number_text;

gb_number_text gb_number_show(gb_number number, gb_type type);

/* The product of the dimensions, or UINT64_MAX if that overflows. */
uint64_t gb_shape_elements(const uint64_t *shape, size_t rank);

/* "[2, 3]" */
typedef struct gb_shape_text {
    char text[GB_MAX_RANK * 22 + 3];
} gb_shape_text;

gb_shape_text gb_shape_show(const uint64_t *shape, size_t rank);
