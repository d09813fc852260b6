#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

static const char *const STATUS_NAMES[] = {
    [GB_OK] = "OK",
    [GB_CANCELLED] = "CANCELLED",
    [GB_UNKNOWN] = "UNKNOWN",
    [GB_INVALID_ARGUMENT] = "INVALID_ARGUMENT",
    [GB_DEADLINE_EXCEEDED] = "DEADLINE_EXCEEDED",
    [GB_NOT_FOUND] = "NOT_FOUND",
    [GB_ALREADY_EXISTS] = "ALREADY_EXISTS",
    [GB_PERMISSION_DENIED] = "PERMISSION_DENIED",
    [GB_RESOURCE_EXHAUSTED] = "RESOURCE_EXHAUSTED",
    [GB_FAILED_PRECONDITION] = "FAILED_PRECONDITION",
    [GB_ABORTED] = "ABORTED",
    [GB_OUT_OF_RANGE] = "OUT_OF_RANGE",
    [GB_UNIMPLEMENTED] = "UNIMPLEMENTED",
    [GB_INTERNAL] = "INTERNAL",
    [GB_UNAVAILABLE] = "UNAVAILABLE",
    [GB_DATA_LOSS] = "DATA_LOSS",
    [GB_UNAUTHENTICATED] = "UNAUTHENTICATED",
};

const char *gb_status_name(gb_status status)
{
    return STATUS_NAMES[(size_t)status < GB_COUNT(STATUS_NAMES) ? status : GB_UNKNOWN];
}

/* Messages quote their input and are cut to fit, yet must stay valid protobuf strings. */
static void write_at(gb_error *err, size_t at, const char *format, va_list args)
    __attribute__((format(printf, 3, 0)));

static void write_at(gb_error *err, size_t at, const char *format, va_list args)
{
    vsnprintf(err->message + at, sizeof err->message - at, format, args);
    gb_text_make_utf8(err->message + at);
}

void gb_error_format(gb_error *err, gb_status code, bool retryable, const char *format, ...)
{
    if (!err)
        return;
    err->code = code;
    err->retryable = retryable;
    va_list args;
    va_start(args, format);
    write_at(err, 0, format, args);
    va_end(args);
}

void gb_error_append(gb_error *err, const char *format, ...)
{
    if (!err)
        return;
    va_list args;
    va_start(args, format);
    write_at(err, strlen(err->message), format, args);
    va_end(args);
}

void gb_error_prefix(gb_error *err, const char *format, ...)
{
    if (!err)
        return;
    gb_error cause = *err;
    va_list args;
    va_start(args, format);
    write_at(err, 0, format, args);
    va_end(args);
    gb_error_append(err, ": %s", cause.message);
}
