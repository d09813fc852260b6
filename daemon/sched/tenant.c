#include "daemon/sched/tenant.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"

static gb_list principals = {&principals, &principals};
static gbd_usage total;
static uint64_t connections;
static uint64_t last_id = 1;

gbd_client *gbd_client_internal(void)
{
    static gbd_principal principal = {.name = "gpubridged"};
    static gbd_client client = {.id = 1,
                                .references = 1,
                                .principal = &principal,
                                .role = GBD_ROLE_ADMIN,
                                .flows = {&client.flows, &client.flows}};
    return &client;
}

static gbd_principal *principal_named(const char *name)
{
    gb_list_each (principal, &principals, gbd_principal, link)
        if (strcmp(principal->name, name) == 0)
            return principal;
    gbd_principal *principal = calloc(1, sizeof *principal);
    if (principal) {
        gb_text_copy(principal->name, sizeof principal->name, name);
        gb_list_append(&principals, &principal->link);
    }
    return principal;
}

gb_status gbd_client_open(const char *name, gbd_role role, gbd_client **out, gb_error *err)
{
    gbd_principal *principal = principal_named(name);
    if (!principal)
        return gb_out_of_memory(err);
    if (connections >= gbd_settings->limits.connections ||
        principal->connections >= gbd_settings->limits.principal_connections)
        return gb_fail_retryable(err, GB_RESOURCE_EXHAUSTED,
                                 "%s has %" PRIu64 " of the daemon's %" PRIu64 " connections", name,
                                 principal->connections, connections);
    gbd_client *client = *out = malloc(sizeof *client);
    if (!client)
        return gb_out_of_memory(err);
    *client = (gbd_client){.id = ++last_id, .references = 1, .principal = principal, .role = role};
    gb_list_init(&client->flows);
    connections++;
    principal->connections++;
    return GB_OK;
}

void gbd_client_close(gbd_client *client)
{
    connections--;
    client->principal->connections--;
    gbd_client_release(client);
}

gbd_client *gbd_client_retain(gbd_client *client)
{
    client->references++;
    return client;
}

void gbd_client_release(gbd_client *client)
{
    if (client && --client->references == 0)
        free(client);
}

gb_status gbd_client_require_admin(const gbd_client *client, const char *action, gb_error *err)
{
    if (client->role != GBD_ROLE_ADMIN)
        return gb_fail(err, GB_PERMISSION_DENIED, "%s has the run role, and it takes admin to %s",
                       client->principal->name, action);
    return GB_OK;
}

gb_status gbd_usage_refuse(gbd_usage used, gbd_usage wanted, gbd_usage limit, const char *whose,
                           const char *name, gb_error *err)
{
    if (wanted.bytes > limit.bytes)
        return gb_fail(
            err, GB_RESOURCE_EXHAUSTED, "this needs %s of memory, but %s%s may hold only %s",
            gb_show_size(wanted.bytes).text, whose, name, gb_show_size(limit.bytes).text);
    if (wanted.jobs && !gb_range_fits(used.jobs, wanted.jobs, limit.jobs))
        return gb_fail_retryable(err, GB_RESOURCE_EXHAUSTED,
                                 "%s%s is at its limit of %" PRIu64 " jobs", whose, name,
                                 limit.jobs);
    return gb_fail_retryable(err, GB_RESOURCE_EXHAUSTED,
                             "%s%s holds %s of its %s, and this needs %s more", whose, name,
                             gb_show_size(used.bytes).text, gb_show_size(limit.bytes).text,
                             gb_show_size(wanted.bytes).text);
}

gb_status gbd_client_check(const gbd_client *client, gbd_usage wanted, gb_error *err)
{
    const gbd_principal *principal = client->principal;
    GB_TRY(gbd_usage_check(client->usage, wanted, gbd_settings->limits.connection,
                           "this connection", "", err));
    GB_TRY(gbd_usage_check(principal->usage, wanted, gbd_settings->limits.principal, "",
                           principal->name, err));
    return gbd_usage_check(total, wanted, gbd_settings->limits.total, "the daemon", "", err);
}

static void add(gbd_usage *account, gbd_usage usage)
{
    account->jobs += usage.jobs;
    account->bytes += usage.bytes;
}

void gbd_principal_charge(gbd_principal *principal, gbd_usage usage)
{
    add(&principal->usage, usage);
    add(&total, usage);
}

void gbd_client_charge(gbd_client *client, gbd_usage usage)
{
    add(&client->usage, usage);
    gbd_principal_charge(client->principal, usage);
}

void gbd_client_refund(gbd_client *client, gbd_usage usage)
{
    gbd_client_charge(client, gbd_usage_negated(usage));
}

gbd_usage gbd_total_usage(void)
{
    return total;
}

uint64_t gbd_total_connections(void)
{
    return connections;
}
