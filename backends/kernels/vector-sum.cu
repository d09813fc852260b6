#include "reduce.cuh"

extern "C" __global__ void __launch_bounds__(BLOCK)
    vector_sum(const float *__restrict__ x, float *sum, double *partials, unsigned *finished,
               u64 rows, u64 n, unsigned parts)
{
    sum_rows(elements{x}, sum, partials, finished, rows, n, parts);
}
