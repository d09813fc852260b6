/* Good jobs from many clients, amid worker kills, faulting and endless kernels, swaps, reloads and
 * disconnects. Every job must be answered once and rightly.
 *
 *     chaos JOBS CLIENTS SEED */
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "client/lib/client.h"
#include "tests/support/kernels.h"

enum {
    MOST_CLIENTS = 64,
    MOST_JOBS = 8,
    WINDOW = 4,
    LONGEST = 40,
    ATTEMPTS = 3,
    FEWEST_KILLS = 5, /* a short run goes on until it has seen these */
};

typedef struct request {
    gb_call *call;
    size_t count;
    bool cancelled;
    float x[MOST_JOBS][LONGEST], y[MOST_JOBS][LONGEST];
    gb_arg args[MOST_JOBS][2];
    gb_job jobs[MOST_JOBS];
} request;

typedef struct player {
    pthread_t thread;
    unsigned short seed[3];
    gb_client *client;
    bool shares; /* the main thread's client */
    gb_placement *placement;
    request window[WINDOW];
} player;

static _Atomic int64_t jobs_left;
static _Atomic unsigned players_left, kills;
static struct {
    _Atomic uint64_t sent, right, convicted, cancelled, spent, retried, dropped, wrong;
} tally;

static unsigned roll(unsigned short *seed, unsigned sides)
{
    return (unsigned)nrand48(seed) % sides;
}

static void send_request(player *p, request *r)
{
    r->count = 1 + roll(p->seed, MOST_JOBS);
    const char *kernel = roll(p->seed, 2) ? "fused" : "swapped";
    for (size_t j = 0; j < r->count; j++) {
        uint64_t n = 1 + roll(p->seed, LONGEST);
        for (uint64_t i = 0; i < n; i++)
            r->x[j][i] = (float)roll(p->seed, 100000);
        if (roll(p->seed, 1500) == 0)
            r->x[j][0] = roll(p->seed, 6) ? CRASH : SPIN;
        r->args[j][0] = gb_in_f32("x", r->x[j], n);
        r->args[j][1] = gb_out_f32("y", r->y[j], n);
        r->jobs[j] = (gb_job){kernel, r->args[j], 2};
    }
    gb_error problem;
    gb_run_options options = placed(p->placement);
    if (gb_submit(p->client, r->jobs, r->count, &options, &r->call, &problem) != GB_OK)
        die("%s", problem.message);
    tally.sent += r->count;
    jobs_left -= (int64_t)r->count;
    r->cancelled = roll(p->seed, 100) == 0;
    if (r->cancelled)
        gb_cancel(r->call);
}

/* Either version of "swapped" is right, but not a mixture. */
static bool is_right(const request *r, size_t job)
{
    float b = r->y[job][0] - 2 * r->x[job][0];
    bool right = b == 1 || (b == 2 && strcmp(r->jobs[job].kernel, "swapped") == 0);
    for (uint64_t i = 0; i < r->args[job][0].shape[0]; i++)
        right &= r->y[job][i] == 2 * r->x[job][i] + b;
    return right;
}

static _Atomic uint64_t *judge(const request *r, size_t job, const gb_outcome *outcome)
{
    float trouble = r->x[job][0];
    if (outcome->code == GB_OK)
        return trouble >= 0 && is_right(r, job) ? &tally.right : &tally.wrong;
    if (outcome->code == GB_CANCELLED && r->cancelled)
        return &tally.cancelled;
    if (outcome->code == GB_UNAVAILABLE && outcome->attempts == ATTEMPTS)
        return &tally.spent;
    bool deserved = trouble == CRASH ? outcome->code == GB_ABORTED
                                     : trouble == SPIN && outcome->code == GB_DEADLINE_EXCEEDED;
    return deserved ? &tally.convicted : &tally.wrong;
}

static void take_reply(request *r)
{
    gb_result *result;
    gb_error problem;
    if (!r->call)
        return;
    if (!gb_wait(r->call, 300 * GB_SECOND / GB_US))
        die("a reply was lost");
    gb_finish(r->call, &result, &problem);
    if (!result)
        die("a request failed: %s", problem.message);
    for (size_t job = 0; job < r->count; job++) {
        const gb_outcome *outcome = gb_result_outcome(result, job);
        _Atomic uint64_t *count = judge(r, job, outcome);
        if (count == &tally.wrong)
            fprintf(stderr, "wrong: x=%g on %s gave %s %s\n", r->x[job][0], outcome->device,
                    gb_status_name(outcome->code), outcome->message);
        (*count)++;
        tally.retried += outcome->attempts > 1;
    }
    gb_result_free(result);
    r->call = NULL;
}

static void hang_up(player *p)
{
    for (size_t i = 0; i < WINDOW; i++) {
        tally.dropped += p->window[i].call ? p->window[i].count : 0;
        p->window[i].call = NULL;
    }
    if (p->shares)
        return;
    if (gb_client_stray_replies(p->client))
        die("a reply came twice");
    gb_disconnect(p->client);
}

static void *play(void *context)
{
    player *p = context;
    p->client = p->shares ? gb : connect_again();
    for (size_t turn = 0; jobs_left > 0 || kills < FEWEST_KILLS; turn++) {
        take_reply(&p->window[turn % WINDOW]);
        send_request(p, &p->window[turn % WINDOW]);
        if (!p->shares && roll(p->seed, 200) == 0) {
            hang_up(p);
            p->client = connect_again();
        }
    }
    for (size_t i = 0; i < WINDOW; i++)
        take_reply(&p->window[i]);
    hang_up(p);
    players_left--;
    return NULL;
}

static void kill_a_worker(unsigned short *seed)
{
    const Pb__GetStatusReply *status = status_now();
    const Pb__Device *device = status->devices[roll(seed, (unsigned)status->n_devices)];
    if (device->n_worker_pids)
        kills += kill((pid_t)device->worker_pids[roll(seed, (unsigned)device->n_worker_pids)],
                      SIGKILL) == 0;
}

int main(int argc, char **argv)
{
    static player players[MOST_CLIENTS];
    /* The last three words count, so that meson's --test-args can replace its own. */
    argv += argc > 4 ? argc - 4 : 0;
    unsigned count = argc >= 4 ? (unsigned)strtoul(argv[2], NULL, 10) : 0;
    if (count < 1 || count > MOST_CLIENTS)
        die("usage: chaos JOBS CLIENTS SEED");
    jobs_left = strtoll(argv[1], NULL, 10);
    players_left = count;
    unsigned short seed[3] = {(unsigned short)strtoul(argv[3], NULL, 10), 0, 1};

    /* All clients are one principal, whose good jobs the kernel's breaker would rightly refuse. */
    daemon_start(text("%s --set daemon.backend=opencl --set faults.kernel_faults=1000000 "
                      "--set workers.grace=100ms --set faults.device_pause=200ms",
                      with_scripted_gpus(1)));
    add("fused", NATIVE | OPENCL, "batch=n timeout=1s");
    add("swapped", NATIVE | OPENCL, "timeout=1s");
    const Pb__GetStatusReply *status = status_now();
    for (unsigned i = 0; i < count; i++) {
        player *p = &players[i];
        *p = (player){.seed = {seed[0], (unsigned short)i, 2},
                      .shares = i < 2,
                      .placement = only_on(status->devices[i % status->n_devices]->id)};
        gb_placement_fallback(p->placement, true);
        pthread_create(&p->thread, NULL, play, p);
    }

    unsigned swaps = 0;
    for (unsigned turn = 0; players_left; turn++, sleep_ms(roll(seed, 100))) {
        if (turn % 4 == 1)
            add("swapped", NATIVE | OPENCL, text("timeout=1s b=%u", 1 + swaps++ % 2));
        else if (turn % 16 == 2)
            kill(daemon_.pid, SIGHUP);
        else
            kill_a_worker(seed);
    }
    for (unsigned i = 0; i < count; i++)
        pthread_join(players[i].thread, NULL);
    eventually(status_now()->jobs->active == 0 && status_now()->memory_bytes == 0);
    harness_close();

    printf("%lu jobs: %lu right (%lu retried), %lu convicted, %lu cancelled, %lu out of attempts, "
           "%lu dropped with their connection, %lu wrong; %u kills, %u swaps\n",
           tally.sent, tally.right, tally.retried, tally.convicted, tally.cancelled, tally.spent,
           tally.dropped, tally.wrong, kills, swaps);
    uint64_t accounted =
        tally.right + tally.convicted + tally.cancelled + tally.spent + tally.dropped;
    return accounted == tally.sent && tally.convicted ? 0 : 1;
}
