// For CPUs: each work-item streams through a stretch of its own.
#pragma clang diagnostic ignored "-Wpsabi" // wide vectors as arguments, all of them inlined

enum {
    STRETCH = 16384
};

__kernel void saxpy(float a, __global const float *x, __global float *y, ulong n)
{
    ulong i = get_global_id(0) * STRETCH, end = min(i + STRETCH, n);
    for (; i + 16 <= end; i += 16)
        vstore16(a * vload16(0, x + i) + vload16(0, y + i), 0, y + i);
    for (; i < end; i++)
        y[i] = a * x[i] + y[i];
}
