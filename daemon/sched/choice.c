#include "daemon/sched/choice.h"

#include "daemon/sched/residency.h"

/* A job's placement query, with the memory that it points to. */
typedef struct survey {
    gbd_placement_query query;
    gb_criteria criteria;
    gbd_candidate candidates[GBD_MAX_DEVICES];
} survey;

static gb_criteria with_defaults(gb_criteria criteria, const gbd_kernel *kernel)
{
    gb_criteria_inherit(&criteria, &kernel->descriptor.criteria);
    gb_criteria_inherit(&criteria, &gbd_settings->placement);
    return criteria;
}

static void take_survey(survey *s, const gbd_job *job, uint64_t now)
{
    s->criteria = with_defaults(*job->criteria, job->kernel);
    s->query = (gbd_placement_query){s->candidates, gbd_device_count(), &s->criteria, &job->history,
                                     gbd_retry_is_last(&gbd_settings->retry, &job->history)};
    uint64_t holders = job->uses_buffers ? gbd_residency_holders(job) : 0;
    for (unsigned i = 0; i < s->query.count; i++) {
        s->candidates[i] = gbd_device_candidate(gbd_device_at(i), job->kernel, job->elements, now);
        s->candidates[i].holds_data = holders & gb_bit(i);
    }
}

void gbd_explain(const gbd_job *job, gbd_reason *reasons)
{
    survey s;
    take_survey(&s, job, gb_now());
    gbd_choice choice = gbd_place(&s.query);
    for (unsigned i = 0; i < s.query.count; i++)
        reasons[i] = gbd_place_explain(&s.query, choice, i);
}

bool gbd_is_permitted(gbd_kernel *kernel, const gbd_device *device)
{
    gb_criteria criteria = with_defaults((gb_criteria){0}, kernel);
    gbd_candidate candidate = gbd_device_candidate(device, kernel, 0, 0);
    return gbd_place_permits(&criteria, &candidate);
}

static void fail_unplaced(gbd_job *job, const survey *s)
{
    gb_error err;
    gb_error_format(&err, GB_FAILED_PRECONDITION, false, "no device can run %s%s",
                    job->kernel->descriptor.id,
                    s->query.count ? "" : ": the daemon has found none");
    for (unsigned i = 0; i < s->query.count; i++)
        gb_error_append(&err, "%s %s: %s", i ? ";" : ".", s->candidates[i].id,
                        gbd_place_explain(&s->query, (gbd_choice){-1, false}, i).text);
    gbd_job_end(job, &err);
}

/* Whether nothing but its size sets a job apart from the others of its kernel. */
static bool is_usual(const gbd_job *job)
{
    return !job->device && !job->uses_buffers && gb_criteria_are_unset(job->criteria);
}

/* The jobs of a burst share all of the choice but its last step. NULL if a breaker has a say. */
static gbd_device *soonest_of(uint64_t devices, const gbd_job *job)
{
    bool several = devices & (devices - 1);
    gbd_device *best = NULL;
    uint64_t best_ns = 0;
    for (; devices; devices &= devices - 1) {
        gbd_device *device = gbd_device_at((unsigned)__builtin_ctzll(devices));
        if (device->breaker.openings)
            return NULL;
        uint64_t ns = several ? gbd_device_finish_ns(device, job->kernel, job->elements) : 0;
        if (!best || ns < best_ns) {
            best = device;
            best_ns = ns;
        }
    }
    return best;
}

static gbd_device *choose_anew(gbd_job *job, uint64_t now)
{
    survey s;
    take_survey(&s, job, now);
    gbd_choice choice = gbd_place(&s.query);
    if (choice.device < 0) {
        fail_unplaced(job, &s);
        return NULL;
    }
    if (is_usual(job)) {
        job->kernel->usual_choice = choice;
        job->kernel->chosen_in_turn = gbd_loop_turn();
    }
    job->fallback = choice.fallback;
    return gbd_device_at((unsigned)choice.device);
}

gbd_device *gbd_choose_device(gbd_job *job, uint64_t now)
{
    if (job->kind >= GBD_JOB_BUILD)
        return job->device;
    const gbd_kernel *kernel = job->kernel;
    gbd_device *device = kernel->chosen_in_turn == gbd_loop_turn() && is_usual(job)
                             ? soonest_of(kernel->usual_choice.equals, job)
                             : NULL;
    if (!device)
        return choose_anew(job, now);
    job->fallback = kernel->usual_choice.fallback;
    return device;
}
