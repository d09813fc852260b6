/* The builder of kernel descriptors, and the calls that change the catalog. */
#include <stdlib.h>

#include "base/text.h"
#include "client/lib/client.h"
#include "descriptor/draft.h"

struct gb_kernel {
    gb_arena arena;
    gb_draft draft;
    gb_target latest;
    gb_error error; /* the first */
    const char *log;
};

gb_kernel *gb_kernel_new(const char *id)
{
    gb_kernel *kernel = calloc(1, sizeof *kernel);
    if (kernel)
        gb_draft_init(&kernel->draft, &kernel->arena);
    gb_kernel_set(kernel, "id", id);
    return kernel;
}

void gb_kernel_free(gb_kernel *kernel)
{
    if (kernel)
        gb_arena_free(&kernel->arena);
    free(kernel);
}

static bool can_take(gb_kernel *kernel, bool complete)
{
    if (!kernel || kernel->error.code != GB_OK)
        return false;
    if (!complete)
        gb_error_format(&kernel->error, GB_INVALID_ARGUMENT, false,
                        "the kernel builder was given NULL");
    return complete;
}

void gb_kernel_set(gb_kernel *kernel, const char *key, const char *value)
{
    if (!can_take(kernel, key && value))
        return;
    const char *rest = gb_text_after(key, "placement.");
    if (rest) {
        gb_criteria_set(&kernel->draft.criteria, &kernel->arena, rest, value, &kernel->error);
        return;
    }
    for (gb_target target = GB_TARGET_NATIVE; target < GB_TARGETS; target++) {
        rest = gb_text_after(key, gb_target_name(target));
        if (rest && *rest == '.') {
            gb_draft_set(&kernel->draft, target, rest + 1, value, &kernel->error);
            return;
        }
    }
    gb_draft_set(&kernel->draft, GB_TARGET_NONE, key, value, &kernel->error);
}

void gb_kernel_arg(gb_kernel *kernel, const char *declaration)
{
    gb_kernel_set(kernel, "arg", declaration);
}

static void add_source(gb_kernel *kernel, gb_target target, const char *name, gb_bytes content)
{
    if (!can_take(kernel, content.data))
        return;
    kernel->latest = target;
    gb_draft_set_source(&kernel->draft, target, (gb_source_file){name, content}, &kernel->error);
}

static gb_bytes text_of(const char *text)
{
    return (gb_bytes){text, text ? strlen(text) : 0};
}

void gb_kernel_opencl(gb_kernel *kernel, const char *source)
{
    add_source(kernel, GB_TARGET_OPENCL, "kernel.cl", text_of(source));
}

void gb_kernel_cuda(gb_kernel *kernel, const char *source)
{
    add_source(kernel, GB_TARGET_CUDA, "kernel.cu", text_of(source));
}

void gb_kernel_native(gb_kernel *kernel, const void *library, size_t size)
{
    add_source(kernel, GB_TARGET_NATIVE, "kernel.so", (gb_bytes){library, size});
}

void gb_kernel_include(gb_kernel *kernel, const char *name, const char *source)
{
    if (!can_take(kernel, name && source))
        return;
    if (kernel->latest == GB_TARGET_NONE)
        gb_error_format(&kernel->error, GB_INVALID_ARGUMENT, false,
                        "the header %s comes before any source", name);
    else
        gb_draft_add_include(&kernel->draft, kernel->latest,
                             (gb_source_file){name, text_of(source)}, &kernel->error);
}

const char *gb_kernel_log(const gb_kernel *kernel)
{
    return kernel && kernel->log ? kernel->log : "";
}

gb_status gb_add_kernel(gb_client *client, gb_kernel *kernel, gb_error *err)
{
    if (!kernel)
        return gb_out_of_memory(err);
    if (kernel->error.code != GB_OK)
        return gb_error_copy(err, &kernel->error);
    GB_TRY(gb_draft_finish(&kernel->draft, err));
    Pb__AddKernelRequest add = PB__ADD_KERNEL_REQUEST__INIT;
    add.kernel = &kernel->draft.kernel;
    Pb__Reply *reply;
    gb_status status =
        gb_exchange(client, &GB_REQUEST(ADD_KERNEL, add_kernel, &add), &kernel->arena, &reply, err);
    kernel->log = reply && reply->error ? reply->error->log : NULL;
    return status;
}

gb_status gb_warm_kernel(gb_client *client, const char *id, gb_error *err)
{
    Pb__WarmKernelRequest warm = PB__WARM_KERNEL_REQUEST__INIT;
    warm.id = gb_unconst(id);
    return gb_command(client, &GB_REQUEST(WARM_KERNEL, warm_kernel, &warm), err);
}

gb_status gb_remove_kernel(gb_client *client, const char *id, gb_error *err)
{
    Pb__RemoveKernelRequest remove = PB__REMOVE_KERNEL_REQUEST__INIT;
    remove.id = gb_unconst(id);
    return gb_command(client, &GB_REQUEST(REMOVE_KERNEL, remove_kernel, &remove), err);
}
