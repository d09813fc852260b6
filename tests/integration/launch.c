/* Sources that were written for another host program: launched, drafted into kernel files, and
 * verified. */
#include "tests/integration/integration.h"

SUITE(launch);

static void write_floats(const char *path, const float *values, size_t count)
{
    must(gb_file_replace(path, &(gb_bytes){values, count * sizeof *values}, 1, &err));
}

static const char *floats_in(const char *path)
{
    return shell("od -An -v -f %s | xargs", path).out;
}

static void need_compiler(void)
{
    if (shell("gbctl devices | grep -q '^  native.* cuda'").exit)
        cr_skip_test("g++ 12 or later is not installed");
}

Test(launch, takes_every_kind_of_argument_of_an_opencl_kernel)
{
    daemon_start(WITH_POCL);
    need_pocl();
    expect_number(shell("mkdir headers && echo '#define GAIN (BASE + 1)' >headers/gain.h").exit, 0);
    write_file(
        "k.cl",
        "#include \"gain.h\"\n"
        "typedef struct { float bias; float spare; } options;\n"
        "__kernel void other(__read_only image2d_t picture) {}\n"
        "__kernel void k(__global float *x, __global float *y, __global float *z, float2 v,\n"
        "                options o, __local float *t, __global int *none, short s) {\n"
        "  int i = get_global_id(0) - 10 + 2 * get_global_id(1);\n"
        "  t[get_local_id(0)] = x[i]; x[i] = -1; barrier(CLK_LOCAL_MEM_FENCE);\n"
        "  y[i] += t[1 - get_local_id(0)] * GAIN; z[i] = v.y + o.bias + s + (none != 0);\n"
        "  if (i == 3) printf(\"last %d\\n\", s);\n"
        "}\n");
    write_floats("x", (float[]){1, 2, 3, 4}, 4);
    write_floats("y", (float[]){10, 20, 30, 40}, 4);
    write_floats("pair", (float[]){100, 200}, 2);
    const char *launch = "gbctl launch k.cl --entry k --threads 2,2 --group 2,1 --offset 10,0 "
                         "'--options=-DBASE=1 -I headers' in:x inout:y out:16:z";
    shell_result ran = shell("%s value:pair value:pair local:8 null i16:5", launch);
    expect_text(ran.err, "");
    expect_text(ran.out, "last 5\n");
    expect_text(floats_in("x"), "1 2 3 4\n");
    expect_text(floats_in("y"), "14 22 38 46\n");
    expect_text(floats_in("z"), "305 305 305 305\n");

    static const char *const WRONG[][2] = {
        {"value:pair value:pair local:8 null", "takes 8 parameters, but 7"},
        {"value:x value:pair local:8 null i16:5", "parameter 4 of k is float2"},
        {"value:pair value:pair local:8 null i32:5", "parameter 8 of k is short"},
        {"value:pair value:pair in:x null i16:5", "parameter 6 of k"},
        {"value:pair value:pair local:1GiB null i16:5", "of local memory"},
        {"value:pair value:pair local:8 null i16:70000", "not a value of type i16"},
        {"value:missing", "argument 4, 'value:missing'"},
    };
    for (size_t i = 0; i < GB_COUNT(WRONG); i++)
        expect_within(shell("%s %s", launch, WRONG[i][0]).err, WRONG[i][1]);
    expect_text(floats_in("y"), "14 22 38 46\n");
    expect_within(
        shell("gbctl launch k.cl --entry other --threads 1 '--options=-DBASE=1 -Iheaders' in:x")
            .err,
        "images and samplers are not supported");
    expect_within(shell("gbctl launch k.cl --entry k --threads 1 --options=-Iheaders").err,
                  "k.cl:8:");
}

Test(launch, is_for_admins_and_keeps_programs_within_a_limit)
{
    daemon_start(
        WITH_POCL
        "--listen tcp://127.0.0.1:0 --set limits.definitions=2 --set daemon.cache_dir=cache");
    need_pocl();
    write_file("k.cl", "__kernel void k(__global float *y, float a) { y[get_global_id(0)] = a; }");
    for (int i = 1; i <= 5; i++) {
        expect_number(
            shell("gbctl launch k.cl --entry k --threads %d --group 1 out:%d:y f32:%d", i, 4 * i, i)
                .exit,
            0);
        expect_within(floats_in("y"), text("%d\n", i));
    }
    expect_number(device_now("opencl-pocl:0")->restarts, 0);
    expect_text(shell("ls cache/compiled-kernels/*.bin | wc -l").out, "1\n");
    expect_within(shell("gbctl --url tcp://127.0.0.1:%d launch k.cl --entry k --threads 5 --group "
                        "1 out:20:y f32:1",
                        daemon_port("tcp"))
                      .err,
                  "PERMISSION_DENIED");
    for (int i = 0; i < 4; i++)
        expect_number(shell("gbctl launch k.cl --entry k --threads 1 --group 1 --dry-run "
                            "--options=-DV%d out:4:y f32:1",
                            i)
                          .exit,
                      0);
    expect_number(shell("gbctl launch k.cl --entry k --threads 1 --group 1 out:4:y f32:9").exit, 0);
    expect_text(floats_in("y"), "9\n");
}

Test(launch, oclgrind_reports_bad_accesses_and_races_with_their_lines)
{
    daemon_start(WITH_POCL "--set daemon.backend=oclgrind");
    if (!device_now("opencl-oclgrind:0"))
        cr_skip_test("Oclgrind is not installed");
    write_file("k.cl", "__kernel void fill(__global float *y) {\n"
                       "  y[get_global_id(0)] = 1;\n"
                       "}\n"
                       "__kernel void race(__global float *y) {\n"
                       "  y[0] = get_global_id(0);\n"
                       "}\n");
    const char *launch = "gbctl launch k.cl --require cpu-debugging out:16:y --entry";
    shell_result past = shell("%s fill --threads 5", launch);
    expect_within(past.err, "OUT_OF_RANGE: Oclgrind: Invalid write of size 4");
    expect_within(past.err, "at line 2 ");
    expect_within(past.err, "k.cl");
    shell_result raced = shell("%s race --threads 4", launch);
    expect_within(raced.err, "data race");
    expect_within(raced.err, "at line 5 ");
    expect_within(shell("%s fill --threads 4 --json", launch).out, "opencl-oclgrind:0");
    expect_text(floats_in("y"), "1 1 1 1\n");
    expect(!strstr(shell("gbctl run vector-sum x=1 --json --backend opencl").out, "oclgrind"));
}

static shell_result add_cuda(const char *code)
{
    write_file("k.cu", code);
    write_file("k.kernel",
               "[kernel]\nid=k\narg=y: out i32[1]\nthreads=1\ngroup=1\n[cuda]\nsource=k.cu");
    return shell("gbctl kernel add k.kernel");
}

Test(launch, what_only_a_gpu_runs_is_named_when_it_is_added)
{
    daemon_start(CPU_ONLY);
    need_compiler();
    static const char *const CASES[][2] = {
        {"__device__ int f() { int a;\n asm(\"mov.u32 %0, %%laneid;\" : \"=r\"(a)); return a; }\n"
         "__global__ void k(int *y) { *y = f(); }",
         "inline PTX ('asm' at k.cu:2)"},
        {"#include <mma.h>\nusing namespace nvcuda;\n__global__ void k(int *y) { "
         "wmma::fill_fragment(*y, 0); }",
         "tensor cores"},
        {"#include <cub/cub.cuh>\n__global__ void k(int *y) { *y = cub::LaneId(); }",
         "a library of the toolkit"},
        {"__global__ void k(int *y) { __shared__ int s[64]; volatile int *v = s; v[0] += v[32]; }",
         "without __syncwarp"},
    };
    for (size_t i = 0; i < GB_COUNT(CASES); i++) {
        shell_result added = add_cuda(CASES[i][0]);
        expect_number(added.exit, 0);
        expect_within(added.err, CASES[i][1]);
        expect_within(shell("gbctl kernel show k").out, CASES[i][1]);
        expect_within(shell("gbctl run k").err, CASES[i][1]);
    }
    expect_within(add_cuda("__global__ void k(int *y) { *y = tex2D<int>(0, 1, 1); }").err,
                  "textures and surfaces are not supported");
    expect_within(add_cuda("\n\n__global__ void k(int *y) { *y = oops; }").err, "k.cu:3:");
    expect_within(add_cuda("__global__ void k(float *y) {}").err,
                  "parameter 1 of k is a pointer to a real");
    expect_within(add_cuda("__global__ void j(int *y) {}").err, "set 'entry' to one of: j");

    /* Neither another kernel of the file nor its host code is in the way. */
    expect_text(add_cuda("#include <iostream>\n#include <thrust/device_vector.h>\n"
                         "__global__ void j() { asm(\"trap;\"); }\n"
                         "struct box { int v; __device__ box(int v) : v{v} {} void show() { "
                         "std::cout << thrust::x; } };\n"
                         "__global__ void k(int *y) { *y = box(7).v; printf(\"hi %d\\n\", *y); }\n"
                         "int main() { thrust::device_vector<int> v(1); k<<<1, 1>>>(0); }")
                    .err,
                "");
    shell_result ran = shell("gbctl run k");
    expect_text(ran.out, "7\n");
    expect_text(ran.err, "hi 7\n");
}

Test(launch, cuda_on_the_cpu_is_the_last_fallback_and_needs_a_compiler)
{
    daemon_start(WITH_POCL);
    need_pocl();
    need_compiler();
    add("both", OPENCL | CUDA, "");
    expect_text(trial_run("both", 1, NULL).device, "opencl-pocl:0");
    expect_within(shell("gbctl kernel show both").out, "fallback  opencl-pocl:0");
    expect_within(shell("gbctl --json run both x=1 --require cuda").out, "\"device\":\"cpu:0\"");
    expect_within(shell("gbctl run vector-sum x=1 --require cuda").err, "no device can run");

    daemon_stop(SIGTERM);
    setenv("GPUBRIDGE_CXX", "no-such-compiler", 1);
    daemon_start(CPU_ONLY);
    expect_within(shell("gbctl devices").out, "no-such-compiler is not installed");
    expect_within(shell("gbctl run both x=1").err, "needs the C++ compiler");
}

Test(launch, a_drafted_kernel_file_can_be_added_and_run)
{
    daemon_start(WITH_POCL);
    need_pocl();
    need_compiler();
    write_file(
        "a.cl",
        "typedef float real;\ntypedef struct { real lo, hi; } range;\n"
        "kernel void shift(global const float2 *x, global real *out, const unsigned int count,\n"
        "                  local int *t, uchar4 v) {\n"
        "  size_t i = get_global_id(0); if (i < count) out[i] = x[i].y + v.z; }");
    write_file("b.cu", "struct Range { float lo, hi; int steps; };\n__constant__ float gains[4];\n"
                       "__global__ void unused() {}\n"
                       "template <class T, int B> __global__ void __launch_bounds__(B) fit(T "
                       "*__restrict__ y, Range r, size_t n) {\n"
                       "  size_t i = blockIdx.x * B + threadIdx.x; if (i < n) y[i] = min(y[i], "
                       "r.hi) * gains[1]; }");
    expect_within(shell("gbctl kernel init b.cu").err, "--entry: unused fit");
    shell_result ran = shell(
        "set -e; gbctl kernel init a.cl >a.kernel; gbctl kernel init b.cu --entry fit >b.kernel;"
        "gbctl kernel add a.kernel >&2; gbctl kernel add b.kernel >&2; printf '1,2\\n3,4' >x.csv;"
        "gbctl run shift x=@x.csv v=0,0,10,0;"
        "gbctl run fit y=1,9 r.lo=0 r.hi=5 r.steps=1 gains=0,2");
    check_that(ran.exit == 0, __FILE__, __LINE__, "%s", ran.err);
    expect_text(ran.out, "12\n14\n2\n10\n");
}

static shell_result verify(const char *output, const char *body)
{
    write_file("k.cl", text("__kernel void k(__global const float *x, __global int *y) "
                            "{ int i = get_global_id(0); %s }",
                            body));
    write_file("k.kernel",
               text("[kernel]\nid=k\narg=x: in f32[n]\nthreads=n\ngroup=1\narg=y: out i32%s\n"
                    "[opencl]\nsource=k.cl",
                    output));
    return shell("gbctl kernel add k.kernel >&2 && gbctl kernel verify k x=0,1,1,3,3,3");
}

Test(launch, verify_finds_a_wrong_batch_and_unwritten_elements)
{
    daemon_start(WITH_POCL);
    need_pocl();
    shell_result sound = shell("gbctl kernel verify vector-add a=random:100 b=random:100");
    expect_number(sound.exit, 0);
    expect_within(sound.out, "cpu:0            fused     ok    largest difference 0 (");
    expect_within(sound.out, "opencl-pocl:0    split     ok");
    shell_result placed = verify("[n]\nbatch=n", "y[i] = i;");
    expect_number(placed.exit, 1);
    expect_within(placed.out, "split     WRONG largest difference 4, at y[4]");
    expect_within(verify("[n]", "if (i < 4) y[i] = 1;").out,
                  "WRONG nothing wrote 2 elements, from y[4]");
    shell_result counted = verify("[4]", "atomic_inc(&y[(int)x[i]]);");
    expect_number(counted.exit, 0);
    expect_within(counted.out, "ok    nothing wrote 1 element, from y[2]");
}
