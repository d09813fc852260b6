/* A client's connection: frames in, calls started, replies out. */
#pragma once

#include "daemon/loop/link.h"
#include "daemon/sched/tenant.h"
#include "proto/frame.h"

/* Takes the link, which may be NULL, and closes it if the principal has too many. */
void gbd_peer_open(gbd_link *link, const gb_framing *framing, const char *principal, gbd_role role);

/* Whether every call has been answered and every reply written. */
bool gbd_peers_are_quiet(void);

/* Has every call that is under way answered with this error. */
void gbd_peers_abandon(const gb_error *why);

/* Closes them all, and says whether they are gone. */
bool gbd_peers_close(void);
