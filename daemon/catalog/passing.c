#include "daemon/catalog/passing.h"

#include <stdlib.h>

/* Of parsed forms, which take some ten times the room of the message. */
#define MOST_KEPT (64 * GB_MIB)
#define LARGEST_OF_A_USER (4 * GB_MIB) /* since it is parsed on the loop */

typedef struct entry {
    gb_list link; /* the latest first */
    gbd_kernel *kernel;
    uint64_t size;
} entry;

static gb_list entries = {&entries, &entries};
static gb_map by_hash;
static uint64_t total_size;

static void drop(entry *old)
{
    gb_map_take(&by_hash, old->kernel->hash.low);
    gb_list_remove(&old->link);
    total_size -= old->size;
    gbd_kernel_release(old->kernel);
    free(old);
}

static gb_status authorize(const gbd_kernel *kernel, const gbd_client *client, gb_error *err)
{
    if (!kernel->is_graph)
        return gbd_client_require_admin(client, "launch source code", err);
    /* Those could take a kernel past the ends of its arrays. */
    if (kernel->graph && kernel->graph->resizes)
        return gbd_client_require_admin(client, "run a graph that sets launch sizes", err);
    return GB_OK;
}

static gb_status keep(gbd_kernel *kernel, entry **out, gb_error *err)
{
    entry *added = malloc(sizeof *added);
    if (!added || !gb_map_put(&by_hash, kernel->hash.low, added)) {
        free(added);
        return gb_out_of_memory(err);
    }
    *added = (entry){.kernel = gbd_kernel_retain(kernel), .size = kernel->arena.taken};
    kernel->actor->meters = &gbd_passing_meters;
    total_size += added->size;
    while (!gb_list_empty(&entries) &&
           (by_hash.count > gbd_settings->limits.definitions || total_size > MOST_KEPT))
        drop(GB_OWNER(entries.prev, entry, link));
    *out = added;
    return GB_OK;
}

static gb_status add(gb_bytes packed, const gbd_client *client, entry **out, gb_error *err)
{
    gbd_kernel *kernel;
    if (packed.size > LARGEST_OF_A_USER)
        GB_TRY(gbd_client_require_admin(client, "send a definition of over 4 MiB", err));
    GB_TRY(gbd_catalog_parse(packed, &kernel, err));
    gb_status status;
    if (!(status = authorize(kernel, client, err)) &&
        !(status = gbd_kernel_enrol(kernel, NULL, err)))
        status = keep(kernel, out, err);
    gbd_kernel_release(kernel);
    return status;
}

gb_status gbd_passing_resolve(gb_bytes packed, const gbd_client *client, gbd_kernel **kernel,
                              gb_error *err)
{
    entry *found = gb_map_get(&by_hash, gb_hash_more((gb_hash){0}, packed.data, packed.size).low);
    if (found && (found->kernel->packed.size != packed.size ||
                  memcmp(found->kernel->packed.data, packed.data, packed.size) != 0)) {
        drop(found);
        found = NULL;
    }
    if (!found)
        GB_TRY(add(packed, client, &found, err));
    gb_list_remove(&found->link);
    gb_list_prepend(&entries, &found->link);
    GB_TRY(gbd_catalog_link(&found->kernel, err));
    *kernel = found->kernel;
    return authorize(*kernel, client, err);
}
