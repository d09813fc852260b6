#include "daemon/door/resend.h"

#include "base/hash.h"

/* Never 0. */
static uint64_t key_of(const gb_route *route)
{
    if (route->size == sizeof(uint32_t))
        return gb_route_id(route) + UINT64_C(1);
    return gb_hash_more((gb_hash){0}, route->ids, route->size).low | gb_bit(63);
}

bool gbd_resend_is_repeat(gbd_resend_filter *filter, const gb_route *route)
{
    if (filter->off)
        return false;
    uint64_t key = key_of(route);
    if (gb_map_get(&filter->in_flight, key)) {
        filter->resends = true;
        return true;
    }
    for (size_t i = 0; filter->resends && i < GB_COUNT(filter->answered); i++)
        if (filter->answered[i] == key)
            return true;
    return false;
}

bool gbd_resend_begin(gbd_resend_filter *filter, const gb_route *route)
{
    return filter->off || gb_map_put(&filter->in_flight, key_of(route), filter);
}

void gbd_resend_end(gbd_resend_filter *filter, const gb_route *route)
{
    if (filter->off)
        return;
    uint64_t key = key_of(route);
    gb_map_take(&filter->in_flight, key);
    if (filter->resends)
        filter->answered[filter->next++ % GB_COUNT(filter->answered)] = key;
}

void gbd_resend_free(gbd_resend_filter *filter)
{
    gb_map_free(&filter->in_flight);
}
