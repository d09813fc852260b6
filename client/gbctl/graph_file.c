#include "client/gbctl/graph_file.h"

#include <jansson.h>
#include <strings.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/text.h"
#include "client/gbctl/array.h"
#include "client/lib/graph.h"
#include "descriptor/descriptor.h"

#define LARGEST_FILE (64 * GB_MIB)

typedef struct reader {
    gb_graph *graph;
    gb_arena arena;
    json_t *buffers;
    size_t unnamed;
    gb_error *err;
} reader;

/* Blanks out what follows "//" or "#" outside a string, and C's block comments. */
static void erase_comments(char *text, size_t size)
{
    for (char *at = text, *end = text + size; at < end; at++) {
        if (*at == '"') {
            while (++at < end && *at != '"')
                at += *at == '\\' && at + 1 < end;
            at -= at == end;
        } else if (*at == '#' || (*at == '/' && at + 1 < end && (at[1] == '/' || at[1] == '*'))) {
            bool is_block = *at == '/' && at[1] == '*';
            char *stop = is_block ? memmem(at + 2, (size_t)(end - at - 2), "*/", 2)
                                  : memchr(at, '\n', (size_t)(end - at));
            for (stop = !stop ? end : is_block ? stop + 2 : stop; at < stop; at++)
                *at = *at == '\n' ? '\n' : ' ';
            at--;
        }
    }
}

static json_t *member(json_t *object, const char *wanted)
{
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value)
        if (strcasecmp(key, wanted) == 0)
            return value;
    return NULL;
}

static gb_status check_keys(json_t *object, const char *const *known, const char *whose,
                            gb_error *err)
{
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        gb_suggestion suggestion = {.typed = key};
        const char *const *name = known;
        for (; *name && strcasecmp(*name, key) != 0; name++)
            continue;
        if (*name && member(object, key) == value)
            continue;
        if (*name)
            return gb_fail(err, GB_INVALID_ARGUMENT, "'%s' is given twice", *name);
        for (name = known; *name; name++)
            gb_suggestion_offer(&suggestion, *name);
        gb_status status = gb_fail(err, GB_INVALID_ARGUMENT, "no key '%.60s' in %s", key, whose);
        gb_suggestion_append(&suggestion, err);
        return status;
    }
    return GB_OK;
}

/* NULL for what is no string, number or truth value. */
static const char *text_of(reader *r, const json_t *value)
{
    if (json_is_boolean(value))
        return json_is_true(value) ? "yes" : "no";
    if (!json_is_number(value))
        return json_string_value(value);
    gb_number number = json_is_integer(value)
                           ? (gb_number){GB_I64, .integer = json_integer_value(value)}
                           : (gb_number){GB_F64, .real = json_real_value(value)};
    return gb_arena_strdup(&r->arena, gb_number_show(number, number.type).text);
}

static gb_status get_text(reader *r, json_t *object, const char *key, const char **text)
{
    json_t *value = member(object, key);
    if (!(*text = text_of(r, value)))
        return gb_fail(r->err, GB_INVALID_ARGUMENT,
                       value ? "'%s' must be a string or a number" : "'%s' is missing", key);
    return GB_OK;
}

/* A lone value counts as a list of one. */
static gb_status get_list(reader *r, json_t *object, const char *key, gb_names *list)
{
    json_t *value = member(object, key);
    *list = (gb_names){0};
    for (size_t i = 0; i < (json_is_array(value) ? json_array_size(value) : value != NULL); i++) {
        const char *text = text_of(r, json_is_array(value) ? json_array_get(value, i) : value);
        if (!text)
            return gb_fail(r->err, GB_INVALID_ARGUMENT, "'%s' must hold strings or numbers", key);
        if (!gb_arena_push_string(&r->arena, &list->items, &list->count, text))
            return gb_out_of_memory(r->err);
    }
    return GB_OK;
}

typedef void take_fn(gb_graph *graph, const char *name, const char *value);

static gb_status read_pairs(reader *r, json_t *parent, const char *key, take_fn *take)
{
    json_t *object = member(parent, key);
    const char *name;
    json_t *value;
    if (object && !json_is_object(object))
        return gb_fail(r->err, GB_INVALID_ARGUMENT, "'%s' must be an object", key);
    json_object_foreach (object, name, value) {
        const char *text = text_of(r, value);
        if (!text)
            return gb_fail(r->err, GB_INVALID_ARGUMENT, "%s: '%.60s' must be a string or a number",
                           key, name);
        take(r->graph, name, text);
    }
    return GB_OK;
}

static gb_status read_data(reader *r, const json_t *data, const char *buffer)
{
    const char *declaration = json_string_value(json_object_get(r->buffers, buffer));
    gb_param param = {.use = GB_USE_INOUT};
    if (!declaration ||
        gb_array_parse(&(gb_scope){.arena = &r->arena}, declaration, &param, NULL) != GB_OK)
        return GB_OK; /* the check says what is wrong with the buffer */
    const char *shape[GB_MAX_RANK];
    for (unsigned i = 0; i < param.rank; i++)
        shape[i] = param.shape[i].text;
    gbc_array array = {.type = param.type};
    gb_status status = gbc_array_from_json(data, &array, r->err);
    if (status == GB_OK && gbc_array_is_ragged(&array))
        status = gb_fail(r->err, GB_INVALID_ARGUMENT, "its rows differ in length");
    if (!array.rank)
        array.shape[array.rank++] = 1;
    gbc_array_fold(&array, shape, param.rank);
    if (status == GB_OK)
        gb_graph_data(r->graph, gb_in(NULL, array.type, array.data, array.rank, array.shape));
    else
        gb_error_prefix(r->err, "data");
    gbc_array_free(&array);
    return status;
}

static gb_status read_kernel(reader *r, json_t *node, const char *name)
{
    static const char *const SIZES[] = {"threads", "group", "groups"};
    const char *kernel;
    GB_TRY(get_text(r, node, "kernel", &kernel));
    gb_graph_kernel(r->graph, name, kernel);
    for (size_t i = 0; i < GB_COUNT(SIZES); i++) {
        gb_names sizes;
        GB_TRY(get_list(r, node, SIZES[i], &sizes));
        const char *joined = "";
        for (size_t k = 0; joined && k < GB_MIN(sizes.count, 4); k++)
            joined = gb_arena_printf(&r->arena, "%s%s%s", joined, k ? "," : "", sizes.items[k]);
        if (sizes.count)
            gb_graph_size(r->graph, SIZES[i], joined);
    }
    return read_pairs(r, node, "args", gb_graph_arg);
}

static gb_status read_write(reader *r, json_t *node, const char *name)
{
    const char *buffer;
    GB_TRY(get_text(r, node, "buffer", &buffer));
    gb_graph_write(r->graph, name, buffer);
    return member(node, "data") ? read_data(r, member(node, "data"), buffer) : GB_OK;
}

static gb_status read_read(reader *r, json_t *node, const char *name)
{
    const char *buffer;
    GB_TRY(get_text(r, node, "buffer", &buffer));
    gb_graph_read(r->graph, name, buffer);
    return GB_OK;
}

static gb_status read_copy(reader *r, json_t *node, const char *name)
{
    const char *from;
    const char *to;
    GB_TRY(get_text(r, node, "from", &from));
    GB_TRY(get_text(r, node, "to", &to));
    gb_graph_copy(r->graph, name, from, to);
    return GB_OK;
}

static gb_status read_barrier(reader *r, json_t *node, const char *name)
{
    (void)node;
    gb_graph_barrier(r->graph, name);
    return GB_OK;
}

static gb_status read_marker(reader *r, json_t *node, const char *name)
{
    (void)node;
    gb_graph_marker(r->graph, name);
    return GB_OK;
}

static gb_status read_nodes(reader *r, json_t *parent);

static gb_status read_repeat(reader *r, json_t *node, const char *name)
{
    const char *count;
    gb_names swap;
    GB_TRY(get_text(r, node, "count", &count));
    GB_TRY(get_list(r, node, "swap", &swap));
    if (swap.count && swap.count != 2)
        return gb_fail(r->err, GB_INVALID_ARGUMENT, "'swap' takes two buffers");
    gb_graph_repeat(r->graph, name, count);
    if (swap.count)
        gb_graph_swap(r->graph, swap.items[0], swap.items[1]);
    GB_TRY(gb_graph_error(r->graph, r->err)); /* which bounds the nesting */
    GB_TRY(read_nodes(r, node));
    gb_graph_end_repeat(r->graph);
    return GB_OK;
}

#define KEYS(...)                                                                                  \
    {                                                                                              \
        "name", "op", "after", __VA_ARGS__                                                         \
    }

static const struct op {
    const char *name;
    gb_status (*read)(reader *r, json_t *node, const char *name);
    const char *keys[9];
} OPS[] = {
    {"kernel", read_kernel, KEYS("kernel", "args", "threads", "group", "groups")},
    {"write", read_write, KEYS("buffer", "data")},
    {"copy", read_copy, KEYS("from", "to")},
    {"read", read_read, KEYS("buffer")},
    {"barrier", read_barrier, KEYS(NULL)},
    {"marker", read_marker, KEYS(NULL)},
    {"repeat", read_repeat, KEYS("count", "nodes", "swap")},
};

static gb_status read_node(reader *r, json_t *node, const char **name)
{
    const char *kind;
    if (!json_is_object(node))
        return gb_fail(r->err, GB_INVALID_ARGUMENT, "it is not an object");
    if (member(node, "name"))
        GB_TRY(get_text(r, node, "name", name));
    GB_TRY(get_text(r, node, "op", &kind));
    const struct op *op = OPS;
    while (op < OPS + GB_COUNT(OPS) && strcasecmp(op->name, kind) != 0)
        op++;
    if (op == OPS + GB_COUNT(OPS))
        return gb_fail(
            r->err, GB_INVALID_ARGUMENT,
            "there is no op '%.40s'; there are kernel, write, copy, read, barrier, marker "
            "and repeat",
            kind);
    if (!*name && !(*name = gb_arena_printf(&r->arena, "%s-%zu", op->name, ++r->unnamed)))
        return gb_out_of_memory(r->err);
    gb_names after;
    GB_TRY(check_keys(node, op->keys, op->name, r->err));
    GB_TRY(get_list(r, node, "after", &after));
    GB_TRY(op->read(r, node, *name));
    for (size_t i = 0; i < after.count; i++)
        gb_graph_after(r->graph, after.items[i]);
    return GB_OK;
}

static gb_status read_nodes(reader *r, json_t *parent)
{
    json_t *nodes = member(parent, "nodes");
    if (!json_is_array(nodes))
        return gb_fail(r->err, GB_INVALID_ARGUMENT, "'nodes' must be a list");
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const char *name = NULL;
        gb_status status = read_node(r, json_array_get(nodes, i), &name);
        if (status != GB_OK && name)
            gb_error_prefix(r->err, "node '%.80s'", name);
        else if (status != GB_OK)
            gb_error_prefix(r->err, "node %zu", i + 1);
        GB_TRY(status);
    }
    return GB_OK;
}

static gb_status read_settings(reader *r, json_t *object, const char *const *keys,
                               const char *prefix)
{
    for (; *keys; keys++) {
        gb_names values;
        GB_TRY(get_list(r, object, *keys, &values));
        for (size_t i = 0; i < values.count; i++)
            gb_graph_set(r->graph, gb_arena_printf(&r->arena, "%s%s", prefix, *keys),
                         values.items[i]);
    }
    return GB_OK;
}

static gb_status read_root(reader *r, json_t *root, const char *name)
{
    /* Those from "summary" on are plain settings. */
    static const char *const ROOT[] = {"id",        "buffers", "params",   "nodes",     "placement",
                                       "summary",   "require", "batch",    "max_batch", "timeout",
                                       "max_delay", "queue",   "fallback", NULL};
    static const char *const PLACEMENT[] = {"device",   "provider",   "backend",
                                            "preset",   "require",    "exclude",
                                            "fallback", "prefer_gpu", NULL};
    if (!json_is_object(root))
        return gb_fail(r->err, GB_INVALID_ARGUMENT, "a graph is an object with 'nodes'");
    const char *id = gb_arena_strndup(&r->arena, name, strcspn(name, "."));
    id = id && gb_check_id("", id, NULL) == GB_OK ? id : NULL;
    if (member(root, "id"))
        GB_TRY(get_text(r, root, "id", &id));
    r->graph = gb_graph_new(id);
    r->buffers = member(root, "buffers");
    GB_TRY(check_keys(root, ROOT, "a graph", r->err));
    GB_TRY(check_keys(member(root, "placement"), PLACEMENT, "placement", r->err));
    GB_TRY(read_settings(r, root, ROOT + 5, ""));
    GB_TRY(read_settings(r, member(root, "placement"), PLACEMENT, "placement."));
    GB_TRY(read_pairs(r, root, "params", gb_graph_param));
    GB_TRY(read_pairs(r, root, "buffers", gb_graph_buffer));
    GB_TRY(read_nodes(r, root));
    return gb_graph_error(r->graph, r->err);
}

gb_status gbc_graph_parse(const char *name, gb_bytes content, gb_graph **graph, gb_error *err)
{
    reader r = {.err = err};
    *graph = NULL;
    gb_vec decoded = {0};
    gb_status status = gb_text_decode(name, &content, &decoded, err);
    char *text = status == GB_OK ? gb_arena_copy(&r.arena, content.data, content.size) : NULL;
    gb_vec_free(&decoded);
    GB_TRY(status);
    if (!text)
        return gb_out_of_memory(err);
    erase_comments(text, content.size);
    json_error_t problem;
    json_t *root = json_loadb(text, content.size, JSON_REJECT_DUPLICATES, &problem);
    status = root ? read_root(&r, root, gb_path_name(name))
                  : gb_fail(err, GB_INVALID_ARGUMENT, "line %d, column %d: %s", problem.line,
                            problem.column, problem.text);
    if (status != GB_OK)
        gb_error_prefix(err, "%s", name);
    json_decref(root);
    gb_arena_free(&r.arena);
    *graph = r.graph;
    return status;
}

gb_status gbc_graph_read(const char *path, gb_graph **graph, gb_error *err)
{
    gb_vec content = {0};
    *graph = NULL;
    gb_status status = strcmp(path, "-") == 0 ? gb_file_read_fd(STDIN_FILENO, "standard input",
                                                                LARGEST_FILE, &content, err)
                                              : gb_file_read(path, LARGEST_FILE, &content, err);
    if (status == GB_OK)
        status = gbc_graph_parse(path, (gb_bytes){content.data, content.size}, graph, err);
    gb_vec_free(&content);
    return status;
}
