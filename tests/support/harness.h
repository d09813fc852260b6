/* Real daemons for tests and benchmarks. A helper that cannot do its job aborts with the reason.
 *
 * $GB_BUILD and $GB_SOURCE name the two folders. $GB_TRANSPORT=nng keeps clients off the lane. */
#pragma once

#include <sys/types.h>

#include "base/file.h"
#include "proto/wire.h"

/* This process's daemon, which dies with it. */
extern struct test_daemon {
    pid_t pid;
    char folder[64]; /* scratch space, and the working directory */
    char url[96];
} daemon_;

extern gb_client *gb; /* connected by daemon_start */
extern gb_error err;

_Noreturn void die(const char *format, ...) GB_PRINTF(1);
void must(gb_status status);

/* Strings that last until harness_close. */
char *text(const char *format, ...) GB_PRINTF(1);
gb_arena *harness_arena(void);
const char *built(const char *path);
const char *source(const char *path);

void harness_open(void);
/* Stops the daemon, requires that it exits cleanly, and removes the folder. */
void harness_close(void);

/* `options` are words for gpubridged's command line. */
void daemon_start(const char *options);
/* Signals the daemon, waits for it, and returns its wait status. */
int daemon_stop(int signal);
char *daemon_log(void);
int daemon_port(const char *scheme); /* of its listener on 127.0.0.1 */
gb_client *connect_again(void);

const Pb__GetStatusReply *status_now(void);
const Pb__Device *device_now(const char *id); /* NULL if there is none */

void write_file(const char *path, const char *content);
char *read_file(const char *path); /* "" if there is none */

/* Runs a shell command with the build folder on its PATH and $GPUBRIDGE_URL set. */
typedef struct shell_result {
    int exit;
    const char *out, *err;
} shell_result;

shell_result shell(const char *format, ...) GB_PRINTF(1);

/* A number from /proc/PID/status, such as "VmRSS" in KiB; and the count of open descriptors. */
uint64_t process_figure(pid_t pid, const char *name);
size_t process_descriptors(pid_t pid);
bool process_is_alive(pid_t pid);

void sleep_ms(unsigned ms);

/* Waits for a condition, and dies after 60 s. */
#define eventually(condition)                                                                      \
    for (uint64_t give_up = gb_now() + 60 * GB_SECOND; !(condition); sleep_ms(2))                  \
        if (gb_now() > give_up)                                                                    \
    die("%s:%d: it never came true that %s", __FILE__, __LINE__, #condition)

/* A placement that lasts until harness_close: this device and no other. */
gb_placement *only_on(const char *device);
gb_run_options placed(const gb_placement *placement);
