#include "descriptor/criteria.h"

#include "base/text.h"
#include "base/units.h"

enum {
    LONGEST_NAME = 63,
    MOST_NAMES = 32,
};

typedef gb_status name_check(const char *name, gb_error *err);

static bool is_provider(const char *name, size_t length)
{
    const char *platform = gb_text_after(name, "opencl-");
    if (platform)
        return platform < name + length &&
               strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-") >= length;
    return (length == 4 && gb_text_after(name, "cuda")) ||
           (length == 3 && gb_text_after(name, "cpu"));
}

static gb_status check_provider(const char *name, gb_error *err)
{
    if (!is_provider(name, strlen(name)))
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "no provider can be called '%s'; there are cuda, cpu and opencl-PLATFORM",
                       name);
    return GB_OK;
}

static gb_status check_device(const char *name, gb_error *err)
{
    const char *colon = strchr(name, ':');
    uint64_t index;
    if (!colon || !is_provider(name, (size_t)(colon - name)) ||
        gb_parse_count(colon + 1, &index, NULL) != GB_OK)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "no device can be called '%s'; write PROVIDER:INDEX, such as cuda:0", name);
    return GB_OK;
}

static gb_status check_excluded(const char *name, gb_error *err)
{
    return strchr(name, ':') ? check_device(name, err) : check_provider(name, err);
}

static gb_status check_backend(const char *name, gb_error *err)
{
    if (strchr(name, ' ') || !gb_text_has_word("cuda opencl cpu", name))
        return gb_fail(err, GB_INVALID_ARGUMENT, "no backend '%s'; there are cuda, opencl and cpu",
                       name);
    return GB_OK;
}

static gb_status check_preset(const char *name, gb_error *err)
{
    if (strcmp(name, "default") != 0 && strcmp(name, "jit") != 0)
        return gb_fail(err, GB_INVALID_ARGUMENT, "no preset '%s'; there are default and jit", name);
    return GB_OK;
}

static gb_status check_capability(const char *name, gb_error *err)
{
    for (const char *at = name; *at; at++)
        if (!gb_is_name_start(*at) && !gb_is_digit(*at) && *at != '-')
            return gb_fail(err, GB_INVALID_ARGUMENT, "no capability can be called '%s'", name);
    return GB_OK;
}

static gb_status check_name(const char *name, name_check *check, gb_error *err)
{
    if (!*name || strlen(name) > LONGEST_NAME)
        return gb_fail(err, GB_INVALID_ARGUMENT, "a name in a placement has 1 to %d bytes",
                       LONGEST_NAME);
    return check(name, err);
}

static gb_status set_name(const char **name, const char *value, name_check *check, gb_arena *arena,
                          gb_error *err)
{
    *name = NULL;
    if (!*value)
        return GB_OK;
    GB_TRY(check_name(value, check, err));
    *name = gb_arena_strdup(arena, value);
    return *name ? GB_OK : gb_out_of_memory(err);
}

static gb_status add_names(gb_names *names, const char *value, name_check *check, gb_arena *arena,
                           gb_error *err)
{
    while (*(value += strspn(value, ", \t"))) {
        char word[LONGEST_NAME + 2];
        size_t length = strcspn(value, ", \t");
        gb_text_copy(word, GB_MIN(length + 1, sizeof word), value);
        GB_TRY(check_name(word, check, err));
        if (names->count == MOST_NAMES)
            return gb_fail(err, GB_INVALID_ARGUMENT, "a placement lists at most %d names",
                           MOST_NAMES);
        if (!gb_arena_push_string(arena, &names->items, &names->count, word))
            return gb_out_of_memory(err);
        value += length;
    }
    return GB_OK;
}

static gb_status set_choice(gb_choice *choice, const char *value, gb_error *err)
{
    bool on;
    GB_TRY(gb_parse_switch(value, &on, err));
    *choice = on ? GB_CHOICE_YES : GB_CHOICE_NO;
    return GB_OK;
}

static const struct criterion {
    const char *key;
    enum {
        NAME,
        NAMES,
        CHOICE
    } kind;
    size_t offset;
    name_check *check;
} CRITERIA[] = {
    {"device", NAME, offsetof(gb_criteria, device), check_device},
    {"provider", NAME, offsetof(gb_criteria, provider), check_provider},
    {"backend", NAME, offsetof(gb_criteria, backend), check_backend},
    {"preset", NAME, offsetof(gb_criteria, preset), check_preset},
    {"require", NAMES, offsetof(gb_criteria, require), check_capability},
    {"exclude", NAMES, offsetof(gb_criteria, exclude), check_excluded},
    {"prefer_gpu", CHOICE, offsetof(gb_criteria, prefer_gpu), NULL},
    {"fallback", CHOICE, offsetof(gb_criteria, fallback), NULL},
};

gb_status gb_criteria_set(gb_criteria *criteria, gb_arena *arena, const char *key,
                          const char *value, gb_error *err)
{
    gb_suggestion suggestion = {.typed = key};
    for (const struct criterion *c = CRITERIA; c < CRITERIA + GB_COUNT(CRITERIA); c++) {
        void *field = (char *)criteria + c->offset;
        if (strcmp(key, c->key) == 0)
            return c->kind == NAME    ? set_name(field, value, c->check, arena, err)
                   : c->kind == NAMES ? add_names(field, value, c->check, arena, err)
                                      : set_choice(field, value, err);
        gb_suggestion_offer(&suggestion, c->key);
    }
    gb_status status = gb_fail(err, GB_INVALID_ARGUMENT, "no key '%s' in [placement]", key);
    gb_suggestion_append(&suggestion, err);
    return status;
}

gb_status gb_criteria_from_wire(const Pb__Placement *wire, gb_arena *arena, gb_criteria *criteria,
                                gb_error *err)
{
    *criteria = (gb_criteria){0};
    if (!wire)
        return GB_OK;
    if ((unsigned)wire->prefer_gpu > GB_CHOICE_NO || (unsigned)wire->fallback > GB_CHOICE_NO)
        return gb_fail(err, GB_INVALID_ARGUMENT, "prefer_gpu and fallback are YES, NO or unset");
    criteria->prefer_gpu = (gb_choice)wire->prefer_gpu;
    criteria->fallback = (gb_choice)wire->fallback;
    GB_TRY(set_name(&criteria->device, wire->device, check_device, arena, err));
    GB_TRY(set_name(&criteria->provider, wire->provider, check_provider, arena, err));
    GB_TRY(set_name(&criteria->backend, wire->backend, check_backend, arena, err));
    GB_TRY(set_name(&criteria->preset, wire->preset, check_preset, arena, err));
    for (size_t i = 0; i < wire->n_require; i++)
        GB_TRY(add_names(&criteria->require, wire->require[i], check_capability, arena, err));
    for (size_t i = 0; i < wire->n_exclude; i++)
        GB_TRY(add_names(&criteria->exclude, wire->exclude[i], check_excluded, arena, err));
    return GB_OK;
}

static char *or_empty(const char *text)
{
    return gb_unconst(text ? text : "");
}

Pb__Placement gb_criteria_to_wire(const gb_criteria *criteria)
{
    Pb__Placement wire;
    pb__placement__init(&wire);
    wire.device = or_empty(criteria->device);
    wire.provider = or_empty(criteria->provider);
    wire.backend = or_empty(criteria->backend);
    wire.preset = or_empty(criteria->preset);
    wire.require = criteria->require.items;
    wire.n_require = criteria->require.count;
    wire.exclude = criteria->exclude.items;
    wire.n_exclude = criteria->exclude.count;
    wire.prefer_gpu = (Pb__Choice)criteria->prefer_gpu;
    wire.fallback = (Pb__Choice)criteria->fallback;
    return wire;
}

void gb_criteria_inherit(gb_criteria *criteria, const gb_criteria *defaults)
{
    if (!criteria->device && !criteria->provider && !criteria->backend) {
        criteria->device = defaults->device;
        criteria->provider = defaults->provider;
        criteria->backend = defaults->backend;
    }
    /* Both presets say "GPU first", which a weaker layer must not undo. */
    if (!criteria->prefer_gpu)
        criteria->prefer_gpu = criteria->preset ? GB_CHOICE_YES : defaults->prefer_gpu;
    if (!criteria->preset)
        criteria->preset = defaults->preset;
    if (!criteria->require.count)
        criteria->require = defaults->require;
    if (!criteria->exclude.count)
        criteria->exclude = defaults->exclude;
    if (!criteria->fallback)
        criteria->fallback = defaults->fallback;
}
