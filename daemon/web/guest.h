/* Who calls over one HTTP or gRPC connection. Each call shows its own token, and a proxy puts many
 * clients' calls on one connection, so it has a session for each identity that it has seen. */
#pragma once

#include "daemon/door/endpoint.h"
#include "daemon/rpc/call.h"

typedef struct gbd_guest {
    gbd_arrival arrival;
    gb_list seats;
    bool is_known; /* one call has been somebody's */
} gbd_guest;

/* Fails past the limits on connections. */
gb_status gbd_guest_open(gbd_guest *guest, gbd_arrival arrival, gb_error *err);

/* For a call with this Authorization header, which may be empty. */
gb_status gbd_guest_session(gbd_guest *guest, gb_bytes authorization, gbd_session **session,
                            gb_error *err);

/* For a call that anybody may make. */
gbd_session *gbd_guest_lobby(gbd_guest *guest);

/* Once no call is left. */
void gbd_guest_close(gbd_guest *guest);
