#include "daemon/pool/discovery.h"

#include <stdlib.h>
#include <unistd.h>

#include "daemon/config.h"
#include "daemon/pool/install.h"

enum {
    MOST_BACKENDS = 8,
    LONGEST_INTERVAL = 32, /* times the first */
};

static struct {
    gbd_backend backends[MOST_BACKENDS];
    size_t count;
    const gbd_discovery_events *events;
    unsigned scans;
    uint64_t interval;
    gbd_timer next_scan;
    gbd_task wrap_up;
} discovery;

static void on_next_scan(gbd_timer *timer);

/* Devices are announced together and in the backends' order, whichever probe was quickest. */
static void wrap_up(gbd_task *task)
{
    (void)task;
    gbd_backend *end = discovery.backends + discovery.count;
    for (const gbd_backend *backend = discovery.backends; backend < end; backend++)
        if (backend->probe)
            return;
    bool settled = true;
    for (gbd_backend *backend = discovery.backends; backend < end; backend++) {
        const gb_device_facts *found = backend->found.data;
        for (size_t i = 0; i < backend->found.size / sizeof *found; i++) {
            backend->settled |= found[i].is_gpu;
            discovery.events->found(backend, &found[i]);
        }
        gb_vec_free(&backend->found);
        settled &= backend->settled;
        if (!discovery.scans && backend->absence.code != GB_OK)
            gbd_log(GBD_INFO, "no %s device: %s", backend->name, backend->absence.message);
    }
    uint64_t first = gbd_settings->workers.rescan;
    uint64_t longest = gb_multiply_saturating(first, LONGEST_INTERVAL);
    discovery.interval =
        GB_MIN(GB_MAX(gb_multiply_saturating(discovery.interval, 2), first), longest);
    if (!settled && first)
        gbd_timer_set(&discovery.next_scan, gb_add_saturating(gb_now(), discovery.interval),
                      on_next_scan);
    if (!discovery.scans++)
        discovery.events->first_scan_done();
}

static void on_hello(void *owner, const gbd_hello *hello)
{
    gbd_backend *backend = owner;
    backend->absence = hello->outcome;
    if (!hello->device_count && hello->outcome.code == GB_OK)
        gb_error_format(&backend->absence, GB_UNAVAILABLE, false, "it found none");
    backend->settled = hello->device_count && !hello->hotplug;
    gb_vec_append(&backend->found, hello->devices, hello->device_count * sizeof *hello->devices);
    gbd_process_dismiss(backend->probe);
    backend->probe = NULL;
    gbd_defer(&discovery.wrap_up, wrap_up);
}

static void on_ended(void *owner, const gbd_ending *ending)
{
    gbd_backend *backend = owner;
    backend->probe = NULL;
    gb_error_format(&backend->absence, GB_UNAVAILABLE, false, "the worker that looked %s",
                    ending->how);
    gbd_defer(&discovery.wrap_up, wrap_up);
}

static void scan(bool all)
{
    static const gbd_process_events EVENTS = {.hello = on_hello, .ended = on_ended};
    gbd_timer_stop(&discovery.next_scan);
    for (size_t i = 0; i < discovery.count; i++) {
        gbd_backend *backend = &discovery.backends[i];
        if (backend->probe || (backend->settled && !all))
            continue;
        if (access(backend->module, F_OK) == 0) {
            gbd_process_start("probe", backend->module, backend->name, &EVENTS, backend,
                              &backend->probe, &backend->absence);
        } else {
            gb_error_format(&backend->absence, GB_UNAVAILABLE, false,
                            "this build has no such backend");
            backend->settled = true;
        }
    }
    gbd_defer(&discovery.wrap_up, wrap_up);
}

static void on_next_scan(gbd_timer *timer)
{
    (void)timer;
    scan(false);
}

static gb_status add_backend(const char *name, gb_error *err)
{
    if (discovery.count == MOST_BACKENDS)
        return gb_fail(err, GB_INVALID_ARGUMENT, "there can be at most %d backends", MOST_BACKENDS);
    gbd_backend *backend = &discovery.backends[discovery.count++];
    backend->name = strdup(gb_path_name(name));
    backend->module = gbd_install_module(name);
    return backend->name && backend->module ? GB_OK : gb_out_of_memory(err);
}

gb_status gbd_discovery_start(const gb_names *backends, const gbd_discovery_events *events,
                              gb_error *err)
{
    static const char *const USUAL[] = {"cuda", "cpu", "opencl", "oclgrind"};
    discovery.events = events;
    for (size_t i = 0; i < (backends->count ? backends->count : GB_COUNT(USUAL)); i++)
        GB_TRY(add_backend(backends->count ? backends->items[i] : USUAL[i], err));
    scan(true);
    return GB_OK;
}

void gbd_discovery_rescan(void)
{
    discovery.interval = 0;
    scan(true);
}

void gbd_discovery_stop(void)
{
    gbd_timer_stop(&discovery.next_scan);
    gbd_undefer(&discovery.wrap_up);
    for (size_t i = 0; i < discovery.count; i++) {
        gbd_process_dismiss(discovery.backends[i].probe);
        discovery.backends[i].probe = NULL;
    }
}

const gbd_backend *gbd_backends(size_t *count)
{
    *count = discovery.count;
    return discovery.backends;
}
