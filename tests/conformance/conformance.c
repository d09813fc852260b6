#include "tests/conformance/conformance.h"

#include <stdlib.h>
#include <unistd.h>

float *small_numbers(size_t count)
{
    static unsigned short seed[3];
    float *numbers = gb_arena_zeroed(harness_arena(), count, sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = (float)(nrand48(seed) % 201 - 100);
    return numbers;
}

static void start_with_cuda_kernels(void)
{
    harness_open();
    if (shell("mkdir only-cuda && cd only-cuda && cp %1$s/*.cu* . && for k in %1$s/*.kernel; do "
              "awk '/^\\[/ { keep = /kernel|cuda/ } keep' $k >${k##*/}; done",
              source("backends/kernels"))
            .exit)
        die("cannot copy the built-in kernels");
    daemon_start("--set daemon.backend=cpu --set daemon.kernel_dir=only-cuda");
    if (status_now()->n_absent)
        cr_skip_test("%s", status_now()->absent[0]->reason);
}

void for_each_device(const char *backend, void (*check)(const subject *))
{
    const char *stand_in = built("tests/cuda-stand-in.so");
    const char *wanted = backend;
    unsigned code = strcmp(backend, "cuda") == 0     ? CUDA
                    : strcmp(backend, "opencl") == 0 ? OPENCL
                                                     : NATIVE;
    if (strcmp(backend, "scripted_gpu") == 0) {
        daemon_start(with_scripted_gpus(1));
        wanted = "opencl";
    } else if (strcmp(backend, "cuda_stand_in") == 0) {
        if (access(stand_in, F_OK) != 0)
            cr_skip_test("the stand-in is not here; building it takes the CUDA toolkit");
        daemon_start(text("--set daemon.backend=%s", stand_in));
        wanted = "cuda";
    } else if (strcmp(backend, "cuda_on_cpu") == 0) {
        start_with_cuda_kernels();
        wanted = "cpu";
        code = CUDA;
    } else {
        daemon_start(text("--set daemon.backend=%s %s", backend,
                          code == NATIVE ? "" : "--set daemon.backend=cpu"));
    }

    const Pb__GetStatusReply *status = status_now();
    size_t checked = 0;
    for (size_t i = 0; i < status->n_devices; i++) {
        const Pb__Device *device = status->devices[i];
        if (strcmp(device->backend, wanted) == 0) {
            check(&(subject){device->id, strcmp(device->kind, "gpu") == 0, code,
                             placed(only_on(device->id))});
            checked++;
        }
    }
    const char *required = getenv("GB_REQUIRE");
    if (!checked && required && strstr(required, backend))
        die("no %s device", backend);
    if (!checked)
        cr_skip_test("no %s device: %s", backend,
                     status->n_absent ? status->absent[0]->reason : "");
}
