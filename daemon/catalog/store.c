#include "daemon/catalog/store.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#define MAGIC "GBKERNEL"
#define SUFFIX ".gbk"

enum {
    FORMAT_VERSION = 1
};

typedef struct header {
    char magic[8];
    uint64_t version;
    gb_hash hash;
} header;

typedef struct path {
    char text[PATH_MAX + 80];
} path;

static char folder[PATH_MAX];

static path path_of(const char *id)
{
    path file;
    snprintf(file.text, sizeof file.text, "%s/%s" SUFFIX, folder, id);
    return file;
}

gb_status gbd_store_open(const char *state_dir, gb_error *err)
{
    snprintf(folder, sizeof folder, "%s/kernels", state_dir);
    GB_TRY(gb_folder_make(folder, 0700, err));
    gb_arena arena = {0};
    char **leftovers;
    size_t count;
    gb_status status = gb_folder_list(folder, ".partial", &arena, &leftovers, &count, err);
    for (size_t i = 0; status == GB_OK && i < count; i++)
        unlink(leftovers[i]);
    gb_arena_free(&arena);
    return status;
}

gb_status gbd_store_list(gb_arena *arena, char ***paths, size_t *count, gb_error *err)
{
    return gb_folder_list(folder, SUFFIX, arena, paths, count, err);
}

static gb_status unwrap(gb_bytes content, gbd_kernel **kernel, gb_error *err)
{
    header head;
    if (!gb_bytes_take(&content, &head, sizeof head) ||
        memcmp(head.magic, MAGIC, sizeof head.magic) != 0)
        return gb_fail(err, GB_DATA_LOSS, "it is not a stored kernel");
    if (head.version != FORMAT_VERSION)
        return gb_fail(err, GB_FAILED_PRECONDITION,
                       "it has format version %" PRIu64 ", and this daemon reads %d", head.version,
                       FORMAT_VERSION);
    gb_hash hash = gb_hash_more((gb_hash){0}, content.data, content.size);
    if (memcmp(&hash, &head.hash, sizeof hash) != 0)
        return gb_fail(err, GB_DATA_LOSS, "it is damaged");
    return gbd_kernel_new(content, kernel, err);
}

gb_status gbd_store_read(const char *file, gbd_kernel **kernel, gb_error *err)
{
    gb_vec content = {0};
    gb_status status = gb_file_read(file, 2 * GB_GIB, &content, err);
    if (status == GB_OK && (status = unwrap((gb_bytes){content.data, content.size}, kernel, err)))
        gb_error_prefix(err, "%s", file);
    gb_vec_free(&content);
    return status;
}

gb_status gbd_store_write(const gbd_kernel *kernel, gb_error *err)
{
    header head = {.version = FORMAT_VERSION, .hash = kernel->hash};
    memcpy(head.magic, MAGIC, sizeof head.magic);
    gb_bytes parts[] = {{&head, sizeof head}, kernel->packed};
    return gb_file_replace(path_of(kernel->descriptor.id).text, parts, GB_COUNT(parts), err);
}

gb_status gbd_store_remove(const char *id, gb_error *err)
{
    return gb_file_remove(path_of(id).text, err);
}
