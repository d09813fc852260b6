/* Which kernel version each id points at. */
#pragma once

#include "daemon/sched/actor.h"

/* A kernel of a later origin hides one with the same id from an earlier. */
typedef enum gbd_origin {
    GBD_BUILT_IN,
    GBD_FROM_FOLDER,
    GBD_ADDED,
    GBD_ORIGINS,
} gbd_origin;

typedef struct gbd_entry {
    gbd_kernel *versions[GBD_ORIGINS]; /* at least one */
} gbd_entry;

const char *gbd_origin_name(gbd_origin origin);
gbd_origin gbd_entry_origin(const gbd_entry *entry);

static inline gbd_kernel *gbd_entry_kernel(const gbd_entry *entry)
{
    return entry->versions[gbd_entry_origin(entry)];
}

/* The entries, sorted by id. Any change to the catalog moves them. */
const gbd_entry *gbd_catalog_entries(size_t *count);

/* NULL, and NOT_FOUND with a suggestion, if there is none. */
const gbd_entry *gbd_catalog_find(const char *id, gb_error *err);

/* The version to run for an id: a graph is first linked to the current kernels. */
gb_status gbd_catalog_resolve(const char *id, gbd_kernel **kernel, gb_error *err);

/* As gbd_kernel_new, but a graph is linked at once. */
gb_status gbd_catalog_parse(gb_bytes packed, gbd_kernel **kernel, gb_error *err);

/* Replaces a graph with a new version unless it is linked to the current kernels. That has the old
 * one's actor, if it has one. Does nothing to any other kernel. */
gb_status gbd_catalog_link(gbd_kernel **kernel, gb_error *err);

/* Makes a new version ready to be built and put: checks the limit, and gives it its id's actor. */
gb_status gbd_catalog_enrol(gbd_kernel *kernel, gb_error *err);

/* Points the id at an enrolled version, and retains that. Jobs keep the version that they have. */
gb_status gbd_catalog_put(gbd_kernel *kernel, gbd_origin origin, gb_error *err);
void gbd_catalog_drop(const char *id, gbd_origin origin);
