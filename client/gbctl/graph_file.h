/* Graph files: JSON, with comments allowed and keys in any case. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* `name` is for messages, and gives the id where the file has none. Free the graph even if this
 * fails. */
gb_status gbc_graph_parse(const char *name, gb_bytes content, gb_graph **graph, gb_error *err);
gb_status gbc_graph_read(const char *path, gb_graph **graph, gb_error *err);
