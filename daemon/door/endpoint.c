#include "daemon/door/endpoint.h"

#include <arpa/inet.h>
#include <unistd.h>

#include "base/text.h"
#include "daemon/door/peer.h"
#include "daemon/web/grpc.h"
#include "daemon/web/http.h"

static bool is_loopback(gb_bytes host)
{
    struct in6_addr v6;
    if (!gb_bytes_take(&host, &v6, sizeof v6))
        return host.size == sizeof(struct in_addr) && *(const uint8_t *)host.data == 127;
    return IN6_IS_ADDR_LOOPBACK(&v6) || (IN6_IS_ADDR_V4MAPPED(&v6) && v6.s6_addr[12] == 127);
}

static bool names_loopback(const char *host)
{
    struct in6_addr parsed;
    if (inet_pton(AF_INET, host, &parsed) == 1)
        return is_loopback((gb_bytes){&parsed, sizeof(struct in_addr)});
    if (inet_pton(AF_INET6, host, &parsed) == 1)
        return is_loopback((gb_bytes){&parsed, sizeof parsed});
    return strcmp(host, "localhost") == 0;
}

static gb_status check_safety(const gb_address *address, const gbd_config *config, gb_error *err)
{
    if (address->tls && !config->tls.certificate)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s needs 'certificate' and 'key' in [tls]",
                       address->url);
    if (address->local || names_loopback(address->location) || config->allow_insecure_network ||
        (address->tls && config->tokens))
        return GB_OK;
    return gb_fail(err, GB_INVALID_ARGUMENT,
                   "%s is beyond loopback, which takes both TLS and tokens; if that is wanted, set "
                   "allow_insecure_network = yes in [access]",
                   address->url);
}

gb_status gbd_endpoint_parse(const char *url, const gbd_config *config, gbd_endpoint *endpoint,
                             gb_error *err)
{
    char plain[GB_URL_SIZE + 1];
    size_t length = strcspn(url, "?");
    gb_text_copy(plain, GB_MIN(length + 1, sizeof plain), url);
    GB_TRY(gb_address_parse(plain, &endpoint->address, err));
    bool monitors =
        endpoint->address.protocol != GB_SPEAKS_NNG && strcmp(url + length, "?role=monitor") == 0;
    if (url[length] && !monitors && strcmp(url + length, "?role=run") != 0)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "%s: the options are ?role=run, and for HTTP and gRPC ?role=monitor", url);
    endpoint->highest_role = monitors ? GBD_ROLE_NONE : url[length] ? GBD_ROLE_RUN : GBD_ROLE_ADMIN;
    return check_safety(&endpoint->address, config, err);
}

gb_status gbd_arrival_identify(gbd_arrival arrival, gb_bytes token, gbd_identity *identity,
                               gb_error *err)
{
    if (arrival.highest_role == GBD_ROLE_NONE)
        return gb_fail(err, GB_PERMISSION_DENIED, "this listener is only for health and metrics");
    GB_TRY(gbd_access_identify(arrival.on_loopback, token, identity, err));
    identity->role = GB_MIN(identity->role, arrival.highest_role);
    return GB_OK;
}

gbd_identity gbd_arrival_presume(gbd_arrival arrival)
{
    gbd_identity identity;
    return gbd_arrival_identify(arrival, (gb_bytes){0}, &identity, NULL) == GB_OK
               ? identity
               : (gbd_identity){"nobody", GBD_ROLE_NONE};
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
    gbd_role role = gbd_role_of(&gbd_settings->admin_group, geteuid(), user, group);
    gbd_identity identity = {.role = GB_MIN(role, endpoint->highest_role)};
    snprintf(identity.principal, sizeof identity.principal, "uid:%u", user);
    gbd_peer_open(link, framing, &identity, NULL);
}

void gbd_endpoint_admit_remote(const gbd_endpoint *endpoint, gbd_link *link, gb_bytes host)
{
    static const gbd_alpn ALPNS[] = {[GB_SPEAKS_NNG] = GBD_ALPN_NONE,
                                     [GB_SPEAKS_GRPC] = GBD_ALPN_HTTP2,
                                     [GB_SPEAKS_HTTP] = GBD_ALPN_HTTP1};
    gb_protocol protocol = endpoint->address.protocol;
    gbd_arrival arrival = {endpoint->highest_role, is_loopback(host)};
    gbd_identity identity = gbd_arrival_presume(arrival);
    if (endpoint->address.tls)
        link = gbd_tls_link_open(link, gbd_access_tls(), ALPNS[protocol]);
    if (protocol == GB_SPEAKS_NNG)
        gbd_peer_open(link, &gb_framing_tcp, &identity, &arrival);
    else
        (protocol == GB_SPEAKS_GRPC ? gbd_grpc_open : gbd_http_open)(link, arrival);
}
