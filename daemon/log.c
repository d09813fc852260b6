#include "daemon/log.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"

static _Atomic gbd_level threshold = GBD_INFO;

const char *gbd_level_name(gbd_level level)
{
    static const char *const NAMES[] = {"error", "warning", "info", "debug"};
    return NAMES[level];
}

void gbd_log_set_level(gbd_level level)
{
    threshold = level;
}

void gbd_log(gbd_level level, const char *format, ...)
{
    if (level > threshold)
        return;
    char line[2048];
    size_t length = (size_t)snprintf(line, sizeof line, "gpubridged: %s: ", gbd_level_name(level));
    va_list args;
    va_start(args, format);
    vsnprintf(line + length, sizeof line - length, format, args);
    va_end(args);
    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ' || line[length] == 0x7f)
            line[length] = ' ';
    line[length++] = '\n';

    /* A line is lost rather than let a full pipe stop the loop. */
    if (poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) == 1)
        gb_file_write_all(STDERR_FILENO, line, length);
}
