/* A graph file, through the builder and the daemon's check, to the binding of a run. */
#include <stdlib.h>

#include "client/gbctl/graph_file.h"
#include "client/lib/graph.h"
#include "daemon/catalog/sources.h"
#include "graph/bind.h"
#include "tests/fuzz/fuzz.h"

static gbd_reading built_in;

static const gb_descriptor *find(const char *id, gb_error *err)
{
    size_t count;
    gbd_kernel **kernels = gbd_reading_kernels(&built_in, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(kernels[i]->descriptor.id, id) == 0)
            return &kernels[i]->descriptor;
    gb_error_format(err, GB_NOT_FOUND, false, "no kernel");
    return NULL;
}

static void require_dependencies_first(const gb_graph_model *graph)
{
    for (unsigned i = 0; i < graph->node_count; i++)
        for (unsigned k = 0; !graph->nodes[i].depth && k < graph->nodes[i].after.count; k++)
            if (graph->nodes[graph->nodes[i].after.items[k]].position >= graph->nodes[i].position)
                abort();
}

static void bind_run(const gb_graph_model *graph, gb_arena *arena)
{
    gb_any_binding room = {0};
    gb_layout layouts[GB_MAX_PARAMS] = {0};
    for (unsigned i = 0; i < GB_MAX_VARIABLES; i++)
        room.variables[i] = 3;
    gb_graph_bind(graph, &(gb_binding){room.variables, room.words, false},
                  &(gb_graph_call){.layouts = layouts}, arena, &(gb_graph_run){0}, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!built_in.kernels.size)
        gbd_read_built_in(&built_in);
    gb_error err;
    gb_graph *built;
    Pb__Kernel *wire;
    gb_arena arena = {0};
    gb_descriptor descriptor;
    gb_graph_model graph;
    if (gbc_graph_parse("fuzz.json", (gb_bytes){data, size}, &built, &err) == GB_OK &&
        gb_graph_finish(built, &wire, &err) == GB_OK &&
        gb_graph_parse(wire, find, &arena, &descriptor, &graph, &err) == GB_OK) {
        require_dependencies_first(&graph);
        bind_run(&graph, &arena);
    }
    gb_arena_free(&arena);
    gb_graph_free(built);
    return 0;
}
