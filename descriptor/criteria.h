/* What a request, a kernel or the configuration asks of the device that runs a job. */
#pragma once

#include "proto/wire.h"

typedef enum gb_choice {
    GB_CHOICE_UNSET,
    GB_CHOICE_YES,
    GB_CHOICE_NO,
} gb_choice;

typedef struct gb_names {
    char **items;
    size_t count;
} gb_names;

/* All zeros leaves every criterion unset. */
typedef struct gb_criteria {
    const char *device, *provider, *backend;
    const char *preset;
    gb_names require, exclude;
    gb_choice prefer_gpu, fallback;
} gb_criteria;

static inline bool gb_criteria_are_unset(const gb_criteria *c)
{
    return !(c->device || c->provider || c->backend || c->preset || c->require.count ||
             c->exclude.count || c->prefer_gpu || c->fallback);
}

/* Sets a criterion by its key in a [placement] section. A list grows by each word of `value`. */
gb_status gb_criteria_set(gb_criteria *criteria, gb_arena *arena, const char *key,
                          const char *value, gb_error *err);

/* Checks and copies. `wire` may be NULL. */
gb_status gb_criteria_from_wire(const Pb__Placement *wire, gb_arena *arena, gb_criteria *criteria,
                                gb_error *err);

/* The result points into `criteria`. */
Pb__Placement gb_criteria_to_wire(const gb_criteria *criteria);

/* Fills what is unset from `defaults`. The preferred device, provider and backend are one
 * criterion, so that a default device cannot outrank a provider that the caller named. */
void gb_criteria_inherit(gb_criteria *criteria, const gb_criteria *defaults);
