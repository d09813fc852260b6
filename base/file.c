#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"

gb_status gb_file_fail(gb_error *err, const char *action, const char *path)
{
    int cause = errno;
    gb_status code = cause == ENOENT   ? GB_NOT_FOUND
                     : cause == EACCES ? GB_PERMISSION_DENIED
                                       : GB_FAILED_PRECONDITION;
    return gb_fail(err, code, "cannot %s %s: %s", action, path, strerror(cause));
}

gb_status gb_file_read_fd(int fd, const char *name, size_t limit, gb_vec *content, gb_error *err)
{
    const size_t step = 64 * GB_KIB;
    for (size_t total = 0; total <= limit;) {
        char *room = gb_vec_extend(content, step);
        if (!room)
            return gb_out_of_memory(err);
        ssize_t got = read(fd, room, step);
        content->size -= step - (size_t)GB_MAX(got, 0);
        if (got < 0 && errno != EINTR)
            return gb_file_fail(err, "read", name);
        if (got == 0) {
            *room = '\0';
            return GB_OK;
        }
        total += (size_t)GB_MAX(got, 0);
    }
    return gb_fail(err, GB_INVALID_ARGUMENT, "%s is larger than %s", name,
                   gb_show_size(limit).text);
}

gb_status gb_file_read(const char *path, size_t limit, gb_vec *content, gb_error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return gb_file_fail(err, "read", path);
    gb_status status = gb_file_read_fd(fd, path, limit, content, err);
    close(fd);
    return status;
}

bool gb_file_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote = write(fd, (const char *)data + done, size - done);
        if (wrote < 0 && errno != EINTR)
            return false;
        done += (size_t)GB_MAX(wrote, 0);
    }
    return true;
}

static bool sync_folder_of(const char *path)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(gb_path_name(path) - path), path);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool synced = fd >= 0 && fsync(fd) == 0;
    if (fd >= 0)
        close(fd);
    return synced;
}

static int open_temporary(gb_new_file *file, mode_t mode)
{
    char *name;
    if (asprintf(&name, "%s.%d.partial", file->path, gettid()) < 0)
        return -1;
    file->temporary = name;
    unlink(name);
    return open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

gb_status gb_new_file_open(gb_new_file *file, const char *path, mode_t mode, gb_error *err)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    bool in_place = exists && !S_ISREG(old.st_mode);
    *file = (gb_new_file){.path = exists && !in_place ? realpath(path, NULL) : strdup(path)};
    int fd = !file->path ? -1
             : in_place  ? open(path, O_WRONLY | O_CLOEXEC)
                         : open_temporary(file, exists ? old.st_mode & 0777 : mode);
    file->stream = fd >= 0 ? fdopen(fd, "w") : NULL;
    if (file->stream)
        return GB_OK;
    gb_status status = gb_file_fail(err, "write", path);
    if (fd >= 0)
        close(fd);
    gb_new_file_discard(file);
    return status;
}

gb_status gb_new_file_commit(gb_new_file *file, bool durable, gb_error *err)
{
    bool done = fflush(file->stream) == 0 && !ferror(file->stream);
    if (done && file->temporary)
        done = (!durable || fsync(fileno(file->stream)) == 0) &&
               rename(file->temporary, file->path) == 0 && (!durable || sync_folder_of(file->path));
    gb_status status = done ? GB_OK : gb_file_fail(err, "write", file->path);
    gb_new_file_discard(file);
    return status;
}

void gb_new_file_discard(gb_new_file *file)
{
    if (file->stream)
        fclose(file->stream);
    if (file->temporary)
        unlink(file->temporary);
    free(file->temporary);
    free(file->path);
    *file = (gb_new_file){0};
}

gb_status gb_file_replace(const char *path, const gb_bytes *parts, size_t count, gb_error *err)
{
    gb_new_file file;
    GB_TRY(gb_new_file_open(&file, path, 0600, err));
    for (size_t i = 0; i < count; i++)
        fwrite(parts[i].data, 1, parts[i].size, file.stream);
    return gb_new_file_commit(&file, true, err);
}

gb_status gb_file_remove(const char *path, gb_error *err)
{
    if (unlink(path) == 0 ? !sync_folder_of(path) : errno != ENOENT)
        return gb_file_fail(err, "remove", path);
    return GB_OK;
}

int gb_memfd_new(uint64_t size)
{
    int fd = memfd_create("gpubridge", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || (ftruncate(fd, (off_t)size) == 0 &&
                   fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0))
        return fd;
    close(fd);
    return -1;
}

gb_status gb_folder_make(const char *path, mode_t mode, gb_error *err)
{
    char partial[PATH_MAX];
    size_t length = strlen(path);
    for (size_t end = 1; end <= length; end++) {
        if (end < length && path[end] != '/')
            continue;
        snprintf(partial, sizeof partial, "%.*s", (int)end, path);
        if (mkdir(partial, end < length ? 0755 : mode) != 0 && errno != EEXIST)
            return gb_file_fail(err, "create the folder", partial);
    }
    return GB_OK;
}

gb_status gb_folder_list(const char *folder, const char *suffix, gb_arena *arena, char ***paths,
                         size_t *count, gb_error *err)
{
    struct dirent **entries;
    int found = scandir(folder, &entries, NULL, alphasort);
    if (found < 0)
        return gb_file_fail(err, "read the folder", folder);
    bool complete = true;
    *paths = NULL;
    *count = 0;
    for (int i = 0; i < found; i++) {
        const char *name = entries[i]->d_name;
        if (name[0] != '.' && gb_text_ends_with(name, suffix)) {
            char *path = gb_arena_printf(arena, "%s/%s", folder, name);
            complete = complete && path && gb_arena_push_string(arena, paths, count, path);
        }
        free(entries[i]);
    }
    free(entries);
    return complete ? GB_OK : gb_out_of_memory(err);
}

const char *gb_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *gb_path_beside(gb_arena *arena, const char *file, const char *name)
{
    int folder_length = name[0] == '/' ? 0 : (int)(gb_path_name(file) - file);
    return gb_arena_printf(arena, "%.*s%s", folder_length, file, name);
}
