/* The builder of placement criteria. */
#include "client/lib/placement.h"

#include <stdlib.h>

gb_placement *gb_placement_new(void)
{
    return calloc(1, sizeof(gb_placement));
}

void gb_placement_free(gb_placement *placement)
{
    if (placement)
        gb_arena_free(&placement->arena);
    free(placement);
}

static void set(gb_placement *placement, const char *key, const char *value)
{
    if (placement && placement->error.code == GB_OK)
        gb_criteria_set(&placement->criteria, &placement->arena, key, value ? value : "",
                        &placement->error);
}

void gb_placement_device(gb_placement *placement, const char *id)
{
    set(placement, "device", id);
}

void gb_placement_provider(gb_placement *placement, const char *id)
{
    set(placement, "provider", id);
}

void gb_placement_backend(gb_placement *placement, const char *name)
{
    set(placement, "backend", name);
}

void gb_placement_preset(gb_placement *placement, const char *name)
{
    set(placement, "preset", name);
}

void gb_placement_require(gb_placement *placement, const char *capability)
{
    set(placement, "require", capability);
}

void gb_placement_exclude(gb_placement *placement, const char *device_or_provider)
{
    set(placement, "exclude", device_or_provider);
}

void gb_placement_prefer_gpu(gb_placement *placement, bool prefer)
{
    set(placement, "prefer_gpu", prefer ? "yes" : "no");
}

void gb_placement_fallback(gb_placement *placement, bool allow)
{
    set(placement, "fallback", allow ? "yes" : "no");
}
