/* gbctl: runs kernels through gpubridged, and looks after it. */

#include <malloc.h>

#include "base/file.h"
#include "base/text.h"
#include "client/gbctl/options.h"

typedef struct command {
    const char *name; /* one or two words */
    const char *operands;
    size_t least, most;
    unsigned option_groups;
    gbc_command *run;
    const char *summary, *example;
} command;

static const command COMMANDS[] = {
    {"run", "ID NAME=VALUE...", 1, SIZE_MAX, GBC_RUNNING | GBC_PLACING, gbc_run,
     "Run a kernel; a VALUE is 2.5, 1,2,3, @FILE, @FILE:COLUMN,..., @-, buffer:NAME or "
     "random:DIM,...",
     "vector-sum x=@rows.csv -o sum=sums.npy"},
    {"launch", "FILE.cl|FILE.cu ARG...", 1, SIZE_MAX, GBC_LAUNCHING | GBC_PLACING, gbc_launch,
     "Run source once; an ARG is TYPE:NUMBER, value:FILE, in:FILE, inout:FILE, out:BYTES:FILE, "
     "local:BYTES or null",
     "scale.cu --entry scale --threads 1024 f32:2 in:x.bin out:4096:y.bin"},
    {"bench", "ID NAME=VALUE...", 1, SIZE_MAX, GBC_BENCHING | GBC_PLACING, gbc_bench,
     "Measure a kernel's rate and latency at several concurrencies",
     "vector-sum x=random:1024 --concurrency 1,8,64 --duration 2s"},
    {"status", "", 0, 0, 0, gbc_status, "Show how the daemon and its devices are doing", "--json"},
    {"top", "", 0, 0, GBC_WATCHING, gbc_top, "Watch devices, kernels, queues, rates and faults",
     "--interval 500ms"},
    {"devices", "", 0, 0, 0, gbc_devices, "List the devices and their capabilities", "--verbose"},
    {"kernel list", "", 0, 0, 0, gbc_kernel_list, "List the kernels", "--json"},
    {"kernel show", "ID", 1, 1, 0, gbc_kernel_show, "Show a kernel's arguments and state",
     "vector-sum"},
    {"kernel add", "FILE.kernel", 1, 1, 0, gbc_kernel_add,
     "Compile and store a kernel, or replace one", "nearest.kernel"},
    {"kernel warm", "ID", 1, 1, 0, gbc_kernel_warm, "Compile and load a kernel before it is needed",
     "vector-sum"},
    {"kernel remove", "ID", 1, 1, 0, gbc_kernel_remove, "Remove a kernel that was added",
     "nearest"},
    {"kernel init", "FILE.cl|FILE.cu", 1, 1, GBC_DRAFTING, gbc_kernel_init,
     "Draft a kernel file from a source's signature", "saxpy.cu >saxpy.kernel"},
    {"kernel verify", "ID NAME=VALUE...", 1, SIZE_MAX, GBC_VERIFYING, gbc_kernel_verify,
     "Compare a kernel's results on every device, alone, fused and split",
     "saxpy x=random:1000 y=random:1000"},
    {"graph check", "FILE", 1, 1, 0, gbc_graph_check, "Check a graph, and show its arguments",
     "edges.json"},
    {"graph dot", "FILE", 1, 1, 0, gbc_graph_dot, "Draw a graph for Graphviz",
     "edges.json | dot -Tsvg >edges.svg"},
    {"graph add", "FILE", 1, 1, 0, gbc_graph_add, "Store a graph, to run by its id like a kernel",
     "edges.json"},
    {"graph run", "FILE NAME=VALUE...", 1, SIZE_MAX, GBC_RUNNING | GBC_PLACING, gbc_graph_run,
     "Run a graph; a NAME is a write node, a parameter or NODE.ARG",
     "scale-then-sum.json x=1,2,3 scale.a=3 --trace trace.json"},
    {"buffer put", "NAME FILE", 2, 2, GBC_PUTTING, gbc_buffer_put,
     "Keep an array in the daemon, or replace one", "corpus points.npy --publish"},
    {"buffer get", "NAME FILE", 2, 2, 0, gbc_buffer_get, "Write a buffer to a file",
     "sums sums.npy"},
    {"buffer list", "", 0, 0, 0, gbc_buffer_list, "List your buffers and the published ones",
     "--json"},
    {"buffer remove", "NAME", 1, 1, 0, gbc_buffer_remove, "Remove a buffer", "corpus"},
};

/* Lists the commands that start with `prefix`. */
static void show_commands(const char *prefix)
{
    puts("usage: gbctl [OPTION]... COMMAND\n\ncommands:");
    for (const command *c = COMMANDS; c < COMMANDS + GB_COUNT(COMMANDS); c++) {
        char usage[64];
        snprintf(usage, sizeof usage, "%s %s", c->name, c->operands);
        if (gb_text_after(c->name, prefix))
            printf("  %-24s %s\n", usage, c->summary);
    }
    gbc_options_help(GBC_COMMON);
    puts("\nexit status: 0 done, 1 refused or failed, 2 bad usage or input, 3 no daemon");
}

static void show_help(const command *c)
{
    printf("usage: gbctl %s [OPTION]... %s\n\n%s.\n", c->name, c->operands, c->summary);
    gbc_options_help(GBC_COMMON | c->option_groups);
    printf("\nexample:\n  gbctl %s %s\n", c->name, c->example);
}

static bool starts_a_family(const char *word)
{
    for (const command *c = COMMANDS; c < COMMANDS + GB_COUNT(COMMANDS); c++) {
        const char *rest = gb_text_after(c->name, word);
        if (rest && *rest == ' ')
            return true;
    }
    return false;
}

/* Takes the command's words off the operands. */
static const command *find_command(gb_names *operands, gb_error *err)
{
    bool family = starts_a_family(operands->items[0]);
    size_t words = family && operands->count > 1 ? 2 : 1;
    char name[128];
    snprintf(name, sizeof name, "%s%s%s", operands->items[0], words > 1 ? " " : "",
             words > 1 ? operands->items[1] : "");
    gb_suggestion suggestion = {.typed = name};
    for (const command *c = COMMANDS; c < COMMANDS + GB_COUNT(COMMANDS); c++) {
        if (strcmp(c->name, name) == 0) {
            *operands = (gb_names){operands->items + words, operands->count - words};
            return c;
        }
        gb_suggestion_offer(&suggestion, c->name);
    }
    gb_error_format(err, GB_INVALID_ARGUMENT, false, "no command '%s'", name);
    if (!gb_suggestion_append(&suggestion, err))
        gb_error_append(err, "; try 'gbctl %s%s--help'", family ? operands->items[0] : "",
                        family ? " " : "");
    return NULL;
}

static gbc_exit obey(gbc_cli *cli, char **words)
{
    gb_error err;
    uint64_t given = 0;
    if (gbc_options_parse(cli, words, &given, &err) != GB_OK)
        return gbc_fail(cli, GBC_BAD_USAGE, &err, NULL);
    gb_names *operands = &cli->operands;
    if (!operands->count ||
        (cli->help && operands->count == 1 && starts_a_family(operands->items[0]))) {
        show_commands(operands->count ? operands->items[0] : "");
        return cli->help ? GBC_DONE : GBC_BAD_USAGE;
    }
    const command *c = find_command(operands, &err);
    if (c && cli->help) {
        show_help(c);
        return GBC_DONE;
    }
    const char *stray = c ? gbc_options_stray(given, GBC_COMMON | c->option_groups) : NULL;
    if (stray)
        gb_error_format(&err, GB_INVALID_ARGUMENT, false, "'%s' does not take %s", c->name, stray);
    else if (c && (operands->count < c->least || operands->count > c->most))
        gb_error_format(&err, GB_INVALID_ARGUMENT, false, "usage: gbctl %s %s", c->name,
                        c->operands);
    else if (c)
        return c->run(cli);
    return gbc_fail(cli, GBC_BAD_USAGE, &err, NULL);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--version") == 0) {
        printf("gbctl %s\n", gb_version());
        return GBC_DONE;
    }
    /* Keeps the memory of one batch for the next. */
    mallopt(M_MMAP_THRESHOLD, 4 * GB_MIB);
    mallopt(M_TRIM_THRESHOLD, 32 * GB_MIB);
    gbc_cli cli = {0};
    gbc_exit exit = obey(&cli, argv + (argc > 0));
    gb_disconnect(cli.client);
    gb_placement_free(cli.placement);
    gb_graph_free(cli.graph);
    gb_arena_free(&cli.arena);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return (int)exit;
    gb_error err;
    gb_file_fail(&err, "write to", "standard output");
    gbc_remark("%s", err.message);
    return GBC_BAD_USAGE;
}
