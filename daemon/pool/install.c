#include "daemon/pool/install.h"

#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

#define WORKER "gpubridge-worker"

static char worker[2 * PATH_MAX];
static char cache[PATH_MAX];
static uint64_t cache_size;

static gb_status find_worker(gb_error *err)
{
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        return gb_file_fail(err, "read", "/proc/self/exe");
    int length = (int)(gb_path_name(self) - self);
    snprintf(worker, sizeof worker, "%.*s" WORKER, length, self);
    if (access(worker, X_OK) == 0)
        return GB_OK;
    snprintf(worker, sizeof worker, "%.*s" GB_WORKER_FROM_BIN "/" WORKER, length, self);
    return access(worker, X_OK) == 0 ? GB_OK : gb_file_fail(err, "run", worker);
}

static int measure(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)path;
    (void)place;
    cache_size += kind == FTW_F ? (uint64_t)info->st_size : 0;
    return 0;
}

static int erase(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info;
    (void)kind;
    if (place->level > 0)
        remove(path);
    return 0;
}

gb_status gbd_install_locate(const char *cache_dir, uint64_t cache_limit, gb_error *err)
{
    GB_TRY(find_worker(err));
    /* A folder of our own, since the configured one may hold what we must not erase. */
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/compiled-kernels", cache_dir);
    GB_TRY(gb_folder_make(folder, 0700, err));
    if (!realpath(folder, cache) || access(cache, W_OK) != 0)
        return gb_file_fail(err, "write to", folder);
    nftw(cache, measure, 16, FTW_PHYS | FTW_MOUNT);
    if (cache_size > cache_limit)
        nftw(cache, erase, 16, FTW_PHYS | FTW_MOUNT | FTW_DEPTH);
    return GB_OK;
}

const char *gbd_install_worker(void)
{
    return worker;
}

const char *gbd_install_cache(void)
{
    return cache;
}

char *gbd_install_module(const char *backend)
{
    char *path;
    if (strchr(backend, '/'))
        return strdup(backend);
    int length = (int)(gb_path_name(worker) - worker);
    return asprintf(&path, "%.*sgpubridge-%s.so", length, worker, backend) < 0 ? NULL : path;
}
