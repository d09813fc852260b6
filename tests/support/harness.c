#include "tests/support/harness.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "client/lib/client.h"

struct test_daemon daemon_;
gb_client *gb;
gb_error err;

static gb_arena arena;
static gb_vec placements;

_Noreturn void die(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fprintf(stderr, "\n%s", daemon_.folder[0] ? daemon_log() : "");
    abort();
}

void must(gb_status status)
{
    if (status != GB_OK)
        die("%s: %s", gb_status_name(status), err.message);
}

static char *format_text(const char *format, va_list args) __attribute__((format(printf, 1, 0)));

static char *format_text(const char *format, va_list args)
{
    char *made;
    if (vasprintf(&made, format, args) < 0)
        abort();
    char *kept = gb_arena_strdup(&arena, made);
    free(made);
    return kept;
}

char *text(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *made = format_text(format, args);
    va_end(args);
    return made;
}

gb_arena *harness_arena(void)
{
    return &arena;
}

static const char *under(const char *variable, const char *path)
{
    if (!getenv(variable))
        die("$%s is not set; run this through 'meson test'", variable);
    return text("%s/%s", getenv(variable), path);
}

const char *built(const char *path)
{
    return under("GB_BUILD", path);
}

const char *source(const char *path)
{
    return under("GB_SOURCE", path);
}

void sleep_ms(unsigned ms)
{
    nanosleep(&(struct timespec){ms / 1000, (long)(ms % 1000 * GB_MS)}, NULL);
}

void write_file(const char *path, const char *content)
{
    gb_new_file file;
    must(gb_new_file_open(&file, path, 0644, &err));
    fputs(content, file.stream);
    must(gb_new_file_commit(&file, false, &err));
}

char *read_file(const char *path)
{
    gb_vec content = {0};
    bool found = gb_file_read(path, GB_GIB, &content, NULL) == GB_OK;
    char *kept = gb_arena_strndup(&arena, found ? content.data : "", found ? content.size : 0);
    gb_vec_free(&content);
    return kept;
}

static pid_t spawn(const char *command)
{
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execl("/bin/sh", "sh", "-c", command, NULL);
        _exit(127);
    }
    return pid;
}

static bool avoids_lane(void)
{
    const char *transport = getenv("GB_TRANSPORT");
    return transport && strcmp(transport, "nng") == 0;
}

shell_result shell(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *command = format_text(format, args);
    va_end(args);
    int status;
    waitpid(spawn(text(
                "gbctl() { command gbctl %s \"$@\"; }; { %s\n} >shell.out 2>shell.err </dev/null",
                avoids_lane() ? "--no-lane" : "", command)),
            &status, 0);
    return (shell_result){WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file("shell.out"),
                          read_file("shell.err")};
}

void harness_open(void)
{
    if (daemon_.folder[0])
        return;
    strcpy(daemon_.folder, "/tmp/gb-test-XXXXXX");
    if (!mkdtemp(daemon_.folder) || chdir(daemon_.folder) != 0)
        die("cannot make a scratch folder");
    snprintf(daemon_.url, sizeof daemon_.url, "ipc://%s/gb.sock", daemon_.folder);
    setenv("GPUBRIDGE_URL", daemon_.url, 1);
    setenv("PATH", text("%s:%s", built(""), getenv("PATH")), 1);
}

char *daemon_log(void)
{
    return read_file(text("%s/daemon.log", daemon_.folder));
}

gb_client *connect_again(void)
{
    gb_client *client;
    gb_error problem;
    gb_connect_options options = {sizeof options, daemon_.url, .no_lane = avoids_lane()};
    if (gb_connect_with(&options, &client, &problem) != GB_OK)
        die("%s", problem.message);
    return client;
}

void daemon_start(const char *options)
{
    harness_open();
    unlink("daemon.log");
    /* The cache is shared, or each test would spend a second compiling the same kernels. */
    daemon_.pid =
        spawn(text("exec gpubridged --listen %s --state-dir state --set daemon.cache_dir=%s "
                   "%s 2>daemon.log",
                   daemon_.url, built("tests/cache"), options));
    const char *ready = text("listening on %s\n", daemon_.url);
    while (!strstr(daemon_log(), ready)) {
        if (waitpid(daemon_.pid, NULL, WNOHANG) != 0)
            die("the daemon did not start");
        sleep_ms(3);
    }
    if (!gb)
        gb = connect_again();
}

int daemon_stop(int signal)
{
    int status = 0;
    kill(daemon_.pid, signal);
    eventually(waitpid(daemon_.pid, &status, WNOHANG) != 0);
    daemon_.pid = 0;
    return status;
}

int daemon_port(const char *scheme)
{
    const char *line = strstr(daemon_log(), text("listening on %s://127.0.0.1:", scheme));
    if (!line)
        die("the daemon has no %s listener", scheme);
    return (int)strtol(strchr(line, '.') + strlen(".0.0.1:"), NULL, 10);
}

void harness_close(void)
{
    gb_disconnect(gb);
    gb = NULL;
    if (daemon_.pid && daemon_stop(SIGTERM) != 0)
        die("the daemon did not exit cleanly");
    /* Workers are killed, so a sanitizer's finding there shows only in the log. */
    if (daemon_.folder[0] &&
        (strstr(daemon_log(), "Sanitizer") || strstr(daemon_log(), "runtime error")))
        die("a sanitizer reported a fault");
    if (daemon_.folder[0] && chdir("/") == 0)
        waitpid(spawn(text("rm -rf %s", daemon_.folder)), NULL, 0);
    for (size_t i = 0; i < placements.size / sizeof(void *); i++)
        gb_placement_free(((gb_placement **)placements.data)[i]);
    gb_vec_free(&placements);
    gb_arena_free(&arena);
    daemon_ = (struct test_daemon){0};
}

const Pb__GetStatusReply *status_now(void)
{
    Pb__GetStatusRequest get = PB__GET_STATUS_REQUEST__INIT;
    Pb__Reply *reply;
    gb_error problem;
    if (gb_exchange(gb, &GB_REQUEST(GET_STATUS, get_status, &get), &arena, &reply, &problem) !=
        GB_OK)
        die("%s", problem.message);
    return reply->get_status;
}

const Pb__Device *device_now(const char *id)
{
    const Pb__GetStatusReply *status = status_now();
    for (size_t i = 0; i < status->n_devices; i++)
        if (strcmp(status->devices[i]->id, id) == 0)
            return status->devices[i];
    return NULL;
}

uint64_t process_figure(pid_t pid, const char *name)
{
    const char *line = strstr(read_file(text("/proc/%d/status", pid)), text("\n%s:", name));
    return line ? strtoull(strchr(line, ':') + 1, NULL, 10) : 0;
}

size_t process_descriptors(pid_t pid)
{
    char **paths;
    size_t count;
    must(gb_folder_list(text("/proc/%d/fd", pid), "", &arena, &paths, &count, &err));
    return count;
}

bool process_is_alive(pid_t pid)
{
    const char *status = read_file(text("/proc/%d/status", pid));
    return *status && !strstr(status, "(zombie)");
}

gb_placement *only_on(const char *device)
{
    gb_placement *placement = gb_placement_new();
    gb_placement_device(placement, device);
    gb_placement_fallback(placement, false);
    gb_vec_append(&placements, &placement, sizeof(void *));
    return placement;
}

gb_run_options placed(const gb_placement *placement)
{
    return (gb_run_options){sizeof(gb_run_options), .placement = placement};
}
