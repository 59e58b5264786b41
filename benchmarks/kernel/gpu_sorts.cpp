// sort and sort_by_key beside the vendor's radix sort, with its memory allocated in advance.
#include <functional>
#include <suri/algorithm/sort.hpp>

#include "kernel/vendor.hpp"

namespace {

using bench::Index;

/// Each call sorts a fresh copy of the keys. Only the sort is timed.
template <bool HasValues>
void sort(bench::Trial& trial, Index size) {
  const suri::Stream stream;
  const auto unsorted = bench::random_buffer<unsigned, 1>(stream, size, bench::Bits{});
  suri::Buffer<unsigned, 2> memory{stream, {6, size}};
  const auto array = [&](int number) { return memory.view()[number]; };
  suri::gpu::SortBuffers<unsigned> keys{};
  bench::vendor::Prepared vendor{stream, [&](void* scratch, std::size_t& bytes) {
                                   using Value = std::conditional_t<HasValues, unsigned, suri::gpu::KeysOnly>;
                                   keys = {array(0).data(), array(1).data()};
                                   suri::gpu::SortBuffers<Value> values{};
                                   if constexpr (HasValues) values = {array(2).data(), array(3).data()};
                                   return suri::gpu::radix_sort(scratch, bytes, keys, values, size,
                                                                stream.get());
                                 }};
  const auto on_fresh_copies = [&](int key_row, int value_row, auto sort_them) {
    return [&, key_row, value_row, sort_them](Index calls) {
      std::chrono::duration<double> total{};
      for (Index call = 0; call < calls; ++call) {
        suri::copy(stream, unsorted, array(key_row));
        suri::copy(stream, unsorted, array(value_row));
        stream.synchronize();
        const suri::TimedEvent start{stream};
        sort_them();
        total += suri::TimedEvent{stream} - start;
      }
      return total.count();
    };
  };
  trial.run({.baseline = on_fresh_copies(0, 2, std::ref(vendor)),
             .suri = on_fresh_copies(4, 5, [&] {
               HasValues ? suri::sort_by_key(stream, array(4), array(5)) : suri::sort(stream, array(4));
             })});
  bench::require_same(stream, suri::View{keys.sorted, size}, array(4));
  if (HasValues) bench::require_same(stream, array(4), array(5));
}

struct Less {
  SURI_FN bool operator()(unsigned a, unsigned b) const { return a < b; }
};

/// Beside the radix sort, which needs no comparison.
void sort_by_comparison(bench::Trial& trial, Index size) {
  const suri::Stream stream;
  const auto unsorted = bench::random_buffer<unsigned, 1>(stream, size, bench::Bits{});
  suri::Buffer<unsigned> by_radix{stream, size};
  suri::Buffer<unsigned> by_comparison{stream, size};
  trial.run(
      {.baseline = [&] { suri::copy(stream, unsorted, by_radix), suri::sort(stream, by_radix); },
       .suri =
           [&] { suri::copy(stream, unsorted, by_comparison), suri::sort(stream, by_comparison, Less{}); },
       .synchronize = [&] { stream.synchronize(); }});
  bench::require_same(stream, by_radix, by_comparison);
}

const bench::Suite suite{[] {
  for (const auto& [name, size] : {std::pair{"100", 100},
                                   {"2^10", 1 << 10},
                                   {"2011", 2011},
                                   {"4801", 4801},
                                   {"6007", 6007},
                                   {"30011", 30'011},
                                   {"2^16", 1 << 16},
                                   {"2^22", 1 << 22},
                                   {"2^28", 1 << 28}}) {
    const bench::Target target = bench::rate_at_least(size == 1 << 28 ? 0.98 : 0.9);
    bench::compare(std::string{"sort/"} + name, target,
                   [size = size](bench::Trial& trial) { sort<false>(trial, size); });
    bench::compare(std::string{"sort_by_key/"} + name, target,
                   [size = size](bench::Trial& trial) { sort<true>(trial, size); });
  }
  for (const int power : {10, 16, 24}) {
    bench::compare("sort/with_comparison/2^" + std::to_string(power), bench::no_target,
                   [=](bench::Trial& trial) { sort_by_comparison(trial, Index{1} << power); });
  }
}};

}  // namespace
