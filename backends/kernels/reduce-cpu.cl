// For CPUs: each work-item streams through a stretch of its own, a few short rows or part of one.
#include "accumulator.clh"
#include "terms.clh"

#pragma clang diagnostic ignored "-Wpsabi" // wide vectors as arguments, all of them inlined

enum {
    STRETCH = 16384
};

accumulator sum_of(ARRAYS, ulong count)
{
    accumulator total = widen(0);
    ulong i = 0;
#ifdef HAS_DOUBLE
    double16 low = 0, high = 0;
    for (; i + 32 <= count; i += 32) {
        low += convert_double16(TERMS(16, i));
        high += convert_double16(TERMS(16, i + 16));
    }
    low += high;
    double4 four = (low.lo.lo + low.lo.hi) + (low.hi.lo + low.hi.hi);
    total = (four.x + four.y) + (four.z + four.w);
#endif
    for (; i < count; i++)
        total = plus(total, widen(TERM(i)));
    return total;
}

__kernel void ENTRY(ARRAYS, __global float *sum, __global ulong *partials, __global uint *finished,
                    ulong rows, ulong n, uint parts)
{
    ulong id = get_global_id(0);
    if (parts == 1) {
        ulong each = STRETCH / max(n, 1UL);
        for (ulong row = id * each; row < min((id + 1) * each, rows); row++)
            sum[row] = narrow(sum_of(FROM(row * n), n));
        return;
    }

    ulong row = id / parts, length = (n + parts - 1) / parts;
    ulong start = min(id % parts * length, n);
    accumulator total = sum_of(FROM(row * n + start), min(length, n - start));
    if (publish(partials + id, total, finished + row, parts)) {
        total = widen(0);
        for (uint part = 0; part < parts; part++)
            total = plus(total, published(partials + row * parts + part));
        sum[row] = narrow(total);
    }
}
