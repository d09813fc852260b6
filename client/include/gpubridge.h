/* libgpubridge: runs compute kernels through gpubridged.
 *
 *     gb_client *gb;
 *     gb_error err;
 *     float x[] = {1, 2, 3, 4}, sum;
 *     gb_arg args[] = {gb_in_f32("x", x, 4), gb_out_f32("sum", &sum, 1)};
 *
 *     if (gb_connect(NULL, &gb, &err) || gb_run(gb, "vector-sum", args, 2, NULL, &err))
 *         fprintf(stderr, "%s\n", err.message);
 *     gb_disconnect(gb);
 *
 * A call that can fail returns a status and fills in `err`, which may be NULL. In an option struct,
 * set `size` to its sizeof and leave the rest zero for the defaults. Each function that frees
 * accepts NULL. Threads may share a client; other objects are for one thread at a time. The library
 * never prints, exits or installs a signal handler. */
#ifndef GPUBRIDGE_H
#define GPUBRIDGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GB_API __attribute__((visibility("default")))

/* ---- Errors and types ---- */

/* gRPC's status codes. */
typedef enum gb_status {
    GB_OK,
    GB_CANCELLED,
    GB_UNKNOWN,
    GB_INVALID_ARGUMENT,
    GB_DEADLINE_EXCEEDED,
    GB_NOT_FOUND,
    GB_ALREADY_EXISTS,
    GB_PERMISSION_DENIED,
    GB_RESOURCE_EXHAUSTED,
    GB_FAILED_PRECONDITION,
    GB_ABORTED,
    GB_OUT_OF_RANGE,
    GB_UNIMPLEMENTED,
    GB_INTERNAL,
    GB_UNAVAILABLE,
    GB_DATA_LOSS,
    GB_UNAUTHENTICATED
} gb_status;

typedef struct gb_error {
    gb_status code;
    bool retryable; /* repeating is safe, and the daemon has not already spent its attempts */
    uint8_t reserved[19];
    char message[1000];
} gb_error;

typedef enum gb_type {
    GB_TYPE_NONE,
    GB_I8,
    GB_I16,
    GB_I32,
    GB_I64,
    GB_U8,
    GB_U16,
    GB_U32,
    GB_U64,
    GB_F16,
    GB_BF16,
    GB_F32,
    GB_F64
} gb_type;

#define GB_MAX_RANK 8

GB_API const char *gb_version(void);
GB_API const char *gb_status_name(gb_status status); /* "NOT_FOUND" */
GB_API const char *gb_type_name(gb_type type);       /* "f32" */
GB_API size_t gb_type_size(gb_type type);

/* ---- Connecting ---- */

typedef struct gb_client gb_client;

typedef struct gb_connect_options {
    size_t size;
    const char *url;     /* NULL tries $GPUBRIDGE_URL, else the user's socket, then the system's */
    uint64_t wait_us;    /* how long to keep trying while no daemon is there */
    uint64_t timeout_us; /* the deadline of each call that sets none of its own */
    bool no_lane;        /* go through NNG even where the faster local lane is offered */

    /* Over a network. Where one is NULL, the variable beside it counts. */
    const char *token;       /* $GPUBRIDGE_TOKEN, or the content of $GPUBRIDGE_TOKEN_FILE */
    const char *ca_file;     /* $GPUBRIDGE_CA_FILE, else the system's authorities */
    const char *cert_file;   /* $GPUBRIDGE_CERT_FILE: this client's certificate and its key */
    const char *server_name; /* that the daemon's certificate must have, if not the URL's host */
    bool no_verify;          /* believe any certificate */
} gb_connect_options;

/* On failure, `*client` is NULL. A client that loses its daemon fails the calls in flight with
 * UNAVAILABLE and connects again on the next. It cannot be used after fork(). */
GB_API gb_status gb_connect(const char *url, gb_client **client, gb_error *err);
GB_API gb_status gb_connect_with(const gb_connect_options *options, gb_client **client,
                                 gb_error *err);

/* Ends the client's jobs and frees its unfinished calls. No other thread may be using it. */
GB_API void gb_disconnect(gb_client *client);

/* ---- Arguments ---- */

typedef enum gb_arg_kind {
    GB_ARG_SCALAR = 1,
    GB_ARG_IN,
    GB_ARG_OUT,
    GB_ARG_INOUT,
    GB_ARG_VALUE,
    GB_ARG_LOCAL
} gb_arg_kind;

typedef struct gb_buffer gb_buffer;

/* Where an array's elements are. */
typedef enum gb_storage {
    GB_BY_VALUE,
    GB_IN_BUFFER,
    GB_IN_NAMED_BUFFER,
    GB_KEPT
} gb_storage;

/* Make these with the functions below. They point at the caller's name and data. */
typedef struct gb_arg {
    const char *name;
    gb_arg_kind kind;
    gb_type type;
    size_t rank;
    uint64_t shape[GB_MAX_RANK];
    union {
        const void *data;
        gb_buffer *buffer;
        const char *buffer_name;
        int64_t integer;  /* GB_I64 */
        uint64_t natural; /* GB_U64 */
        double real;      /* GB_F64 */
    } value;
    uint64_t offset; /* into a buffer, in bytes */
    gb_storage storage;
    gb_type exact_type; /* of a scalar, for gb_launch_source */
    uint32_t reserved[4];
} gb_arg;

/* Scalars. The daemon converts each to the declared type, and refuses one that does not fit. */
GB_API gb_arg gb_i64(const char *name, int64_t value);
GB_API gb_arg gb_u64(const char *name, uint64_t value);
GB_API gb_arg gb_f64(const char *name, double value);
GB_API gb_arg gb_i32(const char *name, int32_t value);
GB_API gb_arg gb_f32(const char *name, float value);
GB_API gb_arg gb_scalar(const char *name, gb_type type, const void *value);

/* Bytes that the kernel takes by value: a vector, or a struct. */
GB_API gb_arg gb_by_value(const char *name, const void *data, uint64_t size);

/* Row-major arrays. An output needs only the right number of elements, and may be left out where
 * the caller reads it from the gb_result. */
GB_API gb_arg gb_in(const char *name, gb_type type, const void *data, size_t rank,
                    const uint64_t *shape);
GB_API gb_arg gb_inout(const char *name, gb_type type, void *data, size_t rank,
                       const uint64_t *shape);
GB_API gb_arg gb_out(const char *name, gb_type type, void *data, uint64_t count);

GB_API gb_arg gb_in_f32(const char *name, const float *data, uint64_t count);
GB_API gb_arg gb_inout_f32(const char *name, float *data, uint64_t count);
GB_API gb_arg gb_out_f32(const char *name, float *data, uint64_t count);

/* The same array as a matrix. */
GB_API gb_arg gb_2d(gb_arg array, uint64_t rows, uint64_t columns);

/* ---- Buffers ----
 *
 * Arrays that stay in the daemon. Jobs and transfers that touch one buffer, one of them writing,
 * run in the order they were sent. A started job that fails leaves the buffers that it writes lost,
 * and using one is DATA_LOSS until all of it is written anew. Free a buffer before its client, and
 * after the calls that use it. Threads may share one. */

/* A resident buffer holds zeros at first, and stays on the device that last used it. */
GB_API gb_status gb_buffer_new(gb_client *client, uint64_t size, gb_buffer **buffer, gb_error *err);

/* A shared buffer is memory at gb_buffer_data, which kernels use in place. Leave it alone while a
 * job uses it. Without the lane, the library moves the parts that each job uses. */
GB_API gb_status gb_buffer_new_shared(gb_client *client, uint64_t size, gb_buffer **buffer,
                                      gb_error *err);

/* One of this user's named buffers, or else a published one. */
GB_API gb_status gb_buffer_open(gb_client *client, const char *name, gb_buffer **buffer,
                                gb_error *err);
GB_API void gb_buffer_free(gb_buffer *buffer);

GB_API void *gb_buffer_data(gb_buffer *buffer); /* NULL unless it is shared */
GB_API uint64_t gb_buffer_size(const gb_buffer *buffer);

GB_API gb_status gb_buffer_write(gb_buffer *buffer, uint64_t offset, const void *data,
                                 uint64_t size, gb_error *err);
GB_API gb_status gb_buffer_read(gb_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                                gb_error *err);

/* Waits until no worker uses it, which after a cancel or a deadline can be later than the reply. */
GB_API gb_status gb_buffer_wait(gb_buffer *buffer, gb_error *err);

/* What a named buffer's bytes are. */
typedef struct gb_layout {
    gb_type type; /* GB_TYPE_NONE for plain bytes */
    size_t rank;
    uint64_t shape[GB_MAX_RANK];
} gb_layout;

GB_API gb_layout gb_buffer_layout(const gb_buffer *buffer);

/* Each makes it outlive the connection, and takes the name from any other buffer at one stroke. A
 * name is this user's own. Publishing needs the admin role; everyone may then read the buffer and
 * nobody write it. `layout` may be NULL. */
GB_API gb_status gb_buffer_name(gb_buffer *buffer, const char *name, const gb_layout *layout,
                                gb_error *err);
GB_API gb_status gb_buffer_publish(gb_buffer *buffer, const char *name, const gb_layout *layout,
                                   gb_error *err);
GB_API gb_status gb_remove_buffer(gb_client *client, const char *name, gb_error *err);

/* The same array, but in a buffer: gb_at(gb_in_f32("x", NULL, n), buffer, 0). */
GB_API gb_arg gb_at(gb_arg array, gb_buffer *buffer, uint64_t offset);

/* An array that is all of a named buffer, with that buffer's layout. */
GB_API gb_arg gb_named(const char *name, const char *buffer_name);

/* An output that stays in the daemon as a new named buffer. An `inout` array takes this beside a
 * gb_in of the same name. */
GB_API gb_arg gb_kept(const char *name, const char *buffer_name);

/* ---- Placement ----
 *
 * A builder remembers its first error, and the call that uses it reports that error. Its functions
 * accept the NULL that `new` returns when out of memory. */

typedef struct gb_placement gb_placement;

GB_API gb_placement *gb_placement_new(void);
GB_API void gb_placement_free(gb_placement *placement);
GB_API void gb_placement_device(gb_placement *placement, const char *id);    /* "cuda:1" */
GB_API void gb_placement_provider(gb_placement *placement, const char *id);  /* "opencl-pocl" */
GB_API void gb_placement_backend(gb_placement *placement, const char *name); /* "cpu" */
GB_API void gb_placement_preset(gb_placement *placement, const char *name);  /* "jit" */
GB_API void gb_placement_require(gb_placement *placement, const char *capability);
GB_API void gb_placement_exclude(gb_placement *placement, const char *device_or_provider);
GB_API void gb_placement_prefer_gpu(gb_placement *placement, bool prefer);
GB_API void gb_placement_fallback(gb_placement *placement, bool allow);

/* ---- Results ----
 *
 * The library owns the structs that it returns, and later versions may add to their ends. */

typedef struct gb_result gb_result;

typedef struct gb_output {
    const char *name;
    gb_type type;
    size_t rank;
    uint64_t shape[GB_MAX_RANK];
    uint64_t count;
    const void *data; /* NULL if it went to a buffer */
} gb_output;

typedef struct gb_verdict {
    const char *device;
    bool eligible;
    const char *reason;
} gb_verdict;

typedef struct gb_plan {
    size_t verdict_count;
    const gb_verdict *const *verdicts; /* one for each device */
    uint64_t estimate_us;
    bool learned; /* the estimate comes from runs of this kernel on this device */
    uint64_t input_bytes, output_bytes, working_bytes;
} gb_plan;

/* Times count from when the graph's first node began. */
typedef struct gb_node_time {
    const char *name;
    uint64_t start_ns, end_ns; /* in a repeat: the first start, and the last end */
    uint64_t busy_ns;
    unsigned branch; /* nodes on different ones may overlap */
} gb_node_time;

typedef struct gb_outcome {
    gb_status code;
    bool retryable;
    const char *message; /* "" on success */
    const char *log;     /* the compiler's or the kernel's; "" if none */
    const char *device;  /* "" if it never reached one */
    unsigned attempts;
    bool fallback;
    unsigned batch_size; /* how many jobs shared its launch */
    uint64_t queue_us, transfer_us, execute_us;
    size_t output_count;
    const gb_output *const *outputs;
    const gb_plan *plan; /* of a dry run, else NULL */
    size_t node_count;   /* of a graph */
    const gb_node_time *const *nodes;
} gb_outcome;

GB_API size_t gb_result_count(const gb_result *result);

/* Each returns NULL where there is no such job or output. */
GB_API const gb_outcome *gb_result_outcome(const gb_result *result, size_t job);
GB_API const gb_output *gb_result_output(const gb_result *result, size_t job, const char *name);

GB_API void gb_result_free(gb_result *result);

/* ---- Running ---- */

typedef struct gb_graph gb_graph;

typedef struct gb_job {
    const char *kernel; /* or a stored graph */
    const gb_arg *args;
    size_t arg_count;
} gb_job;

typedef struct gb_run_options {
    size_t size;
    const gb_placement *placement;
    uint64_t timeout_us;
    void *context;    /* for gb_call_context */
    int32_t priority; /* higher runs first */
    bool dry_run;     /* validate and place, and return a plan in place of outputs */
    bool more;        /* gb_submit may hold the request until one without this, or a wait */
    gb_graph *graph;  /* which all the jobs run, in place of their kernels */
} gb_run_options;

/* Runs one job and waits for it. `result` may be NULL. Otherwise it is set whenever the daemon
 * answered for the job, also with a failure, and is NULL if not. */
GB_API gb_status gb_run(gb_client *client, const char *kernel, const gb_arg *args, size_t arg_count,
                        gb_result **result, gb_error *err);

/* Runs many jobs in one request. Each succeeds or fails alone; the status is the first failure's.
 */
GB_API gb_status gb_run_jobs(gb_client *client, const gb_job *jobs, size_t count,
                             const gb_run_options *options, gb_result **result, gb_error *err);

/* ---- Running without waiting ---- */

typedef struct gb_call gb_call;

#define GB_FOREVER UINT64_MAX

/* Copies the inputs and starts the request. Outputs must stay in place until gb_finish. Arrays that
 * are too large for one message move in chunks, which this and gb_finish then wait for. */
GB_API gb_status gb_submit(gb_client *client, const gb_job *jobs, size_t count,
                           const gb_run_options *options, gb_call **call, gb_error *err);

/* Whether the call is answered, after waiting up to `timeout_us` for that. */
GB_API bool gb_wait(gb_call *call, uint64_t timeout_us);

/* Waits, writes the outputs, and frees the call. Returns as gb_run_jobs does. */
GB_API gb_status gb_finish(gb_call *call, gb_result **result, gb_error *err);

/* Asks the daemon to end the call's jobs as CANCELLED. The call still needs gb_finish. Another
 * thread may be in gb_wait on it. */
GB_API void gb_cancel(gb_call *call);

/* An answered call that this function has not yet returned, or NULL after `timeout_us`. */
GB_API gb_call *gb_next_answered(gb_client *client, uint64_t timeout_us);
GB_API void *gb_call_context(const gb_call *call);

/* A descriptor for the caller's event loop, or -1. When it is readable, call gb_next_answered with
 * a timeout of 0 until that returns NULL. It stays the same for the life of the client. */
GB_API int gb_poll_fd(gb_client *client);

/* ---- Pipelines ----
 *
 * A pipeline cuts work for one kernel into batches, keeps some in flight, and delivers the results
 * in order. It checks the arguments before it sends anything. What fails with a retryable error
 * gets up to 3 attempts, 100 ms and then 200 ms apart. If it still fails, the call fails and names
 * the items. It is a builder, so a bad setting is reported by the call that runs it. */

typedef struct gb_pipeline gb_pipeline;

/* Cancels the pipelines that have it. gb_token_cancel is safe in any thread and in a signal
 * handler. */
typedef struct gb_token gb_token;

GB_API gb_token *gb_token_new(void);
GB_API void gb_token_cancel(gb_token *token);
GB_API void gb_token_free(gb_token *token);

/* Some items that are done. It lasts until the receiver returns. */
typedef struct gb_piece {
    uint64_t first, count;
    uint64_t total; /* 0 in a stream */
    const gb_outcome *outcome;
} gb_piece;

/* Gets each piece in order, so `first + count` of `total` is the progress. The piece that fails the
 * call comes too. A receiver that does not return GB_OK fails the call with its own error. */
typedef gb_status gb_receiver(void *context, const gb_piece *piece, gb_error *err);

GB_API gb_pipeline *gb_pipeline_new(gb_client *client, const char *kernel);
GB_API void gb_pipeline_free(gb_pipeline *pipeline);

GB_API void gb_pipeline_batch_size(gb_pipeline *pipeline, int64_t items);    /* else automatic */
GB_API void gb_pipeline_concurrency(gb_pipeline *pipeline, int64_t batches); /* else 1 */
GB_API void gb_pipeline_token(gb_pipeline *pipeline, const gb_token *token);
GB_API void gb_pipeline_receiver(gb_pipeline *pipeline, gb_receiver *receiver, void *context);

/* Placement, priority, the deadline of each batch, and a graph to run in place of the kernel. The
 * placement and the graph must outlive the pipeline. */
GB_API void gb_pipeline_options(gb_pipeline *pipeline, const gb_run_options *options);

/* An output of gb_pipeline_run that only the receiver gets, so that it is never whole in memory. */
GB_API void gb_pipeline_discard(gb_pipeline *pipeline, const char *output);

/* Runs one job, split along the kernel's batch dimension; the items are its slices. A job whose
 * slices are in buffers runs whole. `result`, which may be NULL, gets one outcome with the whole
 * outputs, and is NULL after a failure. */
GB_API gb_status gb_pipeline_run(gb_pipeline *pipeline, const gb_arg *args, size_t arg_count,
                                 gb_result **result, gb_error *err);

/* Runs a list of jobs, which are the items, and need not name the kernel. */
GB_API gb_status gb_pipeline_run_jobs(gb_pipeline *pipeline, const gb_job *jobs, size_t count,
                                      gb_result **result, gb_error *err);

/* The streaming form. Push copies one job's inputs, and blocks while too many batches are in
 * flight. Results reach the receiver during later pushes, and the rest during the flush. */
GB_API gb_status gb_pipeline_push(gb_pipeline *pipeline, const gb_arg *args, size_t arg_count,
                                  gb_error *err);
GB_API gb_status gb_pipeline_flush(gb_pipeline *pipeline, gb_error *err);

/* ---- Kernels and devices ---- */

typedef struct gb_parameter {
    const char *name;
    const char *use; /* "scalar", "in", "out", "inout", "scratch" or "local" */
    gb_type type;
    size_t rank;
    const char *const *shape; /* an expression for each dimension */
    bool batched;             /* the kernel's batch dimension leads it */
} gb_parameter;

typedef struct gb_kernel_info {
    const char *id, *summary, *version;
    size_t parameter_count;
    const gb_parameter *const *parameters;
} gb_kernel_info;

GB_API gb_status gb_describe_kernel(gb_client *client, const char *id, const gb_kernel_info **info,
                                    gb_error *err);
GB_API void gb_kernel_info_free(const gb_kernel_info *info);

typedef struct gb_device_info {
    const char *id, *provider, *backend, *name, *state;
    bool is_gpu;
    uint64_t memory_bytes;
    size_t capability_count;
    const char *const *capabilities;
} gb_device_info;

typedef struct gb_device_list {
    size_t count;
    const gb_device_info *const *devices;
} gb_device_list;

GB_API gb_status gb_list_devices(gb_client *client, const gb_device_list **list, gb_error *err);
GB_API void gb_device_list_free(const gb_device_list *list);

/* Compiles and loads a kernel on every device that can run it, so that no job waits for that. */
GB_API gb_status gb_warm_kernel(gb_client *client, const char *id, gb_error *err);

/* A builder of kernel descriptors. Keys and values are those of a kernel file. */
typedef struct gb_kernel gb_kernel;

GB_API gb_kernel *gb_kernel_new(const char *id);
GB_API void gb_kernel_free(gb_kernel *kernel);

/* Adds the next parameter, such as "x: in f32[n]". */
GB_API void gb_kernel_arg(gb_kernel *kernel, const char *declaration);

/* Each starts an implementation, and copies the source or the shared object's bytes. */
GB_API void gb_kernel_opencl(gb_kernel *kernel, const char *source);
GB_API void gb_kernel_cuda(gb_kernel *kernel, const char *source);
GB_API void gb_kernel_native(gb_kernel *kernel, const void *library, size_t size);

/* Sets a key of [kernel], such as "threads", or as "cuda.entry" or "placement.require" of another
 * section. */
GB_API void gb_kernel_set(gb_kernel *kernel, const char *key, const char *value);

/* Adds a header for the latest implementation to include. */
GB_API void gb_kernel_include(gb_kernel *kernel, const char *name, const char *source);

/* Each needs the admin role. If a compiler refuses, gb_kernel_log has all that it said. */
GB_API gb_status gb_add_kernel(gb_client *client, gb_kernel *kernel, gb_error *err);
GB_API gb_status gb_remove_kernel(gb_client *client, const char *id, gb_error *err);
GB_API const char *gb_kernel_log(const gb_kernel *kernel);

/* ---- Launching source code ---- */

typedef struct gb_source_launch {
    size_t size;
    const char *path;    /* ends in .cl or .cu; local headers are looked for beside it */
    const char *text;    /* NULL reads the file */
    const char *entry;   /* the kernel's name, such as "reduce<double>" */
    const char *options; /* for the compiler */
    size_t rank;
    uint64_t threads[3];
    uint64_t group[3];  /* zeros leave the choice to gpubridge */
    uint64_t offset[3]; /* OpenCL only */
    uint64_t shared;    /* CUDA only: bytes of dynamic shared memory */
} gb_source_launch;

/* OpenCL work-group memory, and a null pointer. */
GB_API gb_arg gb_local(uint64_t size);
GB_API gb_arg gb_null(void);

/* Runs a kernel that has no descriptor, which needs the admin role. The arguments stand in the
 * order of its parameters, and their names may be NULL. Nothing checks that it keeps within its
 * arrays. Returns as gb_run does; the outcome's log has what the compiler or the kernel printed. */
GB_API gb_status gb_launch_source(gb_client *client, const gb_source_launch *launch,
                                  const gb_arg *args, size_t arg_count,
                                  const gb_run_options *options, gb_result **result, gb_error *err);

/* ---- Graphs ----
 *
 * A builder of command graphs. Declarations, keys and values are those of a graph file. A graph
 * runs as one job, whose arguments are its write nodes, its read nodes, its parameters, and
 * "NODE.ARG" for a kernel node's scalars. */

GB_API gb_graph *gb_graph_new(const char *id);
GB_API void gb_graph_free(gb_graph *graph);

/* "summary", "require", "batch", "max_batch", "timeout", "max_delay", "queue", "fallback", or a
 * criterion such as "placement.require". */
GB_API void gb_graph_set(gb_graph *graph, const char *key, const char *value);
GB_API void gb_graph_param(gb_graph *graph, const char *name,
                           const char *declaration); /* "i32 = 1" */
GB_API void gb_graph_buffer(gb_graph *graph, const char *name,
                            const char *declaration); /* "f32[n]" */

/* Each adds a node. */
GB_API void gb_graph_kernel(gb_graph *graph, const char *node, const char *kernel);
GB_API void gb_graph_write(gb_graph *graph, const char *node, const char *buffer);
GB_API void gb_graph_copy(gb_graph *graph, const char *node, const char *from, const char *to);
GB_API void gb_graph_read(gb_graph *graph, const char *node, const char *buffer);
GB_API void gb_graph_barrier(gb_graph *graph, const char *node);
GB_API void gb_graph_marker(gb_graph *graph, const char *node);

/* Holds the nodes that are added until its end, after which it is the latest node again. */
GB_API void gb_graph_repeat(gb_graph *graph, const char *node, const char *count);
GB_API void gb_graph_end_repeat(gb_graph *graph);

/* Each says more of the latest node. */
GB_API void gb_graph_after(gb_graph *graph, const char *other_node);
GB_API void gb_graph_arg(gb_graph *graph, const char *name, const char *value);
GB_API void gb_graph_size(gb_graph *graph, const char *key, const char *value); /* "threads" */
GB_API void gb_graph_data(gb_graph *graph, gb_arg array); /* a write's default; copied */
GB_API void gb_graph_swap(gb_graph *graph, const char *buffer, const char *other_buffer);

/* Has the daemon check it against its kernels. `info`, which may be NULL, gets its arguments. */
GB_API gb_status gb_check_graph(gb_client *client, gb_graph *graph, const gb_kernel_info **info,
                                gb_error *err);

/* As gb_run. gb_run_options has a graph for the other ways to run. */
GB_API gb_status gb_run_graph(gb_client *client, gb_graph *graph, const gb_arg *args,
                              size_t arg_count, gb_result **result, gb_error *err);

/* Stores it under its id, which then runs like a kernel's. Needs the admin role. */
GB_API gb_status gb_add_graph(gb_client *client, gb_graph *graph, gb_error *err);

#ifdef __cplusplus
}
#endif

#endif
