/* gbctl buffer */
#include "base/text.h"
#include "base/units.h"
#include "client/gbctl/cli.h"
#include "client/gbctl/input.h"
#include "client/gbctl/output.h"
#include "client/lib/client.h"
#include "proto/json.h"

/* How much of a file is in memory at a time. */
#define PIECE (32 * GB_MIB)

static gbc_exit done(const gbc_cli *cli, const char *verb, const char *name)
{
    if (cli->json)
        printf("{\"%s\":\"%s\"}\n", verb, name);
    else
        printf("%s %s\n", verb, name);
    return GBC_DONE;
}

static gb_status read_array(gbc_cli *cli, gbc_array *array, gb_error *err)
{
    gb_parameter any = {.type =
                            cli->type ? gb_type_named(cli->type, strlen(cli->type)) : GB_TYPE_NONE};
    if (cli->type && !any.type)
        return gb_fail(err, GB_INVALID_ARGUMENT, "'%s' is not a type such as f32 or u8", cli->type);
    GB_TRY(gb_check_id("buffer name", cli->operands.items[0], err));
    const char *value = gb_arena_printf(&cli->arena, "@%s", cli->operands.items[1]);
    GB_TRY(value ? gbc_input_read(value, &any, array, err) : gb_out_of_memory(err));
    if (gbc_array_is_ragged(array))
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s has rows of different lengths", value + 1);
    return GB_OK;
}

static gb_status upload(const gbc_cli *cli, const gbc_array *array, gb_buffer **buffer,
                        gb_error *err)
{
    uint64_t size = gbc_array_count(array) * gb_type_size(array->type);
    GB_TRY(gb_buffer_new(cli->client, size, buffer, err));
    for (uint64_t at = 0; at < size; at += PIECE) {
        GB_TRY(gb_buffer_write(*buffer, at, (const char *)array->data + at,
                               GB_MIN(PIECE, size - at), err));
        gbc_array_done_with(array, at);
    }
    gb_layout layout = {array->type, array->rank};
    memcpy(layout.shape, array->shape, sizeof layout.shape);
    return (cli->publish ? gb_buffer_publish : gb_buffer_name)(*buffer, cli->operands.items[0],
                                                               &layout, err);
}

gbc_exit gbc_buffer_put(gbc_cli *cli)
{
    GBC_TRY(gbc_connect(cli));
    gb_error err;
    gbc_array array = {0};
    gb_buffer *buffer = NULL;
    gbc_exit exit = read_array(cli, &array, &err) != GB_OK
                        ? gbc_fail(cli, GBC_BAD_USAGE, &err, NULL)
                    : upload(cli, &array, &buffer, &err) != GB_OK
                        ? gbc_fail(cli, GBC_REFUSED, &err, NULL)
                        : done(cli, cli->publish ? "published" : "put", cli->operands.items[0]);
    gb_buffer_free(buffer);
    gbc_array_free(&array);
    return exit;
}

/* `array` has the buffer's type and shape, and gets its data a piece at a time. */
static gbc_exit download(gb_buffer *buffer, const char *path, gbc_array *array, gb_new_file *file,
                         gb_error *err)
{
    uint64_t size = gb_buffer_size(buffer);
    bool binary = gbc_output_is_binary(path);
    uint64_t piece = binary ? GB_MIN(PIECE, size) : size;
    void *room = gb_vec_extend(&array->owned, piece);
    array->data = room;
    if ((room ? GB_OK : gb_out_of_memory(err)) ||
        (binary && gbc_output_open(file, path, array, err)))
        return GBC_BAD_USAGE;
    for (uint64_t at = 0; at < size; at += piece) {
        if (gb_buffer_read(buffer, at, room, GB_MIN(piece, size - at), err) != GB_OK)
            return GBC_REFUSED;
        if (binary)
            fwrite(room, 1, GB_MIN(piece, size - at), file->stream);
    }
    gb_status status =
        binary ? gb_new_file_commit(file, false, err) : gbc_output_write(path, array, err);
    return status == GB_OK ? GBC_DONE : GBC_BAD_USAGE;
}

gbc_exit gbc_buffer_get(gbc_cli *cli)
{
    gb_error err;
    gb_buffer *buffer;
    if (gbc_output_check(cli->operands.items[1], &err) != GB_OK)
        return gbc_fail(cli, GBC_BAD_USAGE, &err, NULL);
    GBC_TRY(gbc_connect(cli));
    if (gb_buffer_open(cli->client, cli->operands.items[0], &buffer, &err) != GB_OK)
        return gbc_fail(cli, GBC_REFUSED, &err, NULL);
    gb_layout layout = gb_buffer_layout(buffer);
    if (!layout.type)
        layout = (gb_layout){GB_U8, 1, {gb_buffer_size(buffer)}};
    gbc_array array = {.type = layout.type, .rank = layout.rank};
    memcpy(array.shape, layout.shape, sizeof array.shape);
    gb_new_file file = {0};
    gbc_exit exit = download(buffer, cli->operands.items[1], &array, &file, &err);
    gb_new_file_discard(&file);
    gbc_array_free(&array);
    gb_buffer_free(buffer);
    return exit == GBC_DONE ? done(cli, "got", cli->operands.items[0])
                            : gbc_fail(cli, exit, &err, NULL);
}

gbc_exit gbc_buffer_list(gbc_cli *cli)
{
    Pb__ListBuffersRequest get = PB__LIST_BUFFERS_REQUEST__INIT;
    Pb__Reply *reply;
    GBC_TRY(gbc_call(cli, &GB_REQUEST(LIST_BUFFERS, list_buffers, &get), &reply));
    const Pb__ListBuffersReply *list = reply->list_buffers;
    if (cli->json) {
        gb_json_message(stdout, &list->base);
        return GBC_DONE;
    }
    printf("%-20s %-10s %-10s %-4s %-16s %s\n", "BUFFER", "KIND", "SIZE", "TYPE", "SHAPE", "WHERE");
    for (size_t i = 0; i < list->n_buffers; i++) {
        const Pb__BufferInfo *b = list->buffers[i];
        printf("%-20s %-10s %-10s %-4s %-16s%s", b->name, b->kind, gb_show_size(b->size_bytes).text,
               gb_type_name((gb_type)b->type), gb_shape_show(b->shape, b->n_shape).text,
               b->lost ? " lost" : "");
        for (size_t k = 0; k < b->n_locations; k++)
            printf(" %s", b->locations[k]);
        putchar('\n');
    }
    return GBC_DONE;
}

gbc_exit gbc_buffer_remove(gbc_cli *cli)
{
    GBC_TRY(gbc_connect(cli));
    gb_error err;
    if (gb_remove_buffer(cli->client, cli->operands.items[0], &err) != GB_OK)
        return gbc_fail(cli, GBC_REFUSED, &err, NULL);
    return done(cli, "removed", cli->operands.items[0]);
}
