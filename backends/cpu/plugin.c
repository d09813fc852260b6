#include "backends/cpu/plugin.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backends/kernels/native.h"
#include "base/text.h"

typedef const gb_kernel_factory *entry_fn(unsigned abi, const char *entry);

typedef struct fd_path {
    char text[32];
} fd_path;

static fd_path path_of(int fd)
{
    fd_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

gb_status gb_library_open(gb_library *library, gb_source_file file, gb_error *err)
{
    library->fd = memfd_create("gpubridge-plugin", MFD_CLOEXEC);
    if (library->fd < 0 || !gb_file_write_all(library->fd, file.content.data, file.content.size))
        return gb_out_of_memory(err);
    fd_path path = path_of(library->fd);
    library->handle = dlopen(path.text, RTLD_NOW | RTLD_LOCAL);
    if (!library->handle) {
        const char *reason = dlerror();
        const char *rest = gb_text_after(reason, path.text);
        return gb_fail(err, GB_INVALID_ARGUMENT, "cannot load %s%s%s", file.name, rest ? "" : ": ",
                       rest ? rest : reason);
    }
    return GB_OK;
}

static gb_status find_entry(gb_plugin *plugin, gb_source_file file, entry_fn **entry, gb_error *err)
{
    GB_TRY(gb_library_open(&plugin->library, file, err));
    void *symbol = dlsym(plugin->library.handle, "gb_kernel_entry");
    if (!symbol)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s does not define gb_kernel_entry", file.name);
    memcpy(entry, &symbol, sizeof symbol);
    return GB_OK;
}

static gb_status check_signature(const char *signature, const gb_source *source, gb_error *err)
{
    const gb_implementation *impl = source->implementation;
    unsigned count = 0;
    for (const char *at = signature; *(at += strspn(at, " ,")); count++) {
        char found[16];
        char declared[16];
        size_t length = strcspn(at, " ,");
        gb_text_copy(found, GB_MIN(length + 1, sizeof found), at);
        at += length;
        if (count >= impl->formal_count)
            continue;
        const gb_param *param = &source->descriptor->params[impl->formals[count].first];
        snprintf(declared, sizeof declared, "%s%s", gb_type_name(param->type),
                 param->use == GB_USE_SCALAR ? "" : "[]");
        if (strcmp(found, declared) != 0)
            return gb_wrong_param(source, count, found, err);
    }
    return count == impl->formal_count ? GB_OK : gb_wrong_param_count(source, count, err);
}

gb_status gb_plugin_open(gb_plugin *plugin, const gb_source *source, gb_error *err)
{
    const gb_implementation *impl = source->implementation;
    entry_fn *entry = gb_builtin_entry;
    *plugin = (gb_plugin){0};
    if (impl->source.content.size)
        GB_TRY(find_entry(plugin, impl->source, &entry, err));

    const gb_kernel_factory *factory = entry(GB_KERNEL_ABI, impl->entry);
    if (!factory && !plugin->library.handle)
        return gb_fail(err, GB_INVALID_ARGUMENT, "[native] needs a 'library'");
    if (!factory)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s has no entry '%s'", impl->source.name,
                       impl->entry);
    memcpy(&plugin->factory, factory, GB_MIN(factory->size, sizeof *factory));
    if (!plugin->factory.signature || !plugin->factory.execute)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "the factory of '%s' needs size, signature and execute", impl->entry);
    return check_signature(plugin->factory.signature, source, err);
}

void gb_library_close(gb_library *library)
{
    if (library->handle) {
        dlclose(library->handle);
        /* The loader knows a library by its path. While it keeps one, as it does many in C++, the
         * descriptor must stay taken, or the next plugin there would get this one's code. */
        if (dlopen(path_of(library->fd).text, RTLD_NOW | RTLD_NOLOAD))
            return;
    }
    if (library->fd > 0)
        close(library->fd);
}
