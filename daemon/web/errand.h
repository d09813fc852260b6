/* One request over HTTP or gRPC: decoded, served, encoded, and handed back to its door exactly
 * once. Decoding and encoding a large one run on another thread. */
#pragma once

#include "base/vec.h"
#include "daemon/rpc/call.h"

typedef struct gbd_errand gbd_errand;
typedef gb_status gbd_errand_fn(gbd_errand *errand, gb_error *err);

/* A method of some service, from one message to another. */
typedef struct gbd_procedure {
    const ProtobufCMessageDescriptor *input_type;
    /* Sets `output`; or sets `call.request`, and `conclude` then makes the output of its reply. */
    gbd_errand_fn *begin, *conclude;
    enum {
        GBD_UNARY,
        GBD_FOR_EACH, /* an answer for each of a stream of questions */
        GBD_WATCH,    /* one question, answered again whenever the answer changes */
    } form;
    bool is_open; /* to anybody, with or without a token */
} gbd_procedure;

typedef struct gbd_errand_door {
    gbd_errand_fn *decode; /* `body` to `input`, in the call's request arena; any thread */
    gbd_errand_fn *encode; /* `output` to `encoded`; any thread */
    void (*done)(gbd_errand *errand);
} gbd_errand_door;

struct gbd_errand {
    /* Set by the door, after gbd_errand_init. */
    const gbd_errand_door *door;
    gbd_procedure procedure;
    gb_vec body;
    uint64_t timeout_us;

    gbd_call call;
    void *input; /* gone once a call has started */
    const ProtobufCMessage *output;
    void *state; /* the procedure's own */
    gb_vec encoded;
    const char *log;
    uint64_t charge;
    gbd_chore chore;
    bool is_calling;
    const gb_error *abandoned; /* before its call could start */
    gb_error outcome;
    /* Enough for the call of a small job. */
    alignas(max_align_t) char request_room[2304], reply_room[2048];
};

void gbd_errand_init(gbd_errand *errand, const gbd_errand_door *door);

/* Has its session's client pay for a body of this size, if that is within the limits. */
gb_status gbd_errand_admit(gbd_errand *errand, uint64_t size, gb_error *err);

/* `done` follows, perhaps from within. */
void gbd_errand_start(gbd_errand *errand);

/* Hastens `done`. `why` must last until then. */
void gbd_errand_abandon(gbd_errand *errand, const gb_error *why);

/* Before it has started, or once it is done. */
void gbd_errand_close(gbd_errand *errand);

/* For procedures: a new message that lasts as long as the errand, as its output. NULL when out of
 * memory. */
void *gbd_errand_answer(gbd_errand *errand, const ProtobufCMessageDescriptor *type);
