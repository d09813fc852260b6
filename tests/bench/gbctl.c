/* How fast gbctl loads a CSV file, against numpy.loadtxt, and how long a small run takes. */
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/measure.h"

typedef struct csv {
    const char *path;
    bool long_numbers; /* as numpy.savetxt writes them */
    unsigned columns;
    double megabytes;
    unsigned rows;
    double peak_mib;
} csv;

/* Each row starts with its own number. */
static void write_csv(csv *file)
{
    unsigned short seed[3] = {1, 2, 3};
    FILE *out = fopen(file->path, "w");
    for (double size = 0; out && size < file->megabytes * 1e6; file->rows++) {
        size += fprintf(out, "%u", file->rows);
        for (unsigned i = 1; i < file->columns; i++)
            size +=
                fprintf(out, file->long_numbers ? ",%.18e" : ",%.4f", 200 * erand48(seed) - 100);
        fputc('\n', out);
    }
    if (!out || fclose(out))
        die("cannot write %s", file->path);
}

/* Runs gbctl with no shell between, and returns its milliseconds. Its output is in "out". */
static double time_gbctl(const char *const *words, double *peak_mib)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "out", O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    pid_t pid;
    int status;
    struct rusage used;
    uint64_t start = gb_now();
    if (posix_spawn(&pid, built("gbctl"), &actions, NULL, gb_unconst(words), environ) ||
        wait4(pid, &status, 0, &used) != pid || status)
        die("gbctl %s failed", words[1]);
    double ms = us_since(start) / 1e3;
    posix_spawn_file_actions_destroy(&actions);
    *peak_mib = (double)used.ru_maxrss / 1024;
    return ms;
}

/* The whole command, which also starts, connects and sends the array to the daemon. */
static double with_gbctl(void *context)
{
    csv *file = context;
    return time_gbctl((const char *[]){"gbctl", "buffer", "put", "x", file->path, NULL},
                      &file->peak_mib);
}

/* The call alone. */
static double with_numpy(void *context)
{
    const csv *file = context;
    shell_result ran =
        shell("$GB_PYTHON -c 'import numpy, time; start = time.perf_counter(); "
              "x = numpy.loadtxt(\"%s\", \"f4\", delimiter=\",\"); "
              "print(1e3 * (time.perf_counter() - start)); numpy.save(\"wanted.npy\", x)'",
              file->path);
    if (ran.exit)
        die("NumPy failed: %s", ran.err);
    return strtod(ran.out, NULL);
}

static double small_run(void *context)
{
    (void)context;
    double samples[20];
    for (size_t i = 0; i < GB_COUNT(samples); i++) {
        samples[i] = time_gbctl(
            (const char *[]){"gbctl", "run", "vector-sum", "x=@small.csv", NULL}, &(double){0});
        if (strcmp(read_file("out"), "3\n7\n") != 0)
            die("the sums are %s", read_file("out"));
    }
    return percentile(samples, GB_COUNT(samples), 0.5);
}

/* Returns gbctl's time. */
static double against_numpy(csv *file, const char *what)
{
    write_csv(file);
    contender pair[] = {{text("gbctl, %s", what), "ms", with_gbctl, file},
                        {text("numpy.loadtxt, %s", what), "ms", with_numpy, file}};
    race(pair, GB_COUNT(pair), 3);
    if (shell("gbctl buffer get x got.npy && $GB_PYTHON -c 'from numpy import *; "
              "assert array_equal(load(\"got.npy\"), load(\"wanted.npy\"))'")
            .exit)
        die("gbctl and NumPy read %s differently", file->path);
    at_least(text("NumPy's time / gbctl's, %s", what), pair[1].median / pair[0].median, 1);
    unlink(file->path);
    return pair[0].median;
}

void bench_csv(void)
{
    daemon_start("--set daemon.backend=cpu");
    write_file("small.csv", "1,2\n3,4\n");
    contender small = {"gbctl run on four numbers", "ms", small_run};
    race(&small, 1, 5);
    at_most("a small run, in ms", small.median, 10);

    csv whole = {"whole.csv", false, 16, 100};
    csv quarter = {"quarter.csv", false, 16, 25};
    double whole_ms = against_numpy(&whole, "100 MB of short numbers");
    write_csv(&quarter);
    contender less = {"gbctl, 25 MB of short numbers", "ms", with_gbctl, &quarter};
    race(&less, 1, 3);
    printf("  gbctl's peak memory: %.0f MiB for 25 MB, %.0f MiB for 100 MB\n", quarter.peak_mib,
           whole.peak_mib);
    at_most("time for 100 MB / time for 25 MB", whole_ms / less.median, 5);
    at_most("memory for 100 MB / memory for 25 MB", whole.peak_mib / quarter.peak_mib, 5);
    against_numpy(&(csv){"long.csv", true, 16, 100}, "100 MB of 19-digit numbers");
}
