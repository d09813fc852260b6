#include "ranking.h"

float squared_distance(__global const float *a, __global const float *b, int d)
{
    float8 lanes = 0;
    int k = 0;
    for (; k + 8 <= d; k += 8) {
        float8 difference = vload8(0, a + k) - vload8(0, b + k);
        lanes += difference * difference;
    }
    float4 four = lanes.lo + lanes.hi;
    float sum = (four.x + four.y) + (four.z + four.w);
    for (; k < d; k++)
        sum += (a[k] - b[k]) * (a[k] - b[k]);
    return sum;
}

__kernel void nearest(__global const float *queries, __global const float *points,
                      __global int *index, __global float *distance, int skip, int m, int d)
{
    __local ranking found[GROUP];
    size_t query = get_group_id(0);
    int id = get_local_id(0);

    // Each work-item searches a stretch of the points.
    ranking best = empty_ranking();
    long stretch = ((long)m + GROUP - 1) / GROUP;
    for (long i = id * stretch; i < min((id + 1) * stretch, (long)m); i++) {
        match candidate = {squared_distance(queries + query * d, points + i * d, d), (int)i};
        best = consider(best, candidate);
    }
    found[id] = best;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (id == 0) {
        for (int other = 1; other < GROUP; other++)
            best = consider(consider(best, found[other].first), found[other].second);
        index[query] = skip ? best.second.index : best.first.index;
        distance[query] = skip ? best.second.distance : best.first.distance;
    }
}
