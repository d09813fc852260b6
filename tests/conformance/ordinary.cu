// Kernels as people write them, in a file with a host program.
#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>

#define TILE 16
#define BOTH __host__ __device__

__global__ void product(const float *a, const float *b, float *c, int n)
{
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        left[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
        right[y][x] = start + y < n && column < n ? b[(start + y) * n + column] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    if (row < n && column < n)
        c[row * n + column] = sum;
}

template <typename T> __device__ __forceinline__ T warp_sum(T value)
{
    for (int by = warpSize / 2; by > 0; by /= 2)
        value += __shfl_down_sync(0xffffffff, value, by);
    return value;
}

template <typename T> __global__ void reduce(const float *x, T *total, int n)
{
    extern __shared__ __align__(8) unsigned char memory[];
    T *warps = reinterpret_cast<T *>(memory), sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        sum += x[i];
    sum = warp_sum(sum);
    if (threadIdx.x % warpSize == 0)
        warps[threadIdx.x / warpSize] = sum;
    __syncthreads();
    if (threadIdx.x >= warpSize)
        return;
    sum = warp_sum(threadIdx.x < blockDim.x / warpSize ? warps[threadIdx.x] : T(0));
    if (threadIdx.x == 0)
        atomicAdd(total, sum);
}

extern "C" __global__ void histogram(const float *x, unsigned *counts, int n)
{
    static __shared__ unsigned own[201];
    for (int i = threadIdx.x; i < 201; i += blockDim.x)
        own[i] = 0;
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        atomicAdd(&own[__float2int_rn(x[i]) + 100], 1);
    __syncthreads();
    for (int bin = threadIdx.x; bin < 201; bin += blockDim.x)
        atomicAdd(&counts[bin], own[bin]);
}

extern __shared__ float steps[];

// The threads past the end leave before the first barrier.
__global__ void scan(const float *x, float *sums, int n)
{
    int id = threadIdx.x, i = blockIdx.x * blockDim.x + id;
    if (i >= n)
        return;
    steps[id] = x[i];
    for (int by = 1; by < blockDim.x; by *= 2) {
        __syncthreads();
        float earlier = id >= by ? steps[id - by] : 0;
        __syncthreads();
        steps[id] += earlier;
    }
    sums[i] = steps[id];
}

__constant__ float weights[9];

struct Plate {
    short w;
    double bias;
    int h;
};

BOTH inline int clamped(int i, int n)
{
    return min(max(i, 0), n - 1);
}

__global__ void stencil(const float *__restrict__ from, float *to, Plate plate)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= plate.w || y >= plate.h)
        return;
    float sum = plate.bias;
    for (int i = 0; i < 9; i++)
        sum += weights[i] *
               from[clamped(y + i / 3 - 1, plate.h) * plate.w + clamped(x + i % 3 - 1, plate.w)];
    to[y * plate.w + x] = sum;
}

__constant__ int primes[] = {2, 3, 5, 7};

// One block of 64. Each thread counts the statements that it finds false.
__global__ void intrinsics(int *wrong, float4 v)
{
    namespace cg = cooperative_groups;
    int id = threadIdx.x, lane = id % 32, bad = 0;
    const unsigned all = 0xffffffff;
#define CHECK(statement) bad = (statement) || bad ? bad : __LINE__
    CHECK(__shfl_sync(all, id, 3) == id - lane + 3);
    CHECK(__shfl_sync(all, id, 9, 8) == id / 8 * 8 + 1);
    CHECK(__shfl_up_sync(all, 1.5 * id, 2) == 1.5 * (lane < 2 ? id : id - 2));
    CHECK(__shfl_down_sync(all, id, 3, 16) == (id % 16 < 13 ? id + 3 : id));
    CHECK(__shfl_xor_sync(all, id, 5) == (id ^ 5));
    CHECK(__ballot_sync(all, lane % 4 == 1) == 0x22222222);
    CHECK(__any_sync(all, id == 40) == (id >= 32));
    CHECK(__all_sync(all, id != 40) == (id < 32));
    CHECK(__match_any_sync(all, lane / 8) == 0xffu << lane / 8 * 8);
    if (lane < 16)
        CHECK(__shfl_sync(0xffff, id, 15) == id - lane + 15);
    else
        CHECK(__ballot_sync(0xffff0000, 1) == 0xffff0000);
    CHECK(__syncthreads_count(id % 3 == 0) == 22);
    CHECK(__syncthreads_or(id == 63));
    CHECK(!__syncthreads_and(id != 63));
    auto tile = cg::tiled_partition<4>(cg::this_thread_block());
    CHECK(tile.shfl(id, 2) == id / 4 * 4 + 2 && tile.thread_rank() == id % 4);

    __shared__ int cell;
    __shared__ unsigned ring;
    if (id == 0)
        cell = ring = 0;
    __syncthreads();
    atomicMax(&cell, id);
    atomicInc(&ring, 9);
    __syncthreads();
    CHECK(cell == 63 && ring == 4 && atomicCAS(&cell, 0, 1) == 63);

    CHECK(v.x == 1 && v.w == 4 && sizeof(float3) == 12 && alignof(float4) == 16);
    CHECK(make_uchar4(1, 2, 3, 4).z == primes[1] && UINT32_MAX == all && FLT_MAX > 1e38f);
    CHECK(__popc(0xf0f0) == 8 && __clz(1) == 31 && __ffs(8) == 4 && __brev(1) == 0x80000000);
    CHECK(__umulhi(all, 16) == 15 && __byte_perm(0x33221100, 0x77665544, 0x0246) == 0x00224466);
    CHECK(__float2int_rn(2.5f * v.x) == 2 && __float2int_rd(-v.x / 2) == -1);
    CHECK(__float2uint_rz(-v.w) == 0 && __float_as_int(v.x) == 0x3f800000);
    CHECK(fabsf(rsqrtf(v.w) - 0.5f) < 1e-6f && fabsf(__expf(v.x) - (float)M_E) < 1e-5f);
    CHECK(__saturatef(v.y) == 1 && fabsf(cospif(v.x) + 1) < 1e-6f && min(v.x, 0.5) == 0.5);
    __half big = __float2half(2048 * v.x);
    CHECK(__half2float(big + __float2half(1)) == 2048 && __half_as_ushort(-big) == 0xe800);
    __half2 pair = __hfma2(__floats2half2_rn(v.y, v.z), __float2half2_rn(2), __float2half2_rn(1));
    CHECK(__low2float(pair) == 5 && __high2float(pair) == 7 && __hgt(pair.y, pair.x));
    wrong[id] = bad;
}

#ifndef WITHOUT_HOST_CODE
static void report(cudaError_t error)
{
    printf("%s\n", cudaGetErrorString(error));
}

int main()
{
    float *x;
    report(cudaMalloc(&x, 4096));
    reduce<float><<<1, 256, 64>>>(x, x, 1024);
    report(cudaDeviceSynchronize());
}
#endif
