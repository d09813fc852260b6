// Each thread takes four elements, as one 16-byte access where the arrays allow it.

typedef unsigned long long u64;

extern "C" __global__ void vector_add(const float *__restrict__ a, const float *__restrict__ b,
                                      float *__restrict__ c, u64 n)
{
    u64 first = 4 * ((u64)blockIdx.x * blockDim.x + threadIdx.x);
    bool aligned = ((u64)a | (u64)b | (u64)c) % sizeof(float4) == 0;
    if (aligned && first + 4 <= n) {
        float4 p = *(const float4 *)(a + first), q = *(const float4 *)(b + first);
        *(float4 *)(c + first) = make_float4(p.x + q.x, p.y + q.y, p.z + q.z, p.w + q.w);
        return;
    }
    for (u64 i = first; i < first + 4 && i < n; i++)
        c[i] = a[i] + b[i];
}
