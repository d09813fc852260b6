/* A gRPC connection. */
#pragma once

#include "daemon/door/endpoint.h"

/* Takes the link, which may be NULL. */
void gbd_grpc_open(gbd_link *link, gbd_arrival arrival);
