// For GPUs. A group makes a tile of c, and each of its work-items 4 x 4 elements of that.

enum {
    SIDE = 16,
    EACH = 4,
    TILE = SIDE * EACH
};

__kernel void matmul(__global const float *a, __global const float *b, __global float *c, int m,
                     int k, int n)
{
    __local float from_a[TILE][SIDE + 1], from_b[SIDE][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    long across = ((long)n + TILE - 1) / TILE;
    long row = get_group_id(0) / across * TILE + y, column = get_group_id(0) % across * TILE + x;
    float sums[EACH][EACH] = {{0}};
    // At least once, since some compilers get a barrier wrong that a loop may never reach.
    long start = 0;
    do {
        for (int i = 0; i < TILE; i += SIDE) {
            from_a[y + i][x] = row + i < m && start + x < k ? a[(row + i) * k + start + x] : 0;
            from_b[y][x + i] =
                start + y < k && column + i < n ? b[(start + y) * n + column + i] : 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int step = 0; step < SIDE; step++)
            for (int i = 0; i < EACH; i++)
                for (int j = 0; j < EACH; j++)
                    sums[i][j] += from_a[y + i * SIDE][step] * from_b[step][x + j * SIDE];
        barrier(CLK_LOCAL_MEM_FENCE);
    } while ((start += SIDE) < k);
    for (int i = 0; i < EACH; i++)
        for (int j = 0; j < EACH; j++)
            if (row + i * SIDE < m && column + j * SIDE < n)
                c[(row + i * SIDE) * n + column + j * SIDE] = sums[i][j];
}
