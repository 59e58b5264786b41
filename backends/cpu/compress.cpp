#include <suri/base/instruction_set.hpp>
#include <suri/cpu/compress.hpp>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace suri::cpu {

#if defined(__x86_64__)
namespace {

template <class Word>
[[gnu::target("avx512f,bmi2,popcnt")]] void compress_words(const Word* from, const std::uint64_t* marks,
                                                           std::uint64_t flipped, Index count, Word* to) {
  constexpr int lanes = 64 / sizeof(Word);
  for (; count > 0; from += 64) {
    std::uint64_t word = *marks++ ^ flipped;
    if (word == 0) continue;
    if (count < 64) word = _pdep_u64((std::uint64_t{1} << count) - 1, word);
    count -= __builtin_popcountll(word);
    for (int first = 0; first < 64; first += lanes) {
      const auto taken = static_cast<__mmask16>(word >> first & ((1U << lanes) - 1));
      const int kept = __builtin_popcount(taken);
      const auto written = static_cast<__mmask16>((1U << kept) - 1);
      __builtin_prefetch(to + Index{32} * lanes, 1);
      // In a register, as the form that compresses to memory is very slow on some processors.
      if constexpr (sizeof(Word) == 4) {
        const __m512i loaded = _mm512_maskz_loadu_epi32(taken, from + first);
        _mm512_mask_storeu_epi32(to, written, _mm512_mask_compress_epi32(loaded, taken, loaded));
      } else {
        const auto few = static_cast<__mmask8>(taken);
        const __m512i loaded = _mm512_maskz_loadu_epi64(few, from + first);
        _mm512_mask_storeu_epi64(to, static_cast<__mmask8>(written),
                                 _mm512_mask_compress_epi64(loaded, few, loaded));
      }
      to += kept;
    }
  }
}

}  // namespace

bool try_compress(const void* from, std::size_t element_bytes, const std::uint64_t* marks, bool mark,
                  Index count, void* to) {
  if (detail::instruction_set() != detail::InstructionSet::avx512) return false;
  const auto compress = [&]<class Word>(Word /*type*/) {
    compress_words(static_cast<const Word*>(from), marks, mark ? 0 : UINT64_MAX, count,
                   static_cast<Word*>(to));
    return true;
  };
  return element_bytes == 4 ? compress(std::uint32_t{}) : element_bytes == 8 && compress(std::uint64_t{});
}
#else
bool try_compress(const void* /*from*/, std::size_t /*element_bytes*/, const std::uint64_t* /*marks*/,
                  bool /*mark*/, Index /*count*/, void* /*to*/) {
  return false;
}
#endif

}  // namespace suri::cpu
