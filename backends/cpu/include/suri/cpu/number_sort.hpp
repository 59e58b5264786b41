// A stable sort of ranges of numbers, in the order of key_order.hpp. It is compiled into the library.
//
// One thread sorts a short range with a vector sort. A long one takes a sample sort: all threads move its
// keys to buckets, in their order, and then sort a bucket each.
#pragma once

#include <suri/cpu/number_arrays.hpp>
#include <suri/cpu/tickets.hpp>

namespace suri::cpu {

/// A plan and pointers, to be copied into loops. Each worker of one loop may `start` ranges. Then, if
/// `has_long_ranges()`, each of the `steps` is a loop over the workers.
class NumberSort {
 public:
  enum class Step { classify, scatter, sort_buckets };
  static constexpr Step steps[] = {Step::classify, Step::scatter, Step::sort_buckets};
  static constexpr std::size_t scratch_alignment = 64;

  /// Starts and ends as zeros.
  struct Counters {
    Tickets tickets;
    Index long_ranges;
    Index chunks;
  };

  NumberSort(const NumberArrays& arrays, int threads);

  [[nodiscard]] std::size_t scratch_bytes() const { return scratch_bytes_; }
  void use(void* scratch, Counters* counters) {
    scratch_ = static_cast<std::byte*>(scratch);
    counters_ = counters;
  }

  [[nodiscard]] int workers() const { return workers_; }
  [[nodiscard]] bool has_long_ranges() const { return arrays_.size > longest_for_one_thread_; }

  /// Sorts a short range, and leaves a long one to the steps. Ranges must not overlap.
  void start(int worker, Index begin, Index end) const;
  void run(Step step, int worker) const;

 private:
  template <class Bits>
  class Worker;

  /// Where each part of the scratch memory begins.
  struct Offsets {
    std::size_t keys, values, buckets, tags, long_ranges, places;
  };

  NumberArrays arrays_;
  int workers_;
  Index longest_for_one_thread_;
  Index chunk_size_;
  Index tags_per_worker_;
  Offsets offsets_{};
  std::size_t scratch_bytes_ = 0;
  std::byte* scratch_ = nullptr;
  Counters* counters_ = nullptr;
};

}  // namespace suri::cpu
