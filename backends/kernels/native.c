#include "backends/kernels/native.h"

#include "base/base.h"

const gb_kernel_factory *gb_builtin_entry(unsigned abi, const char *entry)
{
    static const struct {
        const char *entry;
        const gb_kernel_factory *factory;
    } BUILT_IN[] = {
        {"vector_sum", &gb_vector_sum}, {"vector_add", &gb_vector_add},
        {"saxpy", &gb_saxpy},           {"dot", &gb_dot},
        {"matmul", &gb_matmul},
    };
    (void)abi;
    for (size_t i = 0; i < GB_COUNT(BUILT_IN); i++)
        if (strcmp(BUILT_IN[i].entry, entry) == 0)
            return BUILT_IN[i].factory;
    return NULL;
}
