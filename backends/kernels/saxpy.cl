// For GPUs: each work-item takes four elements.
__kernel void saxpy(float a, __global const float *x, __global float *y, ulong n)
{
    ulong quad = get_global_id(0);
    if (4 * quad + 4 <= n) {
        vstore4(a * vload4(quad, x) + vload4(quad, y), quad, y);
        return;
    }
    for (ulong i = 4 * quad; i < n; i++)
        y[i] = a * x[i] + y[i];
}
