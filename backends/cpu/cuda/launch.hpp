// Runs a kernel's blocks: as plain loops, or where it has barriers as fibers.
#pragma once

namespace gb
{
template <class T> constexpr char kind_of()
{
    return std::is_pointer<T>::value          ? 'p'
           : std::is_integral<T>::value       ? 'i'
           : std::is_floating_point<T>::value ? 'r'
                                              : '?';
}

template <class T> constexpr gb_emulated_param describe()
{
    typedef std::remove_pointer_t<T> element;
    typedef std::conditional_t<std::is_arithmetic<element>::value, element, char> known;
    return {sizeof(T), kind_of<T>(), sizeof(known), kind_of<element>()};
}

template <class T> inline T argument(const void *bytes)
{
    alignas(T) char room[sizeof(T)];
    __builtin_memcpy(room, bytes, sizeof room);
    return *reinterpret_cast<T *>(room);
}

inline void enter_block(const gb_emulated_launch &launch, uint64_t number)
{
    const unsigned *grid = launch.grid;
    gridDim = {grid[0], grid[1], grid[2]};
    blockDim = {launch.block[0], launch.block[1], launch.block[2]};
    blockIdx = {unsigned(number % grid[0]), unsigned(number / grid[0] % grid[1]),
                unsigned(number / grid[0] / grid[1])};
}

template <auto Kernel, class Signature = decltype(Kernel)> struct runner;

template <auto Kernel, class... Params> struct runner<Kernel, void (*)(Params...)> {
    static constexpr gb_emulated_param params[sizeof...(Params) + 1] = {describe<Params>()...};

    template <size_t... I>
    static void call(void (*to)(Params...), const void *const *args, std::index_sequence<I...>)
    {
        to(argument<Params>(args[I])...);
    }

    static void call(void (*to)(Params...), const gb_emulated_launch &launch)
    {
        call(to, launch.args, std::index_sequence_for<Params...>());
    }

    // Counting in the signed global index lets the compiler see through the kernel's own sum of
    // blockIdx.x * blockDim.x and threadIdx.x, and so vectorize across threads.
    __attribute__((flatten, noinline)) static void loop(Params... args)
    {
        for (unsigned z = 0; z < blockDim.z; z++) {
            for (unsigned y = 0; y < blockDim.y; y++) {
                int first = blockIdx.x * blockDim.x, end = first + int(blockDim.x);
                for (int global = first; global < end; global++) {
                    threadIdx = {unsigned(global) - blockIdx.x * blockDim.x, y, z};
                    Kernel(args...);
                }
            }
        }
    }

    static uint3 index_of(unsigned thread)
    {
        return {thread % blockDim.x, thread / blockDim.x % blockDim.y,
                thread / blockDim.x / blockDim.y};
    }

    static void run_plain(const gb_emulated_launch &launch)
    {
        if (uint64_t(gridDim.x) * blockDim.x <= INT_MAX)
            return call(loop, launch);
        for (unsigned i = 0; i < blockDim.x * blockDim.y * blockDim.z; i++) {
            threadIdx = index_of(i);
            call(Kernel, launch);
        }
    }

    static void fiber_main()
    {
        call(Kernel, *running->launch);
        running->alive--;
        running->wait_until(block::RETURNED);
    }

    // Stacks end at different offsets, or all their tops would share a few lines of the cache. The
    // compiler has refused any frame that is near the size of one.
    static void run_fibers(block &b, char *stacks)
    {
        b.count = b.alive = blockDim.x * blockDim.y * blockDim.z;
        b.current = b.arrived = b.votes = 0;
        b.generation = 0;
        for (unsigned i = 0; i < b.count; i++) {
            prepare(b.fibers[i].saved, stacks + size_t(i) * GB_FIBER_STACK,
                    GB_FIBER_STACK - i % 128 * 320, fiber_main);
            b.fibers[i].index = index_of(i);
            b.fibers[i].wakes_at = 0;
        }
        threadIdx = {0, 0, 0};
        hand_over(&b.home, &b.fibers[0].saved);
    }

    static void run(void *context, uint64_t begin, uint64_t end)
    {
        const gb_emulated_launch &launch = *static_cast<gb_emulated_launch *>(context);
        if constexpr (gb_has_barrier) {
            char *stacks = launch.stacks();
            running = stacks ? static_cast<block *>(malloc(sizeof(block))) : nullptr;
            if (!running)
                abort();
            running->launch = &launch;
            for (; begin < end; begin++) {
                enter_block(launch, begin);
                run_fibers(*running, stacks);
            }
            free(running);
        } else {
            for (; begin < end; begin++) {
                enter_block(launch, begin);
                run_plain(launch);
            }
        }
    }

    static constexpr gb_emulated_kernel kernel = {sizeof...(Params), params, run};
};
} // namespace gb
