/* A client's connection in NNG's framing: frames in, calls started, replies out. */
#pragma once

#include "daemon/door/endpoint.h"
#include "proto/frame.h"

/* Takes the link, which may be NULL, and closes it if the principal has too many. `arrival` is NULL
 * for a local client; one on the network may then show a token. */
void gbd_peer_open(gbd_link *link, const gb_framing *framing, const gbd_identity *identity,
                   const gbd_arrival *arrival);
