// Compiles a loop once for each of x86-64's vector widths, and picks one at run time.
#pragma once

#include <suri/base/instruction_set.hpp>
#include <type_traits>

#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer) || __has_feature(memory_sanitizer)
#define SURI_DETAIL_SANITIZED
#endif
#elif defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SURI_DETAIL_SANITIZED
#endif

// No copy may contract `a * b + c` into an FMA, or results would depend on the machine. GCC can be told so
// for one function, though its vectoriser obeys only from 12.3 on, and Clang for a whole file. Failing that,
// the compiler is denied the instruction, and with it AVX-512.
#if !defined(__x86_64__) || defined(__AVX2__) || defined(__FMA__) || defined(__FMA4__) ||                 \
    !defined(__OPTIMIZE__) || defined(__OPTIMIZE_SIZE__) || defined(__NO_INLINE__) || SURI_DEVICE_PASS || \
    defined(SURI_DETAIL_SANITIZED) || defined(SURI_CHECKED) || defined(SURI_NO_CPU_DISPATCH)
// A build that is not made for speed has no copies, nor one whose -march has chosen for it.
#elif defined(__clang__) ? defined(SURI_FP_CONTRACT_OFF) : __GNUC__ * 100 + __GNUC_MINOR__ >= 1203
#define SURI_DETAIL_AVX2 "avx2,bmi,bmi2,fma"
#define SURI_DETAIL_AVX512 SURI_DETAIL_AVX2 ",avx512f,avx512vl,avx512bw,avx512dq,avx512cd"
#else
#define SURI_DETAIL_AVX2 "avx2,bmi,bmi2"
#endif

#if defined(__clang__)
#define SURI_DETAIL_COPY_FOR(features) \
  __attribute__((flatten, noinline, target(features), min_vector_width(512)))
#else
// At -O1, GCC would leave out vzeroupper, which slows all SSE code that follows.
#define SURI_DETAIL_COPY_FOR(features)                                           \
  __attribute__((flatten, noinline, target(features ",prefer-vector-width=512"), \
                 optimize("fp-contract=off", "expensive-optimizations")))
#endif

/// Goes after a lambda's parameters. Clang's `flatten` reaches only the calls in the function itself.
#if defined(__OPTIMIZE__)
#define SURI_INLINE_LAMBDA __attribute__((always_inline))
#else
#define SURI_INLINE_LAMBDA
#endif

/// For a function that calls the user's, which Clang would otherwise inline only if it is small.
#if defined(__clang__) && defined(SURI_DETAIL_AVX2)
#define SURI_DETAIL_INLINES_CALLEE __attribute__((flatten))
#else
#define SURI_DETAIL_INLINES_CALLEE
#endif

namespace suri::detail {

template <class Body>
__attribute__((flatten, noinline)) void run_with_baseline(const Body& body) {
  body();
}

#if defined(SURI_DETAIL_AVX2)
template <class Body>
SURI_DETAIL_COPY_FOR(SURI_DETAIL_AVX2)
void run_with_avx2(const Body& body) {
  body();
}
#endif

#if defined(SURI_DETAIL_AVX512)
template <class Body>
SURI_DETAIL_COPY_FOR(SURI_DETAIL_AVX512)
void run_with_avx512(const Body& body) {
  body();
}
#endif

/// A vector that is nearly as long as the row leaves too much to the scalar remainder.
constexpr InstructionSet widest_for_rows_of(Index length) {
  using enum InstructionSet;
  return length >= 64 ? avx512 : length >= 8 ? avx2 : baseline;
}

/// Calls `body()`, compiled for the widest vectors that the machine has, up to `most`. All copies give the
/// same bits. Only what is inlined into the body gets those vectors.
template <class Body>
SURI_INLINE void with_widest_vectors(const Body& body,
                                     [[maybe_unused]] InstructionSet most = InstructionSet::avx512) {
#if defined(SURI_DETAIL_AVX2)
  const InstructionSet widest = detail::instruction_set();
#if defined(SURI_DETAIL_AVX512)
  if (widest == InstructionSet::avx512 && most == InstructionSet::avx512)
    return detail::run_with_avx512(body);
#endif
  if (widest != InstructionSet::baseline && most != InstructionSet::baseline)
    return detail::run_with_avx2(body);
#endif
  detail::run_with_baseline(body);
}

/// The same for a loop over values of type T. Only numbers gain enough to be worth the copies.
template <class T, class Body>
SURI_INLINE void with_vectors_for(const Body& body,
                                  [[maybe_unused]] InstructionSet most = InstructionSet::avx512) {
  if constexpr (std::is_arithmetic_v<T>) {
    detail::with_widest_vectors(body, most);
  } else {
    body();
  }
}

}  // namespace suri::detail
