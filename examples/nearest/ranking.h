// The two nearest points seen so far. This is both OpenCL C and CUDA C.
#pragma once

#ifdef __CUDACC__
#define DEVICE __device__
#define FARTHEST __int_as_float(0x7f800000)
#else
#define DEVICE
#define FARTHEST INFINITY
#endif

#define GROUP 64

typedef struct {
    float distance;
    int index;
} match;

typedef struct {
    match first, second;
} ranking;

// An index of -1 is no point at all. A distance that is NaN never matches.
DEVICE ranking empty_ranking(void)
{
    match none = {FARTHEST, -1};
    ranking empty = {none, none};
    return empty;
}

DEVICE bool beats(match a, match b)
{
    return a.distance < b.distance ||
           (a.distance == b.distance && (unsigned)a.index < (unsigned)b.index);
}

DEVICE ranking consider(ranking best, match candidate)
{
    if (beats(candidate, best.first)) {
        best.second = best.first;
        best.first = candidate;
    } else if (beats(candidate, best.second)) {
        best.second = candidate;
    }
    return best;
}
