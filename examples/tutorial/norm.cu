// The Euclidean length of each row of x. One warp works on a row.
__global__ void row_norm(const float *x, float *out, int n)
{
    const float *row = x + (size_t)blockIdx.x * n;
    float sum = 0;
    for (int i = threadIdx.x; i < n; i += 32)
        sum += row[i] * row[i];
    for (int step = 16; step > 0; step /= 2)
        sum += __shfl_down_sync(0xffffffff, sum, step);
    if (threadIdx.x == 0)
        out[blockIdx.x] = sqrtf(sum);
}
