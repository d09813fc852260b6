// Adds up the terms of each row. vector-sum.kernel says how rows are shared among warps and blocks.
#pragma once

typedef unsigned long long u64;

enum {
    WARP = 32,
    BLOCK = 256,
    SHORT_ROW = 2048
};

// The plainest kind of terms.
struct elements {
    const float *__restrict__ x;

    __device__ float at(u64 i) const
    {
        return x[i];
    }
    template <bool aligned> __device__ float4 quad(u64 i) const
    {
        const float *first = x + 4 * i;
        return aligned ? *(const float4 *)first
                       : make_float4(first[0], first[1], first[2], first[3]);
    }
    __device__ bool is_aligned() const
    {
        return (u64)x % sizeof(float4) == 0;
    }
    __device__ elements from(u64 i) const
    {
        return {x + i};
    }
};

// Thread 0 of the warp gets the total.
static __device__ double warp_total(double value)
{
    for (int step = WARP / 2; step; step /= 2)
        value += __shfl_down_sync(0xffffffffu, value, step);
    return value;
}

// Thread 0 of the block gets the total.
static __device__ double block_total(double value)
{
    __shared__ double warps[BLOCK / WARP];
    value = warp_total(value);
    if (threadIdx.x % WARP == 0)
        warps[threadIdx.x / WARP] = value;
    __syncthreads();
    return warp_total(threadIdx.x < BLOCK / WARP ? warps[threadIdx.x] : 0);
}

static __device__ double total_of(float4 v)
{
    return ((double)v.x + v.y) + ((double)v.z + v.w);
}

// The share of one of `threads` threads. It takes the same elements in the same order whether or
// not the row is aligned, so that a row's sum does not depend on its place in a batch.
template <bool aligned, class Terms>
static __device__ double thread_total(Terms x, u64 n, u64 thread, u64 threads)
{
    auto load = [=](u64 quad) { return x.template quad<aligned>(quad); };
    double total = 0;
    u64 quads = n / 4, i = thread;
    for (; i + 3 * threads < quads; i += 4 * threads) {
        // Four loads in flight for each thread hide the memory's latency.
        float4 a = load(i), b = load(i + threads), c = load(i + 2 * threads);
        float4 d = load(i + 3 * threads);
        total += (total_of(a) + total_of(b)) + (total_of(c) + total_of(d));
    }
    for (; i < quads; i += threads)
        total += total_of(load(i));
    return thread < n % 4 ? total + x.at(4 * quads + thread) : total;
}

template <class Terms> static __device__ double share_of(Terms x, u64 n, u64 thread, u64 threads)
{
    return x.is_aligned() ? thread_total<true>(x, n, thread, threads)
                          : thread_total<false>(x, n, thread, threads);
}

template <class Terms>
static __device__ void sum_rows(Terms x, float *sum, double *partials, unsigned *finished, u64 rows,
                                u64 n, unsigned parts)
{
    if (n < SHORT_ROW) {
        u64 row = (u64)blockIdx.x * (BLOCK / WARP) + threadIdx.x / WARP;
        if (row >= rows)
            return;
        double total = warp_total(share_of(x.from(row * n), n, threadIdx.x % WARP, WARP));
        if (threadIdx.x % WARP == 0)
            sum[row] = (float)total;
        return;
    }

    u64 row = blockIdx.x / parts;
    u64 thread = blockIdx.x % parts * BLOCK + threadIdx.x;
    double total = block_total(share_of(x.from(row * n), n, thread, (u64)parts * BLOCK));
    if (parts > 1) {
        // The block that finishes last adds up the parts, always in the same order.
        __shared__ bool last;
        if (threadIdx.x == 0) {
            partials[blockIdx.x] = total;
            __threadfence();
            last = atomicAdd(&finished[row], 1) == parts - 1;
            __threadfence();
        }
        __syncthreads();
        if (!last)
            return;
        total = 0;
        for (unsigned part = threadIdx.x; part < parts; part += BLOCK)
            total += ((volatile double *)partials)[row * parts + part];
        total = block_total(total);
    }
    if (threadIdx.x == 0)
        sum[row] = (float)total;
}
