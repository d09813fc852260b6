#include "backends/worker/kernels.h"

#include <limits.h>
#include <stdlib.h>

#include "backends/worker/report.h"
#include "base/hash.h"
#include "base/map.h"
#include "descriptor/include.h"

static gb_map defined;

void gb_kernels_define(const gb_order_define *order, gb_bytes packed)
{
    gb_defined *kernel = calloc(1, sizeof *kernel);
    Pb__Kernel *wire;
    if (!kernel || !gb_map_put(&defined, order->kernel, kernel) || order->target >= GB_TARGETS ||
        gb_wire_unpack(&kernel->arena, &pb__kernel__descriptor, packed.data, packed.size, &wire,
                       NULL) ||
        gb_descriptor_parse(wire, &kernel->arena, &kernel->descriptor, NULL) ||
        !(kernel->implementation = kernel->descriptor.implementations[order->target]))
        gb_worker_give_up("cannot take a kernel's definition");
    pthread_mutex_init(&kernel->loading, NULL);
}

void gb_kernels_forget(const gb_worker *worker, uint64_t id)
{
    gb_defined *kernel = gb_map_take(&defined, id);
    if (!kernel)
        return;
    if (kernel->program)
        worker->backend->unload(kernel->program);
    pthread_mutex_destroy(&kernel->loading);
    gb_arena_free(&kernel->arena);
    free(kernel);
}

gb_defined *gb_kernels_find(uint64_t id)
{
    return gb_map_get(&defined, id);
}

static void cache_path(const gb_worker *worker, const gb_source *source, char path[PATH_MAX])
{
    const gb_implementation *impl = source->implementation;
    const char *texts[] = {GB_VERSION,   worker->facts.toolchain,
                           source->text, impl->options,
                           impl->entry,  impl->routine};
    gb_hash key = {0};
    for (size_t i = 0; i < GB_COUNT(texts); i++)
        key = gb_hash_more(key, texts[i], strlen(texts[i]));
    for (unsigned i = 0; i < source->descriptor->param_count; i++) {
        const gb_param *param = &source->descriptor->params[i];
        if (param->passing == GB_PASS_SYMBOL)
            key = gb_hash_more(key, param->name, strlen(param->name));
    }
    uint64_t group[4] = {0, 0, 0, impl->sizes.group.rank};
    gb_fixed_group(&impl->sizes, group);
    key = gb_hash_more(key, group, sizeof group);
    snprintf(path, PATH_MAX, "%s/%s.bin", worker->cache_folder, gb_hash_show(key).text);
}

/* A cached binary ends with its own hash, since a driver may crash on a damaged one. */
static bool read_cached(const char *path, gb_vec *binary)
{
    if (gb_file_read(path, GB_GIB, binary, NULL) == GB_OK && binary->size > sizeof(gb_hash)) {
        binary->size -= sizeof(gb_hash);
        gb_hash hash = gb_hash_more((gb_hash){0}, binary->data, binary->size);
        if (memcmp(&hash, (char *)binary->data + binary->size, sizeof hash) == 0)
            return true;
    }
    gb_vec_clear(binary);
    return false;
}

static gb_status get_binary(const gb_worker *worker, const gb_source *source, gb_vec *binary,
                            gb_vec *log, gb_error *err)
{
    char path[PATH_MAX];
    cache_path(worker, source, path);
    if (read_cached(path, binary))
        return GB_OK;
    GB_TRY(worker->backend->compile(worker->device, source, binary, log, err));
    if (binary->failed)
        return gb_out_of_memory(err);
    /* Without the cache, each worker compiles for itself: slower, but right. */
    gb_hash hash = gb_hash_more((gb_hash){0}, binary->data, binary->size);
    gb_bytes parts[] = {{binary->data, binary->size}, {&hash, sizeof hash}};
    gb_file_replace(path, parts, GB_COUNT(parts), NULL);
    return GB_OK;
}

static gb_status load(const gb_worker *worker, gb_defined *kernel, gb_vec *text, gb_vec *binary,
                      gb_vec *log, gb_error *err)
{
    gb_source source = {&kernel->descriptor, kernel->implementation, NULL};
    if (kernel->implementation->target != GB_TARGET_NATIVE) {
        GB_TRY(gb_include_expand(kernel->implementation, text, err));
        source.text = text->data;
        GB_TRY(get_binary(worker, &source, binary, log, err));
    }
    return worker->backend->load(worker->device, &source, (gb_bytes){binary->data, binary->size},
                                 &kernel->program, err);
}

gb_status gb_kernels_load(const gb_worker *worker, gb_defined *kernel, gb_vec *log, gb_error *err)
{
    gb_vec text = {0};
    gb_vec binary = {0};
    pthread_mutex_lock(&kernel->loading);
    gb_status status = kernel->program ? GB_OK : load(worker, kernel, &text, &binary, log, err);
    pthread_mutex_unlock(&kernel->loading);
    gb_vec_free(&text);
    gb_vec_free(&binary);
    return status;
}
