// The threads of a block that has barriers, as fibers on one thread of the host.
//
// Each runs until it must wait, and then hands over to the next that can run. A thread that has
// returned counts as having arrived at every barrier. Lanes that wait within a warp are let go when
// nothing else can run, since all who will ever join them have done so by then.
#pragma once

#if defined(__x86_64__) && !defined(GB_PORTABLE_FIBERS)
#define GB_SWITCH_BY_HAND
#else
#include <ucontext.h>
#endif

static __thread uint3 threadIdx, blockIdx;
static __thread dim3 blockDim, gridDim;
static constexpr int warpSize = 32;

namespace gb
{
#ifdef GB_SWITCH_BY_HAND
struct context {
    void *ip, *sp, *bp;
};

inline void prepare(context &c, char *stack, size_t size, void (*entry)())
{
    c = {(void *)entry, stack + size - sizeof(void *), nullptr};
}

// A call that the compiler knows nothing of, so its caller saves the vector registers.
__attribute__((noipa)) static void hand_over(context *from, context *to)
{
    asm volatile("lea 1f(%%rip), %%rax; mov %%rax, (%0); mov %%rsp, 8(%0); mov %%rbp, 16(%0);"
                 "mov 16(%1), %%rbp; mov 8(%1), %%rsp; jmp *(%1); 1:"
                 : "+D"(from), "+S"(to)
                 :
                 : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
                   "memory", "cc");
}
#else
typedef ucontext_t context;

inline void prepare(context &c, char *stack, size_t size, void (*entry)())
{
    getcontext(&c);
    c.uc_stack = {stack, 0, size};
    makecontext(&c, entry, 0);
}

inline void hand_over(context *from, context *to)
{
    swapcontext(from, to);
}
#endif

struct block {
    static constexpr uint64_t IN_WARP = UINT64_MAX - 1, RETURNED = UINT64_MAX;

    struct fiber {
        context saved;
        uint64_t wakes_at; // a generation
        uint3 index;
        unsigned mask; // of the lanes that it waits for, and afterwards of those that came
        uint64_t offer;
    } fibers[GB_MOST_BLOCK_THREADS];
    uint64_t offers[GB_MOST_BLOCK_THREADS]; // as they were when their lanes were let go

    const gb_emulated_launch *launch;
    context home;
    unsigned count, alive, current, arrived;
    uint64_t generation;
    unsigned votes, tally;

    // With `any`, also the groups that some living lane has not joined.
    bool release_warp(unsigned first, bool any)
    {
        unsigned lanes = count - first < 32 ? count - first : 32, waiting = 0, living = 0;
        fiber *warp = fibers + first;
        for (unsigned i = 0; i < lanes; i++) {
            waiting |= unsigned(warp[i].wakes_at == IN_WARP) << i;
            living |= unsigned(warp[i].wakes_at != RETURNED) << i;
        }
        bool released = false;
        while (waiting) {
            unsigned mask = warp[__builtin_ctz(waiting)].mask, group = 0;
            for (unsigned rest = waiting; rest; rest &= rest - 1)
                group |= warp[__builtin_ctz(rest)].mask == mask ? rest & -rest : 0;
            waiting &= ~group;
            if (!any && (mask & living & ~group))
                continue;
            released = true;
            for (unsigned rest = group; rest; rest &= rest - 1) {
                fiber &lane = warp[__builtin_ctz(rest)];
                offers[&lane - fibers] = lane.offer;
                lane.mask = group;
                lane.wakes_at = 0;
            }
        }
        return released;
    }

    __attribute__((noinline)) unsigned find_runnable()
    {
        for (bool any = false;;) {
            for (unsigned i = 1; i <= count; i++)
                if (fibers[(current + i) % count].wakes_at <= generation)
                    return (current + i) % count;
            bool released = false;
            for (unsigned first = 0; first < count; first += 32)
                released |= release_warp(first, any);
            any = !released;
        }
    }

    __attribute__((noinline)) void wait_until(uint64_t when)
    {
        fiber &self = fibers[current];
        self.wakes_at = when;
        if (!alive)
            return hand_over(&self.saved, &home);
        if (arrived == alive) {
            generation++;
            tally = votes;
            arrived = votes = 0;
        }
        unsigned next = current + 1 == count ? 0 : current + 1;
        current = fibers[next].wakes_at <= generation ? next : find_runnable();
        threadIdx = fibers[current].index;
        if (&fibers[current] != &self)
            hand_over(&self.saved, &fibers[current].saved);
    }

    void barrier(bool vote)
    {
        votes += vote;
        arrived++;
        wait_until(generation + 1);
    }
};

static __thread block *running;

alignas(128) static __thread unsigned char dynamic_memory[GB_MOST_DYNAMIC_SHARED];

// What an `extern __shared__` array refers to.
struct dynamic_shared {
    template <class T> operator T &() const
    {
        return *reinterpret_cast<T *>(dynamic_memory);
    }
};

inline block &this_block()
{
    if (!running)
        __builtin_trap(); // a barrier that the outline did not see
    return *running;
}
} // namespace gb

inline void __syncthreads()
{
    gb::this_block().barrier(false);
}

inline int __syncthreads_count(int predicate)
{
    gb::this_block().barrier(predicate);
    return gb::running->tally;
}

inline int __syncthreads_or(int predicate)
{
    return __syncthreads_count(predicate) != 0;
}

inline int __syncthreads_and(int predicate)
{
    return !__syncthreads_count(!predicate);
}
