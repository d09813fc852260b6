#include "daemon/catalog/rollout.h"

#include "daemon/sched/choice.h"
#include "daemon/sched/scheduler.h"

static void on_finish(gbd_task *task)
{
    gbd_rollout *rollout = GB_OWNER(task, gbd_rollout, finish);
    rollout->done(rollout);
}

static void count_down(gbd_rollout *rollout)
{
    if (--rollout->pending == 0)
        gbd_defer(&rollout->finish, on_finish);
}

static void on_ended(gbd_job *job)
{
    count_down(job->owner);
}

gb_status gbd_rollout_start(gbd_rollout *rollout, gbd_job_kind kind, gbd_kernel *kernel,
                            gbd_client *client, void (*done)(gbd_rollout *), gb_error *err)
{
    *rollout = (gbd_rollout){.pending = 1, .done = done};
    for (unsigned i = 0; i < gbd_device_count(); i++) {
        if (!gbd_is_permitted(kernel, gbd_device_at(i)))
            continue;
        gbd_job *job = gbd_job_new(kind, kernel, client);
        gb_status status = job ? gbd_job_charge(job, err) : gb_out_of_memory(err);
        if (status != GB_OK) {
            gbd_job_release(job);
            return status;
        }
        job->device = gbd_device_at(i);
        job->ended = on_ended;
        job->owner = rollout;
        rollout->jobs[rollout->count++] = job;
        rollout->pending++;
        gbd_submit(job);
    }
    count_down(rollout);
    return GB_OK;
}

gb_status gbd_rollout_outcome(const gbd_rollout *rollout, const char **log, gb_error *err)
{
    const gbd_job *failed = NULL;
    bool any_succeeded = false;
    for (unsigned i = 0; i < rollout->count; i++)
        any_succeeded |= rollout->jobs[i]->code == GB_OK;
    for (unsigned i = 0; i < rollout->count && !failed; i++) {
        const gbd_job *job = rollout->jobs[i];
        bool device_at_fault = job->history.failures >= gbd_settings->retry.attempts;
        /* The host's stand-in for CUDA has the last word only where there is nothing else. */
        bool only_emulates = gbd_device_candidate(job->device, job->kernel, 0, 0).emulates;
        if (job->code != GB_OK && job->code != GB_UNIMPLEMENTED &&
            !((device_at_fault || only_emulates) && any_succeeded))
            failed = job;
    }
    *log = failed ? failed->log : NULL;
    return failed ? gb_fail(err, failed->code, "%s", failed->message ? failed->message : "")
                  : GB_OK;
}

void gbd_rollout_close(gbd_rollout *rollout)
{
    static const gb_error CANCELLED = {.code = GB_CANCELLED};
    for (unsigned i = 0; i < rollout->count; i++) {
        gbd_abandon(rollout->jobs[i], &CANCELLED);
        gbd_job_release(rollout->jobs[i]);
    }
    gbd_undefer(&rollout->finish);
    rollout->count = 0;
}
