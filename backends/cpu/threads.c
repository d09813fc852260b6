/* The caller works too, and all take ranges from one counter. So a helper that wakes late, or
 * never gets a processor, delays nobody: the caller waits only for helpers that have joined. */
#include "backends/cpu/threads.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/base.h"

enum {
    RANGES_PER_THREAD = 16
};

typedef struct loop {
    uint64_t count, step;
    gb_range_fn *body;
    void *context;
    _Atomic uint64_t next;
} loop;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t work, idle;
    loop *open; /* that helpers may join */
    unsigned started, joined;
    atomic_bool busy;
} team = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .work = PTHREAD_COND_INITIALIZER,
          .idle = PTHREAD_COND_INITIALIZER};

unsigned gb_threads_available(void)
{
    static _Atomic unsigned count;
    cpu_set_t set;
    if (!count)
        count = sched_getaffinity(0, sizeof set, &set) == 0 ? (unsigned)CPU_COUNT(&set) : 1;
    return count;
}

static void take_ranges(loop *job)
{
    for (uint64_t begin; (begin = atomic_fetch_add(&job->next, job->step)) < job->count;)
        job->body(job->context, begin, GB_MIN(begin + job->step, job->count));
}

static void *help(void *unused)
{
    pthread_mutex_lock(&team.lock);
    for (;;) {
        while (!team.open || team.open->next >= team.open->count)
            pthread_cond_wait(&team.work, &team.lock);
        loop *job = team.open;
        team.joined++;
        pthread_mutex_unlock(&team.lock);
        take_ranges(job);
        pthread_mutex_lock(&team.lock);
        if (--team.joined == 0)
            pthread_cond_signal(&team.idle);
    }
    return unused;
}

static void run_together(loop *job, unsigned helpers)
{
    pthread_mutex_lock(&team.lock);
    for (pthread_t thread; team.started < helpers; team.started++)
        if (pthread_create(&thread, NULL, help, NULL) != 0)
            break;
    team.open = job;
    pthread_mutex_unlock(&team.lock);
    for (unsigned i = 0; i < helpers; i++)
        pthread_cond_signal(&team.work);

    take_ranges(job);

    pthread_mutex_lock(&team.lock);
    team.open = NULL;
    while (team.joined)
        pthread_cond_wait(&team.idle, &team.lock);
    pthread_mutex_unlock(&team.lock);
}

void gb_parallel_for(uint64_t count, uint64_t grain, gb_range_fn *body, void *context)
{
    grain = GB_MAX(grain, 1);
    uint64_t threads = GB_MIN(gb_threads_available(), gb_divide_up(count, grain));
    if (threads <= 1 || atomic_exchange(&team.busy, true)) {
        if (count)
            body(context, 0, count);
        return;
    }
    uint64_t step = gb_round_up(gb_divide_up(count, threads * RANGES_PER_THREAD), grain);
    run_together(&(loop){count, step, body, context, 0}, (unsigned)threads - 1);
    team.busy = false;
}
