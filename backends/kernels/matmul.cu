// A block makes a tile of c, and each of its threads 4 x 4 elements of that, in registers.

enum {
    SIDE = 16,
    EACH = 4,
    TILE = SIDE * EACH
};

extern "C" __global__ void __launch_bounds__(SIDE *SIDE)
    matmul(const float *__restrict__ a, const float *__restrict__ b, float *c, int m, int k, int n)
{
    __shared__ float from_a[TILE][SIDE + 1], from_b[SIDE][TILE];
    long long across = ((long long)n + TILE - 1) / TILE;
    long long row = blockIdx.x / across * TILE + threadIdx.y;
    long long column = blockIdx.x % across * TILE + threadIdx.x;
    float sums[EACH][EACH] = {};
    for (long long start = 0; start < k; start += SIDE) {
        for (int i = 0; i < TILE; i += SIDE) {
            bool in_a = row + i < m && start + threadIdx.x < k;
            bool in_b = start + threadIdx.y < k && column + i < n;
            from_a[threadIdx.y + i][threadIdx.x] =
                in_a ? a[(row + i) * k + start + threadIdx.x] : 0;
            from_b[threadIdx.y][threadIdx.x + i] =
                in_b ? b[(start + threadIdx.y) * n + column + i] : 0;
        }
        __syncthreads();
        for (int step = 0; step < SIDE; step++)
            for (int i = 0; i < EACH; i++)
                for (int j = 0; j < EACH; j++)
                    sums[i][j] +=
                        from_a[threadIdx.y + i * SIDE][step] * from_b[step][threadIdx.x + j * SIDE];
        __syncthreads();
    }
    for (int i = 0; i < EACH; i++)
        for (int j = 0; j < EACH; j++)
            if (row + i * SIDE < m && column + j * SIDE < n)
                c[(row + i * SIDE) * n + column + j * SIDE] = sums[i][j];
}
