// See mischief.h. It does not sleep.
__global__ void mischief(const volatile float *x, volatile float *y, float b, int sleep_ms, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    if (x[i] == -1)
        y[1LL << 44] = 1;
    while (x[i] == -2)
        y[i] = 0;
    y[i] = 2 * x[i] + b;
}
