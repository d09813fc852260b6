// Atomic operations and fences. Blocks run on several threads, so they are real.
#pragma once

namespace gb
{
template <class T, class Change> inline T update(T *address, Change change)
{
    T old, next;
    __atomic_load(address, &old, __ATOMIC_RELAXED);
    do
        next = change(old);
    while (
        !__atomic_compare_exchange(address, &old, &next, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
    return old;
}

template <class T> inline T add(T *address, T value)
{
    if constexpr (std::is_integral<T>::value)
        return __atomic_fetch_add(address, value, __ATOMIC_SEQ_CST);
    else
        return update(address, [=](T old) { return T(old + value); });
}
} // namespace gb

// clang-format off
#define GB_ATOMIC(name, expression)                                                                \
    template <class T> inline T name(T *address, gb::same<T> value) { return expression; }         \
    template <class T> inline T name##_block(T *address, gb::same<T> value) { return expression; } \
    template <class T> inline T name##_system(T *address, gb::same<T> value) { return expression; }
#define GB_UPDATE(name, next) GB_ATOMIC(name, gb::update(address, [=](T old) { return T(next); }))

GB_ATOMIC(atomicAdd, gb::add(address, value))
GB_ATOMIC(atomicSub, gb::add(address, T(-value)))
GB_UPDATE(atomicExch, value)
GB_UPDATE(atomicMin, value < old ? value : old)
GB_UPDATE(atomicMax, value > old ? value : old)
GB_UPDATE(atomicInc, old >= value ? 0 : old + 1)
GB_UPDATE(atomicDec, old == 0 || old > value ? value : old - 1)
GB_UPDATE(atomicAnd, old & value)
GB_UPDATE(atomicOr, old | value)
GB_UPDATE(atomicXor, old ^ value)
#undef GB_UPDATE
#undef GB_ATOMIC

template <class T> inline T atomicCAS(T *address, gb::same<T> expected, gb::same<T> value)
{
    __atomic_compare_exchange(address, &expected, &value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    return expected;
}

inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_system() { __threadfence(); }
inline void __threadfence_block() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
// clang-format on
