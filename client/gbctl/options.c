#include "client/gbctl/options.h"

#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "client/lib/placement.h"
#include "proto/types.h"

typedef enum option_kind {
    FLAG,
    TEXT,
    LIST,
    DURATION,
    INTEGER,
    POSITIVE,
    POSITIVES,
    CRITERION, /* without a value, it turns the criterion off */
} option_kind;

typedef struct option {
    const char *name, *letter;
    const char *value; /* as help shows it; NULL if it takes none */
    unsigned group;    /* any of these groups has it */
    option_kind kind;
    size_t offset;
    const char *criterion;
    const char *help;
} option;

#define AT(field) offsetof(gbc_cli, field), NULL

static const option OPTIONS[] = {
    {"--url", NULL, "URL", GBC_COMMON, TEXT, AT(url),
     "the daemon; by default $GPUBRIDGE_URL, yours, then the system's"},
    {"--json", NULL, NULL, GBC_COMMON, FLAG, AT(json), "print results and errors as JSON"},
    {"--timeout", NULL, "DURATION", GBC_COMMON, DURATION, AT(timeout), "a deadline, such as 500ms"},
    {"--no-lane", NULL, NULL, GBC_COMMON, FLAG, AT(no_lane), "go through NNG even on this machine"},
    {"--token-file", NULL, "FILE", GBC_COMMON, TEXT, AT(token_file),
     "a token, if not $GPUBRIDGE_TOKEN"},
    {"--ca-file", NULL, "FILE", GBC_COMMON, TEXT, AT(ca_file),
     "who signed the daemon's certificate"},
    {"--cert-file", NULL, "FILE", GBC_COMMON, TEXT, AT(cert_file),
     "this client's certificate and key"},
    {"--server-name", NULL, "NAME", GBC_COMMON, TEXT, AT(server_name),
     "in the daemon's certificate, if not the URL's host"},
    {"--no-verify", NULL, NULL, GBC_COMMON, FLAG, AT(no_verify), "believe any certificate"},
    {"--verbose", "-v", NULL, GBC_COMMON, FLAG, AT(verbose), "say more, such as where a job ran"},
    {"--help", "-h", NULL, GBC_COMMON, FLAG, AT(help), "explain a command"},

    {"--output", "-o", "NAME=FILE", GBC_RUNNING, LIST, AT(outputs),
     "write an output to .npy, .csv, .tsv, .txt, .json, .pgm, .bin or buffer:NAME"},
    {"--dry-run", NULL, NULL, GBC_RUNNING | GBC_LAUNCHING, FLAG, AT(dry_run),
     "validate, and show the device, time and memory that it would take"},
    {"--batch-size", NULL, "N", GBC_RUNNING, POSITIVE, AT(batch_size),
     "rows in one request; automatic by default"},
    {"--concurrency", NULL, "N", GBC_RUNNING | GBC_BENCHING, POSITIVES, AT(concurrency),
     "requests in flight; 1 by default, and for bench a list, 1,4,16,64 by default"},
    {"--trace", NULL, "FILE", GBC_RUNNING, TEXT, AT(trace),
     "write a graph's node times for Perfetto"},

    {"--duration", NULL, "DURATION", GBC_BENCHING, DURATION, AT(duration),
     "at each concurrency; 1s by default"},

    {"--interval", NULL, "DURATION", GBC_WATCHING, DURATION, AT(interval),
     "between views; 1s by default"},
    {"--count", NULL, "N", GBC_WATCHING, POSITIVE, AT(frames),
     "views to show; by default no end at a terminal, and 1 elsewhere"},

    {"--entry", NULL, "NAME", GBC_LAUNCHING | GBC_DRAFTING, TEXT, AT(entry),
     "the kernel in the file"},
    {"--threads", NULL, "X[,Y[,Z]]", GBC_LAUNCHING, TEXT, AT(threads), "work-items in all"},
    {"--group", NULL, "X[,Y[,Z]]", GBC_LAUNCHING, TEXT, AT(group),
     "work-items in a group or block"},
    {"--offset", NULL, "X[,Y[,Z]]", GBC_LAUNCHING, TEXT, AT(offset), "OpenCL's global offset"},
    {"--shared", NULL, "BYTES", GBC_LAUNCHING, TEXT, AT(shared), "CUDA's dynamic shared memory"},
    {"--options", NULL, "TEXT", GBC_LAUNCHING, TEXT, AT(options), "for the compiler"},

    {"--tolerance", NULL, "SHARE", GBC_VERIFYING, TEXT, AT(tolerance),
     "of an output's largest value; 1e-4 by default, and 1e-2 for 16-bit floats"},

    {"--priority", NULL, "N", GBC_PLACING, INTEGER, AT(priority),
     "higher runs first; 0 by default"},
    {"--device", NULL, "ID", GBC_PLACING, CRITERION, 0, "device",
     "prefer a device, such as cuda:1"},
    {"--provider", NULL, "ID", GBC_PLACING, CRITERION, 0, "provider",
     "prefer a provider, such as opencl-pocl"},
    {"--backend", NULL, "NAME", GBC_PLACING, CRITERION, 0, "backend", "prefer cuda, opencl or cpu"},
    {"--require", NULL, "CAP", GBC_PLACING, CRITERION, 0, "require",
     "use only devices with a capability, such as fp64"},
    {"--exclude", NULL, "ID", GBC_PLACING, CRITERION, 0, "exclude",
     "never use a device or provider"},
    {"--prefer-cpu", NULL, NULL, GBC_PLACING, CRITERION, 0, "prefer_gpu", "rank CPUs before GPUs"},
    {"--preset", NULL, "NAME", GBC_PLACING, CRITERION, 0, "preset", "default, or jit"},
    {"--no-fallback", NULL, NULL, GBC_PLACING, CRITERION, 0, "fallback",
     "fail rather than run outside the preference"},

    {"--type", NULL, "TYPE", GBC_PUTTING, TEXT, AT(type),
     "of the elements; by default a .npy file's own, else f32"},
    {"--publish", NULL, NULL, GBC_PUTTING, FLAG, AT(publish),
     "let everyone read it, and nobody write it"},
};

static gb_status push(gbc_cli *cli, gb_names *list, const char *word, gb_error *err)
{
    return gb_arena_push_string(&cli->arena, &list->items, &list->count, word)
               ? GB_OK
               : gb_out_of_memory(err);
}

static gb_status parse_integer(const char *text, int32_t least, int32_t *integer, gb_error *err)
{
    gb_number number;
    if (!gb_number_parse(text, &number) || !gb_number_store(number, GB_I32, integer))
        return gb_fail(err, GB_INVALID_ARGUMENT, "'%s' is not an integer", text);
    if (*integer < least)
        return gb_fail(err, GB_INVALID_ARGUMENT, "it must be at least %d", least);
    return GB_OK;
}

static gb_status parse_counts(const char *list, gbc_counts *counts, gb_error *err)
{
    for (counts->count = 0; counts->count < GB_COUNT(counts->items); list++) {
        char word[32];
        size_t length = strcspn(list, ",");
        gb_text_copy(word, GB_MIN(length + 1, sizeof word), list);
        GB_TRY(parse_integer(gb_text_trim(word), 1, &counts->items[counts->count++], err));
        list += length;
        if (!*list)
            return GB_OK;
    }
    return gb_fail(err, GB_INVALID_ARGUMENT, "it takes at most %zu numbers", counts->count);
}

static gb_status apply(gbc_cli *cli, const option *o, const char *value, gb_error *err)
{
    void *field = (char *)cli + o->offset;
    switch (o->kind) {
    case FLAG:
        *(bool *)field = true;
        return GB_OK;
    case TEXT:
        *(const char **)field = value;
        return GB_OK;
    case LIST:
        return push(cli, field, value, err);
    case DURATION:
        return gb_parse_duration(value, field, err);
    case INTEGER:
        return parse_integer(value, INT32_MIN, field, err);
    case POSITIVE:
        return parse_integer(value, 1, field, err);
    case POSITIVES:
        return parse_counts(value, field, err);
    default:
        if (!cli->placement && !(cli->placement = gb_placement_new()))
            return gb_out_of_memory(err);
        return gb_criteria_set(&cli->placement->criteria, &cli->placement->arena, o->criterion,
                               o->value ? value : "no", err);
    }
}

static gb_status find(const char *word, const option **found, gb_error *err)
{
    char name[64];
    gb_text_copy(name, GB_MIN(strcspn(word, "=") + 1, sizeof name), word);
    gb_suggestion suggestion = {.typed = name};
    for (const option *o = OPTIONS; o < OPTIONS + GB_COUNT(OPTIONS); o++) {
        *found = o;
        if (strcmp(name, o->name) == 0 || (o->letter && strcmp(word, o->letter) == 0))
            return GB_OK;
        gb_suggestion_offer(&suggestion, o->name);
    }
    gb_status status = gb_fail(err, GB_INVALID_ARGUMENT, "no option '%s'", name);
    gb_suggestion_append(&suggestion, err);
    return status;
}

/* Moves `*words` on to the option's value, if that is a word of its own. */
static gb_status take_option(gbc_cli *cli, char ***words, const option **found, gb_error *err)
{
    GB_TRY(find(**words, found, err));
    const option *o = *found;
    const char *equals = strchr(**words, '=');
    if (o->value ? !equals && !(*words)[1] : equals != NULL)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s takes %s", o->name,
                       o->value ? o->value : "no value");
    gb_status status = apply(cli, o, equals ? equals + 1 : o->value ? *++*words : "", err);
    if (status != GB_OK)
        gb_error_prefix(err, "%s", o->name);
    return status;
}

gb_status gbc_options_parse(gbc_cli *cli, char **words, uint64_t *given, gb_error *err)
{
    /* Known first, so that even a mistake before it is reported as JSON. */
    for (char **word = words; *word && strcmp(*word, "--") != 0; word++)
        cli->json |= strcmp(*word, "--json") == 0;
    for (bool options_over = false; *words; words++) {
        const option *o;
        if (options_over || (*words)[0] != '-' || !(*words)[1]) {
            GB_TRY(push(cli, &cli->operands, *words, err));
        } else if (!(options_over = strcmp(*words, "--") == 0)) {
            GB_TRY(take_option(cli, &words, &o, err));
            *given |= gb_bit((unsigned)(o - OPTIONS));
        }
    }
    return GB_OK;
}

const char *gbc_options_stray(uint64_t given, unsigned groups)
{
    _Static_assert(GB_COUNT(OPTIONS) <= 64, "a set of them is one word");
    for (unsigned i = 0; i < GB_COUNT(OPTIONS); i++)
        if ((given & gb_bit(i)) && !(OPTIONS[i].group & groups))
            return OPTIONS[i].name;
    return NULL;
}

void gbc_options_help(unsigned groups)
{
    puts("\noptions:");
    for (const option *o = OPTIONS; o < OPTIONS + GB_COUNT(OPTIONS); o++) {
        char usage[64];
        snprintf(usage, sizeof usage, "%s%s%s %s", o->letter ? o->letter : "",
                 o->letter ? ", " : "", o->name, o->value ? o->value : "");
        if (o->group & groups)
            printf("  %-24s %s\n", usage, o->help);
    }
}
