/* The `sgemm` routine through CLBlast, where this build and this machine have it. */
#include "backends/opencl/slot.h"

#ifdef GB_HAVE_CLBLAST
#include <clblast_c.h>
#include <dlfcn.h>

static __typeof__(CLBlastSgemm) *sgemm;

static void find_library(void)
{
    void *library = dlopen("libclblast.so.1", RTLD_NOW | RTLD_LOCAL);
    void *symbol = library ? dlsym(library, "CLBlastSgemm") : NULL;
    memcpy(&sgemm, &symbol, sizeof symbol);
}

bool gb_cl_has_sgemm(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_library);
    return sgemm;
}

gb_status gb_cl_sgemm(gb_slot *slot, const gb_launch *launch, gb_error *err)
{
    gb_gemm sizes = gb_gemm_of(launch);
    cl_mem views[3];
    for (size_t i = 0; i < GB_COUNT(views); i++)
        GB_TRY(gb_cl_check(gb_cl_view(slot, launch->args[i].range, &views[i]), "multiply", err));
    CLBlastStatusCode result =
        sgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, sizes.m, sizes.n,
              sizes.k, 1, views[0], 0, sizes.k, views[1], 0, sizes.n, 0, views[2], 0, sizes.n,
              &slot->queue, gb_cl_event(slot, launch));
    return gb_cl_check(result, "multiply with CLBlast", err);
}
#else
bool gb_cl_has_sgemm(void)
{
    return false;
}

gb_status gb_cl_sgemm(gb_slot *slot, const gb_launch *launch, gb_error *err)
{
    (void)slot;
    (void)launch;
    return gb_fail(err, GB_INTERNAL, "this build has no CLBlast");
}
#endif
