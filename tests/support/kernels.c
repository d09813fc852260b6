#include "tests/support/kernels.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"

gb_kernel *mischief_kernel(const char *id, unsigned codes, const char *settings)
{
    gb_kernel *kernel = gb_kernel_new(id);
    const char *b = "1";
    const char *entry = "mischief";
    char *words = text("%s", settings);
    for (char *value; (value = strsep(&words, " ")) && *value;) {
        const char *key = strsep(&value, "=");
        if (strcmp(key, "b") == 0)
            b = value;
        else if (strcmp(key, "entry") == 0)
            entry = value;
        else
            gb_kernel_set(kernel, key, value);
    }
    gb_kernel_arg(kernel, "x: in f32[n]");
    gb_kernel_arg(kernel, "y: out f32[n] = uninit");
    gb_kernel_arg(kernel, text("b: f32 = %s", b));
    gb_kernel_arg(kernel, "sleep_ms: i32 = 0");
    gb_kernel_arg(kernel, "n: i32");
    gb_kernel_set(kernel, "threads", "n");
    gb_kernel_set(kernel, "group", "32");
    if (codes & NATIVE) {
        gb_vec library = {0};
        must(gb_file_read(built("tests/mischief.so"), GB_GIB, &library, &err));
        gb_kernel_native(kernel, library.data, library.size);
        gb_kernel_set(kernel, "native.entry", entry);
        gb_vec_free(&library);
    }
    if (codes & OPENCL) {
        gb_kernel_opencl(kernel, read_file(source("tests/support/mischief.cl")));
        gb_kernel_set(kernel, "opencl.entry", entry);
    }
    if (codes & CUDA) {
        gb_kernel_cuda(kernel, read_file(source("tests/support/mischief.cu")));
        gb_kernel_set(kernel, "cuda.entry", entry);
    }
    return kernel;
}

gb_status try_add(const char *id, unsigned codes, const char *settings)
{
    gb_kernel *kernel = mischief_kernel(id, codes, settings);
    gb_status status = gb_add_kernel(gb, kernel, &err);
    gb_kernel_free(kernel);
    return status;
}

void add(const char *id, unsigned codes, const char *settings)
{
    must(try_add(id, codes, settings));
}

void trial_prepare(trial *t, const char *kernel, float x, int sleep_ms)
{
    *t = (trial){.x = x, .y = NAN};
    t->args[0] = gb_in_f32("x", &t->x, 1);
    t->args[1] = gb_out_f32("y", &t->y, 1);
    t->args[2] = gb_i32("sleep_ms", sleep_ms);
    t->job = (gb_job){kernel, t->args, GB_COUNT(t->args)};
}

void trial_start(trial *t, gb_client *client, const char *kernel, float x, int sleep_ms,
                 const gb_run_options *options)
{
    trial_prepare(t, kernel, x, sleep_ms);
    if (gb_submit(client, &t->job, 1, options, &t->call, &t->err) != GB_OK)
        die("%s", t->err.message);
}

gb_status trial_finish(trial *t)
{
    gb_result *result;
    gb_status status = gb_finish(t->call, &result, &t->err);
    if (result) {
        t->outcome = *gb_result_outcome(result, 0);
        gb_text_copy(t->device, sizeof t->device, t->outcome.device);
    }
    t->outcome.code = status;
    gb_result_free(result);
    return status;
}

trial trial_run(const char *kernel, float x, const gb_run_options *options)
{
    trial t;
    trial_start(&t, gb, kernel, x, 0, options);
    trial_finish(&t);
    return t;
}

gb_result *run_each(const char *kernel, const float *xs, size_t count,
                    const gb_run_options *options)
{
    gb_arg *args = gb_arena_zeroed(harness_arena(), count, sizeof *args);
    gb_job *jobs = gb_arena_zeroed(harness_arena(), count, sizeof *jobs);
    for (size_t i = 0; i < count; i++) {
        args[i] = gb_in_f32("x", &xs[i], 1);
        jobs[i] = (gb_job){kernel, &args[i], 1};
    }
    gb_result *result;
    gb_run_jobs(gb, jobs, count, options, &result, &err);
    if (!result)
        die("%s", err.message);
    return result;
}

float first_output(const gb_result *result, size_t job)
{
    const gb_outcome *outcome = gb_result_outcome(result, job);
    return outcome->code == GB_OK ? *(const float *)outcome->outputs[0]->data : NAN;
}

const char *with_scripted_gpus(unsigned count)
{
    harness_open();
    write_file("gpus", text("%u", count));
    return text("--set daemon.backend=%s --set daemon.backend=cpu", built("tests/scripted-gpu.so"));
}
