#include "daemon/web/errand.h"

#include "base/units.h"

/* Those that anybody may call have tiny requests. */
#define LARGEST_OPEN_BODY (4 * GB_KIB)

static void pay(gbd_errand *e, uint64_t size)
{
    if (e->charge != size) {
        gbd_client_refund(e->call.session->client, (gbd_usage){0, e->charge});
        gbd_client_charge(e->call.session->client, (gbd_usage){0, e->charge = size});
    }
}

static void encode(gbd_chore *chore)
{
    gbd_errand *e = GB_OWNER(chore, gbd_errand, chore);
    e->outcome.code = e->door->encode(e, &e->outcome);
}

static void finish(gbd_chore *chore)
{
    gbd_errand *e = GB_OWNER(chore, gbd_errand, chore);
    e->door->done(e);
}

static void wrap_up(gbd_errand *e, gb_status status)
{
    e->outcome.code = status;
    if (status == GB_OK) /* text takes far longer than a copy */
        gbd_chore_start(&e->chore, 8 * e->call.reply_bytes, encode, finish);
    else
        e->door->done(e);
}

static void on_reply(gbd_call *call)
{
    gbd_errand *e = GB_OWNER(call, gbd_errand, call);
    const Pb__Error *error = call->reply.error;
    e->is_calling = false;
    e->log = error ? error->log : NULL;
    wrap_up(e,
            error ? gb_error_from_wire(error, &e->outcome) : e->procedure.conclude(e, &e->outcome));
}

void gbd_errand_init(gbd_errand *e, const gbd_errand_door *door)
{
    memset(e, 0, offsetof(gbd_errand, outcome.message) + 1);
    e->door = door;
    e->call.respond = on_reply;
    e->call.fd = -1;
    e->call.request_arena = gb_arena_in(e->request_room, sizeof e->request_room);
    e->call.arena = gb_arena_in(e->reply_room, sizeof e->reply_room);
    e->call.outlasts_drain = true; /* these doors turn a client away before they take its request */
}

gb_status gbd_errand_admit(gbd_errand *e, uint64_t size, gb_error *err)
{
    uint64_t limit = e->procedure.is_open ? LARGEST_OPEN_BODY : gbd_settings->limits.message;
    if (size > limit)
        return gb_fail(err, GB_RESOURCE_EXHAUSTED, "a message of %s is over the limit of %s",
                       gb_show_size(size).text, gb_show_size(limit).text);
    if (size > e->charge) {
        GB_TRY(gbd_client_check(e->call.session->client, (gbd_usage){0, size - e->charge}, err));
        pay(e, size);
    }
    return GB_OK;
}

static void decode(gbd_chore *chore)
{
    gbd_errand *e = GB_OWNER(chore, gbd_errand, chore);
    e->outcome.code =
        e->body.failed ? gb_out_of_memory(&e->outcome) : e->door->decode(e, &e->outcome);
    gb_vec_free(&e->body);
}

static void serve(gbd_chore *chore)
{
    gbd_errand *e = GB_OWNER(chore, gbd_errand, chore);
    pay(e, 0);
    gb_status status = e->abandoned ? gb_error_copy(&e->outcome, e->abandoned) : e->outcome.code;
    if (status == GB_OK)
        status = e->procedure.begin(e, &e->outcome);
    if (status != GB_OK || !e->call.request) {
        wrap_up(e, status);
        return;
    }
    e->is_calling = true;
    gbd_call_start(&e->call);
}

void gbd_errand_start(gbd_errand *e)
{
    gbd_chore_start(&e->chore, 8 * e->body.size, decode, serve);
}

void gbd_errand_abandon(gbd_errand *e, const gb_error *why)
{
    e->abandoned = why;
    if (e->is_calling && e->call.abandon)
        e->call.abandon(&e->call, why);
}

void gbd_errand_close(gbd_errand *e)
{
    pay(e, 0);
    gbd_call_close(&e->call);
    gb_vec_free(&e->body);
    gb_vec_free(&e->encoded);
}

void *gbd_errand_answer(gbd_errand *e, const ProtobufCMessageDescriptor *type)
{
    void *message = gb_wire_new(&e->call.arena, type);
    e->output = message;
    return message;
}
