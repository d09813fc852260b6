/* gbctl status and gbctl devices */
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "client/gbctl/cli.h"
#include "client/gbctl/grid.h"
#include "client/lib/client.h"
#include "proto/json.h"

static void show_absent(Pb__Absence *const *absent, size_t count)
{
    for (size_t i = 0; i < count; i++)
        printf("no %s device: %s\n", absent[i]->backend, absent[i]->reason);
}

static void show_load(Pb__Device *const *devices, size_t count)
{
    gbc_grid grid = {"lllrrrrr"};
    gbc_grid_row(&grid, "DEVICE\tKIND\tSTATE\tWORKERS\tQUEUED\tRUNNING\tCOMPLETED\tRESTARTS");
    for (size_t i = 0; i < count; i++) {
        const Pb__Device *d = devices[i];
        gbc_grid_row(&grid, "%s\t%s\t%s\t%zu\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64,
                     d->id, d->kind, d->state, d->n_worker_pids, d->queued, d->running,
                     d->completed, d->restarts);
        if (*d->last_error)
            gbc_grid_note(&grid, "  last error: %s", d->last_error);
    }
    putchar('\n');
    gbc_grid_print(&grid, stdout);
}

gbc_exit gbc_status(gbc_cli *cli)
{
    Pb__GetStatusRequest get = PB__GET_STATUS_REQUEST__INIT;
    Pb__Reply *reply;
    GBC_TRY(gbc_call(cli, &GB_REQUEST(GET_STATUS, get_status, &get), &reply));
    const Pb__GetStatusReply *s = reply->get_status;
    if (cli->json) {
        gb_json_message(stdout, &s->base);
        return GBC_DONE;
    }
    printf("gpubridged %s is %s (pid %u, up %s); you are %s, with the %s role\n", s->version,
           s->state, s->pid, gb_show_duration(s->uptime_ms * GB_MS).text, s->principal, s->role);
    printf("kernels: %" PRIu64 ", connections: %" PRIu64 ", memory held: %s\n", s->kernels,
           s->connections, gb_show_size(s->memory_bytes).text);
    if (s->jobs)
        printf("jobs: %" PRIu64 " active, %" PRIu64 " succeeded, %" PRIu64 " failed; %" PRIu64
               " retries, %" PRIu64 " fallbacks, %" PRIu64 " kernel faults\n",
               s->jobs->active, s->jobs->succeeded, s->jobs->failed, s->jobs->retries,
               s->jobs->fallbacks, s->jobs->faults);
    show_load(s->devices, s->n_devices);
    show_absent(s->absent, s->n_absent);
    return GBC_DONE;
}

gbc_exit gbc_devices(gbc_cli *cli)
{
    Pb__ListDevicesRequest get = PB__LIST_DEVICES_REQUEST__INIT;
    Pb__Reply *reply;
    GBC_TRY(gbc_call(cli, &GB_REQUEST(LIST_DEVICES, list_devices, &get), &reply));
    const Pb__ListDevicesReply *list = reply->list_devices;
    if (cli->json) {
        gb_json_message(stdout, &list->base);
        return GBC_DONE;
    }
    gbc_grid grid = {"lllll"};
    gbc_grid_row(&grid, "DEVICE\tKIND\tSTATE\tMEMORY\tNAME");
    for (size_t i = 0; i < list->n_devices; i++) {
        const Pb__Device *d = list->devices[i];
        gbc_grid_row(&grid, "%s\t%s\t%s\t%s\t%s", d->id, d->kind, d->state,
                     gb_show_size(d->memory_bytes).text, d->name);
        const char *shown = " ";
        for (size_t k = 0; shown && k < d->n_capabilities; k++)
            if (cli->verbose || !gb_text_after(d->capabilities[k], "cl_"))
                shown = gb_arena_printf(&cli->arena, "%s %s", shown, d->capabilities[k]);
        gbc_grid_note(&grid, "%s", shown ? shown : "");
    }
    gbc_grid_print(&grid, stdout);
    show_absent(list->absent, list->n_absent);
    return GBC_DONE;
}
