/* Ordinary CUDA C against plain C, on a GPU and on the CPU backend. */
#include "tests/conformance/conformance.h"

static void launch(const subject *on, gb_source_launch sizes, const gb_arg *args, size_t count)
{
    gb_result *result;
    sizes.size = sizeof sizes;
    sizes.path = source("tests/conformance/ordinary.cu");
    sizes.rank = sizes.threads[1] ? 2 : 1;
    gb_status status = gb_launch_source(gb, &sizes, args, count, &on->options, &result, &err);
    check_that(status == GB_OK, __FILE__, __LINE__, "%s\n%s", err.message,
               result ? gb_result_outcome(result, 0)->log : "");
    gb_result_free(result);
}

ON_CUDA_DEVICES(a_tiled_matrix_product)
{
    enum {
        N = 70
    };
    const float *a = small_numbers(N * N);
    const float *b = small_numbers(N * N);
    float *c = small_numbers(N * N);
    gb_arg args[] = {gb_in_f32(NULL, a, N * N), gb_in_f32(NULL, b, N * N),
                     gb_out_f32(NULL, c, N * N), gb_i32(NULL, N)};
    launch(on, (gb_source_launch){.entry = "product", .threads = {N, N}, .group = {16, 16}}, args,
           4);
    for (int i = 0; i < N * N; i++) {
        float sum = 0;
        for (int k = 0; k < N; k++)
            sum += a[i / N * N + k] * b[k * N + i % N];
        expect_number(c[i], sum);
    }
}

ON_CUDA_DEVICES(a_shuffle_reduction)
{
    enum {
        N = 100003
    };
    const float *x = small_numbers(N);
    double total;
    double wanted = 0;
    gb_arg args[] = {gb_in_f32(NULL, x, N), gb_out(NULL, GB_F64, &total, 1), gb_i32(NULL, N)};
    launch(on,
           (gb_source_launch){
               .entry = "reduce<double>", .threads = {16384}, .group = {1024}, .shared = 256},
           args, 3);
    for (int i = 0; i < N; i++)
        wanted += x[i];
    expect_number(total, wanted);
}

ON_CUDA_DEVICES(an_atomic_histogram)
{
    enum {
        N = 100003
    };
    const float *x = small_numbers(N);
    unsigned counts[201];
    unsigned wanted[201] = {0};
    gb_arg args[] = {gb_in_f32(NULL, x, N), gb_out(NULL, GB_U32, counts, 201), gb_i32(NULL, N)};
    launch(on, (gb_source_launch){.entry = "histogram", .threads = {N}, .group = {128}}, args, 3);
    for (int i = 0; i < N; i++)
        wanted[(int)x[i] + 100]++;
    for (int bin = 0; bin < 201; bin++)
        expect_number(counts[bin], wanted[bin]);
}

ON_CUDA_DEVICES(a_block_scan)
{
    enum {
        N = 5000
    };
    const float *x = small_numbers(N);
    float *sums = small_numbers(N);
    gb_arg args[] = {gb_in_f32(NULL, x, N), gb_out_f32(NULL, sums, N), gb_i32(NULL, N)};
    /* The fibers that machines other than x86-64 get. */
    launch(on,
           (gb_source_launch){.entry = "scan",
                              .options = "-DGB_PORTABLE_FIBERS",
                              .threads = {N},
                              .group = {192},
                              .shared = 768},
           args, 3);
    float sum = 0;
    for (int i = 0; i < N; i++)
        expect_number(sums[i], sum = (i % 192 ? sum : 0) + x[i]);
}

static int clamped(int i, int n)
{
    return GB_MIN(GB_MAX(i, 0), n - 1);
}

ON_CUDA_DEVICES(a_stencil_with_a_struct_and_constant_memory)
{
    enum {
        W = 37,
        H = 21
    };
    const char *head = text("[kernel]\nid=stencil\narg=from: in f32[plate.h, plate.w]\n"
                            "arg=to: out f32[plate.h, plate.w]\n"
                            "arg=plate: {w: i16, bias: f64 = 1, h: i32}\nthreads=plate.w, plate.h\n"
                            "group=8,8\n[cuda]\nsource=%s\n",
                            source("tests/conformance/ordinary.cu"));
    write_file("k.kernel", head);
    expect_within(shell("gbctl kernel add k.kernel").err, "nothing fills the __constant__ weights");
    write_file("k.kernel", text("%ssymbol=weights: f32[9]\n", head));
    expect_number(shell("gbctl kernel add k.kernel").exit, 0);
    const float *from = small_numbers(W * H);
    float *to = small_numbers(W * H);
    for (int round = 0; round < 2; round++) {
        const float *weights = small_numbers(9);
        gb_arg args[] = {gb_2d(gb_in_f32("from", from, 0), H, W), gb_out_f32("to", to, W * H),
                         gb_in_f32("weights", weights, 9), gb_f64("plate.bias", 7)};
        expect_ok(gb_run_jobs(gb, &(gb_job){"stencil", args, 4}, 1, &on->options, NULL, &err));
        for (int at = 0; at < W * H; at++) {
            float sum = 7;
            for (int i = 0; i < 9; i++)
                sum += weights[i] *
                       from[clamped(at / W + i / 3 - 1, H) * W + clamped(at % W + i % 3 - 1, W)];
            expect_number(to[at], sum);
        }
    }
}

ON_CUDA_DEVICES(shuffles_votes_atomics_halves_and_intrinsics)
{
    int wrong_lines[64];
    gb_arg args[] = {gb_out(NULL, GB_I32, wrong_lines, 64),
                     gb_by_value(NULL, (float[]){1, 2, 3, 4}, 16)};
    launch(on, (gb_source_launch){.entry = "intrinsics", .threads = {64}}, args, 2);
    for (int i = 0; i < 64; i++)
        expect_number(wrong_lines[i], 0);
}
