/* A graph's node times in the Trace Event format, which Perfetto and Chrome open. */
#pragma once

#include "base/error.h"

gb_status gbc_trace_write(const char *path, const char *graph, const gb_outcome *outcome,
                          gb_error *err);
