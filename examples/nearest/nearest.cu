#include "ranking.h"

__global__ void nearest(const float *queries, const float *points, int *index, float *distance,
                        int skip, int m, int d)
{
    __shared__ ranking found[GROUP];
    const float *query = queries + (size_t)blockIdx.x * d;

    ranking best = empty_ranking();
    for (long long i = threadIdx.x; i < m; i += GROUP) {
        match candidate = {0, (int)i};
        for (int k = 0; k < d; k++) {
            float difference = query[k] - points[i * d + k];
            candidate.distance += difference * difference;
        }
        best = consider(best, candidate);
    }
    found[threadIdx.x] = best;
    __syncthreads();

    if (threadIdx.x == 0) {
        for (int other = 1; other < GROUP; other++)
            best = consider(consider(best, found[other].first), found[other].second);
        index[blockIdx.x] = skip ? best.second.index : best.first.index;
        distance[blockIdx.x] = skip ? best.second.distance : best.first.distance;
    }
}
