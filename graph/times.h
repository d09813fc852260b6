/* What a worker measured of a graph's nodes, made whole. */
#pragma once

#include "graph/graph.h"

/* Takes a timing for each node and for the root. Makes them count from the first start, and gives
 * one to each node that had no work of its own. */
void gb_graph_settle_times(const gb_graph_model *graph, gb_timing *times);

/* The node that a worker was waiting for when it stopped, or NULL. */
const gb_node *gb_graph_awaited(const gb_graph_model *graph, const gb_timing *times);
