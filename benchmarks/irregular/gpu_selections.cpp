// Selections, argmin, several reductions in one pass and reduce_by_key beside CUB's, or rocPRIM's on AMD.
#include <functional>
#include <memory>
#include <suri/algorithm/extrema.hpp>
#include <suri/algorithm/partition.hpp>
#include <suri/algorithm/reduce_by_key.hpp>
#include <suri/algorithm/tuple.hpp>
#include <suri/algorithm/unique.hpp>

#include "kernel/vendor.hpp"

#if !defined(__HIP__)
#include <cub/device/device_partition.cuh>
#endif

namespace selection_benchmarks {
namespace {

using bench::Index;
using bench::Trial;
using bench::vendor::Prepared;
using suri::Buffer;
using suri::View;

// Each takes its scratch memory and that memory's size first, and a stream last.
namespace vendor {
#if defined(__HIP__)
constexpr auto partition = [](auto&&... all) { return rocprim::partition(all...); };
constexpr auto select_in_place = [](void* scratch, std::size_t& bytes, auto* data, auto... rest) {
  return rocprim::select(scratch, bytes, data, data, rest...);
};
constexpr auto select_indices = [](void* scratch, std::size_t& bytes, auto... rest) {
  return rocprim::select(scratch, bytes, rocprim::counting_iterator<int>{0}, rest...);
};
constexpr auto unique = [](void* scratch, std::size_t& bytes, auto* in, auto* out, int* count, int size,
                           auto stream) {
  return rocprim::unique(scratch, bytes, in, out, count, size, rocprim::equal_to<>{}, stream);
};
template <class T>
struct Least {
  int key;
  T value;
};
constexpr auto argmin = []<class T>(void* scratch, std::size_t& bytes, T* in, Least<T>* out, int size,
                                    auto stream) {
  const auto pair_at = [in](int i) { return Least<T>{i, in[i]}; };
  const auto lesser = [](Least<T> a, Least<T> b) {
    return b.value < a.value || (b.value == a.value && b.key < a.key) ? b : a;
  };
  return rocprim::reduce(scratch, bytes,
                         rocprim::make_transform_iterator(rocprim::counting_iterator<int>{0}, pair_at), out,
                         size, lesser, stream);
};
constexpr auto sum_by_key = [](void* scratch, std::size_t& bytes, auto* keys, auto* values, auto* out_keys,
                               auto* sums, int* count, int size, auto stream) {
  return rocprim::reduce_by_key(scratch, bytes, keys, values, size, out_keys, sums, count, suri::Plus{},
                                rocprim::equal_to<>{}, stream);
};
#else
constexpr auto partition = [](auto&&... all) { return cub::DevicePartition::If(all...); };
constexpr auto select_in_place = [](auto&&... all) { return cub::DeviceSelect::If(all...); };
constexpr auto select_indices = [](void* scratch, std::size_t& bytes, auto... rest) {
  return cub::DeviceSelect::If(scratch, bytes, thrust::counting_iterator<int>{0}, rest...);
};
constexpr auto unique = [](auto&&... all) { return cub::DeviceSelect::Unique(all...); };
template <class T>
using Least = cub::KeyValuePair<int, T>;
constexpr auto argmin = [](void* scratch, std::size_t& bytes, auto* in, auto* out, int size, auto stream) {
  return cub::DeviceReduce::ArgMin(scratch, bytes, in, &out->value, &out->key, size, stream);
};
constexpr auto sum_by_key = [](void* scratch, std::size_t& bytes, auto* keys, auto* values, auto* out_keys,
                               auto* sums, int* count, int size, auto stream) {
  return cub::DeviceReduce::ReduceByKey(scratch, bytes, keys, out_keys, values, sums, count,
                                        cuda::std::plus<>{}, size, stream);
};
#endif
}  // namespace vendor

struct Shape {
  const char* name;
  int size;
  /// The share of elements that pass, or that start a run.
  double share;
};

/// Gives 1 for that share of all bits, and otherwise 0.
struct Flag {
  SURI_FN int operator()(std::uint32_t bits) const { return suri::to_unit_float(bits) < share ? 1 : 0; }

  double share;
};

/// Random numbers, of which that share is odd.
struct OddShare {
  SURI_FN std::uint32_t operator()(std::uint32_t bits) const { return bits << 1 | is_odd(bits); }

  Flag is_odd;
};

template <unsigned Parity>
struct HasParity {
  template <class T>
  SURI_FN bool operator()(T value) const {
    return value % 2 == Parity;
  }
};

struct IsOddAt {
  SURI_FN bool operator()(Index i) const { return values[i] % 2 == 1; }

  const unsigned* values;
};

template <class T>
struct Arrays {
  explicit Arrays(const Shape& shape)
      : size{shape.size}, in{bench::random_buffer<T, 1>(stream, size, OddShare{{shape.share}})} {}

  void make_runs(double share) {
    suri::inclusive_scan(stream, bench::random_buffer<T, 1>(stream, size, Flag{share}), in);
  }

  template <class Call, class... Args>
  std::function<void()> prepare(Call call, Args... args) {
    using Bound = std::function<int(void*, std::size_t&)>;
    const Bound bound = [=, native = stream.get()](void* scratch, std::size_t& bytes) {
      return static_cast<int>(call(scratch, bytes, args..., native));
    };
    return [prepared = std::make_shared<Prepared<Bound>>(stream, bound)] { (*prepared)(); };
  }

  void run(Trial& trial, const bench::Side& baseline, const bench::Side& suri) {
    trial.run({.baseline = baseline,
               .suri = suri,
               .synchronize = [&] { stream.synchronize(); },
               .total_seconds = 0.02});
  }

  /// Returns the count.
  Index require_same_front() {
    bench::require_same(stream, expected_count, count);
    int kept = 0;
    suri::copy(stream, count, std::span{&kept, 1});
    bench::require_same(stream, expected.subview(0, kept), result.subview(0, kept));
    return kept;
  }

  suri::Stream<> stream;
  int size;
  Buffer<T> in, expected{stream, size}, result{stream, size};
  Buffer<int> expected_count{stream, 1}, count{stream, 1};
};

struct ReverseRejected {
  template <class T>
  SURI_FN void operator()(Index i, View<T> data, View<const int> passed) const {
    const Index left = passed[0] + i;
    const Index right = data.size() - 1 - i;
    if (left >= right) return;
    const T value = data[left];
    data[left] = data[right];
    data[right] = value;
  }
};

/// The vendors put the rejected elements in reverse order.
template <class T, bool Reverses>
void partition(Trial& trial, const Shape& shape) {
  Arrays<T> x{shape};
  const auto unstable = x.prepare(vendor::partition, x.in.data(), x.expected.data(), x.expected_count.data(),
                                  x.size, HasParity<1>{});
  unstable();
  int passed = 0;
  suri::copy(x.stream, x.expected_count, std::span{&passed, 1});
  const std::function<void()> reverse = [&] {
    suri::for_each(x.stream, (x.size - passed) / 2, ReverseRejected{}, x.expected, x.expected_count);
  };
  x.run(
      trial, [&] { unstable(), Reverses ? reverse() : void(); },
      [&] { suri::partition(x.stream, x.in, x.result, HasParity<1>{}, suri::into(x.count)); });
  if (!Reverses) reverse();
  bench::require_same(x.stream, x.expected_count, x.count);
  bench::require_same(x.stream, x.expected, x.result);
}

/// Each call needs fresh data, whose copying is not timed.
template <class T>
void remove_if(Trial& trial, const Shape& shape) {
  Arrays<T> x{shape};
  const auto baseline =
      x.prepare(vendor::select_in_place, x.expected.data(), x.expected_count.data(), x.size, HasParity<1>{});
  const auto on_fresh = [&](Buffer<T>& data, const std::function<void()>& call) {
    return [&, call](Index calls) {
      std::chrono::duration<double> total{};
      for (Index i = 0; i < calls; ++i) {
        suri::copy(x.stream, x.in, data);
        const suri::TimedEvent start{x.stream};
        call();
        total += suri::TimedEvent{x.stream} - start;
      }
      return total.count();
    };
  };
  x.run(trial, on_fresh(x.expected, baseline), on_fresh(x.result, [&] {
          suri::remove_if(x.stream, x.result, HasParity<0>{}, suri::into(x.count));
        }));
  x.require_same_front();
}

void list_indices(Trial& trial, const Shape& shape) {
  Arrays<unsigned> x{shape};
  const IsOddAt test{x.in.data()};
  const auto baseline =
      x.prepare(vendor::select_indices, x.expected.data(), x.expected_count.data(), x.size, test);
  x.run(trial, baseline,
        [&] { suri::copy_if(x.stream, suri::indices(x.size), x.result, test, suri::into(x.count)); });
  x.require_same_front();
}

template <class T>
void unique(Trial& trial, const Shape& shape) {
  Arrays<T> x{shape};
  x.make_runs(shape.share);
  const auto baseline =
      x.prepare(vendor::unique, x.in.data(), x.expected.data(), x.expected_count.data(), x.size);
  x.run(trial, baseline, [&] { suri::unique(x.stream, x.in, x.result, suri::into(x.count)); });
  x.require_same_front();
}

template <class Value>
void reduce_by_key(Trial& trial, const Shape& shape) {
  Arrays<unsigned> x{shape};
  x.make_runs(shape.share);
  const auto values = bench::random_buffer<Value, 1>(x.stream, x.size, bench::Unit{});
  Buffer<Value> expected{x.stream, x.size};
  Buffer<Value> sums{x.stream, x.size};
  const auto baseline = x.prepare(vendor::sum_by_key, x.in.data(), values.data(), x.expected.data(),
                                  expected.data(), x.expected_count.data(), x.size);
  x.run(trial, baseline,
        [&] { suri::reduce_by_key(x.stream, x.in, values, x.result, sums, suri::into(x.count)); });
  const Index runs = x.require_same_front();
  bench::require_same(x.stream, expected.subview(0, runs), sums.subview(0, runs), 1e-3);
}

template <class T>
void argmin(Trial& trial, const Shape& shape) {
  Arrays<T> x{shape};
  Buffer<vendor::Least<T>> expected{x.stream, 1};
  Buffer<suri::Extremum<T>> result{x.stream, 1};
  const auto baseline = x.prepare(vendor::argmin, x.in.data(), expected.data(), x.size);
  x.run(trial, baseline, [&] { suri::argmin(x.stream, x.in, suri::into(result)); });
  vendor::Least<T> theirs;
  suri::Extremum<T> ours{};
  suri::copy(x.stream, expected, std::span{&theirs, 1});
  suri::copy(x.stream, result, std::span{&ours, 1});
  bench::require(ours.index == theirs.key && ours.value == theirs.value, "the two minima differ");
}

/// One pass can be no faster than the sum alone.
void sum_and_range(Trial& trial, const Shape& shape) {
  Arrays<float> x{shape};
  Buffer<suri::Tuple<float, float, float>> result{x.stream, 1};
  const auto sum = x.expected.subview(0, 1);
  const auto op = suri::elementwise(suri::plus, suri::minimum, suri::maximum);
  x.run(
      trial, [&] { suri::reduce(x.stream, x.in, suri::into(sum)); },
      [&] { suri::reduce(x.stream, x.in, suri::into(result), op); });
  bench::require_same(x.stream, sum, suri::view_as<float>(result).subview(0, 1));
}

using SetUp = void (*)(Trial&, const Shape&);

void add(const std::string& name, bench::Target target, SetUp set_up, std::initializer_list<Shape> shapes) {
  for (const Shape& shape : shapes)
    bench::compare(name + "/" + shape.name, target, [=](Trial& trial) { set_up(trial, shape); });
}

const bench::Suite suite{[] {
  constexpr bench::Target level = bench::rate_at_least(0.98);
  constexpr Shape large{"2^28", 1 << 28, 0.5};
  const std::initializer_list<Shape> sizes{{"1000", 1000, 0.5},
                                           {"100003", 100'003, 0.5},
                                           {"3000017", 3'000'017, 0.5},
                                           {"2^24", 1 << 24, 0.5},
                                           large};
  const std::initializer_list<Shape> shares{{"2^26,1%", 1 << 26, 0.01}, {"2^26,99%", 1 << 26, 0.99}};
  for (const auto& shapes : {sizes, shares}) {
    add("partition/4B", level, partition<unsigned, false>, shapes);
    add("partition/4B,stable", level, partition<unsigned, true>, shapes);
    add("remove_if/4B", level, remove_if<unsigned>, shapes);
    add("unique/4B", level, unique<unsigned>, shapes);
    add("copy_if/indices", level, list_indices, shapes);
    add("reduce_by_key/float", level, reduce_by_key<float>, shapes);
  }
  add("partition/8B", level, partition<std::uint64_t, false>, {large});
  add("unique/8B", level, unique<std::uint64_t>, {large});
  add("reduce_by_key/float", level, reduce_by_key<float>, {{"2^26,one-run", 1 << 26, 0}});
  add("reduce_by_key/double", level, reduce_by_key<double>, shares);
  add("argmin/float", level, argmin<float>, sizes);
  add("argmin/1B", level, argmin<std::uint8_t>, {large});
  add("argmin/8B", level, argmin<std::uint64_t>, {large});
  add("reduce/sum,min,max/beside-sum", bench::no_target, sum_and_range, sizes);
}};

}  // namespace
}  // namespace selection_benchmarks
