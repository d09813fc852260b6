#include "daemon/service/published.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/service/buffers.h"
#include "proto/npy.h"

typedef struct publication {
    char name[GB_LONGEST_ID + 2];
    gb_npy layout; /* with no type for raw bytes */
    uint64_t size;
    int memory; /* a memfd, or -1 */
} publication;

static gb_status read_layout(int fd, const char *path, publication *p, off_t *start, gb_error *err)
{
    char head[8192] = "";
    struct stat info;
    if (fstat(fd, &info) != 0 || pread(fd, head, sizeof head, 0) < 0)
        return gb_file_fail(err, "read", path);
    /* The header is shorter than `head`, and only the size of what follows it is looked at. */
    gb_bytes content = {head, (size_t)info.st_size};
    if (gb_text_ends_with(path, ".npy"))
        GB_TRY(gb_npy_read_header(&content, &p->layout, err));
    if (!content.size || !gb_npy_is_plain(&p->layout))
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "it must be little-endian, in C order, and not empty");
    *start = (const char *)content.data - head;
    p->size = content.size;
    return GB_OK;
}

static gb_status read_content(int fd, const char *path, publication *p, gb_error *err)
{
    off_t at = 0;
    const char *name = gb_path_name(path);
    const char *dot = strrchr(name, '.');
    gb_text_copy(p->name, GB_MIN(dot ? (size_t)(dot - name) + 1 : SIZE_MAX, sizeof p->name), name);
    GB_TRY(gb_check_id("buffer name", p->name, err));
    GB_TRY(read_layout(fd, path, p, &at, err));
    p->memory = gb_memfd_new(p->size);
    for (off_t end = at + (off_t)p->size; at < end;)
        if (p->memory < 0 || sendfile(p->memory, fd, &at, (size_t)(end - at)) <= 0)
            return gb_file_fail(err, "read", path);
    return GB_OK;
}

gb_status gbd_publications_read(const gb_names *paths, gbd_publications *all, gb_error *err)
{
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        publication *p = gb_vec_extend(&all->files, sizeof *p);
        if (!p)
            return gb_out_of_memory(err);
        *p = (publication){.memory = -1};
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return gb_file_fail(err, "read", path);
        gb_status status = read_content(fd, path, p, err);
        close(fd);
        if (status != GB_OK) {
            gb_error_prefix(err, "cannot publish %s", path);
            return status;
        }
    }
    return GB_OK;
}

static gb_status install(publication *p, gb_error *err)
{
    gbd_span host = {.size = p->size};
    gbd_buffer *buffer;
    int memory = p->memory;
    GB_TRY(gbd_buffer_check_quota(gbd_client_internal(), p->size, err));
    p->memory = -1;
    GB_TRY(gbd_block_adopt(memory, &host.block, err));
    GB_TRY(gbd_buffer_new(gbd_client_internal(), GBD_RESIDENT, host, &buffer, err));
    gbd_name_give(buffer,
                  &(gbd_naming){p->name, true, p->layout.type, p->layout.rank, p->layout.shape});
    gbd_buffer_release(buffer);
    return GB_OK;
}

void gbd_publications_install(gbd_publications *all)
{
    publication *files = all->files.data;
    for (size_t i = 0; i < all->files.size / sizeof *files; i++) {
        gb_error err;
        if (install(&files[i], &err) != GB_OK)
            gbd_log(GBD_ERROR, "cannot publish %s: %s", files[i].name, err.message);
    }
}

void gbd_publications_free(gbd_publications *all)
{
    const publication *files = all->files.data;
    for (size_t i = 0; i < all->files.size / sizeof *files; i++)
        if (files[i].memory >= 0)
            close(files[i].memory);
    gb_vec_free(&all->files);
}
