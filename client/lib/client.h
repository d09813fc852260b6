/* The library's core: submit a request, and complete it when its reply arrives. */
#pragma once

#include <sys/uio.h>

#include "base/list.h"
#include "proto/wire.h"

struct gb_call {
    gb_client *client;
    gb_arena arena;
    void *context;
    bool announced;    /* gb_next_answered may return it */
    bool unrepeatable; /* it may have changed a buffer that it also reads */
    int fd;            /* to send with the request, or -1 */

    /* Set by the core, under the client's lock. */
    uint32_t id;
    uint64_t give_up; /* when to stop hoping for the daemon's own answer to the deadline */
    bool answered;
    gb_list link;          /* among the client's calls */
    gb_list announce_link; /* among those that gb_next_answered has yet to return */
    Pb__Request__MethodCase method;
    Pb__Reply *reply; /* holds an error or the method's result, once answered */

    /* Where the data of a ReadBuffer goes as it arrives; `reply` does not keep it. */
    struct iovec read_to;

    /* Where a run's outputs go. */
    struct gb_destination *destinations;
    size_t destination_count, job_count;
};

/* NULL when out of memory. */
gb_call *gb_call_new(gb_client *client);

/* Accepts a call in any state. One that is still in flight has its reply dropped. */
void gb_call_free(gb_call *call);

/* Encodes and sends the request; sets its id, and its deadline if it has none. With `more`, the
 * bytes may wait for the next request. */
gb_status gb_call_start(gb_call *call, Pb__Request *request, bool more, gb_error *err);

/* Waits for the answer, and returns its status. */
gb_status gb_call_complete(gb_call *call, gb_error *err);

/* Start and complete. The reply is in the arena, and is also set if it holds an error. */
gb_status gb_exchange(gb_client *client, Pb__Request *request, gb_arena *arena, Pb__Reply **reply,
                      gb_error *err);

/* The same, for a call whose reply holds nothing. */
gb_status gb_command(gb_client *client, Pb__Request *request, gb_error *err);

/* As gb_submit, for a call that gb_next_answered is not to return. */
gb_status gb_submit_quietly(gb_client *client, const gb_job *jobs, size_t count,
                            const gb_run_options *options, gb_call **call, gb_error *err);

/* As gb_run_jobs, for jobs of a packed Kernel that comes with the request. */
gb_status gb_run_defined(gb_client *client, gb_bytes definition, const gb_job *jobs, size_t count,
                         const gb_run_options *options, gb_result **result, gb_error *err);

/* Sends a request that the daemon answers at once, and ignores the answer. */
void gb_notify(gb_client *client, const Pb__Request *request);

/* Whether the connection is the lane, after connecting again if need be. */
bool gb_client_shares_memory(gb_client *client);

/* The daemon's limit on a message, which is asked for once a connection. */
gb_status gb_client_message_limit(gb_client *client, uint64_t *limit, gb_error *err);

/* How many replies have come for ids that were answered already, or never asked. */
uint64_t gb_client_stray_replies(const gb_client *client);

/* Copies the caller's option struct, which may be NULL or of another version, over zeros. */
gb_status gb_options_read(void *to, size_t size, const void *from, gb_error *err);

/* A Request for one method: GB_REQUEST(GET_KERNEL, get_kernel, &message). */
#define GB_REQUEST(CASE, field, message)                                                           \
    ((Pb__Request){.base = PROTOBUF_C_MESSAGE_INIT(&pb__request__descriptor),                      \
                   .method_case = PB__REQUEST__METHOD_##CASE,                                      \
                   .field = (message)})
