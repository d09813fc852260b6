#include "daemon/catalog/catalog.h"

#include <inttypes.h>

#include "base/text.h"
#include "daemon/sched/device.h"

static gb_vec table;            /* gbd_entry */
static uint64_t generation = 1; /* counts changes */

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
    static size_t index; /* the last one found, which is most often wanted again */
    if (index < entry_count() && strcmp(id, id_at(index)) == 0)
        return (const gbd_entry *)table.data + index;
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

static const gb_descriptor *find_part(const char *id, gb_error *err)
{
    const gbd_entry *entry = gbd_catalog_find(id, err);
    if (entry && gbd_entry_kernel(entry)->is_graph) {
        gb_error_format(err, GB_INVALID_ARGUMENT, false, "%s is a graph, and cannot be a node", id);
        return NULL;
    }
    return entry ? &gbd_entry_kernel(entry)->descriptor : NULL;
}

static bool is_current(const gbd_kernel *graph)
{
    bool current = graph->graph;
    for (unsigned i = 0; current && graph->linked_at != generation && i < graph->part_count; i++)
        current = find_part(graph->parts[i]->descriptor.id, NULL) == &graph->parts[i]->descriptor;
    return current;
}

static const char *node_of(const gb_graph_model *graph, const gbd_kernel *part)
{
    const gb_node *node = graph->nodes;
    while (node->kernel != &part->descriptor)
        node++;
    return node->name;
}

static gb_status check_shared_device(const gbd_kernel *graph, gb_error *err)
{
    for (unsigned i = 0; i < gbd_device_count(); i++)
        if (!gbd_device_misses(gbd_device_at(i), graph))
            return GB_OK;
    gb_status status = gb_fail(err, GB_FAILED_PRECONDITION, "its kernels share no device");
    for (unsigned i = 0; i < gbd_device_count(); i++) {
        const gbd_kernel *part = gbd_device_misses(gbd_device_at(i), graph);
        gb_error_append(err, "%s %s cannot run node '%s' (%s)", i ? ";" : ":", gbd_device_at(i)->id,
                        node_of(graph->graph, part), part->descriptor.id);
    }
    return status;
}

gb_status gbd_catalog_parse(gb_bytes packed, gbd_kernel **kernel, gb_error *err)
{
    GB_TRY(gbd_kernel_link(packed, find_part, kernel, err));
    gb_status status = (*kernel)->graph ? check_shared_device(*kernel, err) : GB_OK;
    if (status != GB_OK)
        gbd_kernel_release(*kernel);
    return status;
}

gb_status gbd_catalog_link(gbd_kernel **kernel, gb_error *err)
{
    gbd_kernel *old = *kernel;
    if (!old->is_graph || is_current(old)) {
        old->linked_at = generation;
        return GB_OK;
    }
    gbd_kernel *linked;
    GB_TRY(gbd_catalog_parse(old->packed, &linked, err));
    gb_status status = old->actor ? gbd_kernel_enrol(linked, old, err) : GB_OK;
    *kernel = status == GB_OK ? linked : old;
    gbd_kernel_release(status == GB_OK ? old : linked);
    return status;
}

gb_status gbd_catalog_resolve(const char *id, gbd_kernel **kernel, gb_error *err)
{
    gbd_entry *entry = gb_unconst(gbd_catalog_find(id, err));
    if (!entry)
        return GB_NOT_FOUND;
    gb_status status = gbd_catalog_link(&entry->versions[gbd_entry_origin(entry)], err);
    *kernel = gbd_entry_kernel(entry);
    if (status != GB_OK)
        gb_error_prefix(err, "%s", id);
    return status;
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
    generation++;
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
    generation++;
    gbd_kernel *old = entry->versions[origin];
    entry->versions[origin] = NULL;
    if (!gbd_entry_kernel(entry)) {
        table.size -= sizeof *entry;
        memmove(entry, entry + 1, (entry_count() - index) * sizeof *entry);
    }
    gbd_kernel_release(old);
}
