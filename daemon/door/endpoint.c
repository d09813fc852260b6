#include "daemon/door/endpoint.h"

#include <arpa/inet.h>
#include <unistd.h>

#include "base/text.h"
#include "daemon/door/peer.h"

#define RUN_ONLY "?role=run"

static bool is_loopback(const char *host)
{
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, host, &v4) == 1)
        return ntohl(v4.s_addr) >> 24 == 127;
    if (inet_pton(AF_INET6, host, &v6) == 1)
        return memcmp(&v6, &in6addr_loopback, sizeof v6) == 0;
    return strcmp(host, "localhost") == 0;
}

gb_status gbd_endpoint_parse(const char *url, gbd_endpoint *endpoint, gb_error *err)
{
    char plain[GB_URL_SIZE + 1];
    size_t length = strcspn(url, "?");
    if (url[length] && strcmp(url + length, RUN_ONLY) != 0)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s: the only option is " RUN_ONLY, url);
    gb_text_copy(plain, GB_MIN(length + 1, sizeof plain), url);
    endpoint->highest_role = url[length] ? GBD_ROLE_RUN : GBD_ROLE_ADMIN;
    GB_TRY(gb_address_parse(plain, &endpoint->address, err));
    if (!endpoint->address.local && !is_loopback(endpoint->address.location))
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "%s: tcp:// has no authentication, so it listens only on loopback", url);
    return GB_OK;
}

gbd_role gbd_role_of(const struct gbd_admin_group *admins, uid_t daemon, uid_t user, gid_t group)
{
    bool admin = user == 0 || user == daemon || (admins->exists && group == admins->id);
    /* A socket tells only its peer's primary group. */
    for (size_t i = 0; i < admins->member_count; i++)
        admin |= admins->members[i] == user;
    return admin ? GBD_ROLE_ADMIN : GBD_ROLE_RUN;
}

void gbd_endpoint_admit_local(const gbd_endpoint *endpoint, gbd_link *link,
                              const gb_framing *framing, uid_t user, gid_t group)
{
    char principal[32];
    snprintf(principal, sizeof principal, "uid:%u", user);
    gbd_role role = gbd_role_of(&gbd_settings->admin_group, geteuid(), user, group);
    gbd_peer_open(link, framing, principal, GB_MIN(role, endpoint->highest_role));
}

void gbd_endpoint_admit_loopback(gbd_link *link)
{
    gbd_peer_open(link, &gb_framing_tcp, "loopback", GBD_ROLE_RUN);
}
