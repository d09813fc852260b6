#include "client/gbctl/input.h"

#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "proto/npy.h"

/* The most that gbctl makes up, or takes from a pipe. */
static size_t memory_limit(void)
{
    return (size_t)sysconf(_SC_PHYS_PAGES) / 2 * (size_t)sysconf(_SC_PAGESIZE);
}

/* Copies the next comma-separated word. False at the end. */
static bool next_word(const char **list, char *word, size_t size)
{
    if (!*list)
        return false;
    size_t length = strcspn(*list, ",");
    gb_text_copy(word, GB_MIN(length + 1, size), *list);
    *list = (*list)[length] ? *list + length + 1 : NULL;
    return true;
}

static gb_status read_inline(const char *list, gbc_array *array, gb_error *err)
{
    char word[400];
    array->rank = 1;
    for (list = *list ? list : NULL; next_word(&list, word, sizeof word); array->shape[0]++) {
        gb_number number;
        if (!gb_number_parse(gb_text_trim(word), &number))
            return gb_fail(err, GB_INVALID_ARGUMENT, "'%.60s' is not a number%s", word,
                           access(word, F_OK) == 0 ? "; put @ before a file's name" : "");
        GB_TRY(gbc_array_push(array, number, err));
    }
    return GB_OK;
}

/* Reals from 0 to 1, or integers from 0 to 99; the same on every run. */
static gb_status make_random(const char *list, gbc_array *array, gb_error *err)
{
    static unsigned short seed[3] = {1, 2, 3};
    for (char word[32]; next_word(&list, word, sizeof word);) {
        if (array->rank == GB_MAX_RANK)
            return gb_fail(err, GB_INVALID_ARGUMENT, "an array has at most %d dimensions",
                           GB_MAX_RANK);
        GB_TRY(gb_parse_count(word, &array->shape[array->rank++], err));
    }
    size_t size = gb_type_size(array->type);
    uint64_t total = gb_multiply_saturating(gbc_array_count(array), size);
    if (total > memory_limit())
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "%s%s takes more than half of this machine's memory",
                       gb_type_name(array->type), gb_shape_show(array->shape, array->rank).text);
    char *data = gb_vec_extend(&array->owned, total);
    if (!data)
        return gb_out_of_memory(err);
    for (size_t at = 0; at < array->owned.size; at += size) {
        double real = erand48(seed);
        gb_number number = {GB_F64,
                            .real = gb_type_is_integer(array->type) ? (int)(100 * real) : real};
        gb_number_store(number, array->type, data + at);
    }
    array->data = data;
    return GB_OK;
}

static gb_status read_raw(const char *name, gb_bytes content, gbc_array *array, gb_error *err)
{
    size_t size = gb_type_size(array->type);
    if (content.size % size)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s has %zu bytes, which is no whole number of %s",
                       name, content.size, gb_type_name(array->type));
    array->rank = 1;
    array->shape[0] = content.size / size;
    array->data = content.data;
    return GB_OK;
}

static bool starts_with_bracket(gb_bytes content)
{
    /* What is passed over here makes up the blanks and byte-order marks of every encoding. */
    static const char LEADING[] = " \t\r\n\xef\xbb\xbf\xfe\xff";
    const char *text = content.data;
    for (size_t i = 0; i < GB_MIN(content.size, GB_KIB); i++)
        if (!memchr(LEADING, text[i], sizeof LEADING))
            return text[i] == '[';
    return false;
}

static gbc_reader *reader_for(const char *path, gb_bytes content)
{
    const char *dot = strrchr(gb_path_name(path), '.');
    const char *extension = dot ? dot : "";
    if (strcasecmp(extension, ".bin") == 0)
        return read_raw;
    if (strcasecmp(extension, ".pgm") == 0)
        return gbc_read_pgm;
    if (strcasecmp(extension, ".npy") == 0 || gb_is_npy(content))
        return gbc_read_npy;
    bool bracketed = !dot && starts_with_bracket(content);
    return bracketed || strcasecmp(extension, ".json") == 0 ? gbc_read_json : gbc_read_table;
}

/* Stops early where the start is no text and no reader would take it, as with /dev/zero. */
static gb_status drain(int fd, const char *name, gb_vec *piped, gb_error *err)
{
    gb_status status = gb_file_read_fd(fd, name, 4 * GB_KIB, piped, err);
    if (status != GB_INVALID_ARGUMENT)
        return status;
    gb_bytes start = {piped->data, piped->size};
    if (reader_for(name, start) == gbc_read_table &&
        memmem(start.data, 4 * GB_KIB, "\0\0\0\0\0\0\0", 8))
        return GB_OK;
    return gb_file_read_fd(fd, name, memory_limit(), piped, err);
}

/* Maps a regular file, and reads anything else into `piped`. */
static gb_status load(int fd, const char *name, gbc_array *array, gb_vec *piped, gb_error *err)
{
    struct stat info;
    bool regular = fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && lseek(fd, 0, SEEK_CUR) == 0;
    void *data =
        regular ? mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    if (data == MAP_FAILED)
        return drain(fd, name, piped, err);
    array->mapped = (gb_bytes){data, (size_t)info.st_size};
    return GB_OK;
}

/* Cuts FILE:COLUMNS in two, and returns the columns. A colon may also be part of either. */
static const char *cut_columns(char *path)
{
    if (access(path, F_OK) == 0)
        return NULL;
    for (char *colon = strchr(path, ':'); colon; colon = strchr(colon + 1, ':')) {
        *colon = '\0';
        if (strcmp(path, "-") == 0 || access(path, F_OK) == 0)
            return colon + 1;
        *colon = ':';
    }
    return NULL;
}

static gb_status read_file(char *path, gbc_array *array, gbc_reader **reader, gb_error *err)
{
    static bool standard_taken;
    const char *columns = cut_columns(path);
    bool standard = strcmp(path, "-") == 0;
    if (standard && standard_taken)
        return gb_fail(err, GB_INVALID_ARGUMENT, "only one argument can read standard input");
    standard_taken |= standard;
    const char *name = standard ? "standard input" : path;
    int fd = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return gb_file_fail(err, "read", path);
    gb_vec piped = {0};
    gb_status status = load(fd, name, array, &piped, err);
    if (!standard)
        close(fd);
    gb_bytes content = array->mapped.size ? array->mapped : (gb_bytes){piped.data, piped.size};
    *reader = reader_for(path, content);
    if (!array->type && *reader != gbc_read_npy)
        array->type = GB_F32;
    if (status == GB_OK && columns && *reader != gbc_read_table)
        status = gb_fail(err, GB_INVALID_ARGUMENT,
                         "%s is no text table, so it has no columns to pick", name);
    if (status == GB_OK)
        status = columns ? gbc_read_columns(name, content, columns, array, err)
                         : (*reader)(name, content, array, err);
    if (array->owned.data)
        gb_vec_free(&piped);
    else
        array->owned = piped;
    return status;
}

gb_status gbc_input_read(const char *value, const gb_parameter *parameter, gbc_array *array,
                         gb_error *err)
{
    *array = (gbc_array){.type = parameter->type};
    const char *dimensions = gb_text_after(value, "random:");
    if (dimensions)
        return make_random(dimensions, array, err);
    if (*value != '@')
        return read_inline(value, array, err);

    gbc_reader *reader = NULL;
    char *path = strdup(value + 1);
    gb_status status = path ? read_file(path, array, &reader, err) : gb_out_of_memory(err);
    free(path);
    GB_TRY(status);
    /* A table always has two dimensions, so a lone row or column is how it writes a vector. */
    bool thin = reader == gbc_read_table && array->rank == 2 &&
                (array->shape[0] == 1 || array->shape[1] == 1);
    if ((thin && parameter->rank == 1) || array->rank == 0) {
        array->shape[0] = gbc_array_count(array);
        array->rank = 1;
    }
    if (reader == read_raw)
        gbc_array_fold(array, parameter->shape, parameter->rank);
    return GB_OK;
}
