/* A pipeline checks its jobs with the same code as the daemon, on a descriptor made from the
 * kernel's declarations. */
#include "client/lib/buffer.h"
#include "client/lib/graph.h"
#include "client/lib/pipeline.h"
#include "descriptor/binding.h"

static gb_status describe(gb_pipeline *p, gb_error *err)
{
    Pb__GetKernelRequest get = PB__GET_KERNEL_REQUEST__INIT;
    Pb__Reply *reply;
    gb_bytes definition = {0};
    if (p->options.graph)
        GB_TRY(gb_graph_pack(p->options.graph, &definition, err));
    get.id = gb_unconst(p->kernel);
    get.definition = gb_wire_bytes(definition);
    GB_TRY(
        gb_exchange(p->client, &GB_REQUEST(GET_KERNEL, get_kernel, &get), &p->arena, &reply, err));
    const Pb__KernelInfo *info = reply->get_kernel->kernel;
    Pb__Kernel kernel = PB__KERNEL__INIT;
    kernel.implementations = gb_wire_new_list(&p->arena, &pb__implementation__descriptor, 1);
    kernel.args = info ? gb_arena_zeroed(&p->arena, info->n_args, sizeof(char *)) : NULL;
    if (!kernel.implementations || !kernel.args)
        return gb_out_of_memory(err);
    kernel.implementations[kernel.n_implementations++]->target = PB__IMPLEMENTATION__TARGET__NATIVE;
    for (; kernel.n_args < info->n_args; kernel.n_args++)
        kernel.args[kernel.n_args] = info->args[kernel.n_args]->declaration;
    p->is_graph = info->n_nodes;
    kernel.id = info->id;
    kernel.require = info->require;
    kernel.n_require = info->n_require;
    kernel.batch = info->batch;
    kernel.max_batch = info->max_batch;
    return gb_descriptor_parse(&kernel, &p->arena, &p->descriptor, err);
}

gb_status gb_pipeline_begin(gb_pipeline *p, gb_error *err)
{
    if (!p)
        return gb_out_of_memory(err);
    if (p->error.code != GB_OK)
        return gb_error_copy(err, &p->error);
    if (!p->described)
        GB_TRY(describe(p, err));
    p->described = true;
    return GB_OK;
}

static gb_given given_of(const gb_arg *arg)
{
    if (arg->kind == GB_ARG_SCALAR)
        return (gb_given){arg->name, GB_GIVEN_NUMBER, {arg->type, .natural = arg->value.natural}};
    return (gb_given){arg->name,
                      arg->kind == GB_ARG_OUT ? GB_GIVEN_ROOM : GB_GIVEN_DATA,
                      {0},
                      arg->type,
                      arg->rank,
                      arg->shape,
                      gb_arg_size(arg)};
}

static bool has_arg(const gb_given *given, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(given[i].name, name) == 0)
            return true;
    return false;
}

bool gb_pipeline_is_override(const gb_pipeline *p, const char *name)
{
    return p->is_graph && strchr(name, '.') && !gb_descriptor_param(&p->descriptor, name);
}

gb_status gb_pipeline_check(const gb_pipeline *p, const gb_arg *args, size_t count, gb_error *err)
{
    const gb_descriptor *d = &p->descriptor;
    gb_given given[GB_MAX_PARAMS + 1];
    size_t known = 0;
    bool complete = true; /* no shape is one that only the daemon knows */
    for (const gb_arg *arg = args; arg < args + count && known < GB_COUNT(given); arg++) {
        if (!arg->name || arg->rank > GB_MAX_RANK)
            return gb_fail(err, GB_INVALID_ARGUMENT,
                           "an argument has no name, or too many dimensions");
        complete &= arg->storage != GB_IN_NAMED_BUFFER;
        if ((arg->storage == GB_BY_VALUE || arg->storage == GB_IN_BUFFER) &&
            !gb_pipeline_is_override(p, arg->name))
            given[known++] = given_of(arg);
    }
    for (const gb_param *param = d->params; param < d->params + d->param_count; param++)
        complete &=
            !(param->default_buffer || param->default_data) || has_arg(given, known, param->name);
    const gb_given *matched[GB_MAX_PARAMS];
    gb_any_binding room;
    return complete ? gb_bind(d, given, known, matched,
                              &(gb_binding){room.variables, room.words, false}, err)
                    : gb_match(d, given, known, matched, err);
}
