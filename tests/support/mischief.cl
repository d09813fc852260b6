// See mischief.h. It does not sleep.
__kernel void mischief(__global const volatile float *x, __global volatile float *y, float b,
                       int sleep_ms, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    if (x[i] == -1)
        y[1L << 44] = 1;
    while (x[i] == -2)
        y[i] = 0;
    for (long k = i; x[i] == -3; k++)
        y[k] = 0;
    y[i] = 2 * x[i] + b;
}
