/* gbctl launch */
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "client/gbctl/report.h"
#include "descriptor/kernel_file.h"
#include "proto/types.h"

typedef struct launch {
    gbc_cli *cli;
    gb_source_launch source;
    gb_arg *args;
    gb_vec *contents; /* one for each argument */
    gbc_redirect *outputs;
    size_t count, output_count;
} launch;

static gb_status read_sizes(gb_arena *arena, const char *option, const char *text,
                            uint64_t sizes[3], size_t *rank, gb_error *err)
{
    char *rest = text ? gb_arena_strdup(arena, text) : NULL;
    size_t count = 0;
    for (const char *word; (word = strsep(&rest, ",")); count++)
        if (count == 3 || gb_parse_count(word, &sizes[count], NULL) != GB_OK)
            return gb_fail(err, GB_INVALID_ARGUMENT, "%s takes X[,Y[,Z]], not '%.60s'", option,
                           text);
    if (*rank && count > *rank)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s has more dimensions than --threads", option);
    *rank = *rank ? *rank : count;
    return GB_OK;
}

static gb_status read_bytes(const char *text, uint64_t *size, gb_error *err)
{
    return gb_parse_count(text, size, NULL) == GB_OK ? GB_OK : gb_parse_size(text, size, err);
}

static gb_status read_source(launch *l, gb_error *err)
{
    gbc_cli *cli = l->cli;
    gb_source_launch *source = &l->source;
    *source =
        (gb_source_launch){sizeof *source, cli->operands.items[0], NULL, cli->entry, cli->options};
    if (!cli->entry || !cli->threads)
        return gb_fail(err, GB_INVALID_ARGUMENT, "launch needs --entry and --threads");
    if (!gb_target_of_path(source->path))
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s ends in neither .cl nor .cu", source->path);
    if (access(source->path, R_OK) != 0)
        return gb_file_fail(err, "read", source->path);
    GB_TRY(read_sizes(&cli->arena, "--threads", cli->threads, source->threads, &source->rank, err));
    GB_TRY(read_sizes(&cli->arena, "--group", cli->group, source->group, &source->rank, err));
    GB_TRY(read_sizes(&cli->arena, "--offset", cli->offset, source->offset, &source->rank, err));
    return cli->shared ? read_bytes(cli->shared, &source->shared, err) : GB_OK;
}

static gb_status read_scalar(const char *type_name, const char *text, gb_arg *arg, gb_error *err)
{
    gb_type type = gb_type_named(type_name, strlen(type_name));
    gb_number number;
    uint64_t bits = 0;
    if (!type || !text)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "expected TYPE:NUMBER (such as i32:5), value:FILE, in:FILE, inout:FILE, "
                       "out:BYTES:FILE, local:BYTES or null");
    if (!gb_number_parse(text, &number) || !gb_number_store(number, type, &bits))
        return gb_fail(err, GB_INVALID_ARGUMENT, "that is not a value of type %s", type_name);
    *arg = gb_scalar(arg->name, type, &bits);
    return GB_OK;
}

static gb_status read_argument(launch *l, char *rest, gb_arg *arg, gb_vec *content, gb_error *err)
{
    const char *name = arg->name;
    const char *kind = strsep(&rest, ":");
    bool is_out = rest && strcmp(kind, "out") == 0;
    uint64_t size = 0;
    if (strcmp(kind, "null") == 0 && !rest) {
        *arg = gb_null();
    } else if (rest && strcmp(kind, "local") == 0) {
        GB_TRY(read_bytes(rest, &size, err));
        *arg = gb_local(size);
    } else if (is_out) {
        GB_TRY(read_bytes(strsep(&rest, ":"), &size, err));
        if (!gb_text_is_set(rest))
            return gb_fail(err, GB_INVALID_ARGUMENT, "expected out:BYTES:FILE");
        if (!gb_vec_extend(content, size))
            return gb_out_of_memory(err);
        *arg = gb_out(name, GB_U8, content->data, size);
    } else if (rest && gb_text_has_word("in inout value", kind)) {
        GB_TRY(gb_file_read(rest, SIZE_MAX / 4, content, err));
        size = content->size;
        *arg = *kind == 'v' ? gb_by_value(name, content->data, size)
               : kind[2]    ? gb_inout(name, GB_U8, content->data, 1, &size)
                            : gb_in(name, GB_U8, content->data, 1, &size);
    } else {
        return read_scalar(kind, rest, arg, err);
    }
    if (arg->kind == GB_ARG_OUT || arg->kind == GB_ARG_INOUT)
        l->outputs[l->output_count++] = (gbc_redirect){name, rest, true};
    return GB_OK;
}

static gb_status read_arguments(launch *l, gb_error *err)
{
    gb_arena *arena = &l->cli->arena;
    size_t count = l->cli->operands.count - 1;
    l->args = gb_arena_zeroed(arena, count, sizeof *l->args);
    l->contents = gb_arena_zeroed(arena, count, sizeof *l->contents);
    l->outputs = gb_arena_zeroed(arena, count, sizeof *l->outputs);
    if (!l->args || !l->contents || !l->outputs)
        return gb_out_of_memory(err);
    while (l->count < count) {
        size_t i = l->count++;
        const char *word = l->cli->operands.items[i + 1];
        char *copy = gb_arena_strdup(arena, word);
        l->args[i].name = gb_arena_printf(arena, "arg%zu", i + 1);
        gb_status status = copy && l->args[i].name
                               ? read_argument(l, copy, &l->args[i], &l->contents[i], err)
                               : gb_out_of_memory(err);
        if (status != GB_OK) {
            gb_error_prefix(err, "argument %zu, '%.80s'", i + 1, word);
            return status;
        }
    }
    return GB_OK;
}

static gb_status write_outputs(const launch *l, gb_error *err)
{
    const gbc_redirect *to = l->outputs;
    for (size_t i = 0; i < l->count; i++) {
        if (l->args[i].kind != GB_ARG_OUT && l->args[i].kind != GB_ARG_INOUT)
            continue;
        gb_new_file file;
        GB_TRY(gb_new_file_open(&file, to++->path, 0666, err));
        if (l->contents[i].size)
            fwrite(l->contents[i].data, 1, l->contents[i].size, file.stream);
        GB_TRY(gb_new_file_commit(&file, false, err));
    }
    return GB_OK;
}

static gbc_exit run(const launch *l)
{
    gbc_cli *cli = l->cli;
    GBC_TRY(gbc_connect(cli));
    gb_run_options options = gbc_run_options(cli);
    gb_error err;
    gb_result *result;
    gb_status status =
        gb_launch_source(cli->client, &l->source, l->args, l->count, &options, &result, &err);
    const gb_outcome *outcome = gb_result_outcome(result, 0);
    gbc_report report = {.kernel = cli->entry,
                         .outcomes = &outcome,
                         .count = 1,
                         .redirects = l->outputs,
                         .redirect_count = l->output_count,
                         .prints = true};
    gbc_exit exit = !outcome ? gbc_fail(cli, GBC_REFUSED, &err, NULL)
                    : status == GB_OK && !cli->dry_run && write_outputs(l, &err) != GB_OK
                        ? gbc_fail(cli, GBC_BAD_USAGE, &err, NULL)
                        : gbc_report_run(cli, &report);
    gb_result_free(result);
    return exit;
}

gbc_exit gbc_launch(gbc_cli *cli)
{
    launch l = {.cli = cli};
    gb_error err;
    gbc_exit exit = read_source(&l, &err) == GB_OK && read_arguments(&l, &err) == GB_OK
                        ? run(&l)
                        : gbc_fail(cli, GBC_BAD_USAGE, &err, NULL);
    for (size_t i = 0; i < l.count; i++)
        gb_vec_free(&l.contents[i]);
    return exit;
}
