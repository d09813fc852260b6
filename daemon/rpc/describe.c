/* The methods that describe kernels. */
#include "daemon/rpc/describe.h"

#include "daemon/rpc/call.h"
#include "daemon/rpc/status.h"
#include "daemon/sched/scheduler.h"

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

static void write_fallback(gbd_kernel *kernel, Pb__KernelInfo *info)
{
    const gb_descriptor *d = &kernel->descriptor;
    gbd_device *found = NULL;
    for (unsigned i = 0; i < gbd_device_count(); i++) {
        gbd_device *device = gbd_device_at(i);
        if (!device->facts.is_gpu && gbd_is_permitted(kernel, device) &&
            (!found || device->facts.target == GB_TARGET_NATIVE))
            found = device;
    }
    gb_choice allowed =
        d->criteria.fallback ? d->criteria.fallback : gbd_settings->placement.fallback;
    bool has_cpu_code = d->implementations[GB_TARGET_NATIVE] ||
                        d->implementations[GB_TARGET_OPENCL] ||
                        d->implementations[GB_TARGET_OPENCL_CPU];
    if (found && allowed != GB_CHOICE_NO)
        info->cpu_fallback = found->id;
    else
        info->no_cpu_fallback =
            gb_unconst(allowed == GB_CHOICE_NO ? "fallback is turned off"
                       : has_cpu_code          ? "no CPU device here may run it"
                                               : "it has no native or OpenCL implementation");
}

static bool write_builds(gb_arena *arena, gbd_kernel *kernel, Pb__KernelInfo *info)
{
    static const char *const STATES[] = {"cold", "building", "ready", "failed"};
    info->builds = gb_wire_new_list(arena, &pb__kernel_info__build__descriptor, gbd_device_count());
    for (unsigned i = 0; info->builds && i < gbd_device_count(); i++) {
        gbd_device *device = gbd_device_at(i);
        if (gbd_kernel_implementation(kernel, &device->facts)) {
            Pb__KernelInfo__Build *build = info->builds[info->n_builds++];
            build->device = device->id;
            build->state = gb_unconst(STATES[gbd_station_of(kernel, device)->state]);
        }
    }
    return info->builds;
}

static gb_status write_info(gb_arena *arena, const gbd_entry *entry, Pb__KernelInfo *info,
                            gb_error *err)
{
    gbd_kernel *kernel = gbd_entry_kernel(entry);
    const gb_descriptor *d = &kernel->descriptor;
    info->id = gb_unconst(d->id);
    info->summary = gb_unconst(d->summary);
    info->origin = gb_unconst(gbd_origin_name(gbd_entry_origin(entry)));
    info->version = gb_arena_strndup(arena, gb_hash_show(kernel->hash).text, 12);
    if (d->batch >= 0)
        info->batch = gb_unconst(d->scope.names[d->batch]);
    info->max_batch = d->max_batch == UINT64_MAX ? 0 : d->max_batch;
    info->timeout_us = d->timeout / GB_US;
    info->active = kernel->actor->active;
    info->jobs = gbd_counts_to_wire(arena, &kernel->actor->counts, kernel->actor->mailbox.jobs);
    write_fallback(kernel, info);
    if (!info->version || !info->jobs || !write_signature(arena, d, info) ||
        !write_builds(arena, kernel, info))
        return gb_out_of_memory(err);
    return GB_OK;
}

gb_status gbd_describe(gb_arena *arena, const char *id, Pb__KernelInfo **info, gb_error *err)
{
    const gbd_entry *entry = gbd_catalog_find(id, err);
    if (!entry)
        return GB_NOT_FOUND;
    *info = gb_wire_new(arena, &pb__kernel_info__descriptor);
    return *info ? write_info(arena, entry, *info, err) : gb_out_of_memory(err);
}

gb_status gbd_rpc_get_kernel(gbd_call *call, gb_error *err)
{
    return gbd_describe(&call->arena, call->request->get_kernel->id,
                        &call->reply.get_kernel->kernel, err);
}

gb_status gbd_rpc_list_kernels(gbd_call *call, gb_error *err)
{
    Pb__ListKernelsReply *reply = call->reply.list_kernels;
    const gbd_entry *entries = gbd_catalog_entries(&reply->n_kernels);
    reply->kernels = gb_wire_new_list(&call->arena, &pb__kernel_info__descriptor, reply->n_kernels);
    if (!reply->kernels)
        return gb_out_of_memory(err);
    for (size_t i = 0; i < reply->n_kernels; i++)
        GB_TRY(write_info(&call->arena, &entries[i], reply->kernels[i], err));
    return GB_OK;
}
