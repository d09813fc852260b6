/* gbctl graph */
#include "client/lib/graph.h"
#include "client/gbctl/cli.h"
#include "client/gbctl/graph_file.h"
#include "client/lib/client.h"
#include "proto/json.h"

static gbc_exit load(gbc_cli *cli)
{
    gb_error err;
    return gbc_graph_read(cli->operands.items[0], &cli->graph, &err) == GB_OK
               ? GBC_DONE
               : gbc_fail(cli, GBC_BAD_USAGE, &err, NULL);
}

static gbc_exit inspect(gbc_cli *cli, const Pb__KernelInfo **info)
{
    GBC_TRY(load(cli));
    gb_error err;
    gb_bytes packed;
    if (gb_graph_pack(cli->graph, &packed, &err) != GB_OK) {
        gbc_fail(cli, GBC_BAD_USAGE, &err, NULL);
        return GBC_BAD_USAGE;
    }
    Pb__GetKernelRequest get = PB__GET_KERNEL_REQUEST__INIT;
    Pb__Reply *reply;
    get.definition = gb_wire_bytes(packed);
    GBC_TRY(gbc_call(cli, &GB_REQUEST(GET_KERNEL, get_kernel, &get), &reply));
    *info = reply->get_kernel->kernel;
    return *info ? GBC_DONE : GBC_REFUSED;
}

gbc_exit gbc_graph_check(gbc_cli *cli)
{
    const Pb__KernelInfo *info;
    GBC_TRY(inspect(cli, &info));
    if (cli->json) {
        gb_json_message(stdout, &info->base);
        return GBC_DONE;
    }
    printf("%s is valid: %zu node%s, for", info->id, info->n_nodes, info->n_nodes == 1 ? "" : "s");
    for (size_t i = 0; i < info->n_builds; i++)
        printf("%s %s", i ? "," : "", info->builds[i]->device);
    putchar('\n');
    for (size_t i = 0; i < info->n_args; i++)
        printf("  %s\n", info->args[i]->declaration);
    return GBC_DONE;
}

static void draw_names(const char *lead, char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        printf("%s%s", i ? ", " : lead, names[i]);
}

static void draw_node(const Pb__KernelInfo__Node *node)
{
    static const char *const SHAPES[][2] = {{"write", "invhouse"},  {"read", "house"},
                                            {"barrier", "octagon"}, {"marker", "diamond"},
                                            {"copy", "ellipse"},    {"repeat", "circle"}};
    const char *shape = "box";
    for (size_t i = 0; i < GB_COUNT(SHAPES); i++)
        shape = strcmp(SHAPES[i][0], node->op) == 0 ? SHAPES[i][1] : shape;
    printf("  \"%s\" [shape=%s, label=\"%s\\n%s", node->name, shape, node->name,
           *node->kernel ? node->kernel : node->op);
    draw_names("\\nreads ", node->reads, node->n_reads);
    draw_names("\\nwrites ", node->writes, node->n_writes);
    puts("\"];");
}

// NOLINTNEXTLINE(misc-no-recursion): repeats nest at most four deep
static void draw_body(const Pb__KernelInfo *info, size_t first, const char *within)
{
    for (size_t i = first; i < info->n_nodes; i++) {
        const Pb__KernelInfo__Node *node = info->nodes[i];
        bool repeats = strcmp(node->op, "repeat") == 0;
        if (strcmp(node->within, within) != 0)
            continue;
        if (repeats)
            printf("  subgraph \"cluster-%s\" {\n  style=dashed;\n", node->name);
        draw_node(node);
        if (repeats) {
            draw_body(info, i + 1, node->name);
            puts("  }");
        }
    }
}

gbc_exit gbc_graph_dot(gbc_cli *cli)
{
    const Pb__KernelInfo *info;
    GBC_TRY(inspect(cli, &info));
    printf("digraph \"%s\" {\n", info->id);
    draw_body(info, 0, "");
    for (size_t i = 0; i < info->n_nodes; i++) {
        const Pb__KernelInfo__Node *node = info->nodes[i];
        for (size_t k = 0; k < node->n_after; k++)
            printf("  \"%s\" -> \"%s\";\n", node->after[k], node->name);
        if (*node->within && !node->n_after)
            printf("  \"%s\" -> \"%s\" [style=dashed];\n", node->within, node->name);
    }
    puts("}");
    return GBC_DONE;
}

gbc_exit gbc_graph_add(gbc_cli *cli)
{
    GBC_TRY(load(cli));
    gb_error err;
    Pb__Kernel *kernel;
    return gb_graph_finish(cli->graph, &kernel, &err) == GB_OK
               ? gbc_add(cli, kernel)
               : gbc_fail(cli, GBC_BAD_USAGE, &err, NULL);
}

gbc_exit gbc_graph_run(gbc_cli *cli)
{
    GBC_TRY(load(cli));
    return gbc_run(cli);
}
