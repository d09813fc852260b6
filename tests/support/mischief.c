#include "tests/support/mischief.h"

#include <fcntl.h>
#include <gpubridge_kernel.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum {
    X,
    Y,
    B,
    SLEEP_MS
};

static void spin(void)
{
    for (volatile int forever = 1; forever;)
        continue;
}

static void tally(void)
{
    int fd = open("tally", O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (write(fd, "x", 1) != 1)
        abort();
    close(fd);
}

static void misbehave(int what, const gb_host *host, volatile float *x, volatile float *y)
{
    /* A sanitizer would report the fault, and its reports fail the tests. */
    signal(SIGSEGV, SIG_DFL);
    if (what == CRASH)
        y[INT64_C(1) << 44] = 1;
    if (what == SPIN)
        spin();
    for (volatile bool overrun = what == OVERRUN; overrun;)
        *y++ = 0;
    if (what == ABORT)
        abort();
    if (what == EXIT)
        _exit(3);
    if (what == WRITE_INPUT)
        *x = 0;
    if (what == GARBLE && write(3, "this is no report at all", 24) > 0)
        spin();
    if (what == TALLY)
        tally();
    if (what == CHATTER)
        host->log("hello from the kernel");
    if (what == DIAL)
        host->log(socket(AF_INET, SOCK_STREAM, 0) < 0 && socket(AF_INET6, SOCK_DGRAM, 0) < 0
                      ? "no network"
                      : "a network");
    if (what == FORGE)
        fputs("\ngpubridged: error: forged\rgpubridged: error: forged\n", stderr);
}

static gb_status validate(void *state, const gb_value *args, gb_error *err)
{
    (void)state;
    for (uint64_t i = 0; i < args[X].count; i++)
        if (((const float *)args[X].data)[i] == REFUSE)
            return gb_kernel_fail(err, GB_OUT_OF_RANGE, "element %d is refused", (int)i);
    return GB_OK;
}

static gb_estimate estimate(void *state, const gb_value *args)
{
    (void)state;
    return (gb_estimate){.time_ns = 7000000, .working_bytes = 1000 * args[X].count};
}

static gb_status execute(void *state, const gb_host *host, const gb_value *args, gb_error *err)
{
    (void)state;
    (void)err;
    float *x = args[X].data;
    float *y = args[Y].data;
    for (uint64_t i = 0; i < args[X].count; i++) {
        if (x[i] < 0)
            misbehave((int)x[i], host, x, y);
        y[i] = 2 * x[i] + *(const float *)args[B].data;
    }
    long ms = *(const int *)args[SLEEP_MS].data;
    if (ms)
        nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
    return GB_OK;
}

static gb_status in_place(void *state, const gb_host *host, const gb_value *args, gb_error *err)
{
    return execute(state, host, (gb_value[]){args[X], args[X], args[B], args[SLEEP_MS]}, err);
}

static gb_status write_nothing(void *state, const gb_host *host, const gb_value *args,
                               gb_error *err)
{
    (void)state;
    (void)host;
    (void)args;
    (void)err;
    return GB_OK;
}

static gb_status crash_on_load(void *state, gb_error *err)
{
    (void)state;
    (void)err;
    abort();
}

static gb_status hang_on_load(void *state, gb_error *err)
{
    (void)state;
    (void)err;
    spin();
    return GB_OK;
}

static gb_status load_unless_sulking(void *state, gb_error *err)
{
    (void)state;
    return access("sulk", F_OK) == 0 ? gb_kernel_fail(err, GB_OUT_OF_RANGE, "it sulks") : GB_OK;
}

const gb_kernel_factory *gb_kernel_entry(unsigned abi, const char *entry)
{
    static _Thread_local gb_kernel_factory factory;
    (void)abi;
    factory = (gb_kernel_factory){
        .size = sizeof factory,
        .signature = "f32[] f32[] f32 i32 i32",
        .warm_up = strcmp(entry, "crash_on_load") == 0  ? crash_on_load
                   : strcmp(entry, "hang_on_load") == 0 ? hang_on_load
                                                        : load_unless_sulking,
        .validate = validate,
        .estimate = estimate,
        .execute = strcmp(entry, "write_nothing") == 0 ? write_nothing
                   : strcmp(entry, "in_place") == 0    ? in_place
                                                       : execute,
    };
    return strcmp(entry, "missing") == 0 ? NULL : &factory;
}
