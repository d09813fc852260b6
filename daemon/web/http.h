/* An HTTP/1.1 connection: metrics, health, and the Open Inference Protocol. */
#pragma once

#include "daemon/door/endpoint.h"

/* Takes the link, which may be NULL. */
void gbd_http_open(gbd_link *link, gbd_arrival arrival);
