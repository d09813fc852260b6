// Each thread takes four elements, as one 16-byte access where the arrays allow it.

typedef unsigned long long u64;

extern "C" __global__ void saxpy(float a, const float *__restrict__ x, float *__restrict__ y, u64 n)
{
    u64 first = 4 * ((u64)blockIdx.x * blockDim.x + threadIdx.x);
    bool aligned = ((u64)x | (u64)y) % sizeof(float4) == 0;
    if (aligned && first + 4 <= n) {
        float4 p = *(const float4 *)(x + first), q = *(const float4 *)(y + first);
        *(float4 *)(y + first) =
            make_float4(a * p.x + q.x, a * p.y + q.y, a * p.z + q.z, a * p.w + q.w);
        return;
    }
    for (u64 i = first; i < first + 4 && i < n; i++)
        y[i] = a * x[i] + y[i];
}
