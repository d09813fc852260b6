/* Small jobs over NNG, against a bare NNG echo and a bare NNG relay. */
#include <nng/nng.h>
#include <nng/protocol/reqrep0/rep.h>
#include <nng/protocol/reqrep0/req.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uv.h>

#include "tests/bench/measure.h"

enum {
    MESSAGE = 1024,
    JOBS = 100,
};

static void serve_echo(void)
{
    nng_socket socket;
    nng_msg *message;
    if (nng_rep0_open(&socket) || nng_listen(socket, "ipc://echo", NULL, 0))
        die("cannot start the echo");
    while (nng_recvmsg(socket, &message, 0) == 0)
        nng_sendmsg(socket, message, 0);
}

/* The daemon's hops with none of its work: a REP socket, a libuv loop, a worker process. Like the
 * daemon, it answers with a few bytes. */
static struct {
    nng_socket socket;
    nng_aio *receiving;
    uv_async_t received;
    uv_poll_t answered;
    int pair[2];
} relay;

static void relay_worker(void)
{
    char message[MESSAGE];
    while (recv(relay.pair[1], message, sizeof message, MSG_WAITALL) > 0)
        send(relay.pair[1], message, sizeof(float), 0);
}

static void relay_wake(void *unused)
{
    (void)unused;
    uv_async_send(&relay.received);
}

static void relay_forward(uv_async_t *handle)
{
    (void)handle;
    send(relay.pair[0], nng_msg_body(nng_aio_get_msg(relay.receiving)), MESSAGE, 0);
}

static void relay_answer(uv_poll_t *handle, int status, int events)
{
    (void)handle;
    (void)status;
    (void)events;
    nng_msg *message = nng_aio_get_msg(relay.receiving);
    nng_msg_chop(message, MESSAGE - sizeof(float));
    recv(relay.pair[0], nng_msg_body(message), sizeof(float), 0);
    nng_sendmsg(relay.socket, message, 0);
    nng_recv_aio(relay.socket, relay.receiving);
}

static void serve_relay(void)
{
    socketpair(AF_UNIX, SOCK_STREAM, 0, relay.pair);
    start_child(relay_worker);
    uv_async_init(uv_default_loop(), &relay.received, relay_forward);
    uv_poll_init(uv_default_loop(), &relay.answered, relay.pair[0]);
    uv_poll_start(&relay.answered, UV_READABLE, relay_answer);
    if (nng_rep0_open(&relay.socket) || nng_listen(relay.socket, "ipc://relay", NULL, 0) ||
        nng_aio_alloc(&relay.receiving, relay_wake, NULL))
        die("cannot start the relay");
    nng_recv_aio(relay.socket, relay.receiving);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static void bare_call(void *socket)
{
    nng_msg *message;
    if (nng_msg_alloc(&message, MESSAGE) || nng_sendmsg(*(nng_socket *)socket, message, 0) ||
        nng_recvmsg(*(nng_socket *)socket, &message, 0))
        die("a bare call failed");
    nng_msg_free(message);
}

static double bare_round_trip(void *socket)
{
    return median_us(bare_call, socket, 1500);
}

static double job_round_trip(void *client)
{
    return median_us(small_sum, client, 1500);
}

static void many_sums(void *client)
{
    static float x[JOBS][MESSAGE / sizeof(float)];
    static gb_arg args[JOBS][2];
    gb_job jobs[JOBS];
    float sums[JOBS];
    for (size_t i = 0; i < JOBS; i++) {
        x[i][i] = (float)i;
        args[i][0] = gb_in_f32("x", x[i], GB_COUNT(x[i]));
        args[i][1] = gb_out_f32("sum", &sums[i], 1);
        jobs[i] = (gb_job){"vector-sum", args[i], 2};
    }
    must(gb_run_jobs(client, jobs, JOBS, NULL, NULL, &err));
    for (size_t i = 0; i < JOBS; i++)
        if (sums[i] != (float)i)
            die("sum %zu is %g", i, sums[i]);
}

static double request_round_trip(void *client)
{
    return median_us(many_sums, client, 400);
}

void bench_nng(void)
{
    start_child(serve_echo);
    start_child(serve_relay);
    daemon_start("--set placement.provider=cpu --set placement.fallback=no");
    nng_socket echo;
    nng_socket relayed;
    if (nng_req0_open(&echo) || nng_req0_open(&relayed))
        die("cannot open a socket");
    eventually(nng_dial(echo, "ipc://echo", NULL, 0) == 0);
    eventually(nng_dial(relayed, "ipc://relay", NULL, 0) == 0);
    gb_client *client = client_for(daemon_.url, false);
    contender all[] = {
        {"bare NNG echo", "us", bare_round_trip, &echo},
        {"bare NNG relay", "us", bare_round_trip, &relayed},
        {"a 1 KiB vector-sum over NNG", "us", job_round_trip, client},
        {"a request of 100 of them", "us", request_round_trip, client},
    };
    race(all, GB_COUNT(all), 11);
    at_most("one job / bare NNG relay", all[2].median / all[1].median, 1.1);
    at_least("jobs in the time of one bare echo", JOBS * all[0].median / all[3].median, 15);
    gb_disconnect(client);
    nng_close(echo);
    nng_close(relayed);
}
