#include "daemon/sched/device.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"

static gbd_device *devices[GBD_MAX_DEVICES];
static unsigned device_count;

static gbd_device *find_hardware(gbd_device *device)
{
    for (unsigned i = 0; device->facts.uuid[0] && i < device_count; i++)
        if (strcmp(devices[i]->facts.uuid, device->facts.uuid) == 0)
            return devices[i];
    return device;
}

void gbd_device_found(const gbd_backend *backend, const gb_device_facts *facts)
{
    char id[sizeof devices[0]->id];
    snprintf(id, sizeof id, "%s:%u", facts->provider, facts->index);
    for (unsigned i = 0; i < device_count; i++)
        if (strcmp(devices[i]->id, id) == 0)
            return;
    gbd_device *device = device_count < GBD_MAX_DEVICES ? calloc(1, sizeof *device) : NULL;
    if (!device) {
        gbd_log(GBD_WARNING, "%s is left out: the daemon takes %d devices", id, GBD_MAX_DEVICES);
        return;
    }
    memcpy(device->id, id, sizeof id);
    device->index = device_count;
    device->facts = *facts;
    device->backend = backend;
    device->hardware = find_hardware(device);
    device->slots =
        (unsigned)(facts->is_gpu ? gbd_settings->workers.gpu_streams : gbd_settings->workers.cpu);
    gb_list_init(&device->flows);
    gb_list_init(&device->crew);
    devices[device_count++] = device;
    gbd_log(GBD_INFO, "found %s: %s", id, facts->name);
}

unsigned gbd_device_count(void)
{
    return device_count;
}

gbd_device *gbd_device_at(unsigned index)
{
    return devices[index];
}

/* A device that has never run the kernel must not look endlessly quicker than one that has. */
static uint64_t comparable_ns(const gbd_kernel *kernel, gbd_estimate own, uint64_t elements)
{
    return own.learned ? own.ns : gbd_estimator_predict(&kernel->estimator, elements).ns;
}

void gbd_device_burden(gbd_device *device, gbd_job *job)
{
    gbd_device_unburden(job);
    job->device = device;
    job->estimate =
        gbd_estimator_predict(&gbd_station_of(job->kernel, device)->estimator, job->elements);
    job->estimate.ns = comparable_ns(job->kernel, job->estimate, job->elements);
    job->in_backlog = true;
    device->hardware->backlog_ns += job->estimate.ns;
}

void gbd_device_unburden(gbd_job *job)
{
    if (job->in_backlog)
        job->device->hardware->backlog_ns -= job->estimate.ns;
    job->in_backlog = false;
}

bool gbd_device_failed(gbd_device *device, const gb_error *cause)
{
    uint64_t now = gb_now();
    gb_text_copy(device->last_error, sizeof device->last_error, cause->message);
    gb_text_make_utf8(device->last_error);
    gbd_log(GBD_WARNING, "%s: %s", device->id, cause->message);
    if (!gbd_device_breaker_fail(&device->breaker, &gbd_settings->device_breaker, now))
        return false;
    gbd_log(GBD_ERROR, "%s is down; work goes elsewhere if it can, and a probe follows in %s",
            device->id, gb_show_duration(device->breaker.open_until - now).text);
    return true;
}

void gbd_device_worked(gbd_device *device)
{
    if (device->breaker.openings)
        gbd_log(GBD_INFO, "%s works again", device->id);
    device->breaker = (gbd_breaker){0};
}

const gbd_kernel *gbd_device_misses(const gbd_device *device, const gbd_kernel *kernel)
{
    for (unsigned i = 0; i < kernel->part_count; i++) {
        gbd_kernel *part = kernel->parts[i];
        if (gbd_station_of(part, device)->state == GBD_UNSUPPORTED ||
            !gbd_kernel_implementation(part, &device->facts))
            return part;
    }
    return NULL;
}

uint64_t gbd_device_finish_ns(const gbd_device *device, gbd_kernel *kernel, uint64_t elements)
{
    gbd_estimate own = gbd_estimator_predict(&gbd_station_of(kernel, device)->estimator, elements);
    return device->hardware->backlog_ns + comparable_ns(kernel, own, elements);
}

gbd_candidate gbd_device_candidate(const gbd_device *device, gbd_kernel *kernel, uint64_t elements,
                                   uint64_t now)
{
    const gbd_kernel *missed = gbd_device_misses(device, kernel);
    gbd_candidate candidate = {
        .id = device->id,
        .facts = &device->facts,
        .implemented = !missed,
        .resting = gbd_breaker_is_open(&device->breaker, now),
    };
    if (missed) {
        const gbd_station *station = &missed->stations[device->index];
        candidate.unsupported =
            station->state == GBD_UNSUPPORTED ? station->failure->error.message
            : *device->facts.lacks && missed->descriptor.implementations[GB_TARGET_CUDA]
                ? device->facts.lacks
                : NULL;
        return candidate;
    }
    for (unsigned i = 0; device->facts.runs_cuda && i < kernel->part_count; i++)
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no part is NULL
        candidate.emulates |= !kernel->parts[i]->descriptor.implementations[device->facts.target];
    candidate.finish_ns = gbd_device_finish_ns(device, kernel, elements);
    return candidate;
}
