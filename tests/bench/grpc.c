/* One small sum from h2load, against the lane and against Triton. A failed gRPC call is HTTP 200
 * too, so each server's own count of successes is what is timed. */
#include <arpa/inet.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "inference.pb-c.h"
#include "tests/bench/measure.h"

enum {
    IN_FLIGHT = 64,
    LENGTH = 256,
    TRITON_GRPC_PORT = 18401,
    TRITON_HTTP_PORT = 18402,
};

static float x[LENGTH] = {1, 2, [LENGTH - 1] = 3};

static void write_request(void)
{
    Oip__ModelInferRequest__InferInputTensor input =
        OIP__MODEL_INFER_REQUEST__INFER_INPUT_TENSOR__INIT;
    input.name = text("x");
    input.datatype = text("FP32");
    input.shape = (int64_t[]){1, LENGTH};
    input.n_shape = 2;
    Oip__ModelInferRequest request = OIP__MODEL_INFER_REQUEST__INIT;
    request.model_name = text("vector-sum");
    request.inputs = &(Oip__ModelInferRequest__InferInputTensor *){&input};
    request.raw_input_contents = &(ProtobufCBinaryData){sizeof x, (uint8_t *)x};
    request.n_inputs = request.n_raw_input_contents = 1;

    size_t size;
    const void *packed = gb_wire_pack(harness_arena(), &request.base, &size);
    gb_new_file file;
    must(gb_new_file_open(&file, "request", 0644, &err));
    fputc(0, file.stream);
    fwrite(&(uint32_t){htonl((uint32_t)size)}, sizeof(uint32_t), 1, file.stream);
    fwrite(packed, 1, size, file.stream);
    must(gb_new_file_commit(&file, false, &err));
}

typedef struct server {
    int port;
    unsigned calls;
    uint64_t (*successes)(void);
} server;

static uint64_t our_successes(void)
{
    return status_now()->jobs->succeeded;
}

static uint64_t triton_successes(void)
{
    const char *key = "\"success\":{\"count\":";
    const char *found = strstr(
        shell("curl -s http://127.0.0.1:%d/v2/models/vector-sum/stats", TRITON_HTTP_PORT).out, key);
    return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

static double grpc_rate(void *context)
{
    const server *s = context;
    uint64_t before = s->successes();
    uint64_t start = gb_now();
    shell("h2load -n %u -c 1 -m %d -d request -H 'content-type: application/grpc' "
          "-H 'te: trailers' http://127.0.0.1:%d/inference.GRPCInferenceService/ModelInfer",
          s->calls, IN_FLIGHT, s->port);
    double us = us_since(start);
    eventually(s->successes() - before == s->calls);
    return s->calls / us * 1e3;
}

static double lane_rate(void *context)
{
    size_t calls = ((const server *)context)->calls;
    float sums[IN_FLIGHT];
    gb_run_options options = {sizeof options, .more = true};
    uint64_t start = gb_now();
    for (size_t i = 0; i < calls + IN_FLIGHT; i++) {
        float *sum = &sums[i % IN_FLIGHT];
        gb_call *call;
        if (i >= IN_FLIGHT) {
            sum = gb_call_context(call = gb_next_answered(gb, GB_FOREVER));
            must(gb_finish(call, NULL, &err));
            if (*sum != 6)
                die("the sum is %g", *sum);
        }
        gb_arg args[] = {gb_2d(gb_in_f32("x", x, 0), 1, LENGTH), gb_out_f32("sum", sum, 1)};
        options.context = sum;
        if (i < calls)
            must(gb_submit(gb, &(gb_job){"vector-sum", args, 2}, 1, &options, &call, &err));
    }
    return (double)calls / us_since(start) * 1e3;
}

static void run_triton(void)
{
    execlp("sh", "sh", source("tests/bench/triton.sh"), text("%d", TRITON_GRPC_PORT),
           text("%d", TRITON_HTTP_PORT), NULL);
}

static pid_t start_triton(void)
{
    if (!getenv("GB_TRITON")) {
        puts("skipped: Triton, since $GB_TRITON does not name an installation");
        return 0;
    }
    pid_t pid = start_child(run_triton);
    eventually(shell("curl -sf http://127.0.0.1:%d/v2/health/ready", TRITON_HTTP_PORT).exit == 0);
    return pid;
}

void bench_grpc(void)
{
    if (shell("command -v h2load").exit != 0) {
        puts("skipped: h2load is not installed");
        return;
    }
    pid_t triton = start_triton();
    daemon_start("--set daemon.backend=cpu --listen grpc://127.0.0.1:0");
    write_request();
    server ours = {daemon_port("grpc"), 50000, our_successes};
    contender all[] = {
        {"a 1 KiB sum, 64 in flight, over the lane", "k/s", lane_rate, &ours},
        {"from h2load", "k/s", grpc_rate, &ours},
        {"from h2load to Triton", "k/s", grpc_rate,
         &(server){TRITON_GRPC_PORT, 8000, triton_successes}},
    };
    race(all, GB_COUNT(all) - !triton, 7);
    at_least("gRPC / lane", all[1].median / all[0].median, 1.0 / 3);
    if (triton) {
        at_least("gRPC / Triton", all[1].median / all[2].median, 5);
        kill(triton, SIGTERM);
        waitpid(triton, NULL, 0);
    }
}
