/* saxpy, dot and matmul. */
#include "tests/conformance/conformance.h"

static void run(const subject *on, const char *kernel, const gb_arg args[3])
{
    expect_ok(gb_run_jobs(gb, &(gb_job){kernel, args, 3}, 1, &on->options, NULL, &err));
}

ON_EVERY_DEVICE(saxpy_is_exact_at_every_length)
{
    static const size_t LENGTHS[] = {0, 1, 5, 1023, 16385, 300001};
    for (size_t i = 0; i < GB_COUNT(LENGTHS); i++) {
        size_t n = LENGTHS[i];
        const float *x = small_numbers(n);
        const float *was = small_numbers(n);
        float *y = gb_arena_copy(harness_arena(), was, n * sizeof *y);
        run(on, "saxpy",
            (gb_arg[]){gb_f32("a", -2.5F), gb_in_f32("x", x, n), gb_inout_f32("y", y, n)});
        for (size_t k = 0; k < n; k++)
            expect_number(y[k], -2.5F * x[k] + was[k]);
    }
}

ON_REAL_DEVICES(dot_is_exact_for_short_and_long_rows)
{
    static const uint64_t SHAPES[][2] = {{1, 0},    {1, 3},     {70, 33},
                                         {3, 2049}, {2, 16385}, {1, 700001}};
    for (size_t i = 0; i < GB_COUNT(SHAPES); i++) {
        uint64_t rows = SHAPES[i][0];
        uint64_t n = SHAPES[i][1];
        const float *a = small_numbers(rows * n);
        const float *b = small_numbers(rows * n);
        float *dots = small_numbers(rows);
        run(on, "dot",
            (gb_arg[]){gb_2d(gb_in_f32("a", a, 0), rows, n), gb_2d(gb_in_f32("b", b, 0), rows, n),
                       gb_out_f32("dot", dots, rows)});
        for (uint64_t row = 0; row < rows; row++) {
            double total = 0;
            for (uint64_t k = row * n; k < (row + 1) * n; k++)
                total += a[k] * b[k];
            expect_number(dots[row], (float)total);
        }
    }
}

static void check_products(const subject *on, const char *kernel, size_t shapes)
{
    static const uint64_t SHAPES[][3] = {
        {67, 35, 130}, {3, 0, 5}, {0, 2, 2}, {1, 1, 1}, {5, 300, 17}};
    for (size_t i = 0; i < shapes; i++) {
        uint64_t m = SHAPES[i][0];
        uint64_t k = SHAPES[i][1];
        uint64_t n = SHAPES[i][2];
        const float *a = small_numbers(m * k);
        const float *b = small_numbers(k * n);
        float *c = small_numbers(m * n);
        run(on, kernel,
            (gb_arg[]){gb_2d(gb_in_f32("a", a, 0), m, k), gb_2d(gb_in_f32("b", b, 0), k, n),
                       gb_out_f32("c", c, m * n)});
        for (uint64_t at = 0; at < m * n; at++) {
            float sum = 0;
            for (uint64_t step = 0; step < k; step++)
                sum += a[at / n * k + step] * b[step * n + at % n];
            expect_number(c[at], sum);
        }
    }
}

ON_REAL_DEVICES(matmul_is_exact_for_odd_and_empty_shapes)
{
    check_products(on, "matmul", 5);
}

/* With the sections of the built-in kernel that a GPU would get, on any OpenCL device. */
static void check_gpu_matmul(const subject *on, const char *also_drop, size_t shapes)
{
    expect_number(
        shell("cp %s/matmul.* . && sed -e '/^.opencl-cpu/,$d' -e '/^.native/,/^routine/d' "
              "-e 's/^id.*/id=k/; s/^source.*/&\\nentry=matmul/; %s' matmul.kernel >k.kernel && "
              "gbctl kernel add k.kernel",
              source("backends/kernels"), also_drop)
            .exit,
        0);
    check_products(on, "k", shapes);
}

static void matmul_source_for_gpus(const subject *on)
{
    check_gpu_matmul(on, "/^routine/d", 5);
}

static void matmul_through_clblast(const subject *on)
{
    if (shell("ldconfig -p | grep -q libclblast.so.1").exit)
        cr_skip_test("CLBlast is not installed");
    check_gpu_matmul(on, "", 2);
    const Pb__Device *device = device_now(on->device);
    expect_number(shell("grep -q libclblast /proc/%u/maps", device->worker_pids[0]).exit, 0);
}

ON(opencl, matmul_source_for_gpus)
ON(opencl, matmul_through_clblast)
