/* Who jobs belong to, and the quotas that keep one from crowding out the rest. */
#pragma once

#include "base/map.h"
#include "daemon/config.h"
#include "daemon/memory/block.h"
#include "daemon/policy/share.h"

typedef enum gbd_role {
    GBD_ROLE_NONE, /* it has yet to show a token */
    GBD_ROLE_RUN,
    GBD_ROLE_ADMIN,
} gbd_role;

/* A user or a token. It lasts as long as the daemon, so reconnecting sheds no debt. */
typedef struct gbd_principal {
    gb_list link;
    char name[64];
    uint64_t connections, buffers;
    gbd_usage usage;
    gbd_share share;
} gbd_principal;

/* A connection. It lasts until it has closed and its last job has ended. */
typedef struct gbd_client {
    uint64_t id;
    unsigned references;
    gbd_principal *principal;
    gbd_role role;
    gbd_usage usage;
    gbd_share share;
    gbd_slab inputs;
    gb_list flows;
    gb_map handles; /* to buffers */
} gbd_client;

/* Fails past the limits on connections. */
gb_status gbd_client_open(const char *principal, gbd_role role, gbd_client **client, gb_error *err);
void gbd_client_close(gbd_client *client);

/* The daemon's own, for work that no connection asked for. */
gbd_client *gbd_client_internal(void);

gbd_client *gbd_client_retain(gbd_client *client);
void gbd_client_release(gbd_client *client);

/* `action` completes "it takes admin to". */
gb_status gbd_client_require_admin(const gbd_client *client, const char *action, gb_error *err);

gb_status gbd_usage_refuse(gbd_usage used, gbd_usage wanted, gbd_usage limit, const char *whose,
                           const char *name, gb_error *err);

/* Checks that `wanted` fits under one limit. `whose` and `name` say which, for the message. */
static inline gb_status gbd_usage_check(gbd_usage used, gbd_usage wanted, gbd_usage limit,
                                        const char *whose, const char *name, gb_error *err)
{
    bool fits = (!wanted.jobs || gb_range_fits(used.jobs, wanted.jobs, limit.jobs)) &&
                gb_range_fits(used.bytes, wanted.bytes, limit.bytes);
    return fits ? GB_OK : gbd_usage_refuse(used, wanted, limit, whose, name, err);
}

/* Checks that `wanted` fits the quotas of the client, its principal and the daemon. */
gb_status gbd_client_check(const gbd_client *client, gbd_usage wanted, gb_error *err);
void gbd_client_charge(gbd_client *client, gbd_usage usage);
void gbd_client_refund(gbd_client *client, gbd_usage usage);

/* For what outlives its connection: counts against the principal and the daemon only. */
void gbd_principal_charge(gbd_principal *principal, gbd_usage usage);

static inline gbd_usage gbd_usage_negated(gbd_usage usage)
{
    return (gbd_usage){-usage.jobs, -usage.bytes};
}

gbd_usage gbd_total_usage(void);
uint64_t gbd_total_connections(void);
