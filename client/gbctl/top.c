/* gbctl top: each view compares two samples of the daemon's counters. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"
#include "client/gbctl/cli.h"
#include "client/gbctl/grid.h"
#include "client/gbctl/screen.h"
#include "client/lib/client.h"
#include "proto/json.h"

typedef struct sample {
    gb_arena arena;
    uint64_t time;
    const Pb__GetStatusReply *status;
    const Pb__ListKernelsReply *list;
} sample;

typedef struct kernel_load {
    const char *id;
    const Pb__JobCounts *jobs;
    double rate;
} kernel_load;

typedef struct view {
    const Pb__GetStatusReply *status;
    double rate, *device_rates;
    kernel_load *kernels; /* the busiest first */
    size_t kernel_count;
} view;

static const Pb__JobCounts *counts(const Pb__JobCounts *jobs)
{
    static const Pb__JobCounts NONE = PB__JOB_COUNTS__INIT;
    return jobs ? jobs : &NONE;
}

static gb_status take_sample(const gbc_cli *cli, sample *s, gb_error *err)
{
    Pb__GetStatusRequest get = PB__GET_STATUS_REQUEST__INIT;
    Pb__ListKernelsRequest list = PB__LIST_KERNELS_REQUEST__INIT;
    Pb__Reply *reply;
    GB_TRY(gb_exchange(cli->client, &GB_REQUEST(GET_STATUS, get_status, &get), &s->arena, &reply,
                       err));
    s->status = reply->get_status;
    s->time = gb_now();
    GB_TRY(gb_exchange(cli->client, &GB_REQUEST(LIST_KERNELS, list_kernels, &list), &s->arena,
                       &reply, err));
    s->list = reply->list_kernels;
    return GB_OK;
}

/* A counter starts again when its kernel is replaced or the daemon restarts. */
static double rate(uint64_t before, uint64_t now, double seconds)
{
    return (double)(now >= before ? now - before : now) / seconds;
}

static uint64_t completed_on(const sample *s, const char *device)
{
    for (size_t i = 0; i < s->status->n_devices; i++)
        if (strcmp(s->status->devices[i]->id, device) == 0)
            return s->status->devices[i]->completed;
    return 0;
}

static uint64_t succeeded_of(const sample *s, const char *kernel)
{
    for (size_t i = 0; i < s->list->n_kernels; i++)
        if (strcmp(s->list->kernels[i]->id, kernel) == 0)
            return counts(s->list->kernels[i]->jobs)->succeeded;
    return 0;
}

static int busiest_first(const void *left, const void *right)
{
    const kernel_load *a = left;
    const kernel_load *b = right;
    if (a->rate != b->rate)
        return a->rate > b->rate ? -1 : 1;
    if (a->jobs->active != b->jobs->active)
        return a->jobs->active > b->jobs->active ? -1 : 1;
    return strcmp(a->id, b->id);
}

static gb_status compare(const sample *before, sample *now, view *v, gb_error *err)
{
    const Pb__GetStatusReply *s = now->status;
    double seconds = (double)(now->time - before->time) / 1e9;
    *v = (view){s,
                rate(counts(before->status->jobs)->succeeded, counts(s->jobs)->succeeded, seconds),
                gb_arena_zeroed(&now->arena, s->n_devices, sizeof *v->device_rates),
                gb_arena_zeroed(&now->arena, now->list->n_kernels, sizeof *v->kernels),
                now->list->n_kernels};
    if (!v->device_rates || !v->kernels)
        return gb_out_of_memory(err);
    for (size_t i = 0; i < s->n_devices; i++)
        v->device_rates[i] =
            rate(completed_on(before, s->devices[i]->id), s->devices[i]->completed, seconds);
    for (size_t i = 0; i < v->kernel_count; i++) {
        const Pb__KernelInfo *k = now->list->kernels[i];
        v->kernels[i] =
            (kernel_load){k->id, counts(k->jobs),
                          rate(succeeded_of(before, k->id), counts(k->jobs)->succeeded, seconds)};
    }
    qsort(v->kernels, v->kernel_count, sizeof *v->kernels, busiest_first);
    return GB_OK;
}

static void json_jobs(const Pb__JobCounts *jobs, double per_second)
{
    printf(",\"jobs_per_s\":%.1f,\"active\":%" PRIu64 ",\"succeeded\":%" PRIu64
           ",\"failed\":%" PRIu64 ",\"retries\":%" PRIu64 ",\"fallbacks\":%" PRIu64
           ",\"faults\":%" PRIu64,
           per_second, jobs->active, jobs->succeeded, jobs->failed, jobs->retries, jobs->fallbacks,
           jobs->faults);
}

static void show_json(const view *v)
{
    fputs("{\"state\":", stdout);
    gb_json_string(stdout, v->status->state);
    json_jobs(counts(v->status->jobs), v->rate);
    fputs(",\"devices\":[", stdout);
    for (size_t i = 0; i < v->status->n_devices; i++) {
        const Pb__Device *d = v->status->devices[i];
        printf("%s{\"id\":", i ? "," : "");
        gb_json_string(stdout, d->id);
        fputs(",\"state\":", stdout);
        gb_json_string(stdout, d->state);
        printf(",\"jobs_per_s\":%.1f,\"queued\":%" PRIu64 ",\"running\":%" PRIu64
               ",\"completed\":%" PRIu64 ",\"restarts\":%" PRIu64 "}",
               v->device_rates[i], d->queued, d->running, d->completed, d->restarts);
    }
    fputs("],\"kernels\":[", stdout);
    for (size_t i = 0; i < v->kernel_count; i++) {
        printf("%s{\"id\":", i ? "," : "");
        gb_json_string(stdout, v->kernels[i].id);
        json_jobs(v->kernels[i].jobs, v->kernels[i].rate);
        putchar('}');
    }
    puts("]}");
}

static void show_text(const view *v, FILE *out)
{
    const Pb__GetStatusReply *s = v->status;
    const Pb__JobCounts *all = counts(s->jobs);
    fprintf(out, "gpubridged is %s, up %s; connections: %" PRIu64 ", memory held: %s\n", s->state,
            gb_show_duration(s->uptime_ms * GB_MS).text, s->connections,
            gb_show_size(s->memory_bytes).text);
    fprintf(out,
            "jobs: %.1f/s, %" PRIu64 " active, %" PRIu64 " succeeded, %" PRIu64 " failed; %" PRIu64
            " kernel faults\n\n",
            v->rate, all->active, all->succeeded, all->failed, all->faults);

    gbc_grid grid = {"llrrrrr"};
    gbc_grid_row(&grid, "DEVICE\tSTATE\tJOBS/S\tQUEUED\tRUNNING\tCOMPLETED\tRESTARTS");
    for (size_t i = 0; i < s->n_devices; i++) {
        const Pb__Device *d = s->devices[i];
        gbc_grid_row(&grid, "%s\t%s\t%.1f\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64, d->id,
                     d->state, v->device_rates[i], d->queued, d->running, d->completed,
                     d->restarts);
        if (*d->last_error)
            gbc_grid_note(&grid, "  last error: %s", d->last_error);
    }
    gbc_grid_print(&grid, out);
    fputc('\n', out);

    grid = (gbc_grid){"lrrrrrrr"};
    gbc_grid_row(&grid, "KERNEL\tJOBS/S\tACTIVE\tSUCCEEDED\tFAILED\tRETRIES\tFALLBACKS\tFAULTS");
    for (const kernel_load *k = v->kernels; k < v->kernels + v->kernel_count; k++)
        gbc_grid_row(&grid,
                     "%s\t%.1f\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64
                     "\t%" PRIu64,
                     k->id, k->rate, k->jobs->active, k->jobs->succeeded, k->jobs->failed,
                     k->jobs->retries, k->jobs->fallbacks, k->jobs->faults);
    gbc_grid_print(&grid, out);
}

static gb_status show_live(const view *v, gb_error *err)
{
    char *text = NULL;
    size_t size;
    FILE *page = open_memstream(&text, &size);
    if (!page)
        return gb_out_of_memory(err);
    show_text(v, page);
    bool whole = fclose(page) == 0;
    if (whole)
        gbc_screen_draw(text);
    free(text);
    return whole ? GB_OK : gb_out_of_memory(err);
}

/* The caller frees both samples. */
static gb_status watch(const gbc_cli *cli, bool live, sample pair[2], gb_error *err)
{
    uint64_t interval = cli->interval ? cli->interval : GB_SECOND;
    uint64_t frames = cli->frames ? (uint64_t)cli->frames : live ? UINT64_MAX : 1;
    GB_TRY(take_sample(cli, &pair[0], err));
    for (uint64_t frame = 0; frame < frames && fflush(stdout) == 0; frame++) {
        /* A person should not wait a whole interval for the first view. */
        if (!gbc_screen_wait(live && !frame ? GB_MIN(interval, 200 * GB_MS) : interval))
            break;
        sample *now = &pair[(frame + 1) % 2];
        view v;
        gb_arena_free(&now->arena);
        GB_TRY(take_sample(cli, now, err));
        GB_TRY(compare(&pair[frame % 2], now, &v, err));
        if (live) {
            GB_TRY(show_live(&v, err));
        } else if (cli->json) {
            show_json(&v);
        } else {
            fputs(frame ? "\n" : "", stdout);
            show_text(&v, stdout);
        }
    }
    return GB_OK;
}

gbc_exit gbc_top(gbc_cli *cli)
{
    GBC_TRY(gbc_connect(cli));
    bool live = !cli->json && isatty(STDOUT_FILENO);
    sample pair[2] = {0};
    gb_error err;
    if (live)
        gbc_screen_open();
    gb_status status = watch(cli, live, pair, &err);
    gbc_screen_close();
    gb_arena_free(&pair[0].arena);
    gb_arena_free(&pair[1].arena);
    if (status == GB_OK)
        return GBC_DONE;
    return gbc_fail(cli, status == GB_UNAVAILABLE ? GBC_NO_DAEMON : GBC_REFUSED, &err, NULL);
}
