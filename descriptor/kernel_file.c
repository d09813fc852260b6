#include "descriptor/kernel_file.h"

#include "base/ini.h"
#include "base/text.h"
#include "descriptor/include.h"

enum {
    MOST_INCLUDES = 256
};

typedef struct reader {
    const char *path;
    gb_read_fn *read;
    gb_draft *draft;
} reader;

gb_status gb_read_from_disk(const char *path, gb_vec *content, gb_error *err)
{
    return gb_file_read(path, 256 * GB_MIB, content, err);
}

static bool has_include(const Pb__Implementation *impl, const char *name)
{
    for (size_t i = 0; i < impl->n_includes; i++)
        if (strcmp(impl->includes[i]->name, name) == 0)
            return true;
    return false;
}

/* A header that is not there may be the compiler's own or stand under an #if, so it is left for
 * the compiler to judge. */
static gb_status add_include(const reader *r, gb_target target, const char *source_path,
                             const char *name, gb_error *err)
{
    const char *path = gb_path_beside(r->draft->arena, source_path, name);
    gb_vec content = {0};
    gb_status status = path ? r->read(path, &content, err) : gb_out_of_memory(err);
    if (status == GB_OK)
        status = gb_draft_add_include(r->draft, target,
                                      (gb_source_file){name, {content.data, content.size}}, err);
    gb_vec_free(&content);
    return status == GB_NOT_FOUND ? GB_OK : status;
}

static gb_status add_includes(const reader *r, gb_target target, const char *source_path,
                              gb_error *err)
{
    const Pb__Implementation *impl = gb_draft_implementation(r->draft, target);
    for (size_t i = 0; i <= impl->n_includes; i++) {
        const Pb__File *wire = i ? impl->includes[i - 1] : impl->source;
        gb_source_file file = {wire->name, {wire->content.data, wire->content.len}};
        for (gb_include include = {0}; gb_include_next(file, &include);) {
            if (!has_include(impl, include.path))
                GB_TRY(add_include(r, target, source_path, include.path, err));
            if (impl->n_includes > MOST_INCLUDES)
                return gb_fail(err, GB_INVALID_ARGUMENT, "%s includes more than %d headers",
                               source_path, MOST_INCLUDES);
        }
    }
    return GB_OK;
}

static gb_status add_source(const reader *r, gb_target target, const char *name, gb_error *err)
{
    const char *path = gb_path_beside(r->draft->arena, r->path, name);
    gb_vec content = {0};
    gb_status status = path ? r->read(path, &content, err) : gb_out_of_memory(err);
    if (status == GB_OK) {
        gb_source_file file = {gb_path_name(name), {content.data, content.size}};
        status = gb_draft_set_source(r->draft, target, file, err);
    }
    gb_vec_free(&content);
    if (status != GB_OK || target == GB_TARGET_NATIVE)
        return status;
    return add_includes(r, target, path, err);
}

static gb_status find_target(const char *section, gb_target *found, gb_error *err)
{
    gb_suggestion suggestion = {.typed = section};
    gb_suggestion_offer(&suggestion, "kernel");
    gb_suggestion_offer(&suggestion, "placement");
    for (gb_target target = GB_TARGET_NATIVE; target < GB_TARGETS; target++) {
        *found = target;
        if (strcmp(section, gb_target_name(target)) == 0)
            return GB_OK;
        gb_suggestion_offer(&suggestion, gb_target_name(target));
    }
    gb_status status =
        gb_fail(err, GB_INVALID_ARGUMENT, "no section [%s] in a kernel file", section);
    gb_suggestion_append(&suggestion, err);
    return status;
}

static gb_status visit(void *context, const char *section, const char *key, const char *value,
                       gb_error *err)
{
    const reader *r = context;
    gb_draft *draft = r->draft;
    if (strcmp(section, "kernel") == 0)
        return key ? gb_draft_set(draft, GB_TARGET_NONE, key, value, err) : GB_OK;
    if (strcmp(section, "placement") == 0)
        return key ? gb_criteria_set(&draft->criteria, draft->arena, key, value, err) : GB_OK;
    gb_target target;
    GB_TRY(find_target(section, &target, err));
    if (!key)
        return gb_draft_implementation(draft, target) ? GB_OK : gb_out_of_memory(err);
    if (strcmp(key, target == GB_TARGET_NATIVE ? "library" : "source") == 0)
        return add_source(r, target, value, err);
    return gb_draft_set(draft, target, key, value, err);
}

gb_status gb_kernel_file_read(const char *path, gb_read_fn *read, gb_draft *draft, gb_error *err)
{
    reader r = {path, read, draft};
    gb_vec text = {0};
    gb_status status = read(path, &text, err);
    if (status == GB_OK)
        status = gb_ini_parse(path, (gb_bytes){text.data, text.size}, visit, &r, err);
    gb_vec_free(&text);
    if (status == GB_OK && (status = gb_draft_finish(draft, err)) != GB_OK)
        gb_error_prefix(err, "%s", path);
    return status;
}
