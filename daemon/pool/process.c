#include "daemon/pool/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "daemon/config.h"
#include "daemon/loop/link.h"
#include "daemon/pool/chatter.h"
#include "daemon/pool/install.h"

#define LARGEST_REPORT (8 * GB_MIB)
#define TIME_TO_DIE (2 * GB_SECOND)

struct gbd_process {
    uv_process_t handle;
    gbd_link *link;
    const gbd_process_events *events; /* NULL once it has ended for its owner */
    void *owner;
    bool greeted, killed;
    gbd_ending ending;
    gbd_timer timer;
};

static size_t alive;
static bool foreign;

static void end(gbd_process *process)
{
    const gbd_process_events *events = process->events;
    process->events = NULL;
    gbd_timer_stop(&process->timer);
    gbd_link_close(process->link);
    process->link = NULL;
    if (events)
        events->ended(process->owner, &process->ending);
}

static void on_undying(gbd_timer *timer)
{
    gbd_process *process = GB_OWNER(timer, gbd_process, timer);
    gbd_log(GBD_WARNING, "worker %d does not die; going on without it", process->handle.pid);
    if (!process->killed)
        gb_text_copy(process->ending.how, sizeof process->ending.how, "stopped answering");
    end(process);
}

/* Each worker leads a process group, which takes in a compiler's children. */
static void send_kill(gbd_process *process)
{
    kill(-process->handle.pid, SIGKILL);
    gbd_timer_set(&process->timer, gb_now() + TIME_TO_DIE, on_undying);
}

void gbd_process_kill(gbd_process *process, const char *how)
{
    if (process->killed)
        return;
    process->killed = true;
    gb_text_copy(process->ending.how, sizeof process->ending.how, how);
    send_kill(process);
}

void gbd_process_dismiss(gbd_process *process)
{
    if (!process)
        return;
    process->events = NULL;
    gbd_process_kill(process, "");
}

static void terminate_strings(gb_device_facts *facts)
{
    const gb_bytes fields[] = {
        {facts->provider, sizeof facts->provider},
        {facts->backend, sizeof facts->backend},
        {facts->name, sizeof facts->name},
        {facts->uuid, sizeof facts->uuid},
        {facts->toolchain, sizeof facts->toolchain},
        {facts->capabilities, sizeof facts->capabilities},
        {facts->lacks, sizeof facts->lacks},
    };
    for (size_t i = 0; i < GB_COUNT(fields); i++) {
        char *text = gb_unconst(fields[i].data);
        text[fields[i].size - 1] = '\0';
        gb_text_make_utf8(text);
    }
}

static bool take_hello(gbd_process *process, gb_bytes body)
{
    gb_report_hello report;
    if (!gb_bytes_take(&body, &report, sizeof report))
        return false;
    bool was_foreign = foreign;
    if ((foreign = strncmp(report.version, GB_VERSION, sizeof report.version) != 0)) {
        if (!was_foreign)
            gbd_log(GBD_ERROR,
                    "the worker program is of version %.31s, not " GB_VERSION
                    "; restart gpubridged",
                    report.version);
        gbd_process_kill(process, "is of another version than the daemon, which needs a restart");
        return true;
    }
    size_t facts_size = report.device_count * sizeof(gb_device_facts);
    gb_device_facts *devices = facts_size <= body.size ? malloc(facts_size + 1) : NULL;
    bool sound =
        devices && gb_bytes_take(&body, devices, facts_size) && body.size == report.message_size;
    for (size_t i = 0; sound && i < report.device_count; i++) {
        terminate_strings(&devices[i]);
        sound = devices[i].target > GB_TARGET_NONE && devices[i].target < GB_TARGETS;
    }
    if (sound) {
        gbd_hello hello = {report.hotplug, devices, report.device_count, {0}};
        gb_error_format(&hello.outcome, report.code ? GB_UNAVAILABLE : GB_OK, false, "%.*s",
                        (int)body.size, (const char *)body.data);
        process->greeted = true;
        gbd_timer_stop(&process->timer);
        process->events->hello(process->owner, &hello);
    }
    free(devices);
    return sound;
}

static bool take_report(gbd_process *process, gb_control_kind kind, gb_bytes body)
{
    if (!process->greeted)
        return kind == GB_REPORT_HELLO && take_hello(process, body);
    return process->events->report && process->events->report(process->owner, kind, body);
}

static void take_reports(gbd_process *process)
{
    gb_inbox *in = &process->link->in;
    gb_control_header header;
    while (!process->killed && gb_inbox_has(in, sizeof header)) {
        memcpy(&header, gb_inbox_data(in), sizeof header);
        bool sound = header.size <= LARGEST_REPORT && !in->fd_count;
        if (sound && !gb_inbox_has(in, sizeof header + header.size))
            return;
        gb_bytes body = {gb_inbox_data(in) + sizeof header, header.size};
        if (sound && take_report(process, (gb_control_kind)header.kind, body)) {
            gb_inbox_consume(in, sizeof header + header.size);
        } else {
            /* Only a kernel that has damaged its process makes a worker do this. */
            process->ending.crashed = true;
            gbd_process_kill(process, "sent a message that makes no sense");
        }
    }
}

static void on_read(void *owner)
{
    gbd_process *process = owner;
    take_reports(process);
    if (!process->killed)
        gbd_link_read(process->link);
}

static void take_last_reports(gbd_process *process)
{
    while (process->link && !process->killed && gbd_unix_link_read_now(process->link))
        take_reports(process);
}

/* Most likely it is dying already, and then its exit status stays what it was. */
static void on_lost(void *owner)
{
    gbd_process *process = owner;
    take_last_reports(process);
    gbd_link_close(process->link);
    process->link = NULL;
    if (!process->killed)
        send_kill(process);
}

static void on_closed(uv_handle_t *handle)
{
    free(GB_OWNER(handle, gbd_process, handle));
}

static void describe_exit(gbd_ending *ending, int64_t status, int signal)
{
    static const int FAULTS[] = {0, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
    for (size_t i = 0; i < GB_COUNT(FAULTS); i++)
        ending->crashed |= signal == FAULTS[i];
    const char *name = signal ? sigabbrev_np(signal) : NULL;
    if (signal)
        snprintf(ending->how, sizeof ending->how, "%s SIG%s",
                 ending->crashed ? "crashed with" : "was killed by", name ? name : "RT");
    else
        snprintf(ending->how, sizeof ending->how, "exited with status %d", (int)status);
}

static void on_process_exit(uv_process_t *handle, int64_t status, int signal)
{
    gbd_process *process = GB_OWNER(handle, gbd_process, handle);
    kill(-handle->pid, SIGKILL);
    take_last_reports(process);
    if (!process->killed)
        describe_exit(&process->ending, status, signal);
    alive--;
    end(process);
    uv_close((uv_handle_t *)handle, on_closed);
}

static void on_silent(gbd_timer *timer)
{
    gbd_process_kill(GB_OWNER(timer, gbd_process, timer), "did not start in time");
}

/* The daemon's, without what is a secret or leads to the service manager. Free it. */
static char **worker_environment(void)
{
    static const char *const PRIVATE[] = {"GPUBRIDGE_TOKEN",
                                          "GPUBRIDGE_CERT_FILE=",
                                          "CREDENTIALS_DIRECTORY=",
                                          "NOTIFY_SOCKET=",
                                          "WATCHDOG_",
                                          "JOURNAL_STREAM=",
                                          "LISTEN_"};
    size_t count = 0;
    while (environ[count])
        count++;
    char **kept = calloc(count + 1, sizeof *kept);
    for (size_t i = 0, next = 0; kept && i < count; i++) {
        bool is_private = false;
        for (size_t k = 0; k < GB_COUNT(PRIVATE); k++)
            is_private |= gb_text_after(environ[i], PRIVATE[k]) != NULL;
        if (!is_private)
            kept[next++] = environ[i];
    }
    return kept;
}

/* The handle must be closed even if this fails. */
static int spawn(gbd_process *process, char **argv, int control)
{
    int output[2] = {-1, -1};
    char **environment = worker_environment();
    bool prepared = environment && pipe2(output, O_CLOEXEC) == 0;
    uv_stdio_container_t stdio[] = {
        {.flags = UV_IGNORE},
        {prepared ? UV_INHERIT_FD : UV_IGNORE, {.fd = output[1]}},
        {prepared ? UV_INHERIT_FD : UV_IGNORE, {.fd = output[1]}},
        [GB_CONTROL_FD] = {UV_INHERIT_FD, {.fd = control}},
    };
    uv_process_options_t options = {
        .exit_cb = on_process_exit,
        .file = prepared ? gbd_install_worker() : "",
        .args = argv,
        .env = environment,
        .flags = UV_PROCESS_DETACHED,
        .stdio_count = GB_COUNT(stdio),
        .stdio = stdio,
    };
    int failure = uv_spawn(gbd_loop(), &process->handle, &options);
    free(environment);
    if (!prepared)
        return UV_EMFILE;
    close(output[1]);
    gbd_chatter_follow(output[0], process->handle.pid);
    return failure;
}

gb_status gbd_process_start(const char *mode, const char *module, const char *label,
                            const gbd_process_events *events, void *owner, gbd_process **out,
                            gb_error *err)
{
    static const gbd_link_events LINK_EVENTS = {.read = on_read, .lost = on_lost};
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return gb_fail(err, GB_UNAVAILABLE, "cannot start a worker: %s", strerror(errno));
    gbd_link *link = gbd_unix_link_open(sockets[0]);
    gbd_process *process = link ? calloc(1, sizeof *process) : NULL;
    const char *argv[] = {gbd_install_worker(), mode, module, gbd_install_cache(), label, NULL};
    int failure = process ? spawn(process, gb_unconst(argv), sockets[1]) : UV_ENOMEM;
    close(sockets[1]);
    if (failure) {
        gbd_link_close(link);
        if (process)
            uv_close((uv_handle_t *)&process->handle, on_closed);
        return gb_fail(err, GB_UNAVAILABLE, "cannot start a worker: %s", uv_strerror(failure));
    }
    alive++;
    process->link = link;
    process->events = events;
    process->owner = owner;
    link->events = &LINK_EVENTS;
    link->owner = process;
    gbd_link_read(link);
    gbd_timer_set(&process->timer, gb_now() + gbd_settings->workers.start_timeout, on_silent);
    *out = process;
    return GB_OK;
}

void gbd_process_order(gbd_process *process, gb_control_kind kind, const gb_bytes *parts,
                       size_t count, int fd)
{
    if (!gbd_process_listens(process))
        return;
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += parts[i].size;
    gb_control_header header = {kind, (uint32_t)size};
    gb_outbox *out = &process->link->out;
    uint8_t *room = size > UINT32_MAX ? NULL
                    : fd >= 0         ? gb_outbox_reserve_with_fd(out, sizeof header + size, fd)
                                      : gb_outbox_reserve(out, sizeof header + size);
    if (!room) {
        gbd_process_kill(process, "was stopped, since the daemon is out of memory or descriptors");
        return;
    }
    room = mempcpy(room, &header, sizeof header);
    for (size_t i = 0; i < count; i++)
        if (parts[i].size)
            room = mempcpy(room, parts[i].data, parts[i].size);
    gbd_link_flush(process->link);
}

bool gbd_process_listens(const gbd_process *process)
{
    return process->link && !process->killed;
}

int gbd_process_id(const gbd_process *process)
{
    return process->handle.pid;
}

size_t gbd_processes_alive(void)
{
    return alive;
}

bool gbd_processes_are_foreign(void)
{
    return foreign;
}
