// What the lanes of a warp do together, and the cooperative groups that fit within a block.
#pragma once

namespace gb
{
// What each lane that came has offered.
struct meeting {
    const uint64_t *offers;
    unsigned present, lane;

    template <class Keep> unsigned lanes_where(Keep keep) const
    {
        unsigned set = 0;
        for (unsigned i = 0; i < 32; i++)
            set |= (present >> i & 1) && keep(offers[i]) ? 1u << i : 0;
        return set;
    }
};

template <class T> inline meeting meet(unsigned mask, T offer)
{
    static_assert(sizeof offer <= sizeof(uint64_t), "a lane passes at most 8 bytes");
    block &b = this_block();
    block::fiber &self = b.fibers[b.current];
    self.mask = mask;
    self.offer = bits_as<uint64_t>(offer);
    b.wait_until(block::IN_WARP);
    return {b.offers + b.current / 32 * 32, self.mask, b.current % 32};
}

// `pick` gives the lane to read from, within the caller's segment of `width` lanes.
template <class T, class Pick> inline auto shuffle(unsigned mask, T value, int width, Pick pick)
{
    // As CUDA's overloads do, this widens what is narrower than an int.
    typedef std::conditional_t<std::is_integral<T>::value && sizeof(T) < 4, int, T> wide;
    meeting m = meet(mask, wide(value));
    int own = m.lane % width, picked = pick(own);
    unsigned from = m.lane - own + picked;
    bool exists = picked < width && from < 32 && (m.present >> from & 1);
    return exists ? bits_as<wide>(m.offers[from]) : wide(value);
}

template <class T, class Combine> inline T reduce(unsigned mask, T value, Combine combine)
{
    meeting m = meet(mask, value);
    for (unsigned rest = m.present & ~(1u << m.lane); rest; rest &= rest - 1)
        value = combine(value, bits_as<T>(m.offers[__builtin_ctz(rest)]));
    return value;
}
} // namespace gb

// clang-format off
template <class T> inline auto __shfl_sync(unsigned mask, T value, int lane, int width = 32)
{ return gb::shuffle(mask, value, width, [=](int) { return lane & (width - 1); }); }
template <class T> inline auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32)
{ return gb::shuffle(mask, value, width, [=](int own) { return unsigned(own) < delta ? own : own - int(delta); }); }
template <class T> inline auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32)
{ return gb::shuffle(mask, value, width, [=](int own) { return own + int(delta); }); }
template <class T> inline auto __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32)
{
    // It may read from an earlier segment, but not from a later one.
    int start = gb::this_block().current % 32 / width * width;
    return gb::shuffle(mask, value, width, [=](int own) { return ((start + own) ^ bits) - start; });
}

inline void __syncwarp(unsigned mask = ~0u) { gb::meet(mask, 0); }
inline unsigned __activemask() { return gb::meet(0, 0).present; }
inline unsigned __ballot_sync(unsigned mask, int predicate)
{ return gb::meet(mask, predicate).lanes_where([](uint64_t offer) { return offer != 0; }); }
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return !__ballot_sync(mask, !predicate); }
template <class T> inline unsigned __match_any_sync(unsigned mask, T value)
{ return gb::meet(mask, value).lanes_where([=](uint64_t offer) { return offer == gb::bits_as<uint64_t>(value); }); }
template <class T> inline unsigned __match_all_sync(unsigned mask, T value, int *all)
{
    gb::meeting m = gb::meet(mask, value);
    *all = !m.lanes_where([=](uint64_t offer) { return offer != gb::bits_as<uint64_t>(value); });
    return *all ? mask : 0;
}

#define GB_REDUCTION(name, expression)                                                             \
    template <class T> inline T __reduce_##name##_sync(unsigned mask, T value)                     \
    { return gb::reduce(mask, value, [](T a, T b) { return expression; }); }
GB_REDUCTION(add, a + b)
GB_REDUCTION(min, b < a ? b : a)
GB_REDUCTION(max, b > a ? b : a)
GB_REDUCTION(and, a & b)
GB_REDUCTION(or, a | b)
GB_REDUCTION(xor, a ^ b)
#undef GB_REDUCTION

namespace cooperative_groups {
struct thread_block {
    void sync() const { __syncthreads(); }
    unsigned thread_rank() const { return gb::this_block().current; }
    unsigned size() const { return gb::this_block().count; }
    unsigned num_threads() const { return size(); }
    dim3 thread_index() const { return threadIdx; }
    dim3 group_index() const { return blockIdx; }
    dim3 group_dim() const { return blockDim; }
};

template <unsigned N, class Parent = void> struct thread_block_tile {
    static unsigned first_lane() { return gb::this_block().current % 32 / N * N; }
    static unsigned mask() { return unsigned((1ull << N) - 1) << first_lane(); }
    void sync() const { __syncwarp(mask()); }
    unsigned thread_rank() const { return gb::this_block().current % N; }
    static constexpr unsigned size() { return N; }
    static constexpr unsigned num_threads() { return N; }
    unsigned meta_group_rank() const { return gb::this_block().current / N; }
    unsigned meta_group_size() const { return (gb::this_block().count + N - 1) / N; }
    template <class T> T shfl(T value, int lane) const { return __shfl_sync(mask(), value, lane, N); }
    template <class T> T shfl_up(T value, unsigned by) const { return __shfl_up_sync(mask(), value, by, N); }
    template <class T> T shfl_down(T value, unsigned by) const { return __shfl_down_sync(mask(), value, by, N); }
    template <class T> T shfl_xor(T value, int bits) const { return __shfl_xor_sync(mask(), value, bits, N); }
    unsigned ballot(int predicate) const { return __ballot_sync(mask(), predicate) >> first_lane(); }
    int any(int predicate) const { return __any_sync(mask(), predicate); }
    int all(int predicate) const { return __all_sync(mask(), predicate); }
};

inline thread_block this_thread_block() { return {}; }
template <unsigned N> inline thread_block_tile<N> tiled_partition(thread_block) { return {}; }
template <class Group> inline void sync(const Group &group) { group.sync(); }
} // namespace cooperative_groups
// clang-format on
