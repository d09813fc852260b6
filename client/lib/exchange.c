/* What most of the library's calls are made of, on top of its core. */
#include "client/lib/client.h"

const char *gb_version(void)
{
    return GB_VERSION;
}

gb_status gb_options_read(void *to, size_t size, const void *from, gb_error *err)
{
    memset(to, 0, size);
    if (!from)
        return GB_OK;
    size_t given = *(const size_t *)from;
    if (given < sizeof given)
        return gb_fail(err, GB_INVALID_ARGUMENT, "set the options' `size` to their sizeof");
    memcpy(to, from, GB_MIN(size, given));
    return GB_OK;
}

gb_status gb_exchange(gb_client *client, Pb__Request *request, gb_arena *arena, Pb__Reply **reply,
                      gb_error *err)
{
    *reply = NULL;
    gb_call *call = gb_call_new(client);
    if (!call)
        return gb_out_of_memory(err);
    call->arena = *arena;
    gb_status status = gb_call_start(call, request, false, err);
    if (status == GB_OK)
        status = gb_call_complete(call, err);
    *reply = call->reply;
    *arena = call->arena;
    call->arena = (gb_arena){0};
    gb_call_free(call);
    return status;
}

gb_status gb_command(gb_client *client, Pb__Request *request, gb_error *err)
{
    gb_arena arena = {0};
    Pb__Reply *reply;
    gb_status status = gb_exchange(client, request, &arena, &reply, err);
    gb_arena_free(&arena);
    return status;
}
