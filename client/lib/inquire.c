/* What the daemon knows of kernels and devices, as the public structs show it. */

#include "client/lib/client.h"
#include "client/lib/graph.h"

/* A public struct that lives in, and carries, the arena of the reply that it points into. */
typedef struct answer {
    gb_arena arena;
    union {
        gb_kernel_info kernel;
        gb_device_list devices;
    };
} answer;

static void free_answer(const answer *self)
{
    gb_arena arena = self->arena;
    gb_arena_free(&arena);
}

static gb_status ask(gb_client *client, Pb__Request *request,
                     bool (*read)(const Pb__Reply *, gb_arena *, answer *), answer **out,
                     gb_error *err)
{
    gb_arena arena = {0};
    Pb__Reply *reply;
    gb_status status = gb_exchange(client, request, &arena, &reply, err);
    *out = status == GB_OK ? gb_arena_alloc(&arena, sizeof **out) : NULL;
    if (*out && read(reply, &arena, *out)) {
        (*out)->arena = arena;
        return GB_OK;
    }
    gb_arena_free(&arena);
    return status == GB_OK ? gb_out_of_memory(err) : status;
}

static bool read_kernel(const Pb__Reply *reply, gb_arena *arena, answer *out)
{
    const Pb__KernelInfo *wire = reply->get_kernel->kernel;
    if (!wire)
        return false;
    gb_parameter *items = gb_arena_zeroed(arena, wire->n_args, sizeof *items);
    const gb_parameter **list = gb_arena_zeroed(arena, wire->n_args, sizeof(void *));
    for (size_t i = 0; items && list && i < wire->n_args; i++) {
        const Pb__Parameter *arg = wire->args[i];
        items[i] = (gb_parameter){arg->name,
                                  arg->use,
                                  (gb_type)arg->type,
                                  arg->n_shape,
                                  (const char *const *)arg->shape,
                                  arg->batched};
        list[i] = &items[i];
    }
    out->kernel = (gb_kernel_info){wire->id, wire->summary, wire->version, wire->n_args, list};
    return items && list;
}

gb_status gb_describe_kernel(gb_client *client, const char *id, const gb_kernel_info **info,
                             gb_error *err)
{
    Pb__GetKernelRequest get = PB__GET_KERNEL_REQUEST__INIT;
    get.id = gb_unconst(id);
    answer *self;
    *info = NULL;
    GB_TRY(ask(client, &GB_REQUEST(GET_KERNEL, get_kernel, &get), read_kernel, &self, err));
    *info = &self->kernel;
    return GB_OK;
}

gb_status gb_check_graph(gb_client *client, gb_graph *graph, const gb_kernel_info **info,
                         gb_error *err)
{
    Pb__GetKernelRequest get = PB__GET_KERNEL_REQUEST__INIT;
    gb_bytes definition;
    answer *self;
    if (info)
        *info = NULL;
    GB_TRY(gb_graph_pack(graph, &definition, err));
    get.definition = gb_wire_bytes(definition);
    GB_TRY(ask(client, &GB_REQUEST(GET_KERNEL, get_kernel, &get), read_kernel, &self, err));
    if (info)
        *info = &self->kernel;
    else
        free_answer(self);
    return GB_OK;
}

void gb_kernel_info_free(const gb_kernel_info *info)
{
    if (info)
        free_answer(GB_OWNER(gb_unconst(info), answer, kernel));
}

static bool read_devices(const Pb__Reply *reply, gb_arena *arena, answer *out)
{
    size_t count = reply->list_devices->n_devices;
    gb_device_info *items = gb_arena_zeroed(arena, count, sizeof *items);
    const gb_device_info **list = gb_arena_zeroed(arena, count, sizeof(void *));
    for (size_t i = 0; items && list && i < count; i++) {
        const Pb__Device *wire = reply->list_devices->devices[i];
        items[i] = (gb_device_info){.id = wire->id,
                                    .provider = wire->provider,
                                    .backend = wire->backend,
                                    .name = wire->name,
                                    .state = wire->state,
                                    .is_gpu = strcmp(wire->kind, "gpu") == 0,
                                    .memory_bytes = wire->memory_bytes,
                                    .capability_count = wire->n_capabilities,
                                    .capabilities = (const char *const *)wire->capabilities};
        list[i] = &items[i];
    }
    out->devices = (gb_device_list){count, list};
    return items && list;
}

gb_status gb_list_devices(gb_client *client, const gb_device_list **list, gb_error *err)
{
    Pb__ListDevicesRequest get = PB__LIST_DEVICES_REQUEST__INIT;
    answer *self;
    *list = NULL;
    GB_TRY(ask(client, &GB_REQUEST(LIST_DEVICES, list_devices, &get), read_devices, &self, err));
    *list = &self->devices;
    return GB_OK;
}

void gb_device_list_free(const gb_device_list *list)
{
    if (list)
        free_answer(GB_OWNER(gb_unconst(list), answer, devices));
}
