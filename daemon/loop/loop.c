#include "daemon/loop/loop.h"

#include <pthread.h>

/* About 100 microseconds of copying. */
#define LARGEST_INLINE_CHORE (512 * GB_KIB)

static struct {
    uv_loop_t uv;
    uv_prepare_t before_sleep;
    uint64_t turn, turn_time;
    uv_timer_t alarm;
    uint64_t alarm_at;
    uv_async_t doorbell;
    gb_list deferred;
    pthread_mutex_t lock; /* guards `posted` */
    gb_list posted;
} loop = {
    .turn = 1,
    .alarm_at = GB_NEVER,
    .deferred = {&loop.deferred, &loop.deferred},
    .lock = PTHREAD_MUTEX_INITIALIZER,
    .posted = {&loop.posted, &loop.posted},
};

static void on_alarm(uv_timer_t *handle)
{
    (void)handle;
    loop.alarm_at = GB_NEVER;
    gbd_timers_fire(gb_now());
}

static void before_sleep(uv_prepare_t *handle)
{
    (void)handle;
    while (!gb_list_empty(&loop.deferred)) {
        gbd_task *task = GB_OWNER(gb_list_shift(&loop.deferred), gbd_task, link);
        task->run(task);
    }
    loop.turn++;
    loop.turn_time = 0;
    /* An alarm that is early does no harm, so it is only ever moved forward. */
    uint64_t next = gbd_timers_next();
    if (next >= loop.alarm_at)
        return;
    uint64_t now = gb_now();
    loop.alarm_at = next;
    uv_update_time(&loop.uv);
    uv_timer_start(&loop.alarm, on_alarm, next > now ? gb_divide_up(next - now, GB_MS) : 0, 0);
}

static void on_doorbell(uv_async_t *handle)
{
    (void)handle;
    /* Only those that are here now: a task may be posted again at once, and without end. */
    gb_list end = {0};
    pthread_mutex_lock(&loop.lock);
    gb_list_append(&loop.posted, &end);
    for (gb_list *node; (node = gb_list_shift(&loop.posted)) != &end;) {
        gbd_task *task = GB_OWNER(node, gbd_task, link);
        gbd_task_fn *run = task->run;
        pthread_mutex_unlock(&loop.lock);
        run(task);
        pthread_mutex_lock(&loop.lock);
    }
    pthread_mutex_unlock(&loop.lock);
}

gb_status gbd_loop_open(gb_error *err)
{
    int failure = uv_loop_init(&loop.uv);
    if (failure || (failure = uv_async_init(&loop.uv, &loop.doorbell, on_doorbell)))
        return gb_fail(err, GB_INTERNAL, "cannot start the event loop: %s", uv_strerror(failure));
    uv_timer_init(&loop.uv, &loop.alarm);
    uv_prepare_init(&loop.uv, &loop.before_sleep);
    uv_prepare_start(&loop.before_sleep, before_sleep);
    return GB_OK;
}

uv_loop_t *gbd_loop(void)
{
    return &loop.uv;
}

void gbd_loop_run(void)
{
    uv_run(&loop.uv, UV_RUN_DEFAULT);
}

void gbd_loop_stop(void)
{
    uv_stop(&loop.uv);
}

uint64_t gbd_loop_turn(void)
{
    return loop.turn;
}

uint64_t gbd_turn_time(void)
{
    if (!loop.turn_time)
        loop.turn_time = gb_now();
    return loop.turn_time;
}

static bool enlist(gb_list *list, gbd_task *task, gbd_task_fn *run)
{
    if (gb_list_linked(&task->link))
        return false;
    task->run = run;
    gb_list_append(list, &task->link);
    return true;
}

void gbd_defer(gbd_task *task, gbd_task_fn *run)
{
    enlist(&loop.deferred, task, run);
}

void gbd_undefer(gbd_task *task)
{
    gb_list_remove(&task->link);
}

void gbd_post(gbd_task *task, gbd_task_fn *run)
{
    pthread_mutex_lock(&loop.lock);
    bool added = enlist(&loop.posted, task, run);
    pthread_mutex_unlock(&loop.lock);
    if (added)
        uv_async_send(&loop.doorbell);
}

bool gbd_unpost(gbd_task *task)
{
    pthread_mutex_lock(&loop.lock);
    bool posted = gb_list_linked(&task->link);
    gb_list_remove(&task->link);
    pthread_mutex_unlock(&loop.lock);
    return posted;
}

static void do_chore(uv_work_t *request)
{
    gbd_chore *chore = GB_OWNER(request, gbd_chore, request);
    chore->work(chore);
}

static void end_chore(uv_work_t *request, int status)
{
    (void)status;
    gbd_chore *chore = GB_OWNER(request, gbd_chore, request);
    chore->done(chore);
}

void gbd_chore_start(gbd_chore *chore, uint64_t size, gbd_chore_fn *work, gbd_chore_fn *done)
{
    if (size <= LARGEST_INLINE_CHORE) {
        work(chore);
        done(chore);
        return;
    }
    chore->work = work;
    chore->done = done;
    uv_queue_work(&loop.uv, &chore->request, do_chore, end_chore);
}
