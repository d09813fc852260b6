/* Filling in a gb_error. Each of these accepts NULL for the error. */
#pragma once

#include "base/base.h"
#include "gpubridge.h"

__attribute__((cold)) void gb_error_format(gb_error *err, gb_status code, bool retryable,
                                           const char *format, ...) GB_PRINTF(4);

/* Sets the error and yields its code. Macros, so that the static analyzer sees which. */
#define gb_fail(err, code, ...) (gb_error_format(err, code, false, __VA_ARGS__), (gb_status)(code))
#define gb_fail_retryable(err, code, ...)                                                          \
    (gb_error_format(err, code, true, __VA_ARGS__), (gb_status)(code))
#define gb_out_of_memory(err) gb_fail_retryable(err, GB_RESOURCE_EXHAUSTED, "out of memory")

/* Puts "CONTEXT: " before the message. */
void gb_error_prefix(gb_error *err, const char *format, ...) GB_PRINTF(2);

/* Adds to the end of the message. */
void gb_error_append(gb_error *err, const char *format, ...) GB_PRINTF(2);

/* Copies an error and returns its code. */
static inline gb_status gb_error_copy(gb_error *err, const gb_error *from)
{
    if (err)
        *err = *from;
    return from->code;
}

/* Returns from the calling function unless the call succeeds. */
#define GB_TRY(call)                                                                               \
    do {                                                                                           \
        gb_status tried = (call);                                                                  \
        if (tried != GB_OK)                                                                        \
            return tried;                                                                          \
    } while (0)
