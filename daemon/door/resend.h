/* Recognizes a request that a stock REQ socket sends again while it waits for the reply. */
#pragma once

#include "base/map.h"
#include "proto/frame.h"

/* All zeros has seen nothing. */
typedef struct gbd_resend_filter {
    bool off; /* for the lane, whose one client never resends */
    gb_map in_flight;
    /* A resend can cross the reply on the wire. So once a peer is known to resend, its latest
     * answered requests count too. Others may go on using one id for call after call. */
    bool resends;
    uint64_t answered[64];
    unsigned next;
} gbd_resend_filter;

bool gbd_resend_is_repeat(gbd_resend_filter *filter, const gb_route *route);

/* False when out of memory. */
bool gbd_resend_begin(gbd_resend_filter *filter, const gb_route *route);
void gbd_resend_end(gbd_resend_filter *filter, const gb_route *route);

void gbd_resend_free(gbd_resend_filter *filter);
