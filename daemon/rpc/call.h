/* One call of the protobuf service, from a decoded Request to a Reply. A door owns the call and
 * its bytes; this layer gives it meaning. Every call that starts is answered exactly once. */
#pragma once

#include "daemon/loop/loop.h"
#include "daemon/sched/tenant.h"
#include "proto/wire.h"

/* The calls of one connection. */
typedef struct gbd_session {
    gbd_client *client;
    gb_list calls; /* that are not answered yet */
    uint64_t call_count;
    uint64_t transfer_bytes; /* that its reads and writes hold */
} gbd_session;

typedef struct gbd_call gbd_call;

struct gbd_call {
    /* Set by the door, over zeros. */
    gbd_session *session;
    const Pb__Request *request;
    gb_arena request_arena; /* a method may free it early */
    void (*respond)(gbd_call *call);
    uint64_t encodes_at_once; /* `respond` is done with a reply's arrays, up to this size */
    bool fleeting;            /* the request's arrays last only until gbd_call_start returns */
    bool outlasts_drain;      /* it may start work even while the daemon drains */
    int fd;                   /* that came with the request, until a method takes it; or -1 */

    Pb__Reply reply;
    uint64_t reply_bytes; /* of the arrays in it */
    gb_arena arena;

    /* Set by a method that answers later. */
    void *state;
    uint64_t held_bytes;                                  /* that it has charged to the client */
    void (*abandon)(gbd_call *call, const gb_error *why); /* must lead to an answer */
    void (*release)(gbd_call *call);                      /* frees what the reply points to */

    gb_list link;
    gbd_timer deadline;
    uint64_t timeout;
};

void gbd_session_init(gbd_session *session, gbd_client *client);
void gbd_session_close(gbd_session *session); /* once no call is left */
void gbd_session_abandon(gbd_session *session, const gb_error *why);

/* `respond` follows, perhaps from within. */
void gbd_call_start(gbd_call *call);

/* Answers a call that has no request to start with. */
void gbd_call_refuse(gbd_call *call, const gb_error *err);

/* For the door, once the reply is encoded. */
void gbd_call_close(gbd_call *call);

/* From now on, refuses the calls that would start work. */
void gbd_rpc_drain(void);

/* ---- For methods ---- */

bool gbd_rpc_is_draining(void);

/* Answers with the result that is in `call->reply`, or with an error and perhaps a log. */
void gbd_call_answer(gbd_call *call);
void gbd_call_fail(gbd_call *call, const gb_error *err, const char *log);

/* A method finds an empty result in `call->reply`. If it succeeds and has not set `abandon`, the
 * call is answered. */
typedef gb_status gbd_method(gbd_call *call, gb_error *err);

gbd_method gbd_rpc_run;
gbd_method gbd_rpc_get_status, gbd_rpc_list_devices;
gbd_method gbd_rpc_list_kernels, gbd_rpc_get_kernel, gbd_rpc_warm_kernel;
gbd_method gbd_rpc_add_kernel, gbd_rpc_remove_kernel;
gbd_method gbd_rpc_create_buffer, gbd_rpc_open_buffer, gbd_rpc_release_buffer;
gbd_method gbd_rpc_write_buffer, gbd_rpc_read_buffer;
gbd_method gbd_rpc_list_buffers, gbd_rpc_name_buffer, gbd_rpc_remove_buffer;
