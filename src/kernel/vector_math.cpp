// The functions that suri/kernel/detail/vector_math.hpp declares, and their variants by the names of x86-64's
// vector function ABI. libmvec's variants differ in their last bits, from each other and from libm. So every
// width here, down to one number, calls the variant for AVX2. A machine that lacks AVX2 calls libm for each
// lane.
#include <cmath>

#if defined(__x86_64__) && defined(__GLIBC__)

#include <immintrin.h>

#include <cstddef>
#include <limits>
#include <type_traits>

#include "kernel/float_pow.hpp"

#define SURI_FOR_AVX __attribute__((target("avx")))
#define SURI_FOR_AVX2 __attribute__((target("avx2")))
#define SURI_FOR_AVX512 __attribute__((target("avx512f")))

namespace suri::vector_math {

using Floats4 = float __attribute__((vector_size(16)));
using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));
using Doubles2 = double __attribute__((vector_size(16)));
using Doubles4 = double __attribute__((vector_size(32)));
using Doubles8 = double __attribute__((vector_size(64)));

// One tag for each function, with libmvec's variants for AVX2 beside it.
#define SURI_DECLARE(name, glibc, argument, mark, floats, doubles)               \
  SURI_FOR_AVX2 Floats8 libmvec_##name floats asm("_ZGVdN8" mark "_" #name "f"); \
  SURI_FOR_AVX2 Doubles4 libmvec_##name doubles asm("_ZGVdN4" mark "_" #name);   \
  struct Of_##name {                                                             \
    static constexpr bool is_in_libmvec = __GLIBC_PREREQ(2, glibc);              \
    static constexpr float quick_argument = argument;                            \
    template <class... T>                                                        \
    static auto libm(T... x) {                                                   \
      return std::name(x...);                                                    \
    }                                                                            \
    template <class... V>                                                        \
    SURI_FOR_AVX2 static auto libmvec(V... x) {                                  \
      return libmvec_##name(x...);                                               \
    }                                                                            \
  };
#define SURI_DETAIL_UNARY(...) SURI_DECLARE(__VA_ARGS__, "v", (Floats8), (Doubles4))
#define SURI_DETAIL_BINARY(...) SURI_DECLARE(__VA_ARGS__, "vv", (Floats8, Floats8), (Doubles4, Doubles4))
#include <suri/kernel/detail/vector_math.inc>

namespace {

template <class V>
constexpr std::size_t lanes_of = sizeof(V) / sizeof(V{}[0]);

template <class F, class V, class... More>
void by_libm(V& x, const More&... y) {
  for (std::size_t i = 0; i < lanes_of<V>; ++i) x[i] = F::libm(x[i], y[i]...);
}

/// libmvec calls libm for each lane that underflows, which in a Gaussian is most of them.
template <class V>
[[gnu::always_inline]] SURI_FOR_AVX2 inline V exp_with_zeros(V x) {
  const auto is_zero = x < (lanes_of<V> == 8 ? -104.F : -746.F);
  if (_mm256_movemask_ps(reinterpret_cast<__m256>(is_zero)) == 0) return Of_exp::libmvec(x);
  const V others = Of_exp::libmvec(is_zero ? V{} : x);
  return is_zero ? V{} : others;
}

/// libmvec's sine and cosine can pass 1 by a bit, which would make a NaN of `sqrt(1 - s * s)`.
template <class V>
[[gnu::always_inline]] SURI_FOR_AVX2 inline V within_one(V x) {
  const V one = V{} + 1;
  if constexpr (lanes_of<V> == 8) {
    // These return their second operand if it is a NaN.
    return _mm256_max_ps(-one, _mm256_min_ps(one, x));
  } else {
    return _mm256_max_pd(-one, _mm256_min_pd(one, x));
  }
}

/// Whether `pow_for_floats` takes the arguments. For vectors, a mask.
template <class V>
[[gnu::always_inline]] SURI_FOR_AVX2 inline auto is_ordinary_power(V x, V y) {
  constexpr float most = std::numeric_limits<float>::max();
  return (x > 0) & (x <= most) & (y >= -most) & (y <= most);
}

[[gnu::always_inline]] SURI_FOR_AVX2 inline float float_pow(float x, float y) {
  if (is_ordinary_power(x, y) == 0) return std::pow(x, y);
  return static_cast<float>(pow_for_floats(Doubles2{x, x}, Doubles2{y, y})[0]);
}

[[gnu::always_inline]] SURI_FOR_AVX2 inline Floats4 float_pow(Floats4 x, Floats4 y) {
  return _mm256_cvtpd_ps(pow_for_floats<Doubles4>(_mm256_cvtps_pd(x), _mm256_cvtps_pd(y)));
}

[[gnu::noinline]] SURI_FOR_AVX2 Floats8 float_pow_by_lane(Floats8 x, Floats8 y) {
  for (std::size_t i = 0; i < lanes_of<Floats8>; ++i) x[i] = float_pow(x[i], y[i]);
  return x;
}

[[gnu::always_inline]] SURI_FOR_AVX2 inline Floats8 float_pow(Floats8 x, Floats8 y) {
  if (_mm256_movemask_ps(reinterpret_cast<__m256>(is_ordinary_power(x, y))) != 0xff)
    return float_pow_by_lane(x, y);
  return _mm256_set_m128(float_pow(_mm256_extractf128_ps(x, 1), _mm256_extractf128_ps(y, 1)),
                         float_pow(_mm256_castps256_ps128(x), _mm256_castps256_ps128(y)));
}

/// The results on a machine with AVX2.
template <class F, class V, class... More>
[[gnu::always_inline]] SURI_FOR_AVX2 inline V on_avx2(V x, More... y) {
  if constexpr (!F::is_in_libmvec) {
    by_libm<F>(x, y...);
    return x;
  } else if constexpr (std::is_same_v<F, Of_pow> && std::is_same_v<V, Floats8>) {
    return float_pow(x, y...);
  } else if constexpr (std::is_same_v<F, Of_exp>) {
    return exp_with_zeros(x);
  } else if constexpr (std::is_same_v<F, Of_sin> || std::is_same_v<F, Of_cos>) {
    return within_one(F::libmvec(x));
  } else {
    return F::libmvec(x, y...);
  }
}

// Spare lanes get an argument that is quick, since the first may be one that is slow.
[[gnu::always_inline]] SURI_FOR_AVX2 inline Floats8 padded(float x, float spare) {
  return Floats8{x, spare, spare, spare, spare, spare, spare, spare};
}
[[gnu::always_inline]] SURI_FOR_AVX2 inline Doubles4 padded(double x, float spare) {
  return Doubles4{x, spare, spare, spare};
}
[[gnu::always_inline]] SURI_FOR_AVX2 inline Floats8 padded(Floats4 x, float spare) {
  return __builtin_shufflevector(x, Floats4{} + spare, 0, 1, 2, 3, 4, 5, 6, 7);
}
[[gnu::always_inline]] SURI_FOR_AVX2 inline Doubles4 padded(Doubles2 x, float spare) {
  return __builtin_shufflevector(x, Doubles2{spare, spare}, 0, 1, 2, 3);
}

/// `V` is a number or a vector of up to AVX2's width.
template <class F, class V, class... More>
SURI_FOR_AVX2 V on_avx2_padded(V x, More... y) {
  if constexpr (sizeof(V) == sizeof(Floats8)) {
    return on_avx2<F>(x, y...);
  } else if constexpr (std::is_same_v<F, Of_pow> && std::is_same_v<V, float>) {
    return float_pow(x, y...);
  } else {
    const auto all = on_avx2<F>(padded(x, F::quick_argument), padded(y, F::quick_argument)...);
    V first;
    __builtin_memcpy(&first, &all, sizeof first);
    return first;
  }
}

template <class F>
bool uses_libmvec() {
  return F::is_in_libmvec && __builtin_cpu_supports("avx2");
}

template <int Half>
[[gnu::always_inline]] SURI_FOR_AVX512 inline Floats8 half_of(Floats16 x) {
  constexpr int at = 8 * Half;
  return __builtin_shufflevector(x, x, at, at + 1, at + 2, at + 3, at + 4, at + 5, at + 6, at + 7);
}
template <int Half>
[[gnu::always_inline]] SURI_FOR_AVX512 inline Doubles4 half_of(Doubles8 x) {
  constexpr int at = 4 * Half;
  return __builtin_shufflevector(x, x, at, at + 1, at + 2, at + 3);
}

template <class F, class V, class... More>
[[gnu::always_inline]] SURI_FOR_AVX512 inline V in_halves(V x, More... y) {
  const auto low = on_avx2<F>(half_of<0>(x), half_of<0>(y)...);
  const auto high = on_avx2<F>(half_of<1>(x), half_of<1>(y)...);
  if constexpr (lanes_of<V> == 16) {
    return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  } else {
    return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
  }
}

}  // namespace

// The letters b, c, d and e stand for SSE2, AVX, AVX2 and AVX-512. Each of `WITH` and `PASS` is a list of
// arguments.
#define SURI_DEFINE_NARROW(F, target, symbol, V, WITH, PASS) \
  extern "C" target V symbol(WITH(V)) {                      \
    if (uses_libmvec<F>()) return on_avx2_padded<F>(PASS()); \
    by_libm<F>(PASS());                                      \
    return x;                                                \
  }
#define SURI_DEFINE(F, name, mark, T, Vectors, few, some, many, WITH, PASS)                        \
  extern "C" T suri_##name(WITH(T)) {                                                              \
    return uses_libmvec<F>() ? on_avx2_padded<F>(PASS()) : F::libm(PASS());                        \
  }                                                                                                \
  SURI_DEFINE_NARROW(F, , _ZGVbN##few##mark##_suri_##name, Vectors##few, WITH, PASS)               \
  SURI_DEFINE_NARROW(F, SURI_FOR_AVX, _ZGVcN##some##mark##_suri_##name, Vectors##some, WITH, PASS) \
  extern "C" SURI_FOR_AVX2 Vectors##some _ZGVdN##some##mark##_suri_##name(WITH(Vectors##some)) {   \
    return on_avx2<F>(PASS());                                                                     \
  }                                                                                                \
  extern "C" SURI_FOR_AVX512 Vectors##many _ZGVeN##many##mark##_suri_##name(WITH(Vectors##many)) { \
    return in_halves<F>(PASS());                                                                   \
  }
#define SURI_DEFINE_BOTH(name, mark, WITH, PASS)                             \
  SURI_DEFINE(Of_##name, name##f, mark, float, Floats, 4, 8, 16, WITH, PASS) \
  SURI_DEFINE(Of_##name, name, mark, double, Doubles, 2, 4, 8, WITH, PASS)

#define SURI_WITH_X(T) T x
#define SURI_WITH_X_Y(T) T x, T y
#define SURI_PASS_X() x
#define SURI_PASS_X_Y() x, y
#define SURI_DETAIL_UNARY(name, ...) SURI_DEFINE_BOTH(name, v, SURI_WITH_X, SURI_PASS_X)
#define SURI_DETAIL_BINARY(name, ...) SURI_DEFINE_BOTH(name, vv, SURI_WITH_X_Y, SURI_PASS_X_Y)
#include <suri/kernel/detail/vector_math.inc>

}  // namespace suri::vector_math

#endif
