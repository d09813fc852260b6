/* Assertions that say what the error was. */
#pragma once

#include <criterion/criterion.h>

#include "base/error.h"

void check_that(bool holds, const char *file, int line, const char *format, ...) GB_PRINTF(4);
void check_number(double got, double wanted, const char *what, const char *file, int line);
void check_text(const char *got, const char *wanted, bool whole, const char *file, int line);
void check_status(gb_status got, const gb_error *error, gb_status wanted, const char *words,
                  const char *file, int line);

#define expect(condition) check_that(condition, __FILE__, __LINE__, "%s", #condition)
#define expect_number(got, wanted)                                                                 \
    check_number((double)(got), (double)(wanted), #got, __FILE__, __LINE__)
#define expect_text(got, wanted) check_text(got, wanted, true, __FILE__, __LINE__)
#define expect_within(got, words) check_text(got, words, false, __FILE__, __LINE__)

/* For a call that was given `&err`. */
#define expect_ok(call) check_status(call, &err, GB_OK, "", __FILE__, __LINE__)
#define expect_error(call, code, words) check_status(call, &err, code, words, __FILE__, __LINE__)

/* For a trial that has finished. */
#define expect_failed(t, wanted, words)                                                            \
    check_status((t).outcome.code, &(t).err, wanted, words, __FILE__, __LINE__)
#define expect_result(t, value) (expect_failed(t, GB_OK, ""), expect_number((t).y, value))
