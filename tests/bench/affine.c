#include "tests/bench/affine.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#define MESSAGE (SMALL * sizeof(float))

const char AFFINE_SOURCE[] = "__kernel void affine(__global const float *x, __global float *y)\n"
                             "{ size_t i = get_global_id(0); y[i] = 2 * x[i] + 1; }";

void arrays_prepare(arrays *a)
{
    if (!a->x) {
        a->x = aligned_alloc(4096, gb_round_up(a->count * sizeof(float), 4096));
        a->y = aligned_alloc(4096, gb_round_up(a->count * sizeof(float), 4096));
    }
    for (size_t i = 0; i < a->count; i++)
        a->y[i] = a->x[i] = (float)(i % 1000);
}

void arrays_check(const arrays *a)
{
    for (size_t i = a->count - 1; i < a->count; i -= 65521) {
        if (a->y[i] != 2 * a->x[i] + 1)
            die("y[%zu] is %g", i, a->y[i]);
        a->y[i] = 0;
    }
}

void affine_start_daemon(void)
{
    daemon_start("--listen tcp://127.0.0.1:0 --set placement.provider=opencl-pocl --set "
                 "placement.fallback=no");
    gb_kernel *kernel = gb_kernel_new("affine");
    gb_kernel_arg(kernel, "x: in f32[rows, 256]");
    gb_kernel_arg(kernel, "y: out f32[rows, 256] = uninit");
    gb_kernel_set(kernel, "group", "256");
    gb_kernel_set(kernel, "groups", "rows");
    gb_kernel_set(kernel, "batch", "rows");
    gb_kernel_opencl(kernel, AFFINE_SOURCE);
    must(gb_add_kernel(gb, kernel, &err));
    gb_kernel_free(kernel);
}

static struct {
    cl_context context;
    cl_command_queue queue;
    cl_kernel kernel;
} cl;

static void open_device(void)
{
    cl_platform_id platform;
    cl_device_id device;
    const char *text = AFFINE_SOURCE;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        die("no OpenCL device");
    cl.context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl.queue = clCreateCommandQueue(cl.context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(cl.context, 1, &text, NULL, NULL);
    if (clBuildProgram(program, 1, &device, "", NULL, NULL) ||
        !(cl.kernel = clCreateKernel(program, "affine", NULL)))
        die("cannot build the baseline's kernel");
}

/* Sets the kernel's arguments to buffers that are made once for each job and way. */
static const cl_mem *bind_buffers(const arrays *a, bool in_place)
{
    static struct {
        const float *x;
        cl_mem pair[2];
    } known[2][2];
    if (!cl.kernel)
        open_device();
    size_t size =
        GB_MAX(a->count, in_place && a->count < LARGE ? SMALL * IN_FLIGHT : 0) * sizeof(float);
    __auto_type entry = &known[in_place][a->count == LARGE];
    for (cl_uint i = 0; i < 2; i++) {
        if (entry->x != a->x)
            entry->pair[i] = clCreateBuffer(cl.context, in_place ? CL_MEM_USE_HOST_PTR : 0, size,
                                            !in_place ? NULL
                                            : i       ? a->y
                                                      : a->x,
                                            NULL);
        clSetKernelArg(cl.kernel, i, sizeof(cl_mem), &entry->pair[i]);
    }
    entry->x = a->x;
    return entry->pair;
}

static void launch(size_t count)
{
    clEnqueueNDRangeKernel(cl.queue, cl.kernel, 1, NULL, &count, &(size_t){SMALL}, 0, NULL, NULL);
}

void affine_copying(void *job)
{
    const arrays *a = job;
    const cl_mem *pair = bind_buffers(a, false);
    clEnqueueWriteBuffer(cl.queue, pair[0], CL_FALSE, 0, a->count * sizeof(float), a->x, 0, NULL,
                         NULL);
    launch(a->count);
    clEnqueueReadBuffer(cl.queue, pair[1], CL_TRUE, 0, a->count * sizeof(float), a->y, 0, NULL,
                        NULL);
    arrays_check(a);
}

void affine_in_place(void *job)
{
    bind_buffers(job, true);
    launch(((arrays *)job)->count);
    clFinish(cl.queue);
    arrays_check(job);
}

void affine_chain(const float *x, float *y, unsigned length)
{
    static cl_mem pair[2];
    if (!cl.kernel)
        open_device();
    for (size_t i = 0; i < 2; i++)
        pair[i] = pair[i] ? pair[i] : clCreateBuffer(cl.context, 0, MESSAGE, NULL, NULL);
    clEnqueueWriteBuffer(cl.queue, pair[0], CL_FALSE, 0, MESSAGE, x, 0, NULL, NULL);
    for (unsigned i = 0; i < length; i++) {
        clSetKernelArg(cl.kernel, 0, sizeof(cl_mem), &pair[i % 2]);
        clSetKernelArg(cl.kernel, 1, sizeof(cl_mem), &pair[!(i % 2)]);
        launch(SMALL);
    }
    clEnqueueReadBuffer(cl.queue, pair[length % 2], CL_TRUE, 0, MESSAGE, y, 0, NULL, NULL);
}

static int to_relay[2], to_worker[2];
static char passing[IN_FLIGHT * MESSAGE];

/* Whole messages, as many as are there. */
static size_t receive_messages(int fd, void *to)
{
    ssize_t got = recv(fd, to, sizeof passing, 0);
    if (got <= 0)
        _exit(1);
    size_t missing = -(size_t)got % MESSAGE;
    if (missing)
        recv(fd, (char *)to + got, missing, MSG_WAITALL);
    return ((size_t)got + missing) / MESSAGE;
}

static void run_worker(void)
{
    arrays a = {.count = (size_t)SMALL * IN_FLIGHT};
    arrays_prepare(&a);
    bind_buffers(&a, true);
    for (;;) {
        size_t count = receive_messages(to_worker[1], a.x);
        launch(count * SMALL);
        clFinish(cl.queue);
        send(to_worker[1], a.y, count * MESSAGE, 0);
    }
}

static void run_relay(void)
{
    int ends[] = {to_relay[1], to_worker[0]};
    int epoll = epoll_create1(0);
    for (uint32_t i = 0; i < 2; i++)
        epoll_ctl(epoll, EPOLL_CTL_ADD, ends[i], &(struct epoll_event){EPOLLIN, {.u32 = i}});
    for (struct epoll_event event; epoll_wait(epoll, &event, 1, -1) == 1;)
        send(ends[!event.data.u32], passing,
             receive_messages(ends[event.data.u32], passing) * MESSAGE, 0);
}

void relay_start(void)
{
    socketpair(AF_UNIX, SOCK_STREAM, 0, to_relay);
    socketpair(AF_UNIX, SOCK_STREAM, 0, to_worker);
    start_child(run_worker);
    start_child(run_relay);
}

void relay_one(void *job)
{
    const arrays *a = job;
    send(to_relay[0], a->x, MESSAGE, 0);
    recv(to_relay[0], a->y, MESSAGE, MSG_WAITALL);
    arrays_check(a);
}

void relay_many(size_t count)
{
    static const float ZEROS[SMALL * IN_FLIGHT];
    static float answers[SMALL * IN_FLIGHT];
    for (size_t sent = 0, done = 0; done < count;) {
        size_t room = GB_MIN(IN_FLIGHT - (sent - done), count - sent);
        send(to_relay[0], ZEROS, room * MESSAGE, 0);
        sent += room;
        done += receive_messages(to_relay[0], answers);
        if (answers[0] != 1)
            die("the relay gave %g", answers[0]);
    }
}

bool peer_is_installed(void)
{
    return shell("[ -x \"$GB_POCL_REMOTE/bin/pocld\" ] && unshare -n true").exit == 0;
}

double peer_us(void *job)
{
    shell_result ran =
        shell("GB_PEER_COUNT=%zu timeout 100 unshare -n sh %s %s", ((arrays *)job)->count,
              source("tests/bench/peer.sh"), built("tests/bench/run-benchmark"));
    if (ran.exit)
        die("PoCL-Remote failed: %s", ran.err);
    return strtod(ran.out, NULL);
}

void bench_peer_client(void)
{
    const char *count = getenv("GB_PEER_COUNT");
    arrays a = {.count = count ? strtoul(count, NULL, 10) : SMALL};
    arrays_prepare(&a);
    affine_copying(&a);
    printf("%f\n", median_us(affine_copying, &a, a.count == SMALL ? 1000 : 3));
}
