/* The gRPC services: gpubridge's own, the Open Inference Protocol, health and reflection. */
#pragma once

#include "daemon/web/errand.h"

/* For a path such as "/grpc.health.v1.Health/Check". False if there is none. */
bool gbd_procedure_find(const char *path, gbd_procedure *procedure);
