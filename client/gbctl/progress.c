#include "client/gbctl/progress.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define QUIET (400 * GB_MS)
#define TICK (100 * GB_MS)

static int terminal_width(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

/* Returns the length of the line. */
static int draw(const gbc_progress *progress, uint64_t elapsed, int erased)
{
    static const char FULL[] = "########################";
    const int cells = sizeof FULL - 1;
    uint64_t total = progress->total;
    uint64_t done = progress->done;
    double seconds = (double)elapsed / 1e9;
    char line[160];
    if (done && done <= total) {
        double share = (double)done / (double)total;
        snprintf(line, sizeof line, "%s [%-*.*s] %3d%%  %.1fs, %.0fs left", progress->label, cells,
                 (int)(share * cells), FULL, (int)(100 * share), seconds,
                 seconds / share - seconds);
    } else {
        int place = (int)(elapsed / TICK % (uint64_t)(cells - 2));
        snprintf(line, sizeof line, "%s [%*s%-*s] %.1fs", progress->label, place, "", cells - place,
                 "<=>", seconds);
    }
    int room = terminal_width() - 1;
    return fprintf(stderr, "\r%-*.*s", GB_MIN(erased, room), room, line) - 1;
}

static bool stops_by(gbc_progress *progress, uint64_t time)
{
    struct timespec until = {(time_t)(time / GB_SECOND), (long)(time % GB_SECOND)};
    return sem_clockwait(&progress->stop, CLOCK_MONOTONIC, &until) == 0;
}

static void *animate(void *context)
{
    gbc_progress *progress = context;
    uint64_t start = gb_now();
    int length = 0;
    for (uint64_t next = start + QUIET; !stops_by(progress, next); next = gb_now() + TICK)
        length = draw(progress, gb_now() - start, length);
    /* Two more, for the terminal's echo of Ctrl-C. */
    if (length > 0)
        fprintf(stderr, "\r%*s\r", GB_MIN(length + 2, terminal_width() - 1), "");
    return NULL;
}

void gbc_progress_start(gbc_progress *progress, const char *label)
{
    progress->label = label;
    progress->done = progress->total = 0;
    progress->running = isatty(STDERR_FILENO) && sem_init(&progress->stop, 0, 0) == 0 &&
                        pthread_create(&progress->thread, NULL, animate, progress) == 0;
}

void gbc_progress_set(gbc_progress *progress, uint64_t done, uint64_t total)
{
    progress->total = total;
    progress->done = done;
}

void gbc_progress_stop(gbc_progress *progress)
{
    if (!progress->running)
        return;
    progress->running = false;
    sem_post(&progress->stop);
    pthread_join(progress->thread, NULL);
    sem_destroy(&progress->stop);
}
