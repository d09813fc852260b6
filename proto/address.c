#include "proto/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"

static gb_status parse_path(const char *path, gb_address *address, gb_error *err)
{
    size_t longest = sizeof((struct sockaddr_un){0}).sun_path - sizeof GB_LANE_SUFFIX;
    if (!*path || strlen(path) > longest)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s: a socket's path has 1 to %zu bytes",
                       address->url, longest);
    address->framing = &gb_framing_ipc;
    address->local = true;
    gb_text_copy(address->location, sizeof address->location, path);
    return GB_OK;
}

static gb_status parse_host(const char *host, gb_address *address, gb_error *err)
{
    const char *colon = strrchr(host, ':');
    uint64_t port;
    if (!colon || gb_parse_count(colon + 1, &port, NULL) != GB_OK || port > UINT16_MAX)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s: expected HOST:PORT", address->url);
    int length = (int)(colon - host);
    bool bracketed = length >= 2 && host[0] == '[' && host[length - 1] == ']';
    address->framing = &gb_framing_tcp;
    snprintf(address->location, sizeof address->location, "%.*s", length - 2 * bracketed,
             host + bracketed);
    return GB_OK;
}

gb_status gb_address_parse(const char *url, gb_address *address, gb_error *err)
{
    *address = (gb_address){0};
    if (strlen(url) >= sizeof address->url)
        return gb_fail(err, GB_INVALID_ARGUMENT, "the URL '%.40s...' is too long", url);
    gb_text_copy(address->url, sizeof address->url, url);
    const char *rest;
    if ((rest = gb_text_after(url, "ipc://")))
        return parse_path(rest, address, err);
    /* For each protocol, without TLS and with it. */
    static const char *const SCHEMES[] = {"tcp://",   "tls+tcp://", "grpc://",
                                          "grpcs://", "http://",    "https://"};
    for (unsigned i = 0; i < GB_COUNT(SCHEMES); i++) {
        address->protocol = (gb_protocol)(i / 2);
        address->tls = i % 2;
        if ((rest = gb_text_after(url, SCHEMES[i])))
            return parse_host(rest, address, err);
    }
    return gb_fail(err, GB_INVALID_ARGUMENT,
                   "'%s' is neither ipc://PATH nor HOST:PORT after tcp://, tls+tcp://, grpc://, "
                   "grpcs://, http:// or https://",
                   url);
}

struct sockaddr_un gb_address_socket(const gb_address *address, const char *suffix)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    size_t length = strlen(address->location);
    memcpy(name.sun_path, address->location, length);
    gb_text_copy(name.sun_path + length, sizeof name.sun_path - length, suffix);
    return name;
}

bool gb_user_socket_folder(char folder[GB_URL_SIZE])
{
    const char *runtime = secure_getenv("XDG_RUNTIME_DIR");
    if (gb_text_is_set(runtime))
        snprintf(folder, GB_URL_SIZE, "%s/gpubridge", runtime);
    else
        snprintf(folder, GB_URL_SIZE, "/tmp/gpubridge-%u", geteuid());
    return gb_text_is_set(runtime) || geteuid() != 0;
}

bool gb_folder_is_mine(const char *folder)
{
    struct stat info;
    return lstat(folder, &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == geteuid() &&
           !(info.st_mode & S_IWOTH);
}
