// For CPUs: each work-item streams through a stretch of its own.
#pragma clang diagnostic ignored "-Wpsabi" // wide vectors as arguments, all of them inlined

enum {
    STRETCH = 16384
};

__kernel void vector_add(__global const float *a, __global const float *b, __global float *c,
                         ulong n)
{
    ulong i = get_global_id(0) * STRETCH, end = min(i + STRETCH, n);
    for (; i + 16 <= end; i += 16)
        vstore16(vload16(0, a + i) + vload16(0, b + i), 0, c + i);
    for (; i < end; i++)
        c[i] = a[i] + b[i];
}
