#include "backends/toolchain.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

gb_status gb_tool_run(const char *const *argv, gb_vec *output)
{
    int fd = memfd_create("gpubridge-log", MFD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    if (fd < 0 || posix_spawn_file_actions_init(&actions) != 0)
        return GB_NOT_FOUND;
    posix_spawn_file_actions_adddup2(&actions, fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fd, STDERR_FILENO);
    pid_t child;
    int how = 0;
    bool started = posix_spawnp(&child, argv[0], &actions, NULL, gb_unconst(argv), environ) == 0;
    while (started && waitpid(child, &how, 0) < 0 && errno == EINTR)
        continue;
    posix_spawn_file_actions_destroy(&actions);
    lseek(fd, 0, SEEK_SET);
    gb_file_read_fd(fd, argv[0], 4 * GB_MIB, output, NULL);
    close(fd);
    return !started ? GB_NOT_FOUND : how ? GB_INVALID_ARGUMENT : GB_OK;
}

gb_status gb_workshop_open(gb_workshop *shop, gb_error *err)
{
    const char *parent = getenv("TMPDIR");
    char *folder = gb_arena_printf(&shop->arena, "%s/compile-XXXXXX", parent ? parent : "/tmp");
    if (!folder || !(shop->folder = mkdtemp(folder)))
        return gb_fail(err, GB_RESOURCE_EXHAUSTED, "cannot make a folder to compile in: %s",
                       strerror(errno));
    return GB_OK;
}

static int erase(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info;
    (void)kind;
    (void)place;
    remove(path);
    return 0;
}

void gb_workshop_close(gb_workshop *shop)
{
    if (shop->folder)
        nftw(shop->folder, erase, 4, FTW_PHYS | FTW_DEPTH);
    gb_arena_free(&shop->arena);
}

const char *gb_workshop_path(gb_workshop *shop, const char *name)
{
    const char *path = gb_arena_printf(&shop->arena, "%s/%s", shop->folder, name);
    shop->failed |= !path;
    return path ? path : "";
}

gb_status gb_workshop_write(gb_workshop *shop, const char *name, gb_bytes content, gb_error *err)
{
    int fd = open(gb_workshop_path(shop, name), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool written = fd >= 0 && gb_file_write_all(fd, content.data, content.size);
    if (fd >= 0)
        close(fd);
    return written ? GB_OK
                   : gb_fail(err, GB_RESOURCE_EXHAUSTED, "cannot write a file to compile: %s",
                             strerror(errno));
}

void gb_workshop_word(gb_workshop *shop, const char *word)
{
    shop->failed |=
        !word || !gb_arena_push_string(&shop->arena, &shop->words, &shop->word_count, word);
}

void gb_workshop_words(gb_workshop *shop, const char *text)
{
    for (size_t length; (length = strcspn(text += strspn(text, " \t"), " \t")); text += length)
        gb_workshop_word(shop, gb_arena_strndup(&shop->arena, text, length));
}

gb_status gb_workshop_run(gb_workshop *shop, const gb_source *source, gb_vec *log, gb_error *err)
{
    const char **argv = gb_arena_zeroed(&shop->arena, shop->word_count + 1, sizeof *argv);
    if (!argv || shop->failed)
        return gb_out_of_memory(err);
    memcpy(argv, shop->words, shop->word_count * sizeof *argv);
    shop->word_count = 0;
    gb_status status = gb_tool_run(argv, log);
    if (status == GB_NOT_FOUND)
        return gb_fail(err, GB_UNAVAILABLE, "cannot run %s", argv[0]);
    return status == GB_OK ? GB_OK
                           : gb_fail(err, GB_INVALID_ARGUMENT, "%s does not compile",
                                     source->implementation->source.name);
}

static bool is_symbol(const gb_descriptor *d, gb_lexeme name)
{
    for (unsigned i = 0; i < d->param_count; i++)
        if (d->params[i].passing == GB_PASS_SYMBOL && gb_lex_is(name, d->params[i].name))
            return true;
    return false;
}

gb_status gb_cuda_check_outline(const gb_outline *outline, const gb_source *source, gb_error *err)
{
    gb_lexeme use =
        gb_outline_find(outline, "cudaTextureObject_t cudaSurfaceObject_t tex1D* tex2D* "
                                 "tex3D* texCubemap* surf1D* surf2D* surf3D*");
    if (use.kind)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "%.*s:%u uses %.*s; textures and surfaces are not supported",
                       use.file_length, use.file, use.line, (int)use.length, use.at);
    for (size_t i = 0; i < outline->count; i++) {
        gb_lexeme name = outline->items[i].name;
        if (!outline->items[i].is_function && outline->items[i].is_reached &&
            !is_symbol(source->descriptor, name))
            return gb_fail(
                err, GB_INVALID_ARGUMENT,
                "%.*s:%u: nothing fills the __constant__ %.*s; give it an initializer, or "
                "'symbol = %.*s: TYPE[SIZE]' in a kernel file",
                name.file_length, name.file, name.line, (int)name.length, name.at, (int)name.length,
                name.at);
    }
    return GB_OK;
}
