#include "reduce.cuh"

struct products {
    elements a, b;

    __device__ float at(u64 i) const
    {
        return a.at(i) * b.at(i);
    }
    template <bool aligned> __device__ float4 quad(u64 i) const
    {
        float4 p = a.quad<aligned>(i), q = b.quad<aligned>(i);
        return make_float4(p.x * q.x, p.y * q.y, p.z * q.z, p.w * q.w);
    }
    __device__ bool is_aligned() const
    {
        return a.is_aligned() && b.is_aligned();
    }
    __device__ products from(u64 i) const
    {
        return {a.from(i), b.from(i)};
    }
};

extern "C" __global__ void __launch_bounds__(BLOCK)
    dot_product(const float *__restrict__ a, const float *__restrict__ b, float *dot,
                double *partials, unsigned *finished, u64 rows, u64 n, unsigned parts)
{
    sum_rows(products{{a}, {b}}, dot, partials, finished, rows, n, parts);
}
