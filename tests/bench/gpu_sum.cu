// The vector-sum kernel on device memory, against the card's own bandwidth and against CUB.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cub/device/device_reduce.cuh>
#include <functional>
#include <vector>

#include "backends/kernels/vector-sum.cu"

static void must(cudaError_t result)
{
    if (result != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(result));
        exit(1);
    }
}

template <typename T> static T *allocate(size_t count)
{
    T *memory;
    must(cudaMalloc(&memory, count * sizeof(T)));
    return memory;
}

__global__ void fill(float *x, size_t n)
{
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        x[i] = 1;
}

// The least work that still reads every byte.
__global__ void read_all(const uint4 *x, size_t quads, unsigned *never)
{
    unsigned any = 0;
#pragma unroll 4
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < quads; i += gridDim.x * blockDim.x)
        any |= x[i].x | x[i].y | x[i].z | x[i].w;
    if (any == 1)
        *never = any;
}

struct contender {
    const char *name;
    double bytes;
    std::function<void()> launch;
    std::vector<double> rates;
};

static double rate_of(const contender &c)
{
    cudaEvent_t start, end;
    float ms;
    must(cudaEventCreate(&start));
    must(cudaEventCreate(&end));
    must(cudaEventRecord(start));
    c.launch();
    must(cudaGetLastError());
    must(cudaEventRecord(end));
    must(cudaEventSynchronize(end));
    must(cudaEventElapsedTime(&ms, start, end));
    must(cudaEventDestroy(start));
    must(cudaEventDestroy(end));
    return c.bytes / ms / 1e6;
}

static void at_least(const char *what, double measured, double target)
{
    printf("%s %s: %.2f, at least %g\n", measured >= target ? "met   " : "MISSED", what, measured,
           target);
}

int main()
{
    const size_t n = 256 << 20, rounds = 31;
    const unsigned parts = 1024; // as vector-sum.kernel derives it for this n
    const double bytes = n * sizeof(float);
    cudaDeviceProp card;
    must(cudaGetDeviceProperties(&card, 0));
    float *x = allocate<float>(n), *copy = allocate<float>(n), *sums = allocate<float>(2);
    double *partials = allocate<double>(parts);
    unsigned *finished = allocate<unsigned>(1);
    size_t cub_size = 0;
    must(cub::DeviceReduce::Sum(nullptr, cub_size, x, sums + 1, (int)n));
    char *cub_memory = allocate<char>(cub_size);
    fill<<<1024, 256>>>(x, n);

    std::vector<contender> all = {
        {"read bandwidth", bytes,
         [&] { read_all<<<card.multiProcessorCount * 32, 256>>>((uint4 *)x, n / 4, finished); }},
        {"copy, read and written", 2 * bytes,
         [&] { must(cudaMemcpyAsync(copy, x, n * sizeof(float), cudaMemcpyDeviceToDevice)); }},
        {"CUB's DeviceReduce::Sum", bytes,
         [&] { must(cub::DeviceReduce::Sum(cub_memory, cub_size, x, sums + 1, (int)n)); }},
        {"vector-sum", bytes,
         [&] {
             must(cudaMemsetAsync(finished, 0, sizeof *finished));
             vector_sum<<<parts, BLOCK>>>(x, sums, partials, finished, 1, n, parts);
         }},
    };
    for (size_t round = 0; round < rounds; round++)
        for (contender &c : all)
            c.rates.push_back(rate_of(c));
    float sum;
    must(cudaMemcpy(&sum, sums, sizeof sum, cudaMemcpyDeviceToHost));
    if (sum != (float)n) {
        fprintf(stderr, "the sum is %g\n", sum);
        return 1;
    }

    printf("%s, 1 GiB of float32:\n", card.name);
    for (contender &c : all) {
        std::sort(c.rates.begin(), c.rates.end());
        printf("  %-28s %8.1f GB/s (%.1f to %.1f)\n", c.name, c.rates[rounds / 2], c.rates.front(),
               c.rates.back());
    }
    auto median = [&](size_t i) { return all[i].rates[rounds / 2]; };
    at_least("vector-sum / the card's bandwidth", median(3) / std::max(median(0), median(1)), 0.85);
    at_least("vector-sum / CUB", median(3) / median(2), 0.97);
}
