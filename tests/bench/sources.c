/* CUDA C on the CPU against native code and PoCL, and matmul against OpenBLAS. */
#include <dlfcn.h>
#include <stdlib.h>

#include "tests/bench/measure.h"

enum {
    LENGTH = 16 * 1024 * 1024,
    SIDE = 512,
    LARGE_SIDE = 2048,
};

static gb_buffer *buffers[3];

static float *data(size_t index)
{
    return gb_buffer_data(buffers[index]);
}

static void fill(void)
{
    for (size_t i = 0; i < GB_COUNT(buffers); i++) {
        must(gb_buffer_new_shared(gb, LENGTH * sizeof(float), &buffers[i], &err));
        for (size_t k = 0; k < LENGTH; k++)
            data(i)[k] = 1;
    }
}

static void run_on(const char *device, const char *kernel, const gb_arg args[3])
{
    gb_run_options options = placed(only_on(device));
    must(gb_run_jobs(gb, &(gb_job){kernel, args, 3}, 1, &options, NULL, &err));
}

static void run_saxpy(void *kernel)
{
    float before = data(2)[LENGTH - 1];
    run_on("cpu:0", kernel,
           (gb_arg[]){gb_f32("a", 2), gb_at(gb_in_f32("x", NULL, LENGTH), buffers[0], 0),
                      gb_at(gb_inout_f32("y", NULL, LENGTH), buffers[2], 0)});
    if (data(2)[LENGTH - 1] != before + 2)
        die("%s is wrong", (char *)kernel);
}

static void add_saxpy(const char *id, const char *threads, const char *loop)
{
    gb_kernel *kernel = gb_kernel_new(id);
    const char *args[] = {"a: f32", "x: in f32[n]", "y: inout f32[n]", "n: i32"};
    for (size_t i = 0; i < GB_COUNT(args); i++)
        gb_kernel_arg(kernel, args[i]);
    gb_kernel_set(kernel, "threads", threads);
    gb_kernel_set(kernel, "group", "256");
    gb_kernel_cuda(kernel, text("__global__ void %s(float a, const float *x, float *y, int n) {\n"
                                "%s y[i] = a * x[i] + y[i]; }",
                                id, loop));
    must(gb_add_kernel(gb, kernel, &err));
    gb_kernel_free(kernel);
}

typedef struct product {
    const char *device, *kernel;
    uint64_t side;
} product;

static void check_product(uint64_t side)
{
    if (data(2)[side * side - 1] != (float)side)
        die("the product is wrong");
    data(2)[side * side - 1] = 0;
}

static void run_product(void *context)
{
    const product *p = context;
    run_on(p->device, p->kernel,
           (gb_arg[]){gb_at(gb_2d(gb_in_f32("a", NULL, 0), p->side, p->side), buffers[0], 0),
                      gb_at(gb_2d(gb_in_f32("b", NULL, 0), p->side, p->side), buffers[1], 0),
                      gb_at(gb_out_f32("c", NULL, p->side * p->side), buffers[2], 0)});
    check_product(p->side);
}

/* The twin is the same text, with OpenCL's words for CUDA's. */
static void add_tiled_product(void)
{
    write_file("k.kernel", "[kernel]\nid=product\narg=a: in f32[n, n]\narg=b: in f32[n, n]\n"
                           "arg=c: out f32[n, n] = uninit\narg=n: i32\nthreads=n, n\ngroup=16, 16\n"
                           "[cuda]\nsource=k.cu\n[opencl]\nsource=k.cl");
    shell_result added = shell(
        "cp %s k.cu && sed -n -e '/^#define TILE/p; /void product/,/^}/p' k.cu | sed -E "
        "-e 's/__global__/__kernel/; s/(const )?float \\*/__global &/g; s/__shared__/__local/' "
        "-e 's/__syncthreads../barrier(CLK_LOCAL_MEM_FENCE)/; s/Idx.x/Idx(0)/g; s/Idx.y/Idx(1)/g' "
        "-e 's/threadIdx/get_local_id/g; s/blockIdx/get_group_id/g' >k.cl && gbctl kernel add "
        "k.kernel",
        source("tests/conformance/ordinary.cu"));
    if (added.exit)
        die("%s", added.err);
}

void bench_cuda_c(void)
{
    daemon_start("--set daemon.backend=cpu --set daemon.backend=opencl");
    fill();
#define INDEX "i = blockIdx.x * blockDim.x + threadIdx.x;"
    add_saxpy("with_int", "n", "int " INDEX " if (i < n)");
    add_saxpy("with_unsigned", "n", "unsigned " INDEX " if (i < n)");
    add_saxpy("with_stride", "256 * 1024",
              "for (int " INDEX " i < n; i += gridDim.x * blockDim.x)");
    add_tiled_product();
    contender all[] = {
        {"saxpy on 16M floats, built in", "us", time_us, &(timed){run_saxpy, "saxpy", 9}},
        {"in CUDA C, with an int index", "us", time_us, &(timed){run_saxpy, "with_int", 9}},
        {"with an unsigned index", "us", time_us, &(timed){run_saxpy, "with_unsigned", 9}},
        {"with a grid-stride loop, 64 turns", "us", time_us, &(timed){run_saxpy, "with_stride", 3}},
        {"a tiled product of 512 x 512, on PoCL", "us", time_us,
         &(timed){run_product, &(product){"opencl-pocl:0", "product", SIDE}, 3}},
        {"in CUDA C", "us", time_us,
         &(timed){run_product, &(product){"cpu:0", "product", SIDE}, 3}},
    };
    race(all, GB_COUNT(all), 7);
    at_most("saxpy, CUDA C / built in", all[1].median / all[0].median, 1.5);
    at_most("the tiled product, CUDA C / PoCL", all[5].median / all[4].median, 5);
}

typedef void sgemm_fn(int order, int turn_a, int turn_b, int m, int n, int k, float alpha,
                      const float *a, int lda, const float *b, int ldb, float beta, float *c,
                      int ldc);

/* The threads of either side's OpenBLAS spin for a while after a call, on the other's cores. */
static double rested_us(void *context)
{
    sleep_ms(300);
    return time_us(context);
}

static void in_process(void *context)
{
    enum {
        ROW_MAJOR = 101,
        AS_IT_IS = 111,
        N = LARGE_SIDE
    };
    (*(sgemm_fn **)context)(ROW_MAJOR, AS_IT_IS, AS_IT_IS, N, N, N, 1, data(0), N, data(1), N, 0,
                            data(2), N);
    check_product(N);
}

void bench_matmul(void)
{
    daemon_start("--set daemon.backend=cpu");
    fill();
    void *library = dlopen("libopenblas.so.0", RTLD_NOW);
    if (!library) {
        puts("skipped: OpenBLAS is not installed");
        return;
    }
    sgemm_fn *sgemm = (sgemm_fn *)dlsym(library, "cblas_sgemm");
    contender all[] = {
        {"2048 x 2048, OpenBLAS in process", "us", rested_us, &(timed){in_process, &sgemm, 5}},
        {"matmul on shared buffers", "us", rested_us,
         &(timed){run_product, &(product){"cpu:0", "matmul", LARGE_SIDE}, 5}},
    };
    race(all, GB_COUNT(all), 7);
    at_least("matmul's rate / OpenBLAS's", all[0].median / all[1].median, 0.9);
}
