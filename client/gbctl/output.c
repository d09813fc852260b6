#include "client/gbctl/output.h"

#include <inttypes.h>
#include <strings.h>

#include "proto/json.h"
#include "proto/npy.h"

static gb_number element_at(const gbc_array *array, uint64_t index)
{
    return gb_number_load(array->type,
                          (const char *)array->data + index * gb_type_size(array->type));
}

static uint64_t row_length(const gbc_array *array, uint64_t row)
{
    if (gbc_array_is_ragged(array))
        return ((const uint64_t *)array->row_lengths.data)[row];
    return array->rank < 2 ? 1 : array->shape[array->rank - 1];
}

/* How many to leave out of the middle, so that `ends` stay at each end. */
static uint64_t excess(uint64_t count, uint64_t ends)
{
    return count / 4 > ends ? count - 2 * ends : 0;
}

static void write_row(FILE *out, const gbc_array *array, uint64_t first, uint64_t length,
                      char separator, uint64_t ends)
{
    for (uint64_t i = 0; i < length; i++) {
        if (i)
            fputc(separator, out);
        if (i == ends && excess(length, ends)) {
            fprintf(out, "...%c", separator);
            i += excess(length, ends);
        }
        fputs(gb_number_show(element_at(array, first + i), array->type).text, out);
    }
    fputc('\n', out);
}

/* Says whether it left anything out. */
static bool write_rows(FILE *out, const gbc_array *array, char separator, uint64_t end_rows,
                       uint64_t end_columns)
{
    uint64_t count = gbc_array_count(array);
    uint64_t rows = !count                       ? 0
                    : gbc_array_is_ragged(array) ? array->shape[0]
                                                 : count / row_length(array, 0);
    uint64_t hidden = excess(rows, end_rows);
    bool shortened = hidden;
    for (uint64_t row = 0, index = 0; row < rows; index += row_length(array, row++)) {
        if (row < end_rows || row - end_rows >= hidden) {
            write_row(out, array, index, row_length(array, row), separator, end_columns);
            shortened |= excess(row_length(array, row), end_columns) > 0;
        } else if (row == end_rows) {
            fputs("...\n", out);
        }
    }
    return shortened;
}

void gbc_output_table(FILE *out, const gbc_array *array, char separator)
{
    write_rows(out, array, separator, UINT64_MAX, UINT64_MAX);
}

bool gbc_output_glimpse(FILE *out, const gbc_array *array)
{
    return write_rows(out, array, ',', 10, 4);
}

static void write_json_run(FILE *out, const gbc_array *array, uint64_t *index, uint64_t count)
{
    fputc('[', out);
    for (uint64_t i = 0; i < count; i++) {
        fputs(i ? "," : "", out);
        gb_json_number(out, element_at(array, (*index)++), array->type);
    }
    fputc(']', out);
}

void gbc_output_flat_json(FILE *out, const gbc_array *array)
{
    write_json_run(out, array, &(uint64_t){0}, gbc_array_count(array));
}

// NOLINTNEXTLINE(misc-no-recursion): GB_MAX_RANK bounds it
static void write_json_level(FILE *out, const gbc_array *array, size_t depth, uint64_t *index)
{
    bool ragged = gbc_array_is_ragged(array);
    if (depth + 1 == array->rank && !ragged) {
        write_json_run(out, array, index, array->shape[depth]);
        return;
    }
    fputc('[', out);
    for (uint64_t i = 0; i < array->shape[depth]; i++) {
        fputs(i ? "," : "", out);
        if (ragged)
            write_json_run(out, array, index, row_length(array, i));
        else
            write_json_level(out, array, depth + 1, index);
    }
    fputc(']', out);
}

typedef enum format {
    NPY,
    PGM,
    BIN,
    JSON,
    CSV,
    TSV,
    TXT,
    FORMATS,
} format;

static gb_status format_of(const char *path, format *found, gb_error *err)
{
    static const char *const EXTENSIONS[FORMATS] = {".npy", ".pgm", ".bin", ".json",
                                                    ".csv", ".tsv", ".txt"};
    const char *dot = strrchr(path, '.');
    for (*found = NPY; dot && *found < FORMATS; (*found)++)
        if (strcasecmp(dot, EXTENSIONS[*found]) == 0)
            return GB_OK;
    return gb_fail(err, GB_INVALID_ARGUMENT,
                   "%s: an output ends in .npy, .csv, .tsv, .txt, .json, .pgm or .bin", path);
}

gb_status gbc_output_check(const char *path, gb_error *err)
{
    return format_of(path, &(format){0}, err);
}

bool gbc_output_is_binary(const char *path)
{
    format how;
    return format_of(path, &how, NULL) == GB_OK && how <= BIN;
}

static gb_status write_npy_header(FILE *out, const gbc_array *array, gb_error *err)
{
    if (gbc_array_is_ragged(array))
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       ".npy cannot hold rows of different lengths; write .csv or .json");
    gb_npy header = {array->type, array->rank};
    memcpy(header.shape, array->shape, sizeof header.shape);
    return gb_npy_write_header(out, &header, err);
}

static gb_status write_pgm_header(FILE *out, const gbc_array *array, gb_error *err)
{
    if (array->type != GB_U8 || array->rank != 2)
        return gb_fail(err, GB_INVALID_ARGUMENT, ".pgm holds u8[rows, columns], not %s%s",
                       gb_type_name(array->type), gb_shape_show(array->shape, array->rank).text);
    fprintf(out, "P5\n%" PRIu64 " %" PRIu64 "\n255\n", array->shape[1], array->shape[0]);
    return GB_OK;
}

gb_status gbc_output_open(gb_new_file *file, const char *path, const gbc_array *whole,
                          gb_error *err)
{
    format how;
    GB_TRY(format_of(path, &how, err));
    GB_TRY(gb_new_file_open(file, path, 0666, err));
    gb_status status = how == NPY   ? write_npy_header(file->stream, whole, err)
                       : how == PGM ? write_pgm_header(file->stream, whole, err)
                                    : GB_OK;
    if (status != GB_OK)
        gb_new_file_discard(file);
    return status;
}

gb_status gbc_output_write(const char *path, const gbc_array *array, gb_error *err)
{
    format how;
    gb_new_file file;
    GB_TRY(format_of(path, &how, err));
    GB_TRY(gbc_output_open(&file, path, array, err));
    if (how >= CSV) {
        gbc_output_table(file.stream, array, ",\t "[how - CSV]);
    } else if (how == JSON) {
        if (array->rank)
            write_json_level(file.stream, array, 0, &(uint64_t){0});
        else
            gb_json_number(file.stream, element_at(array, 0), array->type);
        fputc('\n', file.stream);
    } else if (gbc_array_count(array)) {
        fwrite(array->data, gb_type_size(array->type), gbc_array_count(array), file.stream);
    }
    return gb_new_file_commit(&file, false, err);
}
