// The buckets of a sample sort.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstring>
#include <random>
#include <suri/base/instruction_set.hpp>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include "backends/cpu/key_ranks.hpp"

namespace suri::cpu {

inline constexpr int most_buckets = 256;
using BucketCounts = std::array<Index, most_buckets>;

/// The buckets of eight keys, read at once. A load may have to wait for the addresses of all earlier stores,
/// and these buckets give addresses.
class BucketBatch {
 public:
  static constexpr int size = 8;

  explicit BucketBatch(const std::uint8_t* buckets) { std::memcpy(&bytes_, buckets, size); }

  [[nodiscard]] std::size_t operator[](int key) const {
    return bytes_ >> 8 * (std::endian::native == std::endian::little ? key : size - 1 - key) & 0xff;
  }
  /// As in sorted input. Each step of one counter would wait for the one before.
  [[nodiscard]] bool are_equal() const { return bytes_ == std::rotl(bytes_, 8); }

 private:
  std::uint64_t bytes_ = 0;
};

/// Bucket 2s + 1 has the keys that equal splitter s, and bucket 2s those between it and the one before. So
/// frequent keys need no sorting. Keys of one byte need no splitters, as each value has a bucket.
class Splitters {
 public:
  static constexpr int most = most_buckets / 2;

  /// `count` is a power of two, from 2 to `most`. There must be `oversampling` keys for each.
  template <class Bits>
  [[gnu::noinline]] void choose(const Bits* keys, Index size, int count, KeyRanks<Bits> ranks) {
    count_ = count;
    const int samples = count * oversampling;
    const Index stride = size / samples;  // NOLINT(clang-analyzer-core.DivideZero)
    // The seed cannot change the result. It varies so that no input is always slow.
    std::minstd_rand random{
        static_cast<unsigned>(std::chrono::steady_clock::now().time_since_epoch().count())};
    std::uint64_t sample[most * oversampling];
    for (int i = 0; i < samples; ++i) {
      const double within = static_cast<double>(random()) / std::minstd_rand::modulus;
      sample[i] = ranks.rank(keys[i * stride + static_cast<Index>(within * static_cast<double>(stride))]);
    }
    cpu::vector_sort(sample, samples);
    for (Index s = 0; s < count - 1; ++s) sorted_[s] = sample[(s + 1) * oversampling];
    sorted_[count - 1] = UINT64_MAX;
    for (int first = 1, step = count; first < count; first *= 2, step /= 2) {
      for (int i = 0; i < first; ++i) tree_[first + i] = sorted_[i * step + step / 2 - 1];
    }
  }

  [[nodiscard]] int count() const { return count_; }

  /// Writes each key's bucket, and counts the buckets' keys.
  template <class Bits>
  void classify(const Bits* keys, Index size, KeyRanks<Bits> ranks, std::uint8_t* buckets,
                BucketCounts& counts) const {
    Index i = 0;
    if constexpr (sizeof(Bits) == 1) {
      for (; i < size; ++i) buckets[i] = ranks.rank(keys[i]);
    } else {
#if defined(__x86_64__)
      if (detail::instruction_set() == detail::InstructionSet::avx512)
        i = search_in_registers(keys, size, ranks, buckets);
#endif
      Bits block[64 * batch]{};
      std::uint8_t found[std::size(block)];
      for (; i < size; i += std::ssize(block)) {
        const Index length = std::min(size - i, std::ssize(block));
        for (Index k = 0; k < length; ++k) block[k] = ranks.rank(keys[i + k]);
        for (Index k = 0; k < length; k += batch) search(block + k, found + k);
        std::copy_n(found, length, buckets + i);
      }
    }
    counts = {};
    for (i = 0; i + BucketBatch::size <= size; i += BucketBatch::size) {
      const BucketBatch eight{buckets + i};
      if (eight.are_equal()) {
        counts[eight[0]] += BucketBatch::size;
      } else {
        SURI_UNROLL_BY(8)
        for (int k = 0; k < BucketBatch::size; ++k) ++counts[eight[k]];
      }
    }
    for (; i < size; ++i) ++counts[buckets[i]];
  }

 private:
  static constexpr int oversampling = 16;
  /// So many searches go side by side, which hides the latency of their loads.
  static constexpr int batch = 6;

  template <class Bits>
  SURI_INLINE void search(const Bits* ranks, std::uint8_t* buckets) const {
    const auto leaves = static_cast<std::size_t>(count_);
    std::size_t node[batch];
    SURI_UNROLL_BY(8)
    for (int k = 0; k < batch; ++k) node[k] = 2 + std::size_t{tree_[1] < ranks[k]};
    for (std::size_t width = 2; width < leaves; width *= 2) {
      SURI_UNROLL_BY(8)
      for (int k = 0; k < batch; ++k) {
        const bool is_above = tree_[node[k]] < ranks[k];
        node[k] *= 2;
        // Keeps the compiler to a compare and an add with carry.
        asm("" : "+r"(node[k]));
        node[k] += std::size_t{is_above};
      }
    }
    SURI_UNROLL_BY(8)
    for (int k = 0; k < batch; ++k) {
      const std::size_t below = node[k] - leaves;
      buckets[k] = static_cast<std::uint8_t>(2 * below + std::size_t{sorted_[below] == ranks[k]});
    }
  }

#if defined(__x86_64__)
  /// The same search, with each level of the tree as a table in vector registers. It leaves the last few
  /// keys, and returns how many it did.
  template <class Bits>
  [[gnu::target("avx512f,avx512vl,avx512bw,avx512dq")]] Index search_in_registers(
      const Bits* keys, Index size, KeyRanks<Bits> ranks, std::uint8_t* buckets) const {
    constexpr int lanes = 8;
    constexpr int vectors = 4;
    constexpr int group = lanes * vectors;
    const __m512i one = _mm512_set1_epi64(1);
    const __m512i last = _mm512_set1_epi64(-1);
    Index first = 0;
    for (; first + group <= size; first += group) {
      std::uint64_t rank[group];
      for (int k = 0; k < group; ++k) rank[k] = ranks.rank(keys[first + k]);
      // Counted from the first node of the level.
      __m512i node[vectors]{};
      __mmask8 differs[vectors];
      // The last splitter is not in the tree.
      SURI_UNROLL_BY(4)
      for (int v = 0; v < vectors; ++v)
        differs[v] = _mm512_cmpneq_epu64_mask(_mm512_loadu_si512(rank + Index{v} * lanes), last);
      for (int width = 1; width < count_; width *= 2) {
        SURI_UNROLL_BY(4)
        for (int v = 0; v < vectors; ++v) {
          const __m512i own = _mm512_loadu_si512(rank + Index{v} * lanes);
          const __m512i splitter = look_up(tree_ + width, width, node[v]);
          differs[v] = _mm512_mask_cmpneq_epu64_mask(differs[v], splitter, own);
          const __m512i left = node[v] + node[v];
          node[v] = _mm512_mask_add_epi64(left, _mm512_cmplt_epu64_mask(splitter, own), left, one);
        }
      }
      SURI_UNROLL_BY(4)
      for (int v = 0; v < vectors; ++v) {
        const __m512i equal = node[v] + node[v] + one;
        _mm512_mask_cvtepi64_storeu_epi8(buckets + first + Index{v} * lanes, 0xff,
                                         _mm512_mask_sub_epi64(equal, differs[v], equal, one));
      }
    }
    return first;
  }

  /// One permutation picks among 16 entries.
  [[gnu::target("avx512f")]] static __m512i look_up(const std::uint64_t* table, int size, __m512i index) {
    __m512i found =
        _mm512_permutex2var_epi64(_mm512_loadu_si512(table), index, _mm512_loadu_si512(table + 8));
    for (int first = 16; first < size; first += 16) {
      const __m512i later = _mm512_permutex2var_epi64(_mm512_loadu_si512(table + first), index,
                                                      _mm512_loadu_si512(table + first + 8));
      found = _mm512_mask_mov_epi64(found, _mm512_cmpge_epu64_mask(index, _mm512_set1_epi64(first)), later);
    }
    return found;
  }
#endif

  int count_ = 0;
  std::uint64_t sorted_[most];
  /// The same as a binary search tree, in which node n has the children 2n and 2n + 1.
  std::uint64_t tree_[most]{};
};

}  // namespace suri::cpu
