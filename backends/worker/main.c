/* gpubridge-worker: loads one backend, and runs the daemon's dispatches on one device.
 *
 * Each slot has a thread. A free thread takes the lock and reads orders until it meets a dispatch,
 * which it then runs itself. So orders take effect in sequence, and no dispatch changes threads. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backends/worker/mapping.h"
#include "backends/worker/report.h"
#include "backends/worker/resident.h"
#include "backends/worker/runner.h"
#include "proto/stream.h"

static gb_worker worker;
static gb_runner runners[GB_MOST_SLOTS];
static gb_inbox inbox;
static pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER;

static void await_bytes(size_t size)
{
    while (!gb_inbox_has(&inbox, size)) {
        /* A thread that sleeps in recv is also woken whenever the daemon reads a report. */
        poll(&(struct pollfd){GB_CONTROL_FD, POLLIN, 0}, 1, -1);
        if (gb_inbox_receive(&inbox, GB_CONTROL_FD) <= 0)
            _exit(0); /* dismissed; a driver's exit handlers could only hang or crash */
    }
}

/* The body lasts until the next call. */
static gb_control_kind next_order(gb_bytes *body)
{
    gb_control_header header;
    await_bytes(sizeof header);
    memcpy(&header, gb_inbox_data(&inbox), sizeof header);
    await_bytes(sizeof header + header.size);
    *body = (gb_bytes){gb_inbox_data(&inbox) + sizeof header, header.size};
    gb_inbox_consume(&inbox, sizeof header + header.size);
    gb_reports_fence();
    return (gb_control_kind)header.kind;
}

static void read_struct(gb_bytes *body, void *to, size_t size)
{
    if (!body->data || !gb_bytes_take(body, to, size))
        gb_worker_give_up("an order is cut short");
}

static void obey(gb_control_kind kind, gb_bytes body, gb_slot *slot)
{
    if (kind == GB_ORDER_MAP) {
        gb_order_map order;
        read_struct(&body, &order, sizeof order);
        gb_mapping_add(&order, gb_inbox_take_fd(&inbox));
    } else if (kind == GB_ORDER_DEFINE) {
        gb_order_define order;
        read_struct(&body, &order, sizeof order);
        gb_kernels_define(&order, body);
    } else if (kind == GB_ORDER_UNMAP || kind == GB_ORDER_FORGET || kind == GB_ORDER_EVICT) {
        uint64_t id;
        read_struct(&body, &id, sizeof id);
        if (kind == GB_ORDER_UNMAP)
            gb_mapping_remove(id);
        else if (kind == GB_ORDER_EVICT)
            gb_resident_evict(worker.backend, slot, id);
        else
            gb_kernels_forget(&worker, id);
    } else {
        gb_worker_give_up("an order is of no known kind");
    }
}

static _Noreturn void serve_slot(gb_runner *runner)
{
    for (;;) {
        gb_bytes body;
        gb_control_kind kind;
        pthread_mutex_lock(&reading);
        while ((kind = next_order(&body)) != GB_ORDER_DISPATCH)
            obey(kind, body, runner->slot);
        gb_runner_take(runner, body);
        pthread_mutex_unlock(&reading);
        gb_runner_run(runner);
    }
}

static void *run_extra_slot(void *context)
{
    gb_runner *runner = context;
    gb_error err;
    if (worker.backend->open_slot(worker.device, &runner->slot, &err) != GB_OK)
        gb_worker_give_up(err.message);
    serve_slot(runner);
}

static gb_status open_device(gb_error *err)
{
    gb_bytes body;
    gb_order_open order;
    if (next_order(&body) != GB_ORDER_OPEN)
        gb_worker_give_up("the first order is not to open a device");
    read_struct(&body, &order, sizeof order);
    worker.facts = order.device;
    GB_TRY(worker.backend->open(&worker.facts, &worker.device, err));
    for (size_t i = 0; i < GB_MOST_SLOTS; i++)
        runners[i].worker = &worker;
    GB_TRY(worker.backend->open_slot(worker.device, &runners[0].slot, err));
    for (size_t i = 1; i < GB_MIN(order.slots, GB_MOST_SLOTS); i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, run_extra_slot, &runners[i]) != 0)
            return gb_fail(err, GB_RESOURCE_EXHAUSTED, "cannot start a thread");
    }
    return GB_OK;
}

static gb_status load_backend(const char *path, gb_error *err)
{
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const gb_backend *backend = module ? dlsym(module, "gb_backend_table") : NULL;
    if (!backend)
        return gb_fail(err, GB_UNAVAILABLE, "%s", dlerror());
    if (strcmp(backend->version, GB_VERSION) != 0)
        return gb_fail(err, GB_UNAVAILABLE, "%s is of version %s, not " GB_VERSION, path,
                       backend->version);
    worker.backend = backend;
    return GB_OK;
}

/* Drivers talk to local services and to the kernel. Nothing here has a use for a network. */
static gb_status forbid_networks(gb_error *err)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    uint32_t deny = SCMP_ACT_ERRNO(EACCES);
    int failure = !filter ? -ENOMEM
                          : seccomp_rule_add(filter, deny, SCMP_SYS(socket), 1,
                                             SCMP_A0(SCMP_CMP_GT, AF_NETLINK));
    for (unsigned family = AF_UNIX + 1; !failure && family < AF_NETLINK; family++)
        failure = seccomp_rule_add(filter, deny, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_EQ, family));
    if (!failure && !(failure = seccomp_rule_add(filter, deny, SCMP_SYS(io_uring_setup), 0)))
        failure = seccomp_load(filter);
    seccomp_release(filter);
    return failure ? gb_fail(err, GB_UNAVAILABLE, "cannot shut a worker off from the network: %s",
                             strerror(-failure))
                   : GB_OK;
}

static void confine(void)
{
    /* Had the daemon died before this line, the first read or write of the socket would end us. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* A core dump would delay the replacement, and hold other clients' data. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    close_range(GB_CONTROL_FD + 1, ~0U, 0);
    fcntl(GB_CONTROL_FD, F_SETFD, FD_CLOEXEC);
    /* When memory runs out, the kernel should take a worker and leave the daemon. */
    int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (score >= 0) {
        gb_file_write_all(score, "500", 3);
        close(score);
    }
}

static void point_driver_cache(const char *variable, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", worker.cache_folder, name);
    setenv(variable, path, 0);
}

int main(int argc, char **argv)
{
    bool probing = argc >= 4 && strcmp(argv[1], "probe") == 0;
    bool serving = argc >= 4 && strcmp(argv[1], "serve") == 0;
    if ((!probing && !serving) || fcntl(GB_CONTROL_FD, F_GETFD) < 0) {
        fputs("gpubridge-worker " GB_VERSION " is started by gpubridged, not by hand\n", stderr);
        return 2;
    }
    confine();
    worker.cache_folder = argv[3];
    point_driver_cache("POCL_CACHE_DIR", "pocl"); /* without one, PoCL reports no device */
    point_driver_cache("CUDA_CACHE_PATH", "cuda");
    setenv("TMPDIR", worker.cache_folder, 1); /* so that what a killed compiler leaves is cleared */

    gb_vec facts = {0};
    gb_error outcome = {0};
    outcome.code = forbid_networks(&outcome);
    if (outcome.code == GB_OK)
        outcome.code = load_backend(argv[2], &outcome);
    if (outcome.code == GB_OK)
        outcome.code = probing ? worker.backend->probe(&facts, &outcome) : open_device(&outcome);
    gb_report_hello_send(&outcome, worker.backend && worker.backend->hotplug, &facts);
    if (serving && outcome.code == GB_OK)
        serve_slot(&runners[0]);
    _exit(0);
}
