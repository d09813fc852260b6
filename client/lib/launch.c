/* Raw source as a job: a descriptor is drafted from the arguments, and goes with the request.
 *
 * Only what a compiler needs is fixed in it. Array sizes and thread counts are arguments, so that
 * launches of other sizes find the same program in the daemon's cache. */
#include <inttypes.h>

#include "base/text.h"
#include "client/lib/buffer.h"
#include "client/lib/client.h"
#include "descriptor/kernel_file.h"

enum {
    USUAL_GROUP = 256,
    MOST_SIZES = 7, /* threads, offsets and shared memory */
};

typedef struct launcher {
    gb_source_launch launch;
    gb_target target;
    gb_arena arena;
    gb_draft draft;
    gb_arg args[GB_MAX_PARAMS + MOST_SIZES];
    size_t count;
} launcher;

static gb_status set(launcher *l, gb_target target, const char *key, const char *value,
                     gb_error *err)
{
    return value ? gb_draft_set(&l->draft, target, key, value, err) : gb_out_of_memory(err);
}

static const char *declare(gb_arena *arena, const gb_arg *arg)
{
    const char *type = gb_type_name(arg->type);
    switch (arg->kind) {
    case GB_ARG_SCALAR:
        return gb_arena_printf(arena, "%s: %s", arg->name, gb_type_name(arg->exact_type));
    case GB_ARG_VALUE:
    case GB_ARG_LOCAL:
        return gb_arena_printf(arena, "%s: %s u8[%" PRIu64 "]", arg->name,
                               arg->kind == GB_ARG_LOCAL ? "local" : "value", arg->shape[0]);
    case GB_ARG_IN: /* kernels that were written for a host program use inputs as scratch */
        return gb_arena_printf(arena, "%s: in %s[*]%s", arg->name, type,
                               arg->storage == GB_BY_VALUE ? " = copy" : "");
    default:
        return gb_arena_printf(arena, "%s: %s %s[*]", arg->name,
                               arg->kind == GB_ARG_OUT ? "out" : "inout", type);
    }
}

static gb_status add_argument(launcher *l, gb_arg arg, size_t index, gb_error *err)
{
    if (arg.storage != GB_BY_VALUE && arg.storage != GB_IN_BUFFER)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "argument %zu is a named buffer; open that, and pass it with gb_at",
                       index + 1);
    if (!arg.name && !(arg.name = gb_arena_printf(&l->arena, "arg%zu", index + 1)))
        return gb_out_of_memory(err);
    if (arg.kind != GB_ARG_LOCAL)
        l->args[l->count++] = arg;
    return set(l, GB_TARGET_NONE, "arg", declare(&l->arena, &arg), err);
}

/* Sets a key to a parameter for each size. */
static gb_status add_sizes(launcher *l, const char *key, const uint64_t *sizes, size_t rank,
                           gb_error *err)
{
    const char *list = "";
    for (size_t i = 0; i < rank && list; i++) {
        const char *name = gb_arena_printf(&l->arena, "%s_%c", key, "xyz"[i]);
        GB_TRY(set(l, GB_TARGET_NONE, "param",
                   name ? gb_arena_printf(&l->arena, "%s: u64", name) : NULL, err));
        l->args[l->count++] = gb_u64(name, sizes[i]);
        list = gb_arena_printf(&l->arena, "%s%s%s", list, i ? "," : "", name);
    }
    return set(l, l->target, key, list, err);
}

static gb_status add_group(launcher *l, gb_error *err)
{
    const gb_source_launch *launch = &l->launch;
    uint64_t group[3] = {launch->group[0], GB_MAX(launch->group[1], 1),
                         GB_MAX(launch->group[2], 1)};
    /* One that divides the threads, since the kernel may not check its bounds. */
    for (uint64_t width = USUAL_GROUP; !group[0] && l->target == GB_TARGET_CUDA; width--)
        group[0] = launch->threads[0] % width ? 0 : width;
    const char *list = "";
    for (size_t i = 0; i < GB_MIN(launch->rank, GB_COUNT(group)) && list; i++)
        list = gb_arena_printf(&l->arena, "%s%s%" PRIu64, list, i ? "," : "", group[i]);
    return group[0] ? set(l, l->target, "group", list, err) : GB_OK;
}

static gb_status add_source(launcher *l, gb_error *err)
{
    const gb_source_launch *launch = &l->launch;
    if (!launch->path || !gb_text_is_set(launch->entry) || launch->rank < 1 || launch->rank > 3)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "a launch needs a path, an entry, and threads in 1 to 3 dimensions");
    if (!(l->target = gb_target_of_path(launch->path)))
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s ends in neither .cl nor .cu", launch->path);
    size_t length = GB_MIN(gb_text_name_length(launch->entry), GB_LONGEST_ID);
    const char *id = gb_arena_strndup(&l->arena, launch->entry, length);
    id = id && gb_check_id("", id, NULL) == GB_OK ? id : "launch";
    GB_TRY(set(l, GB_TARGET_NONE, "id", id, err));
    GB_TRY(set(l, l->target, "entry", launch->entry, err));
    GB_TRY(set(l, l->target, "options", launch->options ? launch->options : "", err));
    GB_TRY(
        gb_source_read(launch->path, launch->text, gb_read_from_disk, &l->draft, l->target, err));
    return gb_includes_read(launch->path, gb_read_from_disk, &l->draft, l->target, err);
}

static gb_status define(launcher *l, const gb_arg *args, size_t count, gb_bytes *packed,
                        gb_error *err)
{
    const gb_source_launch *launch = &l->launch;
    if (count > GB_MAX_PARAMS - MOST_SIZES)
        return gb_fail(err, GB_INVALID_ARGUMENT, "a launch has at most %d arguments",
                       GB_MAX_PARAMS - MOST_SIZES);
    GB_TRY(add_source(l, err));
    for (size_t i = 0; i < count; i++)
        GB_TRY(add_argument(l, args[i], i, err));
    GB_TRY(add_sizes(l, "threads", launch->threads, launch->rank, err));
    GB_TRY(add_group(l, err));
    if (launch->offset[0] || launch->offset[1] || launch->offset[2])
        GB_TRY(add_sizes(l, "offset", launch->offset, launch->rank, err));
    if (launch->shared)
        GB_TRY(add_sizes(l, "shared", &launch->shared, 1, err));
    GB_TRY(gb_draft_finish(&l->draft, err));
    packed->data = gb_wire_pack(&l->arena, &l->draft.kernel.base, &packed->size);
    return packed->data ? GB_OK : gb_out_of_memory(err);
}

gb_status gb_launch_source(gb_client *client, const gb_source_launch *launch, const gb_arg *args,
                           size_t count, const gb_run_options *options, gb_result **result,
                           gb_error *err)
{
    launcher l = {0};
    gb_bytes packed;
    if (result)
        *result = NULL;
    GB_TRY(gb_options_read(&l.launch, sizeof l.launch, launch, err));
    gb_draft_init(&l.draft, &l.arena);
    gb_status status = define(&l, args, count, &packed, err);
    if (status == GB_OK)
        status = gb_run_defined(client, packed, &(gb_job){NULL, l.args, l.count}, 1, options,
                                result, err);
    gb_arena_free(&l.arena);
    return status;
}
