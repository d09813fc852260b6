// For GPUs. vector-sum.kernel says how rows are shared among work-items and groups.
#include "accumulator.clh"
#include "terms.clh"

enum {
    TEAM = 32,
    GROUP = 256,
    SHORT_ROW = 2048
};

accumulator total_of(float4 v)
{
    return plus(plus(widen(v.x), widen(v.y)), plus(widen(v.z), widen(v.w)));
}

// The share of one of `items` work-items; neighbours read neighbouring memory.
accumulator share_of(ARRAYS, ulong n, ulong item, ulong items)
{
    accumulator total = widen(0);
    ulong quads = n / 4, i = item;
    for (; i + items < quads; i += 2 * items) {
        float4 a = TERMS(4, 4 * i), b = TERMS(4, 4 * (i + items));
        total = plus(total, plus(total_of(a), total_of(b)));
    }
    if (i < quads)
        total = plus(total, total_of(TERMS(4, 4 * i)));
    return item < n % 4 ? plus(total, widen(TERM(4 * quads + item))) : total;
}

// The first of each `width` neighbours gets their total.
accumulator reduce(accumulator value, uint width, __local accumulator *shared)
{
    uint id = get_local_id(0);
    shared[id] = value;
    for (uint step = GROUP / 2; step; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (step < width && (id & (width - 1)) < step)
            shared[id] = plus(shared[id], shared[id + step]);
    }
    return shared[id];
}

__kernel void ENTRY(ARRAYS, __global float *sum, __global ulong *partials, __global uint *finished,
                    ulong rows, ulong n, uint parts)
{
    __local accumulator shared[GROUP];
    __local bool last;
    uint id = get_local_id(0);
    uint width = n < SHORT_ROW ? TEAM : GROUP;
    ulong items = (ulong)parts * width;
    ulong row = get_global_id(0) / items, item = get_global_id(0) % items;

    accumulator total = row < rows ? share_of(FROM(row * n), n, item, items) : widen(0);
    total = reduce(total, width, shared);
    if (parts == 1 && item == 0 && row < rows)
        sum[row] = narrow(total);

    // The group that finishes last adds up the parts, always in the same order. No barrier stands
    // under a condition, since some compilers get that wrong.
    if (id == 0)
        last = parts > 1 && publish(partials + get_group_id(0), total, finished + row, parts);
    barrier(CLK_LOCAL_MEM_FENCE);
    total = widen(0);
    for (uint part = id; last && part < parts; part += GROUP)
        total = plus(total, published(partials + row * parts + part));
    shared[id] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (last && id == 0) {
        for (uint other = 1; other < GROUP; other++)
            total = plus(total, shared[other]);
        sum[row] = narrow(total);
    }
}
