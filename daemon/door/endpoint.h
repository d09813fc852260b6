/* A URL to listen on, and who a client that comes through it is. */
#pragma once

#include "daemon/door/access.h"
#include "proto/address.h"

typedef struct gbd_endpoint {
    gb_address address;
    gbd_role highest_role; /* "?role=run" or "?role=monitor" after the URL lowers it */
} gbd_endpoint;

/* Refuses one that the configuration does not make safe. */
gb_status gbd_endpoint_parse(const char *url, const gbd_config *config, gbd_endpoint *endpoint,
                             gb_error *err);

/* Where a client on the network has come in. It outlasts its listener. */
typedef struct gbd_arrival {
    gbd_role highest_role;
    bool on_loopback;
} gbd_arrival;

/* Who the client is, for one call. */
gb_status gbd_arrival_identify(gbd_arrival arrival, gb_bytes token, gbd_identity *identity,
                               gb_error *err);

/* The same for a new connection, which is nobody's if it will need a token. */
gbd_identity gbd_arrival_presume(gbd_arrival arrival);

/* Each opens a connection on the link, which may be NULL. `host` is an IPv4 or IPv6 address. */
void gbd_endpoint_admit_local(const gbd_endpoint *endpoint, gbd_link *link,
                              const gb_framing *framing, uid_t user, gid_t group);
void gbd_endpoint_admit_remote(const gbd_endpoint *endpoint, gbd_link *link, gb_bytes host);

/* Of a local client. */
gbd_role gbd_role_of(const struct gbd_admin_group *admins, uid_t daemon, uid_t user, gid_t group);
