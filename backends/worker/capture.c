#include "backends/worker/capture.h"

#include <pthread.h>
#include <unistd.h>

#include "backends/worker/report.h"
#include "base/file.h"

#define ROOM GB_MIB

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

void gb_capture_begin(void)
{
    pthread_mutex_lock(&turn);
    fflush(stdout);
    int fd = gb_memfd_new(ROOM);
    if (fd < 0 || dup2(fd, STDOUT_FILENO) < 0)
        gb_worker_give_up("cannot take a kernel's output");
    close(fd);
}

void gb_capture_end(gb_vec *log)
{
    static const char CUT[] = "\n[the rest is cut off]\n";
    fflush(stdout);
    clearerr(stdout);
    off_t size = lseek(STDOUT_FILENO, 0, SEEK_CUR);
    void *room = size > 0 ? gb_vec_extend(log, (size_t)size) : NULL;
    if (room && pread(STDOUT_FILENO, room, (size_t)size, 0) != size)
        log->size -= (size_t)size;
    if (size > (off_t)(ROOM - 4 * GB_KIB))
        gb_vec_append(log, CUT, sizeof CUT - 1);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    pthread_mutex_unlock(&turn);
}
