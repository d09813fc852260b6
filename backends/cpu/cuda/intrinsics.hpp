// The math and integer functions that CUDA adds to the C library's.
#pragma once

// clang-format off
#define GB_EXTREMES(R, A, B)                                                                       \
    inline R min(A a, B b) { return (R)b < (R)a ? (R)b : (R)a; }                                   \
    inline R max(A a, B b) { return (R)b > (R)a ? (R)b : (R)a; }
#define GB_SIGNS(T)                                                                                \
    GB_EXTREMES(T, T, T) GB_EXTREMES(unsigned T, unsigned T, unsigned T)                           \
    GB_EXTREMES(unsigned T, T, unsigned T) GB_EXTREMES(unsigned T, unsigned T, T)
#define GB_REALS(R, A, B)                                                                          \
    inline R min(A a, B b) { return std::fmin(R(a), R(b)); }                                       \
    inline R max(A a, B b) { return std::fmax(R(a), R(b)); }
GB_SIGNS(int) GB_SIGNS(long) GB_SIGNS(long long)
GB_REALS(float, float, float) GB_REALS(double, double, double)
GB_REALS(double, float, double) GB_REALS(double, double, float)
#undef GB_REALS
#undef GB_SIGNS
#undef GB_EXTREMES
inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }

namespace gb {
template <class T> using real = std::conditional_t<std::is_same<T, float>::value, float, double>;
template <class T> inline real<T> reciprocal_root(T a) { return 1 / std::sqrt(real<T>(a)); }
template <class T> inline real<T> sine_of_turns(T a) { return std::sin(std::remainder(double(a), 2) * M_PI); }
template <class T> inline real<T> cosine_of_turns(T a) { return std::cos(std::remainder(double(a), 2) * M_PI); }

// A GPU's conversions saturate, and take NaN to 0.
template <class T> inline T saturated(double whole)
{
    typedef std::make_unsigned_t<T> U;
    T most = std::is_signed<T>::value ? T(U(-1) >> 1) : T(-1), least = std::is_signed<T>::value ? -most - 1 : 0;
    return whole != whole ? 0 : whole <= double(least) ? least : whole >= double(most) ? most : T(whole);
}
} // namespace gb

// Macros, since some C libraries declare these names for themselves.
#define rsqrt(a) gb::reciprocal_root(a)
#define rsqrtf(a) gb::reciprocal_root(float(a))
#define sinpi(a) gb::sine_of_turns(a)
#define sinpif(a) gb::sine_of_turns(float(a))
#define cospi(a) gb::cosine_of_turns(a)
#define cospif(a) gb::cosine_of_turns(float(a))
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __sincosf sincosf
#define __powf powf

#define CUDART_PI 3.1415926535897931
#define CUDART_PI_F 3.141592654f
#define CUDART_INF double(INFINITY)
#define CUDART_INF_F INFINITY
#define CUDART_NAN double(NAN)
#define CUDART_NAN_F NAN

inline void sincospif(float a, float *s, float *c) { *s = sinpif(a); *c = cospif(a); }
inline void sincospi(double a, double *s, double *c) { *s = sinpi(a); *c = cospi(a); }
inline float rcbrtf(float a) { return 1 / cbrtf(a); }
inline float rhypotf(float a, float b) { return 1 / hypotf(a, b); }
inline float norm3df(float a, float b, float c) { return std::hypot(a, b, c); }
inline float rnorm3df(float a, float b, float c) { return 1 / norm3df(a, b, c); }
inline double normcdf(double a) { return erfc(-a * M_SQRT1_2) / 2; }
inline float normcdff(float a) { return normcdf(a); }
inline float fdividef(float a, float b) { return a / b; }
inline float __fdividef(float a, float b) { return a / b; }
inline float __saturatef(float a) { return fminf(fmaxf(a, 0), 1); }

// The volatile keeps a product or sum out of a fused multiply-add, as these promise.
#define GB_ROUNDED(T, f)                                                                           \
    inline T __##f##add_rn(T a, T b) { volatile T x = a, y = b, r = x + y; return r; }             \
    inline T __##f##sub_rn(T a, T b) { return __##f##add_rn(a, -b); }                              \
    inline T __##f##mul_rn(T a, T b) { volatile T r = a * b; return r; }                           \
    inline T __##f##div_rn(T a, T b) { return a / b; }                                             \
    inline T __##f##rcp_rn(T a) { return 1 / a; }                                                  \
    inline T __##f##sqrt_rn(T a) { return std::sqrt(a); }
GB_ROUNDED(float, f) GB_ROUNDED(double, d)
#undef GB_ROUNDED
inline float __frsqrt_rn(float a) { return rsqrt(double(a)); }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }

#define GB_CONVERSIONS(real, name, T)                                                              \
    inline T __##real##2##name##_rn(real a) { return gb::saturated<T>(std::rint(a)); }             \
    inline T __##real##2##name##_rz(real a) { return gb::saturated<T>(std::trunc(a)); }            \
    inline T __##real##2##name##_ru(real a) { return gb::saturated<T>(std::ceil(a)); }             \
    inline T __##real##2##name##_rd(real a) { return gb::saturated<T>(std::floor(a)); }            \
    inline real __##name##2##real##_rn(T a) { return a; }
#define GB_INTEGERS(real)                                                                          \
    GB_CONVERSIONS(real, int, int) GB_CONVERSIONS(real, uint, unsigned)                            \
    GB_CONVERSIONS(real, ll, long long) GB_CONVERSIONS(real, ull, unsigned long long)
GB_INTEGERS(float) GB_INTEGERS(double)
#undef GB_INTEGERS
#undef GB_CONVERSIONS
inline float __double2float_rn(double a) { return a; }

inline int __float_as_int(float a) { return gb::bits_as<int>(a); }
inline unsigned __float_as_uint(float a) { return gb::bits_as<unsigned>(a); }
inline float __int_as_float(int a) { return gb::bits_as<float>(a); }
inline float __uint_as_float(unsigned a) { return gb::bits_as<float>(a); }
inline long long __double_as_longlong(double a) { return gb::bits_as<long long>(a); }
inline double __longlong_as_double(long long a) { return gb::bits_as<double>(a); }
inline int __double2hiint(double a) { return __double_as_longlong(a) >> 32; }
inline int __double2loint(double a) { return __double_as_longlong(a); }
inline double __hiloint2double(int hi, int lo) { return __longlong_as_double(uint64_t(hi) << 32 | unsigned(lo)); }

inline int __popc(unsigned a) { return __builtin_popcount(a); }
inline int __popcll(unsigned long long a) { return __builtin_popcountll(a); }
inline int __clz(int a) { return a ? __builtin_clz(a) : 32; }
inline int __clzll(long long a) { return a ? __builtin_clzll(a) : 64; }
inline int __ffs(int a) { return __builtin_ffs(a); }
inline int __ffsll(long long a) { return __builtin_ffsll(a); }
inline unsigned long long __brevll(unsigned long long a)
{
    a = (a >> 1 & 0x5555555555555555) | (a & 0x5555555555555555) << 1;
    a = (a >> 2 & 0x3333333333333333) | (a & 0x3333333333333333) << 2;
    return __builtin_bswap64((a >> 4 & 0x0f0f0f0f0f0f0f0f) | (a & 0x0f0f0f0f0f0f0f0f) << 4);
}
inline unsigned __brev(unsigned a) { return __brevll(a) >> 32; }
inline int __mul24(int a, int b) { return unsigned(int(unsigned(a) << 8) >> 8) * unsigned(int(unsigned(b) << 8) >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __mulhi(int a, int b) { return int64_t(a) * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return __int128(a) * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
inline int __hadd(int a, int b) { return (int64_t(a) + b) >> 1; }
inline int __rhadd(int a, int b) { return (int64_t(a) + b + 1) >> 1; }
inline unsigned __sad(int a, int b, unsigned c) { return unsigned(llabs((long long)a - b)) + c; }
inline unsigned __usad(unsigned a, unsigned b, unsigned c) { return (a > b ? a - b : b - a) + c; }
inline unsigned __funnelshift_l(unsigned lo, unsigned hi, unsigned by) { return (uint64_t(hi) << 32 | lo) << (by & 31) >> 32; }
inline unsigned __funnelshift_r(unsigned lo, unsigned hi, unsigned by) { return (uint64_t(hi) << 32 | lo) >> (by & 31); }
inline unsigned __byte_perm(unsigned lo, unsigned hi, unsigned picks)
{
    unsigned bytes = 0;
    for (int i = 0; i < 4; i++)
        bytes |= unsigned((uint64_t(hi) << 32 | lo) >> 8 * (picks >> 4 * i & 7) & 0xff) << 8 * i;
    return bytes;
}
inline int __dp4a(int a, int b, int c)
{
    for (int i = 0; i < 32; i += 8)
        c += (signed char)(a >> i) * (signed char)(b >> i);
    return c;
}
inline unsigned __dp4a(unsigned a, unsigned b, unsigned c)
{
    for (int i = 0; i < 32; i += 8)
        c += (a >> i & 0xff) * (b >> i & 0xff);
    return c;
}

template <class T> inline T __ldg(const T *address) { return *address; }
template <class T> inline T __ldcg(const T *address) { return *address; }
template <class T> inline T __ldcs(const T *address) { return *address; }
template <class T> inline void __stcg(T *address, gb::same<T> value) { *address = value; }
template <class T> inline void __stcs(T *address, gb::same<T> value) { *address = value; }
inline void __trap() { __builtin_trap(); }
inline void __nanosleep(unsigned) {}
// clang-format on
