// Half precision and bfloat16. Each operation is done in float, and rounded to nearest.
#pragma once

namespace gb
{
struct binary16 {
#ifdef __aarch64__
    typedef __fp16 native;
#else
    typedef _Float16 native;
#endif
    static unsigned short narrow(float value)
    {
        return bits_as<unsigned short>(native(value));
    }
    static float widen(unsigned short bits)
    {
        return bits_as<native>(bits);
    }
};

struct bfloat16 {
    static unsigned short narrow(float value)
    {
        unsigned bits = bits_as<unsigned>(value);
        return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
    static float widen(unsigned short bits)
    {
        return bits_as<float>(unsigned(bits) << 16);
    }
};

// clang-format off
#define GB_ARITHMETIC(T, op, expression)                                                           \
    friend T operator op(T a, T b) { return expression; }                                          \
    friend T &operator op##=(T &a, T b) { return a = a op b; }

template <class Format> struct alignas(2) narrow {
    unsigned short bits;
    narrow() = default;
    template <class T, class = std::enable_if_t<std::is_arithmetic<T>::value>>
    narrow(T value) : bits(Format::narrow(float(value))) {}
    operator float() const { return Format::widen(bits); }
    narrow operator-() const { return bits_as<narrow>(bits ^ 0x8000); }
    GB_ARITHMETIC(narrow, +, float(a) + float(b))
    GB_ARITHMETIC(narrow, -, float(a) - float(b))
    GB_ARITHMETIC(narrow, *, float(a) * float(b))
    GB_ARITHMETIC(narrow, /, float(a) / float(b))
};

template <class T> struct alignas(4) pair {
    T x, y;
    pair operator-() const { return {-x, -y}; }
    GB_ARITHMETIC(pair, +, (pair{a.x + b.x, a.y + b.y}))
    GB_ARITHMETIC(pair, -, (pair{a.x - b.x, a.y - b.y}))
    GB_ARITHMETIC(pair, *, (pair{a.x * b.x, a.y * b.y}))
    GB_ARITHMETIC(pair, /, (pair{a.x / b.x, a.y / b.y}))
};
#undef GB_ARITHMETIC
} // namespace gb

typedef gb::narrow<gb::binary16> __half, half;
typedef gb::narrow<gb::bfloat16> __nv_bfloat16, nv_bfloat16;
typedef gb::pair<__half> __half2, half2;
typedef gb::pair<__nv_bfloat16> __nv_bfloat162, nv_bfloat162;

#define GB_BINARY(T, name, expression)                                                             \
    inline T __h##name(T a, T b) { return expression; }                                            \
    inline gb::pair<T> __h##name##2(gb::pair<T> a, gb::pair<T> b)                                  \
    { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; }
#define GB_COMPARISON(T, name, op) inline bool __h##name(T a, T b) { return float(a) op float(b); }
#define GB_FUNCTION(T, name, expression)                                                           \
    inline T h##name(T value) { float a = value; return expression; }                              \
    inline gb::pair<T> h2##name(gb::pair<T> a) { return {h##name(a.x), h##name(a.y)}; }

#define GB_NARROW(T, name, plural)                                                                 \
    inline T __float2##name(float a) { return a; }                                                 \
    inline T __float2##name##_rn(float a) { return a; }                                            \
    inline T __double2##name(double a) { return a; }                                               \
    inline T __int2##name##_rn(int a) { return a; }                                                \
    inline T __uint2##name##_rn(unsigned a) { return a; }                                          \
    inline float __##name##2float(T a) { return a; }                                               \
    inline int __##name##2int_rn(T a) { return int(rintf(a)); }                                    \
    inline int __##name##2int_rz(T a) { return int(float(a)); }                                    \
    inline unsigned short __##name##_as_ushort(T a) { return a.bits; }                             \
    inline short __##name##_as_short(T a) { return a.bits; }                                       \
    inline T __ushort_as_##name(unsigned short a) { return gb::bits_as<T>(a); }                    \
    inline T __short_as_##name(short a) { return gb::bits_as<T>(a); }                              \
    inline gb::pair<T> make_##name##2(T x, T y) { return {x, y}; }                                 \
    inline gb::pair<T> __##plural##2##name##2(T x, T y) { return {x, y}; }                         \
    inline gb::pair<T> __##name##2##name##2(T a) { return {a, a}; }                                \
    inline gb::pair<T> __floats2##name##2_rn(float x, float y) { return {x, y}; }                  \
    inline gb::pair<T> __float2##name##2_rn(float a) { return {a, a}; }                            \
    inline gb::pair<T> __float22##name##2_rn(float2 a) { return {a.x, a.y}; }                      \
    inline float2 __##name##22float2(gb::pair<T> a) { return {a.x, a.y}; }                         \
    inline T __low2##name(gb::pair<T> a) { return a.x; }                                           \
    inline T __high2##name(gb::pair<T> a) { return a.y; }                                          \
    inline float __low2float(gb::pair<T> a) { return a.x; }                                        \
    inline float __high2float(gb::pair<T> a) { return a.y; }                                       \
    inline T __hneg(T a) { return -a; }                                                            \
    inline T __habs(T a) { return fabsf(a); }                                                      \
    inline bool __hisnan(T a) { return float(a) != float(a); }                                     \
    inline T __hfma(T a, T b, T c) { return fmaf(a, b, c); }                                       \
    inline gb::pair<T> __hfma2(gb::pair<T> a, gb::pair<T> b, gb::pair<T> c)                        \
    { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }                                     \
    inline gb::pair<T> __h2div(gb::pair<T> a, gb::pair<T> b) { return a / b; }                     \
    GB_BINARY(T, add, a + b) GB_BINARY(T, sub, a - b) GB_BINARY(T, mul, a * b)                     \
    GB_BINARY(T, div, a / b) GB_BINARY(T, min, fminf(a, b)) GB_BINARY(T, max, fmaxf(a, b))         \
    GB_COMPARISON(T, eq, ==) GB_COMPARISON(T, ne, !=) GB_COMPARISON(T, lt, <)                      \
    GB_COMPARISON(T, le, <=) GB_COMPARISON(T, gt, >) GB_COMPARISON(T, ge, >=)                      \
    GB_FUNCTION(T, sqrt, sqrtf(a)) GB_FUNCTION(T, rsqrt, 1 / sqrtf(a)) GB_FUNCTION(T, rcp, 1 / a)  \
    GB_FUNCTION(T, exp, expf(a)) GB_FUNCTION(T, exp2, exp2f(a)) GB_FUNCTION(T, log, logf(a))       \
    GB_FUNCTION(T, log2, log2f(a)) GB_FUNCTION(T, sin, sinf(a)) GB_FUNCTION(T, cos, cosf(a))       \
    GB_FUNCTION(T, floor, floorf(a)) GB_FUNCTION(T, ceil, ceilf(a)) GB_FUNCTION(T, rint, rintf(a))

GB_NARROW(__half, half, halves)
GB_NARROW(__nv_bfloat16, bfloat16, halves)
#undef GB_NARROW
#undef GB_FUNCTION
#undef GB_COMPARISON
#undef GB_BINARY
// clang-format on
