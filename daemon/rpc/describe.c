/* The methods that describe kernels. */
#include "daemon/rpc/describe.h"

#include "base/text.h"
#include "daemon/catalog/passing.h"
#include "daemon/rpc/call.h"
#include "daemon/rpc/status.h"
#include "daemon/sched/choice.h"

static bool write_texts(gb_arena *arena, const gb_expr *list, size_t count, char ***texts,
                        size_t *text_count)
{
    bool written = true;
    for (size_t i = 0; written && i < count; i++)
        written = gb_arena_push_string(arena, texts, text_count, list[i].text);
    return written;
}

static bool write_signature(gb_arena *arena, const gb_descriptor *d, Pb__KernelInfo *info)
{
    info->n_args = d->param_count;
    info->args = gb_wire_new_list(arena, &pb__parameter__descriptor, d->param_count);
    bool written = info->args;
    for (unsigned i = 0; written && i < d->param_count; i++) {
        const gb_param *param = &d->params[i];
        Pb__Parameter *wire = info->args[i];
        wire->name = gb_unconst(param->name);
        wire->use = gb_unconst(gb_use_name(param->use));
        wire->type = (Pb__Type)param->type;
        wire->batched = param->batched;
        wire->declaration = gb_unconst(param->declaration);
        written = write_texts(arena, param->shape, param->rank, &wire->shape, &wire->n_shape);
    }
    for (gb_target target = GB_TARGET_NATIVE; written && target < GB_TARGETS; target++)
        written = !d->implementations[target] ||
                  gb_arena_push_string(arena, &info->implementations, &info->n_implementations,
                                       gb_target_name(target));
    return written && write_texts(arena, d->requirements, d->requirement_count, &info->require,
                                  &info->n_require);
}

static const char *why_no_fallback(gbd_kernel *kernel)
{
    for (unsigned i = 0; i < gbd_device_count(); i++) {
        const char *reason = gbd_device_candidate(gbd_device_at(i), kernel, 0, 0).unsupported;
        if (reason && !gbd_device_at(i)->facts.is_gpu)
            return reason;
    }
    return "no CPU device here has code for it and may run it";
}

/* Native code, else OpenCL C, else CUDA C. */
static void write_fallback(gbd_kernel *kernel, Pb__KernelInfo *info)
{
    const gb_descriptor *d = &kernel->descriptor;
    gbd_device *found = NULL;
    int best = 0;
    for (unsigned i = 0; i < gbd_device_count(); i++) {
        gbd_device *device = gbd_device_at(i);
        int merit = gbd_device_candidate(device, kernel, 0, 0).emulates ? 1
                    : device->facts.target == GB_TARGET_NATIVE          ? 3
                                                                        : 2;
        if (!device->facts.is_gpu && gbd_is_permitted(kernel, device) && merit > best) {
            found = device;
            best = merit;
        }
    }
    gb_choice allowed =
        d->criteria.fallback ? d->criteria.fallback : gbd_settings->placement.fallback;
    if (found && allowed != GB_CHOICE_NO)
        info->cpu_fallback = found->id;
    else
        info->no_cpu_fallback = gb_unconst(allowed == GB_CHOICE_NO ? "fallback is turned off"
                                                                   : why_no_fallback(kernel));
}

/* That of the first part that is not built; NULL if one has no code for the device. */
static const char *build_state(const gbd_kernel *kernel, const gbd_device *device)
{
    static const char *const STATES[] = {"cold", "building", "ready", "failed", "unsupported"};
    gbd_build_state state = GBD_BUILT;
    for (unsigned i = 0; i < kernel->part_count; i++) {
        if (!gbd_kernel_implementation(kernel->parts[i], &device->facts))
            return NULL;
        state = state == GBD_BUILT ? gbd_station_of(kernel->parts[i], device)->state : state;
    }
    return STATES[state];
}

static bool write_builds(gb_arena *arena, gbd_kernel *kernel, Pb__KernelInfo *info)
{
    info->builds = gb_wire_new_list(arena, &pb__kernel_info__build__descriptor, gbd_device_count());
    for (unsigned i = 0; info->builds && i < gbd_device_count(); i++) {
        gbd_device *device = gbd_device_at(i);
        const char *state = build_state(kernel, device);
        if (state && !gb_text_has_word(device->facts.capabilities, "cpu-debugging")) {
            Pb__KernelInfo__Build *build = info->builds[info->n_builds++];
            build->device = device->id;
            build->state = gb_unconst(state);
        }
    }
    return info->builds;
}

static bool write_node(gb_arena *arena, const gb_graph_model *graph, const gb_node *node,
                       Pb__KernelInfo__Node *wire)
{
    wire->name = gb_unconst(node->name);
    wire->op = gb_unconst(gb_op_name(node->op));
    wire->kernel = gb_unconst(node->kernel ? node->kernel->id : "");
    wire->within = gb_unconst(node->depth ? graph->nodes[node->within].name : "");
    bool written = true;
    for (unsigned i = 0; written && i < node->after.count; i++)
        written = gb_arena_push_string(arena, &wire->after, &wire->n_after,
                                       graph->nodes[node->after.items[i]].name);
    for (unsigned i = 0; written && node->op != GB_OP_REPEAT && i < node->touch_count; i++) {
        gb_touch touch = node->touches[i];
        const char *name = graph->buffers[touch.buffer].name;
        written =
            !name ||
            ((!touch.reads || gb_arena_push_string(arena, &wire->reads, &wire->n_reads, name)) &&
             (!touch.writes || gb_arena_push_string(arena, &wire->writes, &wire->n_writes, name)));
    }
    return written;
}

static gb_status write_nodes(gb_arena *arena, const gb_graph_model *graph, Pb__KernelInfo *info,
                             gb_error *err)
{
    info->n_nodes = graph->node_count;
    info->nodes = gb_wire_new_list(arena, &pb__kernel_info__node__descriptor, info->n_nodes);
    bool written = info->nodes;
    for (unsigned i = 0; written && i < graph->node_count; i++)
        written = write_node(arena, graph, &graph->nodes[i], info->nodes[i]);
    return written ? GB_OK : gb_out_of_memory(err);
}

static gb_status write_info(gb_arena *arena, gbd_kernel *kernel, const char *origin,
                            Pb__KernelInfo *info, gb_error *err)
{
    const gb_descriptor *d = &kernel->descriptor;
    info->id = gb_unconst(d->id);
    info->summary = gb_unconst(d->summary);
    info->origin = gb_unconst(origin);
    info->version = gb_arena_strndup(arena, gb_hash_show(kernel->hash).text, 12);
    if (d->batch >= 0)
        info->batch = gb_unconst(d->scope.names[d->batch]);
    info->max_batch = d->max_batch == UINT64_MAX ? 0 : d->max_batch;
    info->timeout_us = d->timeout / GB_US;
    info->active = kernel->actor->active;
    info->jobs = gbd_counts_to_wire(arena, &kernel->actor->counts, kernel->actor->mailbox.jobs);
    write_fallback(kernel, info);
    if (!info->version || !info->jobs || !write_signature(arena, d, info) ||
        (kernel->is_graph &&
         !gb_arena_push_string(arena, &info->implementations, &info->n_implementations, "graph")) ||
        !write_builds(arena, kernel, info))
        return gb_out_of_memory(err);
    return GB_OK;
}

static gb_status describe(gb_arena *arena, gbd_kernel *kernel, const char *origin,
                          Pb__KernelInfo **info, gb_error *err)
{
    if (!(*info = gb_wire_new(arena, &pb__kernel_info__descriptor)))
        return gb_out_of_memory(err);
    GB_TRY(write_info(arena, kernel, origin, *info, err));
    return kernel->graph ? write_nodes(arena, kernel->graph, *info, err) : GB_OK;
}

static const char *origin_of(const gbd_entry *entry)
{
    return gbd_origin_name(gbd_entry_origin(entry));
}

gb_status gbd_describe(gb_arena *arena, const char *id, Pb__KernelInfo **info, gb_error *err)
{
    gbd_kernel *kernel;
    GB_TRY(gbd_catalog_resolve(id, &kernel, err));
    return describe(arena, kernel, origin_of(gbd_catalog_find(id, NULL)), info, err);
}

gb_status gbd_rpc_get_kernel(gbd_call *call, gb_error *err)
{
    const Pb__GetKernelRequest *request = call->request->get_kernel;
    Pb__KernelInfo **info = &call->reply.get_kernel->kernel;
    if (!request->definition.len)
        return gbd_describe(&call->arena, request->id, info, err);
    gbd_kernel *kernel;
    GB_TRY(gbd_passing_resolve((gb_bytes){request->definition.data, request->definition.len},
                               call->session->client, &kernel, err));
    return describe(&call->arena, kernel, "request", info, err);
}

gb_status gbd_rpc_list_kernels(gbd_call *call, gb_error *err)
{
    Pb__ListKernelsReply *reply = call->reply.list_kernels;
    const gbd_entry *entries = gbd_catalog_entries(&reply->n_kernels);
    reply->kernels = gb_wire_new_list(&call->arena, &pb__kernel_info__descriptor, reply->n_kernels);
    if (!reply->kernels)
        return gb_out_of_memory(err);
    for (size_t i = 0; i < reply->n_kernels; i++) {
        /* A graph that does not link is listed without its arguments. */
        gbd_kernel *kernel = gbd_entry_kernel(&entries[i]);
        gbd_catalog_resolve(kernel->descriptor.id, &kernel, &(gb_error){0});
        GB_TRY(write_info(&call->arena, kernel, origin_of(&entries[i]), reply->kernels[i], err));
    }
    return GB_OK;
}
