/* Bytes from a client: the frame, the Request, and the whole service up to placement. */
#include <stdlib.h>

#include "daemon/catalog/sources.h"
#include "daemon/rpc/call.h"
#include "daemon/service/buffers.h"
#include "proto/frame.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/codecs.h"

static gbd_session session;
static unsigned answers;

static void start_service(void)
{
    gbd_config *config;
    gbd_client *client;
    gbd_reading reading = {0};
    if (gbd_config_load(&(gbd_config_source){0}, &config, NULL) || gbd_loop_open(NULL))
        abort();
    config->limits.connection.bytes = 16 * GB_MIB;
    gbd_settings = config;
    gbd_read_built_in(&reading);
    gbd_reading_install(&reading, GBD_BUILT_IN);
    if (gbd_client_open("fuzzer", GBD_ROLE_RUN, &client, NULL))
        abort();
    gbd_session_init(&session, client);
}

static void respond(gbd_call *call)
{
    answers++;
    gb_wire_pack(&call->arena, &call->reply.base, &(size_t){0});
}

/* The run role is refused before the kernel is looked at. */
static void parse_kernel(gb_arena *arena, const Pb__Request *request)
{
    if (request->method_case == PB__REQUEST__METHOD_ADD_KERNEL && request->add_kernel->kernel)
        gb_descriptor_parse(request->add_kernel->kernel, arena, &(gb_descriptor){0}, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!session.client)
        start_service();
    gb_frame_parse(&gb_framing_ipc, data, size, &(gb_frame){0});
    gbd_call call = {.session = &session, .respond = respond, .fd = -1};
    Pb__Request *request;
    if (!decoders_agree((gb_bytes){data, size}))
        abort();
    if (gb_request_unpack(&call.request_arena, (gb_bytes){data, size}, &request, NULL) == GB_OK) {
        call.request = request;
        parse_kernel(&call.arena, call.request);
        answers = 0;
        gbd_call_start(&call);
        do
            uv_run(gbd_loop(), UV_RUN_NOWAIT);
        while (!answers);
        if (answers != 1)
            abort();
    }
    gbd_call_close(&call);
    gbd_handles_close(session.client);
    if (gbd_total_usage().jobs || gbd_total_usage().bytes)
        abort();
    return 0;
}
