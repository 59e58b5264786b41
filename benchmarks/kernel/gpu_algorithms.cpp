// transform, reduce, scan and copy_if beside the vendor's, over sizes, element types and alignments.
#include <functional>

#include "kernel/vendor.hpp"
#include "support/native.hpp"

namespace {

using bench::Index;
using bench::Trial;
using bench::vendor::Prepared;

struct Triple {
  Triple() = default;
  SURI_FN explicit Triple(std::uint64_t value) : a{value}, b{2 * value}, c{3 * value} {}
  SURI_FN friend Triple operator+(Triple x, const Triple& y) { return x.a += y.a, x.b += y.b, x.c += y.c, x; }
  SURI_FN friend bool operator==(const Triple& x, const Triple& y) {
    return x.a == y.a && x.b == y.b && x.c == y.c;
  }

  std::uint64_t a, b, c;
};

struct IsSmall {
  template <class T>
  SURI_FN bool operator()(const T& value) const {
    return value < 5;
  }
  SURI_FN bool operator()(const Triple& value) const { return value.a < 5; }
};

struct Shape {
  const char* name;
  Index size;
  /// Of the input. The output's is twice as much.
  Index offset;
};

template <class T>
struct Arrays {
  explicit Arrays(const Shape& shape)
      : size{shape.size},
        memory{bench::random_buffer<T, 2>(stream, {4, suri::divide_up(size + 2 * shape.offset, 256) * 256},
                                          bench::Digit{})},
        in{memory.view()[0].subview(shape.offset, size)},
        other{memory.view()[1].subview(0, size)},
        expected{memory.view()[2].subview(2 * shape.offset, size)},
        result{memory.view()[3].subview(2 * shape.offset, size)} {}

  void run(Trial& trial, const bench::Side& baseline, const bench::Side& suri, double passes) const {
    trial.run({.baseline = baseline,
               .suri = suri,
               .synchronize = [&] { stream.synchronize(); },
               .bytes = size < 1 << 22 ? 0 : static_cast<Index>(passes * size * sizeof(T)),
               .total_seconds = 0.03});
  }

  suri::Stream<> stream;
  bench::vendor::StreamHandle native = stream.get();
  Index size;
  suri::Buffer<T, 2> memory;
  suri::View<const T> in, other;
  suri::View<T> expected, result;
};

template <class T>
void transform(Trial& trial, const Shape& shape) {
  const Arrays<T> x{shape};
  x.run(
      trial,
      [&] {
        static_cast<void>(
            bench::vendor::add(x.in.data(), x.other.data(), x.expected.data(), x.size, x.native));
      },
      [&] { suri::transform(x.stream, x.in, x.other, x.result, suri::plus); }, 3);
  bench::require_same(x.stream, x.expected, x.result);
}

template <class T>
void reduce(Trial& trial, const Shape& shape) {
  using Sum = std::conditional_t<std::is_integral_v<T>, std::int64_t, T>;
  const Arrays<T> x{shape};
  suri::Buffer<Sum> expected{x.stream, 1};
  suri::Buffer<Sum> result{x.stream, 1};
  Prepared vendor{x.stream, [&](void* scratch, std::size_t& bytes) {
                    return bench::vendor::sum(scratch, bytes, x.in.data(), expected.data(), x.size, Sum(0),
                                              x.native);
                  }};
  x.run(trial, std::ref(vendor), [&] { suri::reduce(x.stream, x.in, suri::into(result, Sum(0))); }, 1);
  bench::require_same(x.stream, expected, result, 1e-5);
}

template <class T>
void scan(Trial& trial, const Shape& shape) {
  const Arrays<T> x{shape};
  Prepared vendor{x.stream, [&](void* scratch, std::size_t& bytes) {
                    return bench::vendor::scan(scratch, bytes, x.in.data(), x.expected.data(), x.size,
                                               x.native);
                  }};
  x.run(trial, std::ref(vendor), [&] { suri::inclusive_scan(x.stream, x.in, x.result); }, 2);
  bench::require_same(x.stream, x.expected, x.result, std::is_same_v<T, float> ? 1e-4 : 0);
}

template <class T>
void copy_if(Trial& trial, const Shape& shape) {
  const Arrays<T> x{shape};
  suri::Buffer<int> count{x.stream, 1};
  Prepared vendor{x.stream, [&](void* scratch, std::size_t& bytes) {
                    return bench::vendor::select(scratch, bytes, x.in.data(), x.expected.data(), count.data(),
                                                 x.size, IsSmall{}, x.native);
                  }};
  x.run(
      trial, std::ref(vendor), [&] { suri::copy_if(x.stream, x.in, x.result, IsSmall{}, suri::into(count)); },
      1.5);
  const Index kept = suri::reduce(x.stream, count, 0).get();
  bench::require_same(x.stream, x.expected.subview(0, kept), x.result.subview(0, kept));
}

void small_reduce(Trial& trial) {
  const Arrays<float> x{{"", 1 << 16, 0}};
  suri::HostBuffer<float> on_host{1};
  Prepared vendor{x.stream, [&](void* scratch, std::size_t& bytes) {
                    return bench::vendor::sum(scratch, bytes, x.in.data(), x.expected.data(), x.size, 0.F,
                                              x.native);
                  }};
  const auto baseline = [&, expected = on_host.data()] {
    vendor();
    NATIVE(MemcpyAsync, expected, x.expected.data(), sizeof(float), SURI_GPU(MemcpyDeviceToHost), x.native);
    NATIVE(StreamSynchronize, x.native);
  };
  float result = 0;
  trial.run({.baseline = baseline, .suri = [&] { result = suri::reduce(x.stream, x.in, 0.F).get(); }});
  bench::require(result == on_host[0], "the two sums differ");
}

__global__ void answer_kernel(volatile int* answer) { *answer = 1; }

/// No reduction can reach the host sooner than a kernel that only answers.
void small_reduce_beside_floor(Trial& trial) {
  const Arrays<float> x{{"", 1 << 16, 0}};
  suri::HostBuffer<int> on_host{1};
  const auto only_answer = [&, answer = static_cast<volatile int*>(on_host.data())] {
    *answer = 0;
    answer_kernel<<<1, 1, 0, x.native>>>(answer);
    SURI_CHECK(SURI_GPU(GetLastError)());
    while (*answer == 0) {
    }
  };
  trial.run({.baseline = only_answer, .suri = [&] { bench::keep(suri::reduce(x.stream, x.in, 0.F).get()); }});
}

struct Triad {
  SURI_FN float operator()(float b, float c) const { return b + 3 * c; }
};

__global__ void triad_kernel(const float4* __restrict__ b, const float4* __restrict__ c,
                             float4* __restrict__ a, Index size) {
  const Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= size) return;
  const float4 x = b[i];
  const float4 y = c[i];
  a[i] = {Triad{}(x.x, y.x), Triad{}(x.y, y.y), Triad{}(x.z, y.z), Triad{}(x.w, y.w)};
}

void triad(Trial& trial) {
  const Arrays<float> x{{"", 1 << 28, 0}};
  const auto by_hand = [&] {
    triad_kernel<<<x.size / 1024, 256, 0, x.native>>>(
        reinterpret_cast<const float4*>(x.in.data()), reinterpret_cast<const float4*>(x.other.data()),
        reinterpret_cast<float4*>(x.expected.data()), x.size / 4);
  };
  x.run(trial, by_hand, [&] { suri::transform(x.stream, x.in, x.other, x.result, Triad{}); }, 3);
  bench::require_same(x.stream, x.expected, x.result);
}

template <class T>
void add_sweep(const char* name, void (*set_up)(Trial&, const Shape&)) {
  for (const Shape shape : {Shape{"2^10", 1 << 10, 0}, Shape{"30011", 30'011, 0}, Shape{"2^18", 1 << 18, 0},
                            Shape{"3000017", 3'000'017, 0}, Shape{"2^24", 1 << 24, 0},
                            Shape{"10^8,unaligned", 100'000'000, 1}, Shape{"2^30", 1 << 30, 0}}) {
    if (shape.size * sizeof(T) > std::size_t{1} << 32) continue;
    bench::compare("sweep/" + std::string{name} + "/" + bench::size_name(sizeof(T)) + "/" + shape.name,
                   bench::rate_at_least(0.9), [=](Trial& trial) { set_up(trial, shape); });
  }
}

template <class... T>
void add_sweeps() {
  (add_sweep<T>("transform", transform<T>), ...);
  (add_sweep<T>("reduce", reduce<T>), ...);
  (add_sweep<T>("scan", scan<T>), ...);
  (add_sweep<T>("copy_if", copy_if<T>), ...);
}

const bench::Suite suite{[] {
  constexpr Shape large{"", 1 << 28, 0};
  bench::compare("transform/triad", bench::rate_at_least(0.98), triad);
  bench::compare("reduce/2^28", bench::rate_at_least(0.98),
                 [=](Trial& trial) { reduce<float>(trial, large); });
  bench::compare("reduce/2^16,to-host", bench::time_at_most(0.4), small_reduce);
  bench::compare("reduce/2^16,to-host/beside-empty-kernel", bench::no_target, small_reduce_beside_floor);
  bench::compare("inclusive_scan/2^28", bench::rate_at_least(1.0),
                 [=](Trial& trial) { scan<unsigned>(trial, large); });
  bench::compare("inclusive_scan/2^28,float", bench::rate_at_least(0.9),
                 [=](Trial& trial) { scan<float>(trial, large); });
  add_sweeps<std::uint8_t, unsigned, double, Triple>();
}};

}  // namespace
