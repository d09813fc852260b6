#include "descriptor/kernel_file.h"

#include "base/encoding.h"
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
    const char *sources[GB_TARGETS]; /* their paths */
} reader;

gb_status gb_read_from_disk(const char *path, gb_vec *content, gb_error *err)
{
    return gb_file_read(path, 256 * GB_MIB, content, err);
}

static gb_status read_code(gb_read_fn *read, const char *path, gb_target target, gb_vec *content,
                           gb_error *err)
{
    GB_TRY(read(path, content, err));
    if (target == GB_TARGET_NATIVE)
        return GB_OK;
    gb_vec decoded = {0};
    gb_status status =
        gb_text_decode(path, &(gb_bytes){content->data, content->size}, &decoded, err);
    if (decoded.data) {
        gb_vec_free(content);
        *content = decoded;
    }
    return status;
}

static bool has_include(const Pb__Implementation *impl, const char *name)
{
    for (size_t i = 0; i < impl->n_includes; i++)
        if (strcmp(impl->includes[i]->name, name) == 0)
            return true;
    return false;
}

/* The folder of the next -I option, and moves past it. NULL at the end. */
static const char *next_folder(gb_arena *arena, const char **options)
{
    for (const char *at = *options; *(at = gb_text_skip_blanks(at)); at += strcspn(at, " \t")) {
        const char *folder = gb_text_after(at, "-I");
        if (!folder)
            continue;
        folder = gb_text_skip_blanks(folder);
        *options = folder + strcspn(folder, " \t");
        return gb_arena_printf(arena, "%.*s/", (int)(*options - folder), folder);
    }
    return NULL;
}

/* A header that is not there may be the compiler's own or stand under an #if, so it is left for
 * the compiler to judge. */
static gb_status add_include(const reader *r, gb_target target, const char *name, gb_error *err)
{
    gb_arena *arena = r->draft->arena;
    const char *options = gb_draft_implementation(r->draft, target)->options;
    gb_vec content = {0};
    gb_status status = GB_NOT_FOUND;
    for (const char *beside = r->sources[target]; beside && status == GB_NOT_FOUND;) {
        const char *path = gb_path_beside(arena, beside, name);
        status = path ? read_code(r->read, path, target, &content, err) : gb_out_of_memory(err);
        const char *folder = next_folder(arena, &options);
        beside = folder ? gb_path_beside(arena, r->path, folder) : NULL;
    }
    if (status == GB_OK)
        status = gb_draft_add_include(r->draft, target,
                                      (gb_source_file){name, {content.data, content.size}}, err);
    gb_vec_free(&content);
    return status == GB_NOT_FOUND ? GB_OK : status;
}

static gb_status add_includes(const reader *r, gb_target target, gb_error *err)
{
    const Pb__Implementation *impl = gb_draft_implementation(r->draft, target);
    for (size_t i = 0; i <= impl->n_includes; i++) {
        const Pb__File *wire = i ? impl->includes[i - 1] : impl->source;
        gb_source_file file = {wire->name, {wire->content.data, wire->content.len}};
        for (gb_include include = {0}; gb_include_next(file, &include);) {
            if (!has_include(impl, include.path))
                GB_TRY(add_include(r, target, include.path, err));
            if (impl->n_includes > MOST_INCLUDES)
                return gb_fail(err, GB_INVALID_ARGUMENT, "%s includes more than %d headers",
                               r->sources[target], MOST_INCLUDES);
        }
    }
    return GB_OK;
}

gb_status gb_includes_read(const char *path, gb_read_fn *read, gb_draft *draft, gb_target target,
                           gb_error *err)
{
    reader r = {"", read, draft, {0}};
    r.sources[target] = path;
    return add_includes(&r, target, err);
}

gb_target gb_target_of_path(const char *path)
{
    return gb_text_ends_with(path, ".cl")   ? GB_TARGET_OPENCL
           : gb_text_ends_with(path, ".cu") ? GB_TARGET_CUDA
                                            : GB_TARGET_NONE;
}

gb_status gb_source_read(const char *path, const char *text, gb_read_fn *read, gb_draft *draft,
                         gb_target target, gb_error *err)
{
    gb_vec content = {0};
    gb_status status = text ? GB_OK : read_code(read, path, target, &content, err);
    gb_source_file file = {gb_path_name(path), text ? (gb_bytes){text, strlen(text)}
                                                    : (gb_bytes){content.data, content.size}};
    if (status == GB_OK)
        status = gb_draft_set_source(draft, target, file, err);
    gb_vec_free(&content);
    return status;
}

static gb_status add_source(reader *r, gb_target target, const char *name, gb_error *err)
{
    const char *path = r->sources[target] = gb_path_beside(r->draft->arena, r->path, name);
    return path ? gb_source_read(path, NULL, r->read, r->draft, target, err)
                : gb_out_of_memory(err);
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
    reader *r = context;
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
    reader r = {path, read, draft, {0}};
    gb_vec text = {0};
    gb_status status = read(path, &text, err);
    if (status == GB_OK)
        status = gb_ini_parse(path, (gb_bytes){text.data, text.size}, visit, &r, err);
    gb_vec_free(&text);
    for (gb_target target = GB_TARGET_CUDA; status == GB_OK && target < GB_TARGETS; target++)
        status = r.sources[target] ? add_includes(&r, target, err) : GB_OK;
    if (status == GB_OK && (status = gb_draft_finish(draft, err)) != GB_OK)
        gb_error_prefix(err, "%s", path);
    return status;
}
