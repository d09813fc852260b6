/* Where a daemon listens. */
#pragma once

#include <sys/un.h>

#include "base/error.h"
#include "proto/frame.h"

#define GB_SYSTEM_SOCKET "/run/gpubridge/gpubridge.sock"
#define GB_LANE_SUFFIX ".lane"

enum {
    GB_URL_SIZE = 320
};

typedef enum gb_protocol {
    GB_SPEAKS_NNG,
    GB_SPEAKS_GRPC,
    GB_SPEAKS_HTTP,
} gb_protocol;

typedef struct gb_address {
    char url[GB_URL_SIZE];
    const gb_framing *framing;
    gb_protocol protocol;
    bool tls;
    bool local;                 /* ipc:// */
    char location[GB_URL_SIZE]; /* the socket's path, or the host without its port */
} gb_address;

gb_status gb_address_parse(const char *url, gb_address *address, gb_error *err);

/* The socket beside a local address, or with a suffix of "" the address's own. */
struct sockaddr_un gb_address_socket(const gb_address *address, const char *suffix);

/* The folder of this user's own socket. False for root without $XDG_RUNTIME_DIR, who has none. */
bool gb_user_socket_folder(char folder[GB_URL_SIZE]);

/* Whether nobody but this user could have put a socket in the folder. */
bool gb_folder_is_mine(const char *folder);
