// For CPUs: each work-item makes four rows of c, sixteen columns at a time.
#pragma clang diagnostic ignored "-Wpsabi" // wide vectors as arguments, all of them inlined

enum {
    ROWS = 4
};

__kernel void matmul(__global const float *a, __global const float *b, __global float *c, int m,
                     int k, int n)
{
    long rows[ROWS], column = 0;
    for (int i = 0; i < ROWS; i++)
        rows[i] = min((long)get_global_id(0) * ROWS + i, m - 1L);
    for (; column + 16 <= n; column += 16) {
        float16 sums[ROWS] = {0, 0, 0, 0};
        for (long step = 0; step < k; step++) {
            float16 across = vload16(0, b + step * n + column);
            for (int i = 0; i < ROWS; i++)
                sums[i] += a[rows[i] * k + step] * across;
        }
        for (int i = 0; i < ROWS; i++)
            vstore16(sums[i], 0, c + rows[i] * n + column);
    }
    for (; column < n; column++) {
        for (int i = 0; i < ROWS; i++) {
            float sum = 0;
            for (long step = 0; step < k; step++)
                sum += a[rows[i] * k + step] * b[step * n + column];
            c[rows[i] * n + column] = sum;
        }
    }
}
