// For GPUs: each work-item takes four elements.
__kernel void vector_add(__global const float *a, __global const float *b, __global float *c,
                         ulong n)
{
    ulong quad = get_global_id(0);
    if (4 * quad + 4 <= n) {
        vstore4(vload4(quad, a) + vload4(quad, b), quad, c);
        return;
    }
    for (ulong i = 4 * quad; i < n; i++)
        c[i] = a[i] + b[i];
}
