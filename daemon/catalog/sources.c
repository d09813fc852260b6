#include "daemon/catalog/sources.h"

#include "base/text.h"
#include "daemon/catalog/embedded.h"
#include "daemon/catalog/store.h"
#include "descriptor/kernel_file.h"

gbd_kernel **gbd_reading_kernels(const gbd_reading *reading, size_t *count)
{
    *count = reading->kernels.size / sizeof(void *);
    return reading->kernels.data;
}

static void note_failure(gbd_reading *reading, const gb_error *err)
{
    gbd_log(GBD_ERROR, "%s", err->message);
    reading->failures++;
}

/* Takes the kernel. */
static gb_status keep(gbd_reading *reading, gbd_kernel *kernel, const char *path, gb_error *err)
{
    size_t count;
    gbd_kernel **kernels = gbd_reading_kernels(reading, &count);
    gb_status status = GB_OK;
    for (size_t i = 0; i < count; i++)
        if (strcmp(kernels[i]->descriptor.id, kernel->descriptor.id) == 0)
            status = gb_fail(err, GB_ALREADY_EXISTS, "%s: an earlier file has the id '%s'", path,
                             kernel->descriptor.id);
    if (status == GB_OK)
        gb_vec_append(&reading->kernels, &kernel, sizeof(void *));
    if (reading->kernels.failed)
        status = gb_out_of_memory(err);
    if (status != GB_OK)
        gbd_kernel_release(kernel);
    return status;
}

static gb_status from_file(const char *path, gb_read_fn *read, gb_arena *arena, gbd_kernel **kernel,
                           gb_error *err)
{
    gb_draft draft;
    gb_draft_init(&draft, arena);
    GB_TRY(gb_kernel_file_read(path, read, &draft, err));
    gb_bytes packed;
    packed.data = gb_wire_pack(arena, &draft.kernel.base, &packed.size);
    return packed.data ? gbd_kernel_new(packed, kernel, err) : gb_out_of_memory(err);
}

static void read_file(const char *path, gb_read_fn *read, gbd_reading *reading)
{
    gb_arena arena = {0};
    gb_error err;
    gbd_kernel *kernel;
    if (from_file(path, read, &arena, &kernel, &err) || keep(reading, kernel, path, &err))
        note_failure(reading, &err);
    gb_arena_free(&arena);
}

static gb_status read_embedded(const char *path, gb_vec *content, gb_error *err)
{
    for (const gb_source_file *file = gbd_embedded_files; file->name; file++) {
        if (strcmp(file->name, path) == 0) {
            gb_vec_append(content, file->content.data, file->content.size);
            return content->failed ? gb_out_of_memory(err) : GB_OK;
        }
    }
    return gb_fail(err, GB_NOT_FOUND, "no built-in file %s", path);
}

void gbd_read_built_in(gbd_reading *reading)
{
    for (const gb_source_file *file = gbd_embedded_files; file->name; file++)
        if (gb_text_ends_with(file->name, ".kernel"))
            read_file(file->name, read_embedded, reading);
}

void gbd_read_folders(const gb_names *folders, gbd_reading *reading)
{
    gb_arena arena = {0};
    for (size_t f = 0; f < folders->count; f++) {
        char **paths;
        size_t count;
        gb_error err;
        if (gb_folder_list(folders->items[f], ".kernel", &arena, &paths, &count, &err) != GB_OK) {
            note_failure(reading, &err);
            continue;
        }
        for (size_t i = 0; i < count; i++)
            read_file(paths[i], gb_read_from_disk, reading);
    }
    gb_arena_free(&arena);
}

void gbd_read_stored(gbd_reading *reading)
{
    gb_arena arena = {0};
    char **paths = NULL;
    size_t count = 0;
    gb_error err;
    if (gbd_store_list(&arena, &paths, &count, &err) != GB_OK)
        note_failure(reading, &err);
    for (size_t i = 0; i < count; i++) {
        gbd_kernel *kernel;
        if (gbd_store_read(paths[i], &kernel, &err) || keep(reading, kernel, paths[i], &err))
            note_failure(reading, &err);
    }
    gb_arena_free(&arena);
}

void gbd_reading_free(gbd_reading *reading)
{
    size_t count;
    gbd_kernel **kernels = gbd_reading_kernels(reading, &count);
    for (size_t i = 0; i < count; i++)
        gbd_kernel_release(kernels[i]);
    gb_vec_free(&reading->kernels);
    reading->failures = 0;
}

void gbd_reading_install(gbd_reading *reading, gbd_origin origin)
{
    size_t count;
    gbd_kernel **kernels = gbd_reading_kernels(reading, &count);
    for (size_t i = 0; i < count; i++) {
        gb_error err;
        if (gbd_catalog_enrol(kernels[i], &err) || gbd_catalog_put(kernels[i], origin, &err))
            gbd_log(GBD_ERROR, "%s is left out: %s", kernels[i]->descriptor.id, err.message);
    }
    gbd_reading_free(reading);
}
