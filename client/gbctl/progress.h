/* A progress bar on standard error. It shows only at a terminal, and once the work has taken a
 * while. A thread draws it, so that its clock runs on during one long job. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "base/base.h"

typedef struct gbc_progress {
    const char *label;
    _Atomic uint64_t done, total;
    bool running;
    pthread_t thread;
    sem_t stop;
} gbc_progress;

void gbc_progress_start(gbc_progress *progress, const char *label);
void gbc_progress_set(gbc_progress *progress, uint64_t done, uint64_t total);

/* Erases the bar. It may be called twice. */
void gbc_progress_stop(gbc_progress *progress);
