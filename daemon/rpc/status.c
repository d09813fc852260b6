/* The methods that report on the daemon and its devices. */
#include "daemon/rpc/status.h"

#include <unistd.h>

#include "daemon/catalog/catalog.h"
#include "daemon/rpc/call.h"
#include "daemon/sched/crew.h"

static uint64_t started_at;

__attribute__((constructor)) static void note_start(void)
{
    started_at = gb_now();
}

Pb__JobCounts *gbd_counts_to_wire(gb_arena *arena, const gbd_job_counts *counts, uint64_t active)
{
    Pb__JobCounts *wire = gb_wire_new(arena, &pb__job_counts__descriptor);
    if (wire) {
        wire->active = active;
        wire->succeeded = counts->succeeded;
        wire->failed = counts->failed;
        wire->retries = counts->retries;
        wire->fallbacks = counts->fallbacks;
        wire->faults = counts->faults;
    }
    return wire;
}

static bool write_lists(gb_arena *arena, const gbd_device *device, Pb__Device *wire)
{
    char *words = gb_arena_strdup(arena, device->facts.capabilities);
    bool written = words;
    for (const char *word; written && (word = strsep(&words, " "));)
        written =
            !*word || gb_arena_push_string(arena, &wire->capabilities, &wire->n_capabilities, word);
    gb_list_each (member, &device->crew, gbd_member, link) {
        wire->worker_pids =
            gb_arena_grow(arena, wire->worker_pids, wire->n_worker_pids, sizeof(uint32_t));
        if (!wire->worker_pids)
            return false;
        wire->worker_pids[wire->n_worker_pids++] = (uint32_t)gbd_process_id(member->worker.process);
    }
    return written;
}

static bool write_device(gb_arena *arena, gbd_device *device, Pb__Device *wire)
{
    wire->id = device->id;
    wire->provider = device->facts.provider;
    wire->backend = device->facts.backend;
    wire->kind = gb_unconst(device->facts.is_gpu ? "gpu" : "cpu");
    wire->name = device->facts.name;
    wire->uuid = device->facts.uuid;
    wire->memory_bytes = device->facts.memory_size;
    wire->state = gb_unconst(gbd_device_state(device));
    wire->last_error = device->last_error;
    wire->queued = device->queued;
    wire->running = device->running;
    wire->completed = device->completed;
    wire->dispatches = device->dispatches;
    wire->restarts = device->restarts;
    return write_lists(arena, device, wire);
}

static gb_status write_devices(gb_arena *arena, Pb__ListDevicesReply *reply, gb_error *err)
{
    size_t backend_count;
    const gbd_backend *backends = gbd_backends(&backend_count);
    reply->n_devices = gbd_device_count();
    reply->devices = gb_wire_new_list(arena, &pb__device__descriptor, reply->n_devices);
    reply->absent = gb_wire_new_list(arena, &pb__absence__descriptor, backend_count + 1);
    bool written = reply->devices && reply->absent;
    for (unsigned i = 0; written && i < reply->n_devices; i++)
        written = write_device(arena, gbd_device_at(i), reply->devices[i]);
    for (size_t i = 0; written && i < backend_count; i++) {
        if (backends[i].absence.code != GB_OK) {
            Pb__Absence *absence = reply->absent[reply->n_absent++];
            absence->backend = backends[i].name;
            absence->reason = gb_unconst(backends[i].absence.message);
        }
    }
    for (unsigned i = 0; written && i < reply->n_devices && reply->n_absent <= backend_count; i++) {
        if (*gbd_device_at(i)->facts.lacks) {
            Pb__Absence *absence = reply->absent[reply->n_absent++];
            absence->backend = gb_unconst("cuda-on-cpu");
            absence->reason = gbd_device_at(i)->facts.lacks;
        }
    }
    return written ? GB_OK : gb_out_of_memory(err);
}

gb_status gbd_rpc_list_devices(gbd_call *call, gb_error *err)
{
    return write_devices(&call->arena, call->reply.list_devices, err);
}

static const char *daemon_state(void)
{
    if (gbd_rpc_is_draining())
        return "draining";
    for (unsigned i = 0; i < gbd_device_count(); i++)
        if (gbd_device_at(i)->breaker.failures || gbd_device_at(i)->breaker.openings)
            return "degraded";
    return gbd_device_count() && !gbd_processes_are_foreign() ? "serving" : "degraded";
}

gb_status gbd_rpc_get_status(gbd_call *call, gb_error *err)
{
    const gbd_client *client = call->session->client;
    Pb__GetStatusReply *reply = call->reply.get_status;
    Pb__ListDevicesReply list = PB__LIST_DEVICES_REPLY__INIT;
    size_t kernel_count;
    GB_TRY(write_devices(&call->arena, &list, err));
    gbd_catalog_entries(&kernel_count);
    reply->version = gb_unconst(GB_VERSION);
    reply->state = gb_unconst(daemon_state());
    reply->pid = (uint32_t)getpid();
    reply->uptime_ms = (gb_now() - started_at) / GB_MS;
    reply->principal = client->principal->name;
    reply->role = gb_unconst(client->role == GBD_ROLE_ADMIN ? "admin" : "run");
    reply->connections = gbd_total_connections();
    reply->kernels = kernel_count;
    reply->jobs = gbd_counts_to_wire(&call->arena, &gbd_total_counts, gbd_total_usage().jobs);
    reply->memory_bytes = gbd_total_usage().bytes;
    reply->message_limit_bytes = gbd_settings->limits.message;
    reply->devices = list.devices;
    reply->n_devices = list.n_devices;
    reply->absent = list.absent;
    reply->n_absent = list.n_absent;
    return reply->jobs ? GB_OK : gb_out_of_memory(err);
}
