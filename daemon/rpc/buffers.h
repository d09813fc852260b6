#pragma once

#include "daemon/rpc/call.h"
#include "daemon/service/buffers.h"

/* Accepts NULL. The result points into `wire`. */
gbd_ref gbd_ref_from_wire(const Pb__BufferRef *wire);
