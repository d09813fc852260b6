#include "daemon/config.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/ini.h"
#include "base/text.h"
#include "base/units.h"
#include "proto/address.h"

const gbd_config *gbd_settings;

typedef enum value_kind {
    COUNT,
    SIZE,
    MEMORY, /* a size, or a percentage of the machine's */
    DURATION,
    MODE,
    SWITCH,
    LEVEL,
    GROUP,
    PATH,
    PATHS,
    LIST,
} value_kind;

typedef struct setting {
    const char *section, *key;
    value_kind kind;
    size_t offset;
    const char *initial;
    uint64_t least, most; /* of a number; a `most` of 0 sets no bound */
} setting;

#define AT(field) offsetof(gbd_config, field)

static const setting SETTINGS[] = {
    {"daemon", "listen", LIST, AT(listen), NULL, 0, 0},
    {"daemon", "kernel_dir", PATHS, AT(kernel_dirs), NULL, 0, 0},
    {"daemon", "publish", PATHS, AT(published), NULL, 0, 0},
    {"daemon", "backend", LIST, AT(backends), NULL, 0, 0},
    {"daemon", "state_dir", PATH, AT(state_dir), NULL, 0, 0},
    {"daemon", "cache_dir", PATH, AT(cache_dir), NULL, 0, 0},
    {"daemon", "log_level", LEVEL, AT(log_level), "info", 0, 0},
    {"daemon", "drain_delay", DURATION, AT(drain_delay), "0s", 0, 0},
    {"daemon", "drain_timeout", DURATION, AT(drain_timeout), "10s", 0, 0},

    {"access", "admin_group", GROUP, AT(admin_group), NULL, 0, 0},
    {"access", "socket_mode", MODE, AT(socket_mode), "0660", 0, 0777},
    {"access", "tokens", PATH, AT(tokens), NULL, 0, 0},
    {"access", "allow_insecure_network", SWITCH, AT(allow_insecure_network), "no", 0, 0},

    {"tls", "certificate", PATH, AT(tls.certificate), NULL, 0, 0},
    {"tls", "key", PATH, AT(tls.key), NULL, 0, 0},
    {"tls", "client_ca", PATH, AT(tls.client_ca), NULL, 0, 0},

    {"limits", "message", SIZE, AT(limits.message), "64MiB", GB_SMALLEST_MESSAGE_LIMIT, GB_GIB},
    {"limits", "unread_replies", SIZE, AT(limits.unread_replies), "64MiB", 64 * GB_KIB, 0},
    {"limits", "stall", DURATION, AT(limits.stall), "30s", GB_MS, 0},
    {"limits", "kernels", COUNT, AT(limits.kernels), "1024", 1, 0},
    {"limits", "definitions", COUNT, AT(limits.definitions), "256", 1, 0},
    {"limits", "cache", SIZE, AT(limits.cache), "1GiB", 0, 0},
    {"limits", "connections", COUNT, AT(limits.connections), "2048", 1, 0},
    {"limits", "jobs", COUNT, AT(limits.total.jobs), "262144", 1, 0},
    {"limits", "memory", MEMORY, AT(limits.total.bytes), "60%", 1, 0},
    {"limits", "principal_connections", COUNT, AT(limits.principal_connections), "1536", 1, 0},
    {"limits", "principal_jobs", COUNT, AT(limits.principal.jobs), "131072", 1, 0},
    {"limits", "principal_memory", MEMORY, AT(limits.principal.bytes), "50%", 1, 0},
    {"limits", "principal_buffers", COUNT, AT(limits.buffers), "8192", 1, 0},
    {"limits", "connection_requests", COUNT, AT(limits.requests), "4096", 1, 0},
    {"limits", "connection_jobs", COUNT, AT(limits.connection.jobs), "16384", 1, 0},
    {"limits", "connection_memory", MEMORY, AT(limits.connection.bytes), "40%", 1, 0},

    {"actors", "queue", COUNT, AT(limits.mailbox.jobs), "65536", 1, 0},
    {"actors", "queue_memory", MEMORY, AT(limits.mailbox.bytes), "50%", 1, 0},
    {"actors", "dispatch_time", DURATION, AT(actors.dispatch_time), "2ms", 0, 0},
    {"actors", "dispatch_size", SIZE, AT(actors.dispatch_size), "4MiB", 0, 64 * GB_MIB},
    {"actors", "dispatch_jobs", COUNT, AT(actors.dispatch_jobs), "512", 1, 4096},
    {"actors", "fuse_time", DURATION, AT(actors.fuse_time), "100ms", 0, 0},
    {"actors", "idle_timeout", DURATION, AT(actors.idle_timeout), "10min", GB_MS, 0},

    {"workers", "cpu", COUNT, AT(workers.cpu), "2", 2, 256},
    {"workers", "cpu_max", COUNT, AT(workers.cpu_max), "8", 2, 256},
    {"workers", "gpu_streams", COUNT, AT(workers.gpu_streams), "3", 3, 16},
    {"workers", "compilers", COUNT, AT(workers.compilers), "4", 1, 64},
    {"workers", "start_timeout", DURATION, AT(workers.start_timeout), "30s", GB_MS, 0},
    {"workers", "compile_timeout", DURATION, AT(workers.compile_timeout), "120s", GB_MS, 0},
    {"workers", "idle_timeout", DURATION, AT(workers.idle_timeout), "30min", GB_MS, 0},
    {"workers", "grace", DURATION, AT(workers.grace), "1s", 0, 0},
    {"workers", "rescan", DURATION, AT(workers.rescan), "15s", 0, 0},

    {"faults", "attempts", COUNT, AT(retry.attempts), "3", 1, 16},
    {"faults", "backoff", DURATION, AT(retry.backoff), "100ms", 0, 60 * GB_SECOND},
    {"faults", "device_failures", COUNT, AT(device_breaker.threshold), "3", 1, 0},
    {"faults", "device_pause", DURATION, AT(device_breaker.pause), "1s", GB_MS, 0},
    {"faults", "kernel_faults", COUNT, AT(kernel_breaker.threshold), "5", 1, 0},
    {"faults", "kernel_pause", DURATION, AT(kernel_breaker.pause), "1s", GB_MS, 0},
};

typedef struct loader {
    gbd_config *config;
    const char *file; /* that relative paths start from; NULL among the overrides */
    bool overridden[GB_COUNT(SETTINGS)];
    bool require_overridden, exclude_overridden;
} loader;

static gb_status parse_memory(const char *text, uint64_t *bytes, gb_error *err)
{
    char *end;
    unsigned long percent = strtoul(text, &end, 10);
    if (end == text || strcmp(end, "%") != 0 || percent > 100)
        return gb_parse_size(text, bytes, err);
    *bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 100 * percent;
    return GB_OK;
}

static gb_status parse_mode(const char *text, uint64_t *mode, gb_error *err)
{
    char *end;
    *mode = strtoul(text, &end, 8);
    if (end == text || *end || *mode > 0777)
        return gb_fail(err, GB_INVALID_ARGUMENT, "'%s' is not a file mode such as 0660", text);
    return GB_OK;
}

static gb_shown show(value_kind kind, uint64_t value)
{
    gb_shown count;
    snprintf(count.text, sizeof count.text, "%llu", (unsigned long long)value);
    return kind == COUNT ? count : kind == DURATION ? gb_show_duration(value) : gb_show_size(value);
}

static gb_status set_number(const setting *s, uint64_t *field, const char *value, gb_error *err)
{
    static gb_status (*const PARSERS[])(const char *, uint64_t *, gb_error *) = {
        [COUNT] = gb_parse_count,       [SIZE] = gb_parse_size, [MEMORY] = parse_memory,
        [DURATION] = gb_parse_duration, [MODE] = parse_mode,
    };
    GB_TRY(PARSERS[s->kind](value, field, err));
    bool low = *field < s->least;
    if (low || (s->most && *field > s->most))
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s must be at %s %s", s->key,
                       low ? "least" : "most", show(s->kind, low ? s->least : s->most).text);
    return GB_OK;
}

static gb_status set_level(gbd_level *field, const char *value, gb_error *err)
{
    for (*field = GBD_ERROR; *field < GBD_LEVELS; (*field)++)
        if (strcasecmp(value, gbd_level_name(*field)) == 0)
            return GB_OK;
    return gb_fail(err, GB_INVALID_ARGUMENT, "'%s' is not error, warning, info or debug", value);
}

static gb_status set_group(gb_arena *arena, struct gbd_admin_group *field, const char *name,
                           gb_error *err)
{
    *field = (struct gbd_admin_group){0};
    if (!*name)
        return GB_OK;
    const struct group *group = getgrnam(name);
    if (!group)
        return gb_fail(err, GB_INVALID_ARGUMENT, "there is no group '%s'", name);
    *field = (struct gbd_admin_group){.exists = true, .id = group->gr_gid};
    for (char **member = group->gr_mem; *member; member++) {
        const struct passwd *user = getpwnam(*member);
        if (!user)
            continue;
        field->members = gb_arena_grow(arena, field->members, field->member_count, sizeof(uid_t));
        if (!field->members)
            return gb_out_of_memory(err);
        field->members[field->member_count++] = user->pw_uid;
    }
    return GB_OK;
}

static gb_status set_text(loader *l, const setting *s, void *field, const char *value,
                          gb_error *err)
{
    gb_arena *arena = &l->config->arena;
    const char *text = gb_path_beside(arena, s->kind != LIST && l->file ? l->file : "", value);
    if (!text)
        return gb_out_of_memory(err);
    if (s->kind == PATH) {
        *(const char **)field = *value ? text : NULL;
        return GB_OK;
    }
    gb_names *list = field;
    if (!*value || (!l->file && !l->overridden[s - SETTINGS]))
        *list = (gb_names){0};
    l->overridden[s - SETTINGS] = !l->file;
    if (*value && !gb_arena_push_string(arena, &list->items, &list->count, text))
        return gb_out_of_memory(err);
    return GB_OK;
}

static gb_status apply(loader *l, const setting *s, const char *value, gb_error *err)
{
    void *field = (char *)l->config + s->offset;
    return s->kind <= MODE     ? set_number(s, field, value, err)
           : s->kind == SWITCH ? gb_parse_switch(value, field, err)
           : s->kind == LEVEL  ? set_level(field, value, err)
           : s->kind == GROUP  ? set_group(&l->config->arena, field, value, err)
                               : set_text(l, s, field, value, err);
}

static gb_status set_placement(loader *l, const char *key, const char *value, gb_error *err)
{
    gb_criteria *placement = &l->config->placement;
    if (!l->file && strcmp(key, "require") == 0 && !l->require_overridden) {
        placement->require = (gb_names){0};
        l->require_overridden = true;
    }
    if (!l->file && strcmp(key, "exclude") == 0 && !l->exclude_overridden) {
        placement->exclude = (gb_names){0};
        l->exclude_overridden = true;
    }
    return gb_criteria_set(placement, &l->config->arena, key, value, err);
}

static gb_status visit(void *context, const char *section, const char *key, const char *value,
                       gb_error *err)
{
    if (strcmp(section, "placement") == 0)
        return key ? set_placement(context, key, value, err) : GB_OK;
    gb_suggestion sections = {.typed = section};
    gb_suggestion keys = {.typed = key};
    gb_suggestion_offer(&sections, "placement");
    const char *home = NULL; /* another section that has this key */
    bool known = false;
    for (const setting *s = SETTINGS; s < SETTINGS + GB_COUNT(SETTINGS); s++) {
        bool here = strcmp(s->section, section) == 0;
        if (here && !key)
            return GB_OK;
        if (key && strcmp(s->key, key) == 0) {
            if (here)
                return apply(context, s, value, err);
            home = s->section;
        }
        known |= here;
        gb_suggestion_offer(here ? &keys : &sections, here ? s->key : s->section);
    }
    gb_status status = known
                           ? gb_fail(err, GB_INVALID_ARGUMENT, "no key '%s' in [%s]", key, section)
                           : gb_fail(err, GB_INVALID_ARGUMENT, "no section [%s]", section);
    if (home)
        gb_error_append(err, "; '%s' belongs in [%s]", key, home);
    else
        gb_suggestion_append(known ? &keys : &sections, err);
    return status;
}

static gb_status override(loader *l, const char *text, gb_error *err)
{
    char *section = gb_arena_strdup(&l->config->arena, text);
    if (!section)
        return gb_out_of_memory(err);
    char *value = strchr(section, '=');
    char *key = value ? memchr(section, '.', (size_t)(value - section)) : NULL;
    if (!key)
        return gb_fail(err, GB_INVALID_ARGUMENT, "--set %s: expected SECTION.KEY=VALUE", text);
    *key++ = *value++ = '\0';
    gb_status status = visit(l, gb_text_lower(gb_text_trim(section)),
                             gb_text_lower(gb_text_trim(key)), gb_text_trim(value), err);
    if (status != GB_OK)
        gb_error_prefix(err, "--set %s", text);
    return status;
}

static const char *from_environment(const char *name)
{
    const char *value = getenv(name);
    return gb_text_is_set(value) ? value : NULL;
}

static const char *default_state_dir(gb_arena *arena)
{
    const char *folder;
    if ((folder = from_environment("STATE_DIRECTORY")))
        return folder;
    if ((folder = from_environment("XDG_STATE_HOME")))
        return gb_arena_printf(arena, "%s/gpubridge", folder);
    if ((folder = from_environment("HOME")))
        return gb_arena_printf(arena, "%s/.local/state/gpubridge", folder);
    return "/var/lib/gpubridge";
}

static const char *default_url(gb_arena *arena)
{
    char folder[GB_URL_SIZE];
    if (from_environment("RUNTIME_DIRECTORY") || !gb_user_socket_folder(folder))
        return "ipc://" GB_SYSTEM_SOCKET;
    return gb_arena_printf(arena, "ipc://%s/gpubridge.sock", folder);
}

static gb_status fill_in(gbd_config *config, gb_error *err)
{
    gb_arena *arena = &config->arena;
    config->workers.cpu_max = GB_MAX(config->workers.cpu_max, config->workers.cpu);
    if (!config->state_dir && !(config->state_dir = default_state_dir(arena)))
        return gb_out_of_memory(err);
    if (!config->cache_dir)
        config->cache_dir = from_environment("CACHE_DIRECTORY");
    if (!config->cache_dir)
        config->cache_dir = gb_arena_printf(arena, "%s/cache", config->state_dir);
    const char *url = default_url(arena);
    gb_names *listen = &config->listen;
    if (!config->cache_dir || !url ||
        (!listen->count && !gb_arena_push_string(arena, &listen->items, &listen->count, url)))
        return gb_out_of_memory(err);
    return GB_OK;
}

static gb_status load(const gbd_config_source *source, gbd_config *config, gb_error *err)
{
    loader l = {.config = config, .file = source->file};
    for (const setting *s = SETTINGS; s < SETTINGS + GB_COUNT(SETTINGS); s++)
        if (s->initial)
            GB_TRY(apply(&l, s, s->initial, err));
    if (source->file) {
        gb_vec text = {0};
        gb_status status = gb_file_read(source->file, GB_MIB, &text, err);
        if (status == GB_OK)
            status = gb_ini_parse(source->file, (gb_bytes){text.data, text.size}, visit, &l, err);
        gb_vec_free(&text);
        GB_TRY(status);
    }
    l.file = NULL;
    for (size_t i = 0; i < source->overrides.count; i++)
        GB_TRY(override(&l, source->overrides.items[i], err));
    return fill_in(config, err);
}

gb_status gbd_config_load(const gbd_config_source *source, gbd_config **out, gb_error *err)
{
    gbd_config *config = calloc(1, sizeof *config);
    gb_status status = config ? load(source, config, err) : gb_out_of_memory(err);
    if (status != GB_OK)
        gbd_config_free(config);
    *out = status == GB_OK ? config : NULL;
    return status;
}

void gbd_config_free(gbd_config *config)
{
    if (config)
        gb_arena_free(&config->arena);
    free(config);
}
