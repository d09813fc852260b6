#include "tests/support/expect.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

void check_that(bool holds, const char *file, int line, const char *format, ...)
{
    if (holds)
        return;
    char message[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    cr_assert_fail("%s:%d: %s", file, line, message);
}

void check_number(double got, double wanted, const char *what, const char *file, int line)
{
    check_that(got == wanted || (isnan(got) && isnan(wanted)), file, line, "%s is %.17g, not %.17g",
               what, got, wanted);
}

void check_text(const char *got, const char *wanted, bool whole, const char *file, int line)
{
    check_that(whole ? strcmp(got, wanted) == 0 : strstr(got, wanted) != NULL, file, line,
               "expected %s\"%s\", got \"%s\"", whole ? "" : "to find ", wanted, got);
}

void check_status(gb_status got, const gb_error *error, gb_status wanted, const char *words,
                  const char *file, int line)
{
    check_that(got == wanted, file, line, "expected %s, got %s: %s", gb_status_name(wanted),
               gb_status_name(got), got == GB_OK ? "" : error->message);
    if (got != GB_OK)
        check_text(error->message, words, false, file, line);
}
