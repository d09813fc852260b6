#include "backends/worker/report.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "base/text.h"

#define LONGEST_LOG (4 * GB_MIB)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void gb_reports_fence(void)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
}

_Noreturn void gb_worker_give_up(const char *reason)
{
    fprintf(stderr, "gpubridge-worker: %s\n", reason);
    raise(SIGKILL); /* the daemon takes an exit or an abort for a fault of the kernel */
    _exit(1);
}

static void send_parts(gb_control_kind kind, const gb_bytes *parts, size_t count)
{
    static gb_vec message;
    gb_control_header header = {.kind = kind};
    for (size_t i = 0; i < count; i++)
        header.size += (uint32_t)parts[i].size;

    pthread_mutex_lock(&lock);
    gb_vec_clear(&message);
    gb_vec_append(&message, &header, sizeof header);
    for (size_t i = 0; i < count; i++)
        gb_vec_append(&message, parts[i].data, parts[i].size);
    if (message.failed)
        gb_worker_give_up("out of memory");
    if (!gb_file_write_all(GB_CONTROL_FD, message.data, message.size))
        _exit(0); /* the daemon is gone */
    pthread_mutex_unlock(&lock);
}

static gb_bytes message_of(const gb_error *outcome)
{
    size_t size = outcome->code == GB_OK ? 0 : strnlen(outcome->message, sizeof outcome->message);
    return (gb_bytes){outcome->message, size};
}

void gb_report_hello_send(const gb_error *outcome, bool hotplug, const gb_vec *facts)
{
    gb_report_hello hello = {
        .version = GB_VERSION,
        .code = outcome->code,
        .hotplug = hotplug,
        .device_count = (uint32_t)(facts->size / sizeof(gb_device_facts)),
        .message_size = (uint32_t)message_of(outcome).size,
    };
    gb_bytes parts[] = {{&hello, sizeof hello}, {facts->data, facts->size}, message_of(outcome)};
    send_parts(GB_REPORT_HELLO, parts, GB_COUNT(parts));
}

void gb_report_started(uint64_t ticket)
{
    send_parts(GB_REPORT_STARTED, &(gb_bytes){&ticket, sizeof ticket}, 1);
}

void gb_report_done_send(gb_report_done done, const gb_error *outcome, const gb_vec *log)
{
    done.code = outcome->code;
    done.message_size = (uint32_t)message_of(outcome).size;
    gb_bytes parts[] = {
        {&done, sizeof done}, message_of(outcome), {log->data, GB_MIN(log->size, LONGEST_LOG)}};
    send_parts(GB_REPORT_DONE, parts, GB_COUNT(parts));
}
