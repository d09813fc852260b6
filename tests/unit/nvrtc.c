/* Compiles every CUDA kernel of the project, which needs no GPU. */
#include "tests/support/expect.h"
#include "tests/support/harness.h"

#ifdef GB_CUDA_INCLUDE
#include <stdlib.h>

#include "backends/cuda/compile.h"
#include "descriptor/include.h"
#include "descriptor/kernel_file.h"

TestSuite(nvrtc, .init = harness_open, .fini = harness_close);

static const char *log_text, *names;

static gb_status compile(const char *path, int architecture)
{
    gb_draft draft;
    gb_descriptor descriptor;
    gb_vec whole = {0};
    gb_vec binary = {0};
    gb_vec log = {0};
    gb_draft_init(&draft, harness_arena());
    must(gb_kernel_file_read(path, gb_read_from_disk, &draft, &err));
    must(gb_descriptor_parse(&draft.kernel, harness_arena(), &descriptor, &err));
    const gb_implementation *cuda = descriptor.implementations[GB_TARGET_CUDA];
    must(gb_include_expand(cuda, &whole, &err));
    gb_status status = gb_cuda_compile_for(&(gb_source){&descriptor, cuda, whole.data},
                                           architecture, &binary, &log, &err);
    expect(status != GB_OK || binary.size > GB_CUDA_NAMES_SIZE + 1000);
    log_text = text("%.*s", (int)log.size, log.size ? (char *)log.data : "");
    names = gb_arena_copy(harness_arena(), binary.data, binary.size);
    gb_vec_free(&whole);
    gb_vec_free(&binary);
    gb_vec_free(&log);
    return status;
}

static const char *kernel_for(const char *file, const char *entry)
{
    write_file("k.kernel",
               text("[kernel]\nid=%s\nthreads=1\ngroup=1\n[cuda]\nsource=%s", entry, file));
    return "k.kernel";
}

Test(nvrtc, every_cuda_kernel_compiles_without_a_warning)
{
    char **paths;
    size_t count;
    must(gb_folder_list(source("backends/kernels"), ".kernel", harness_arena(), &paths, &count,
                        &err));
    gb_arena_push_string(harness_arena(), &paths, &count,
                         source("examples/nearest/nearest.kernel"));
    gb_arena_push_string(harness_arena(), &paths, &count,
                         kernel_for(source("tests/support/mischief.cu"), "mischief"));
    expect(count >= 4);
    static const int ARCHITECTURES[] = {75, 90, 990 /* newer than NVRTC: PTX */};
    for (size_t i = 0; i < count * GB_COUNT(ARCHITECTURES); i++) {
        expect_ok(compile(paths[i % count], ARCHITECTURES[i / count]));
        expect_text(log_text, "");
    }
}

Test(nvrtc, an_error_names_the_users_file_and_line)
{
    write_file("bad.cu", "#include <cuda_fp16.h>\n#include \"bad.h\"\n__global__ void k() {}\n");
    write_file("bad.h", "\n\n__device__ int f() { return oops; }\n");
    expect_error(compile(kernel_for("bad.cu", "k"), 90), GB_INVALID_ARGUMENT,
                 "bad.cu does not compile");
    expect_within(log_text, "bad.h(3): error");
}

Test(nvrtc, ordinary_kernels_compile_with_the_c_librarys_headers)
{
    static const char *const ENTRIES[] = {
        "product",   "reduce<double>", "histogram", "scan", "stencil\nsymbol=weights: f32[9]",
        "intrinsics"};
    setenv("GPUBRIDGE_NVCC", "", 1);
    for (size_t i = 0; i < GB_COUNT(ENTRIES); i++) {
        const char *keys = text("%s\noptions=-DWITHOUT_HOST_CODE\nentry=%s",
                                source("tests/conformance/ordinary.cu"), ENTRIES[i]);
        gb_status status = compile(kernel_for(keys, "k"), 90);
        check_that(status == GB_OK, __FILE__, __LINE__, "%s\n%s", err.message, log_text);
    }
}

Test(nvrtc, host_code_goes_to_nvcc_or_is_named)
{
    const char *file = source("tests/conformance/ordinary.cu");
    expect_ok(compile(
        kernel_for(text("%s\nentry=reduce<double>\nsymbol=weights: f32[9]", file), "k"), 90));
    expect_text(names, "_Z6reduceIdEvPKfPT_i");
    expect_text(names + strlen(names) + 1, "weights");
    expect_error(compile(kernel_for(file, "stencil"), 90), GB_INVALID_ARGUMENT, "nothing fills");
    setenv("GPUBRIDGE_NVCC", "", 1);
    expect_error(compile(kernel_for(file, "scan"), 90), GB_FAILED_PRECONDITION,
                 ", main (ordinary.cu, lines ");
}
#else
Test(nvrtc, every_cuda_kernel_compiles_without_a_warning)
{
    cr_skip_test("this build has no CUDA toolkit");
}
#endif
