#include "daemon/catalog/catalog.h"

#include <inttypes.h>

#include "base/text.h"

static gb_vec table; /* gbd_entry */

const char *gbd_origin_name(gbd_origin origin)
{
    static const char *const NAMES[] = {"built-in", "folder", "added"};
    return NAMES[origin];
}

gbd_origin gbd_entry_origin(const gbd_entry *entry)
{
    return entry->versions[GBD_ADDED]         ? GBD_ADDED
           : entry->versions[GBD_FROM_FOLDER] ? GBD_FROM_FOLDER
                                              : GBD_BUILT_IN;
}

static size_t entry_count(void)
{
    return table.size / sizeof(gbd_entry);
}

const gbd_entry *gbd_catalog_entries(size_t *count)
{
    *count = entry_count();
    return table.data;
}

static const char *id_at(size_t index)
{
    return gbd_entry_kernel((const gbd_entry *)table.data + index)->descriptor.id;
}

/* Sets `*index` to where the id is or would go. */
static gbd_entry *search(const char *id, size_t *index)
{
    size_t end = entry_count();
    for (*index = 0; *index < end;) {
        size_t middle = (*index + end) / 2;
        int order = strcmp(id, id_at(middle));
        if (order == 0) {
            *index = middle;
            return (gbd_entry *)table.data + middle;
        }
        if (order < 0)
            end = middle;
        else
            *index = middle + 1;
    }
    return NULL;
}

const gbd_entry *gbd_catalog_find(const char *id, gb_error *err)
{
    size_t index;
    const gbd_entry *entry = search(id, &index);
    if (entry || !err)
        return entry;
    gb_suggestion suggestion = {.typed = id};
    for (size_t i = 0; i < entry_count(); i++)
        gb_suggestion_offer(&suggestion, id_at(i));
    gb_error_format(err, GB_NOT_FOUND, false, "no kernel '%.80s'", id);
    gb_suggestion_append(&suggestion, err);
    return NULL;
}

gb_status gbd_catalog_enrol(gbd_kernel *kernel, gb_error *err)
{
    const gbd_entry *entry = gbd_catalog_find(kernel->descriptor.id, NULL);
    if (!entry && entry_count() >= gbd_settings->limits.kernels)
        return gb_fail(err, GB_RESOURCE_EXHAUSTED,
                       "the daemon is at its limit of %" PRIu64 " kernels",
                       gbd_settings->limits.kernels);
    return gbd_kernel_enrol(kernel, entry ? gbd_entry_kernel(entry) : NULL, err);
}

gb_status gbd_catalog_put(gbd_kernel *kernel, gbd_origin origin, gb_error *err)
{
    size_t index;
    gbd_entry *entry = search(kernel->descriptor.id, &index);
    if (!entry) {
        table.failed = false;
        if (!gb_vec_extend(&table, sizeof *entry))
            return gb_out_of_memory(err);
        entry = (gbd_entry *)table.data + index;
        memmove(entry + 1, entry, (entry_count() - 1 - index) * sizeof *entry);
        *entry = (gbd_entry){0};
    }
    gbd_kernel *old = entry->versions[origin];
    entry->versions[origin] = gbd_kernel_retain(kernel);
    gbd_kernel_release(old);
    return GB_OK;
}

void gbd_catalog_drop(const char *id, gbd_origin origin)
{
    size_t index;
    gbd_entry *entry = search(id, &index);
    if (!entry)
        return;
    gbd_kernel *old = entry->versions[origin];
    entry->versions[origin] = NULL;
    if (!gbd_entry_kernel(entry)) {
        table.size -= sizeof *entry;
        memmove(entry, entry + 1, (entry_count() - index) * sizeof *entry);
    }
    gbd_kernel_release(old);
}
