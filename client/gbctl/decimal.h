/* Numbers in text that has no terminator, read as gb_number_parse reads them but faster. */
#pragma once

#include "proto/types.h"

/* Reads the plain decimal at `at`, and returns where it ends. NULL if there is none, or if it takes
 * gbc_decimal_parse to round it. `point` is a decimal point besides '.'. */
const char *gbc_decimal_scan(const char *at, const char *end, char point, gb_number *number);

/* Reads any number that fills the text. */
bool gbc_decimal_parse(const char *at, const char *end, char point, gb_number *number);
