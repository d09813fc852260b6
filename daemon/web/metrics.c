#include "daemon/web/metrics.h"

#include <inttypes.h>

#include "daemon/catalog/catalog.h"
#include "daemon/sched/crew.h"
#include "daemon/service/health.h"

/* No id has brackets. */
#define PASSING "(request)"

static void declare(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP gpubridge_%s %s\n# TYPE gpubridge_%s %s\n", name, help, name, type);
}

static void single(FILE *out, const char *name, const char *type, const char *help, uint64_t value)
{
    declare(out, name, type, help);
    fprintf(out, "gpubridge_%s %" PRIu64 "\n", name, value);
}

/* Visits each kernel's meters and then those of requests, from an index of 0 until NULL. */
static const gbd_meters *meters_at(size_t index, const char **id)
{
    size_t count;
    const gbd_entry *entries = gbd_catalog_entries(&count);
    *id = index < count ? gbd_entry_kernel(&entries[index])->descriptor.id : PASSING;
    return index < count    ? gbd_entry_kernel(&entries[index])->actor->meters
           : index == count ? &gbd_passing_meters
                            : NULL;
}

static void write_jobs(FILE *out)
{
    const char *id;
    const gbd_meters *meters;
    declare(out, "jobs_total", "counter", "Jobs that have ended.");
    for (size_t i = 0; (meters = meters_at(i, &id)); i++) {
        for (unsigned d = 0; d <= gbd_device_count(); d++) {
            bool is_none = d == gbd_device_count();
            const uint64_t *ended = meters->ended[is_none ? GBD_MAX_DEVICES : d];
            for (unsigned status = 0; status < GBD_STATUSES; status++)
                if (ended[status])
                    fprintf(
                        out,
                        "gpubridge_jobs_total{kernel=\"%s\",device=\"%s\",status=\"%s\"} %" PRIu64
                        "\n",
                        id, is_none ? "none" : gbd_device_at(d)->id, gb_status_name(status),
                        ended[status]);
        }
    }
    declare(out, "refused_jobs_total", "counter", "Jobs that were not admitted.");
    for (unsigned status = 0; status < GBD_STATUSES; status++)
        if (gbd_refusals[status])
            fprintf(out, "gpubridge_refused_jobs_total{status=\"%s\"} %" PRIu64 "\n",
                    gb_status_name(status), gbd_refusals[status]);
}

static void write_histograms(FILE *out, const char *name, const char *help, size_t offset,
                             gbd_scale scale, double per_unit)
{
    const char *id;
    const gbd_meters *meters;
    declare(out, name, "histogram", help);
    for (size_t i = 0; (meters = meters_at(i, &id)); i++) {
        const gbd_histogram *histogram = (const void *)((const char *)meters + offset);
        uint64_t count = 0;
        if (!meters->latency.sum)
            continue;
        for (unsigned b = 0; b < GBD_BUCKETS; b++)
            fprintf(out, "gpubridge_%s_bucket{kernel=\"%s\",le=\"%.9g\"} %" PRIu64 "\n", name, id,
                    (double)(scale.unit << (scale.shift * b)) / per_unit,
                    count += histogram->buckets[b]);
        count += histogram->buckets[GBD_BUCKETS];
        fprintf(out, "gpubridge_%s_bucket{kernel=\"%s\",le=\"+Inf\"} %" PRIu64 "\n", name, id,
                count);
        fprintf(out, "gpubridge_%s_sum{kernel=\"%s\"} %.15g\n", name, id,
                (double)histogram->sum / per_unit);
        fprintf(out, "gpubridge_%s_count{kernel=\"%s\"} %" PRIu64 "\n", name, id, count);
    }
}

static void write_devices(FILE *out)
{
    static const char *const SERIES[][3] = {
        {"device_queued_jobs", "gauge", "Jobs that wait for a slot."},
        {"device_running_jobs", "gauge", "Jobs in a worker."},
        {"device_dispatches_total", "counter", "Dispatches sent to workers."},
        {"device_worker_restarts_total", "counter", "Workers that died or were replaced."},
        {"device_breaker_open", "gauge", "1 while a device that keeps failing is down."},
        {"device_memory_bytes", "gauge", "The size of a device's memory."},
    };
    for (size_t s = 0; s < GB_COUNT(SERIES); s++) {
        declare(out, SERIES[s][0], SERIES[s][1], SERIES[s][2]);
        for (unsigned i = 0; i < gbd_device_count(); i++) {
            const gbd_device *d = gbd_device_at(i);
            uint64_t values[GB_COUNT(SERIES)] = {d->queued,
                                                 d->running,
                                                 d->dispatches,
                                                 d->restarts,
                                                 d->breaker.openings > 0,
                                                 d->facts.memory_size};
            fprintf(out, "gpubridge_%s{device=\"%s\"} %" PRIu64 "\n", SERIES[s][0], d->id,
                    values[s]);
        }
    }
}

static void write_pauses(FILE *out)
{
    size_t count;
    const gbd_entry *entries = gbd_catalog_entries(&count);
    declare(out, "kernel_breakers_open", "gauge",
            "Principals for whom a faulting kernel is paused.");
    for (size_t i = 0; i < count; i++) {
        const gbd_kernel *kernel = gbd_entry_kernel(&entries[i]);
        fprintf(out, "gpubridge_kernel_breakers_open{kernel=\"%s\"} %u\n", kernel->descriptor.id,
                gbd_kernel_pauses(kernel, gb_now()));
    }
}

void gbd_metrics_write(FILE *out)
{
    declare(out, "build_info", "gauge", "The daemon's version.");
    fputs("gpubridge_build_info{version=\"" GB_VERSION "\"} 1\n", out);
    single(out, "ready", "gauge", "1 while the daemon is ready for jobs.", gbd_is_ready());
    single(out, "connections", "gauge", "Open connections.", gbd_total_connections());
    single(out, "active_jobs", "gauge", "Jobs that have not ended.", gbd_total_usage().jobs);
    single(out, "memory_bytes", "gauge", "Memory that jobs, buffers and messages hold.",
           gbd_total_usage().bytes);
    single(out, "memory_limit_bytes", "gauge", "The most that they may hold.",
           gbd_settings->limits.total.bytes);
    single(out, "retries_total", "counter", "Attempts after a job's first.",
           gbd_total_counts.retries);
    single(out, "fallbacks_total", "counter", "Jobs that succeeded as a fallback.",
           gbd_total_counts.fallbacks);
    single(out, "kernel_faults_total", "counter", "Jobs that crashed or hung a worker.",
           gbd_total_counts.faults);
    write_jobs(out);
    write_histograms(out, "job_queue_seconds", "From a job's admission to its dispatch.",
                     offsetof(gbd_meters, queue), GBD_TIME_SCALE, 1e9);
    write_histograms(out, "job_duration_seconds", "From a job's admission to its end.",
                     offsetof(gbd_meters, latency), GBD_TIME_SCALE, 1e9);
    write_histograms(out, "job_batch_size", "How many jobs shared a job's launch.",
                     offsetof(gbd_meters, batch), GBD_COUNT_SCALE, 1);
    write_devices(out);
    write_pauses(out);
}
