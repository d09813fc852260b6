#pragma once

#include "proto/wire.h"

/* The builder's first error. */
gb_status gb_graph_error(const gb_graph *graph, gb_error *err);

/* The graph as a Kernel message, or the builder's first error. Each lasts until the next change. */
gb_status gb_graph_finish(gb_graph *graph, Pb__Kernel **kernel, gb_error *err);
gb_status gb_graph_pack(gb_graph *graph, gb_bytes *packed, gb_error *err);
