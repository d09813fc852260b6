// CUDA's vector types, with its sizes and alignments.
#pragma once

// clang-format off
#define GB_VECTORS(name, T)                                                                        \
    struct name##1 { T x; };                                                                       \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                             \
    struct name##3 { T x, y, z; };                                                                 \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };                  \
    inline name##1 make_##name##1(T x) { return {x}; }                                             \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                     \
    inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                             \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

GB_VECTORS(char, signed char)
GB_VECTORS(uchar, unsigned char)
GB_VECTORS(short, short)
GB_VECTORS(ushort, unsigned short)
GB_VECTORS(int, int)
GB_VECTORS(uint, unsigned)
GB_VECTORS(long, long)
GB_VECTORS(ulong, unsigned long)
GB_VECTORS(longlong, long long)
GB_VECTORS(ulonglong, unsigned long long)
GB_VECTORS(float, float)
GB_VECTORS(double, double)
#undef GB_VECTORS

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};
// clang-format on

namespace gb
{
template <class To, class From> inline To bits_as(From from)
{
    To to = {};
    __builtin_memcpy((void *)&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
    return to;
}

// A parameter of this type takes no part in deducing T.
template <class T> using same = typename std::enable_if<true, T>::type;
} // namespace gb
