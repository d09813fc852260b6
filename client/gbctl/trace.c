#include "client/gbctl/trace.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "proto/json.h"

static int by_start(const void *a, const void *b)
{
    const gb_node_time *x = *(const gb_node_time *const *)a;
    const gb_node_time *y = *(const gb_node_time *const *)b;
    return x->start_ns != y->start_ns ? (x->start_ns > y->start_ns) - (x->start_ns < y->start_ns)
                                      : (x->end_ns < y->end_ns) - (x->end_ns > y->end_ns);
}

static void write_us(FILE *out, const char *key, uint64_t ns)
{
    fprintf(out, "\"%s\":%" PRIu64 ".%03" PRIu64, key, ns / GB_US, ns % GB_US);
}

/* A viewer drops slices that overlap on one track, so each takes the first track that is free. */
static void write_events(FILE *out, const gb_node_time **nodes, size_t count, uint64_t *free_from)
{
    for (size_t i = 0; i < count; i++) {
        const gb_node_time *node = nodes[i];
        size_t track = 0;
        while (free_from[track] > node->start_ns)
            track++;
        free_from[track] = node->end_ns;
        fputs(",\n{\"name\":", out);
        gb_json_string(out, node->name);
        fprintf(out, ",\"ph\":\"X\",\"pid\":1,\"tid\":%zu,", track + 1);
        write_us(out, "ts", node->start_ns);
        fputc(',', out);
        write_us(out, "dur", node->end_ns - GB_MIN(node->start_ns, node->end_ns));
        fprintf(out, ",\"args\":{\"branch\":%u,", node->branch);
        write_us(out, "busy_us", node->busy_ns);
        fputs("}}", out);
    }
}

gb_status gbc_trace_write(const char *path, const char *graph, const gb_outcome *outcome,
                          gb_error *err)
{
    size_t count = outcome->node_count;
    if (!count)
        return gb_fail(err, GB_INVALID_ARGUMENT, "--trace is for graphs, and %s is none", graph);
    gb_arena arena = {0};
    const gb_node_time **nodes = gb_arena_copy(&arena, outcome->nodes, count * sizeof(void *));
    uint64_t *free_from = gb_arena_zeroed(&arena, count, sizeof *free_from);
    gb_new_file file;
    gb_status status =
        nodes && free_from ? gb_new_file_open(&file, path, 0666, err) : gb_out_of_memory(err);
    if (status == GB_OK) {
        qsort(nodes, count, sizeof(void *), by_start);
        fprintf(file.stream,
                "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{\"name\":\"process_name\",\"ph\":"
                "\"M\","
                "\"pid\":1,\"args\":{\"name\":\"%s on %s\"}}",
                graph, outcome->device);
        write_events(file.stream, nodes, count, free_from);
        fputs("\n]}\n", file.stream);
        status = gb_new_file_commit(&file, false, err);
    }
    gb_arena_free(&arena);
    return status;
}
