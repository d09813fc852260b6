#include <math.h>

#include "tests/conformance/conformance.h"

static gb_status sum_rows(const subject *on, const char *kernel, const float *x, uint64_t rows,
                          uint64_t n, float *sums)
{
    gb_arg args[] = {gb_2d(gb_in_f32("x", x, rows * n), rows, n), gb_out_f32("sum", sums, rows)};
    return gb_run_jobs(gb, &(gb_job){kernel, args, 2}, 1, &on->options, NULL, &err);
}

static float exact_sum(const float *x, uint64_t n)
{
    double total = 0;
    for (uint64_t i = 0; i < n; i++)
        total += x[i];
    return (float)total;
}

static void check_shapes(const subject *on, const char *kernel)
{
    /* Around each size at which an implementation changes its method. */
    static const uint64_t SHAPES[][2] = {
        {1, 1},     {1, 31},    {9, 33},    {1797, 64},  {3, 2047},    {3, 2048}, {5, 2049},
        {2, 16384}, {3, 16385}, {40000, 3}, {2, 700001}, {1, 5000003}, {0, 5}};
    for (size_t i = 0; i < GB_COUNT(SHAPES); i++) {
        uint64_t rows = SHAPES[i][0];
        uint64_t n = SHAPES[i][1];
        const float *x = small_numbers(rows * n);
        float *sums = small_numbers(rows);
        expect_ok(sum_rows(on, kernel, x, rows, n, sums));
        for (uint64_t row = 0; row < rows; row++)
            expect_number(sums[row], exact_sum(x + row * n, n));
    }
}

static void check_accuracy(const subject *on, const char *kernel)
{
    float x[][3] = {{16777216, 1, 1}, {1, NAN, 1}, {1, INFINITY, 1}, {INFINITY, 1, -INFINITY}};
    float sums[4];
    expect_ok(sum_rows(on, kernel, x[0], 4, 3, sums));
    expect_number(sums[0], 16777218);
    expect_number(sums[1], NAN);
    expect_number(sums[2], INFINITY);
    expect_number(sums[3], NAN);

    uint64_t n = 1000001;
    float *ones = small_numbers(n);
    for (uint64_t i = 0; i < n; i++)
        ones[i] = i ? 1 : 16777216;
    expect_ok(sum_rows(on, kernel, ones, 1, n, sums));
    expect_number(sums[0], 17777216);
}

static void check_addition(const subject *on, const char *kernel)
{
    static const uint64_t SIZES[] = {0, 1, 3, 4, 1023, 1025, 16385, 3000001};
    for (size_t s = 0; s < GB_COUNT(SIZES); s++) {
        uint64_t n = SIZES[s];
        const float *a = small_numbers(n);
        const float *b = small_numbers(n);
        float *c = small_numbers(n);
        gb_arg args[] = {gb_in_f32("a", a, n), gb_in_f32("b", b, n), gb_out_f32("c", c, n)};
        expect_ok(gb_run_jobs(gb, &(gb_job){kernel, args, 3}, 1, &on->options, NULL, &err));
        for (uint64_t i = 0; i < n; i++)
            expect_number(c[i], a[i] + b[i]);
    }
}

ON_EVERY_DEVICE(vector_sum_is_right_for_every_shape)
{
    check_shapes(on, "vector-sum");
}

ON_EVERY_DEVICE(vector_sum_is_accurate_and_propagates_nan)
{
    check_accuracy(on, "vector-sum");
    expect_error(sum_rows(on, "vector-sum", NULL, 1, 0, &(float){0}), GB_INVALID_ARGUMENT, "n > 0");
}

ON_EVERY_DEVICE(vector_add_is_right_for_every_size)
{
    check_addition(on, "vector-add");
}

ON_EVERY_DEVICE(vectors_of_different_lengths_give_what_they_give_alone)
{
    enum {
        JOBS = 200
    };
    static gb_arg args[JOBS][2];
    gb_job jobs[JOBS];
    float sums[JOBS];
    const float *x = small_numbers(JOBS + 100);
    for (size_t i = 0; i < JOBS; i++) {
        args[i][0] = gb_in_f32("x", x + i, 61 + i % 3);
        args[i][1] = gb_out_f32("sum", &sums[i], 1);
        jobs[i] = (gb_job){"vector-sum", args[i], 2};
    }
    unsigned largest_batch = 0;
    for (int round = 0; round < 20; round++) {
        gb_result *result;
        expect_ok(gb_run_jobs(gb, jobs, JOBS, &on->options, &result, &err));
        for (size_t i = 0; i < JOBS; i++) {
            expect_number(sums[i], exact_sum(x + i, 61 + i % 3));
            expect_text(gb_result_outcome(result, i)->device, on->device);
            largest_batch = GB_MAX(largest_batch, gb_result_outcome(result, i)->batch_size);
        }
        gb_result_free(result);
    }
    expect(largest_batch > 1);
}

/* An OpenCL device that is a CPU has sources of its own, so add those for GPUs under another id. */
static void add_gpu_variant(const char *name, const char *options)
{
    const char *folder = source("backends/kernels");
    bool sums = strcmp(name, "vector-sum") == 0;
    shell_result added = shell(
        "sed -e 's/^id = .*/id = gpu/; /^\\[native/,$d' %s/%s.kernel >gpu.kernel &&"
        "printf '[opencl]\\nsource=%s/%s.cl\\nentry=%s\\noptions=%s' >>gpu.kernel &&"
        "gbctl kernel add gpu.kernel",
        folder, name, folder, sums ? "reduce" : name, sums ? "vector_sum" : "vector_add", options);
    expect_text(added.err, "");
}

static void the_sources_for_gpus_are_right_too(const subject *on)
{
    add_gpu_variant("vector-add", "");
    check_addition(on, "gpu");
    for (int with_fp64 = 0; with_fp64 < 2; with_fp64++) {
        add_gpu_variant("vector-sum", with_fp64 ? "" : "-DGB_WITHOUT_FP64");
        check_shapes(on, "gpu");
        check_accuracy(on, "gpu");
    }
}

ON(opencl, the_sources_for_gpus_are_right_too)

ON_EVERY_DEVICE(buffers_carry_data_from_job_to_job)
{
    const uint64_t n = 700001;
    const uint64_t size = n * sizeof(float);
    const float *x = small_numbers(n);
    gb_buffer *shared;
    gb_buffer *kept;
    float sum;
    expect_ok(gb_buffer_new_shared(gb, size, &shared, &err));
    expect_ok(gb_buffer_new(gb, size, &kept, &err));
    memcpy(gb_buffer_data(shared), x, size);
    gb_arg twice[] = {gb_at(gb_in_f32("a", NULL, n), shared, 0),
                      gb_at(gb_in_f32("b", NULL, n), shared, 0),
                      gb_at(gb_out_f32("c", NULL, n), kept, 0)};
    gb_arg tail[] = {gb_at(gb_in_f32("x", NULL, n - 3), kept, 3 * sizeof(float)),
                     gb_out_f32("sum", &sum, 1)};
    gb_arg back[] = {gb_at(gb_in_f32("a", NULL, n), kept, 0), gb_in_f32("b", x, n),
                     gb_at(gb_out_f32("c", NULL, n), shared, 0)};
    gb_job jobs[] = {{"vector-add", twice, 3}, {"vector-sum", tail, 2}, {"vector-add", back, 3}};
    expect_ok(gb_run_jobs(gb, jobs, GB_COUNT(jobs), &on->options, NULL, &err));
    expect_number(sum, 2 * exact_sum(x + 3, n - 3));
    expect_number(((float *)gb_buffer_data(shared))[n - 1], 3 * x[n - 1]);
    expect_ok(gb_buffer_read(kept, size - sizeof sum, &sum, sizeof sum, &err));
    expect_number(sum, 2 * x[n - 1]);
    gb_buffer_free(shared);
    gb_buffer_free(kept);
}
