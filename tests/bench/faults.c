/* What one kernel's trouble costs another kernel's jobs. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "tests/bench/measure.h"

enum {
    MOST_SAMPLES = 1 << 20
};

static gb_client *bystander;
static atomic_bool trouble_over;
static double samples[MOST_SAMPLES];
static size_t sample_count;

static void *stand_by(void *unused)
{
    for (sample_count = 0; !trouble_over && sample_count < MOST_SAMPLES; sample_count++) {
        uint64_t start = gb_now();
        small_sum(bystander);
        samples[sample_count] = us_since(start);
    }
    return unused;
}

typedef struct scenario {
    void (*cause)(void);
    double p99, worst; /* the highest of any round, in ms */
} scenario;

static double bystander_median(void *context)
{
    scenario *s = context;
    pthread_t thread;
    trouble_over = false;
    pthread_create(&thread, NULL, stand_by, NULL);
    s->cause();
    trouble_over = true;
    pthread_join(thread, NULL);
    eventually(status_now()->jobs->active == 0);
    double median = percentile(samples, sample_count, 0.5);
    s->p99 = GB_MAX(s->p99, samples[sample_count * 99 / 100] / 1e3);
    s->worst = GB_MAX(s->worst, samples[sample_count - 1] / 1e3);
    return median;
}

static void nothing(void)
{
    sleep_ms(500);
}

static void crashes(void)
{
    add("k", NATIVE, ""); /* a new version, since the breaker would pause the old */
    for (int i = 0; i < 4; i++, sleep_ms(50))
        if (trial_run("k", CRASH, NULL).outcome.code != GB_ABORTED)
            die("the kernel did not crash");
}

static void occupy_every_slot(trial pair[2], const gb_run_options *options)
{
    for (uint64_t i = 0; i < 2; i++) {
        trial_start(&pair[i], gb, "k", SPIN, 0, options);
        eventually(device_now("cpu:0")->running > i);
    }
}

static void hangs(void)
{
    trial pair[2];
    add("k", NATIVE, "timeout=1s");
    occupy_every_slot(pair, NULL);
    if (trial_finish(&pair[0]) != GB_DEADLINE_EXCEEDED ||
        trial_finish(&pair[1]) != GB_DEADLINE_EXCEEDED)
        die("the kernel did not hang");
}

static void compiles(void)
{
    static int version;
    add("compiled", OPENCL, text("opencl.options=-DVERSION=%d", version++));
}

static double deadline_ms(void *unused)
{
    (void)unused;
    uint64_t start = gb_now();
    trial t = trial_run("k", 1, &(gb_run_options){sizeof(gb_run_options), .timeout_us = 50000});
    if (t.outcome.code != GB_DEADLINE_EXCEEDED)
        die("the device was not busy");
    return us_since(start) / 1e3;
}

void bench_faults(void)
{
    daemon_start("--set placement.provider=cpu --set daemon.cache_dir=cache");
    bystander = connect_again();
    scenario scenarios[] = {{nothing}, {crashes}, {hangs}, {compiles}};
    contender all[] = {
        {"a 1 KiB vector-sum, undisturbed", "us", bystander_median, &scenarios[0]},
        {"while another kernel crashes", "us", bystander_median, &scenarios[1]},
        {"while another spins in every slot", "us", bystander_median, &scenarios[2]},
        {"while another compiles", "us", bystander_median, &scenarios[3]},
    };
    race(all, GB_COUNT(all), 5);
    at_most("slowest job beside a crash, in ms", scenarios[1].worst, 100);
    at_most("median beside a hang / undisturbed", all[2].median / all[0].median, 3);
    at_most("p99 beside a hang, in ms", scenarios[2].p99, 50);
    at_most("median beside a compile / undisturbed", all[3].median / all[0].median, 3);
    at_most("p99 beside a compile, in ms", scenarios[3].p99, 50);
    gb_disconnect(bystander);

    trial pair[2];
    add("k", NATIVE, "");
    occupy_every_slot(pair, NULL);
    contender deadline = {"a deadline of 50 ms on a busy device", "ms", deadline_ms};
    race(&deadline, 1, 21);
    at_most("answer to a deadline of 50 ms, in ms", deadline.median, 60);
}
