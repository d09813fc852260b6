#include "daemon/log.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "base/file.h"

static _Atomic gbd_level threshold = GBD_INFO;

const char *gbd_level_name(gbd_level level)
{
    static const char *const NAMES[] = {"error", "warning", "info", "debug"};
    return NAMES[level];
}

/* systemd says which socket it has made the standard error. */
static bool goes_to_journal(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat info;
    char own[48];
    if (!stream || fstat(STDERR_FILENO, &info) != 0)
        return false;
    snprintf(own, sizeof own, "%ju:%ju", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino);
    return strcmp(stream, own) == 0;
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
    static const int PRIORITIES[] = {LOG_ERR, LOG_WARNING, LOG_INFO, LOG_DEBUG};
    size_t length =
        (size_t)(goes_to_journal()
                     ? snprintf(line, sizeof line, "<%d>", PRIORITIES[level])
                     : snprintf(line, sizeof line, "gpubridged: %s: ", gbd_level_name(level)));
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
