/* A URL to listen on, and who a client that comes through it is. */
#pragma once

#include "daemon/loop/link.h"
#include "daemon/sched/tenant.h"
#include "proto/address.h"

typedef struct gbd_endpoint {
    gb_address address;
    gbd_role highest_role; /* "?role=run" after the URL lowers it */
} gbd_endpoint;

gb_status gbd_endpoint_parse(const char *url, gbd_endpoint *endpoint, gb_error *err);

/* Each opens a peer on the link. */
void gbd_endpoint_admit_local(const gbd_endpoint *endpoint, gbd_link *link,
                              const gb_framing *framing, uid_t user, gid_t group);
void gbd_endpoint_admit_loopback(gbd_link *link);

/* Of a local client. */
gbd_role gbd_role_of(const struct gbd_admin_group *admins, uid_t daemon, uid_t user, gid_t group);
