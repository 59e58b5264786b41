// for_each over bodies of every weight, beside hand-written kernels with one index a thread.
#include "kernel/inputs.hpp"

namespace bench::bodies {
namespace {

using suri::View;

struct alignas(16) Point {
  float x, y, z, w;
};

/// A body has two inputs and an output, as views or as pointers. `first` and `second` make the inputs.
struct OnFloats {
  using First = float;
  using Second = float;
  static constexpr int seconds_per_index = 1;
  static constexpr int outputs_per_index = 1;
  SURI_FN static float first(Index i, Index /*size*/) { return suri::Philox(1, i).uniform(); }
  SURI_FN static float second(Index i, Index /*size*/) { return suri::Philox(2, i).uniform(); }
};

/// Atoms near the sites of a cubic lattice, numbered row by row.
struct OnAtoms : OnFloats {
  using First = Point;
  static constexpr int edge = 100;
  static constexpr int outputs_per_index = 3;

  SURI_FN static Point first(Index i, Index /*size*/) {
    suri::Philox random(1, i);
    const auto near = [&](Index site) { return 1.1F * static_cast<float>(site) + 0.1F * random.uniform(); };
    return {near(i % edge), near(i / edge % edge), near(i / edge / edge), 0};
  }

  SURI_FN SURI_INLINE static void add_force(const Point& own, const Point other, Point& force) {
    const float x = own.x - other.x, y = own.y - other.y, z = own.z - other.z;
    const float squared = x * x + y * y + z * z;
    if (squared >= 6.25F || squared == 0) return;
    const float inverse = 1 / squared;
    const float sixth = inverse * inverse * inverse;
    const float scale = 48 * inverse * sixth * (sixth - 0.5F);
    force.x += scale * x, force.y += scale * y, force.z += scale * z;
  }
};

/// A list starts with its length. `IsInterleaved` puts the lists of adjacent atoms side by side.
template <bool IsInterleaved>
struct LennardJones : OnAtoms {
  using Second = int;
  static constexpr int seconds_per_index = 64;

  SURI_FN static int second(Index at, Index size) {
    const Index i = IsInterleaved ? at % size : at / seconds_per_index;
    const Index k = IsInterleaved ? at / size : at % seconds_per_index;
    if (k == 0) return 48 + static_cast<int>(suri::Philox(2, i)() % 16);
    return static_cast<int>((i + size + ((k / 16 - 2) * edge + k / 4 % 4 - 2) * edge + k % 4 - 2) % size);
  }

  SURI_FN static void run(int i, int size, const auto& atoms, const auto& lists, const auto& out) {
    const auto entry = [&](int k) { return lists[IsInterleaved ? k * size + i : i * seconds_per_index + k]; };
    const Point own = atoms[i];
    const int count = entry(0);
    Point force{};
    for (int k = 1; k <= count; ++k) add_force(own, atoms[entry(k)], force);
    out[3 * i] = force.x, out[3 * i + 1] = force.y, out[3 * i + 2] = force.z;
  }
};

/// The same forces with no list: much work on little memory.
struct NearbyCells : OnAtoms {
  SURI_FN static void run(int i, int size, const auto& atoms, const auto& /*unused*/, const auto& out) {
    const Point own = atoms[i];
    Point force{};
    for (int z = -1; z <= 1; ++z) {
      for (int y = -1; y <= 1; ++y) {
        const int middle = i + (z * edge + y) * edge;
        for (int j = suri::max(middle - 3, 0); j < suri::min(middle + 4, size); ++j)
          add_force(own, atoms[j], force);
      }
    }
    out[3 * i] = force.x, out[3 * i + 1] = force.y, out[3 * i + 2] = force.z;
  }
};

struct Mandelbrot : OnFloats {
  SURI_FN static float first(Index i, Index /*size*/) { return static_cast<float>(i % 1024) / 400 - 2; }
  SURI_FN static float second(Index i, Index size) { return 2 * static_cast<float>(i) / size - 1; }
  SURI_FN static void run(auto i, auto /*size*/, const auto& real, const auto& imaginary, const auto& out) {
    const float a = real[i], b = imaginary[i];
    float x = 0, y = 0;
    int steps = 0;
    for (; steps < 200 && suri::fma(x, x, y * y) < 4; ++steps) {
      const float next = suri::fma(x, x, suri::fma(-y, y, a));
      y = suri::fma(2 * x, y, b);
      x = next;
    }
    out[i] = static_cast<float>(steps);
  }
};

struct BlackScholes : OnFloats {
  SURI_FN static void run(auto i, auto /*size*/, const auto& prices, const auto& years, const auto& out) {
    const float price = 0.5F + prices[i], time = 0.25F + years[i];
    const float spread = 0.3F * suri::sqrt(time);
    const float d = (suri::log(price) + 0.065F * time) / spread;
    out[i] =
        (price * suri::erfc(-0.7071F * d) - suri::exp(-0.02F * time) * suri::erfc(0.7071F * (spread - d))) /
        2;
  }
};

struct Waves : OnFloats {
  SURI_FN static void run(auto i, auto /*size*/, const auto& a, const auto& b, const auto& out) {
    out[i] = static_cast<float>(suri::sin(10.0 * a[i]) * suri::pow(1.0 + b[i], 1.7));
  }
};

struct Polynomial : OnFloats {
  SURI_FN static void run(auto i, auto /*size*/, const auto& a, const auto& b, const auto& out) {
    const float x = a[i];
    float sum = b[i];
    for (int k = 1; k <= 64; ++k) sum = sum * x + 1.F / static_cast<float>(k);
    out[i] = sum;
  }
};

struct Gather : OnFloats {
  using Second = int;
  SURI_FN static int second(Index i, Index size) { return static_cast<int>(suri::Philox(2, i)() % size); }
  SURI_FN static void run(auto i, auto /*size*/, const auto& values, const auto& places, const auto& out) {
    out[i] = values[places[i]];
  }
};

struct BinarySearch : OnFloats {
  SURI_FN static float first(Index i, Index size) { return static_cast<float>(i) / static_cast<float>(size); }
  SURI_FN static void run(auto i, auto size, const auto& sorted, const auto& keys, const auto& out) {
    const float key = keys[i];
    int low = 0;
    for (auto high = static_cast<int>(size); low < high;) {
      const int middle = (low + high) / 2;
      sorted[middle] < key ? low = middle + 1 : high = middle;
    }
    out[i] = static_cast<float>(low);
  }
};

/// Adds to the output in a loop, which is slow unless the pointers are restricted.
struct Filter : OnFloats {
  SURI_FN static void run(auto i, auto size, const auto& signal, const auto& weights, const auto& out) {
    out[i] = 0;
    if (i + 16 > size) return;
    for (int k = 0; k < 16; ++k) out[i] += weights[k] * signal[i + k];
  }
};

struct Triad : OnFloats {
  SURI_FN static void run(auto i, auto /*size*/, const auto& a, const auto& b, const auto& out) {
    out[i] = a[i] + 3 * b[i];
  }
};

template <class Body>
__global__ void by_hand(int size, const typename Body::First* __restrict__ first,
                        const typename Body::Second* __restrict__ second, float* __restrict__ out) {
  const auto i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < size) Body::run(i, size, first, second, out);
}

template <class Body>
struct OnViews {
  SURI_FN void operator()(Index i, View<const typename Body::First> first,
                          View<const typename Body::Second> second, View<float> out) const {
    Body::run(i, first.size(), first, second, out);
  }
};

/// The same as a loop of rank 2.
template <class Body>
struct InRows {
  static constexpr int width = 1024;

  SURI_FN void operator()(Index y, Index x, View<const typename Body::First> first,
                          View<const typename Body::Second> second, View<float> out) const {
    OnViews<Body>{}(y * width + x, first, second, out);
  }
};

template <class T, T (*Make)(Index, Index)>
struct Generate {
  SURI_FN void operator()(Index i, View<T> values, Index size) const { values[i] = Make(i, size); }
};

template <class T, T (*Make)(Index, Index)>
suri::Buffer<T> generated(const suri::Stream<>& stream, Index count, Index size) {
  suri::Buffer<T> values{stream, count};
  suri::for_each(stream, count, Generate<T, Make>{}, values, size);
  return values;
}

template <class Body, int Rank = 1>
void compare_body(const std::string& name, std::initializer_list<int> sizes) {
  // The baseline is flat, and has less to do for an index than a loop of rank 2.
  constexpr Target target = time_at_most(Rank == 1 ? 1.03 : 1.05);
  for (const int size : sizes) {
    compare("body/" + name + '/' + std::to_string(size), target, [=](Trial& trial) {
      const suri::Stream stream;
      const auto first = generated<typename Body::First, Body::first>(stream, size, size);
      const auto second =
          generated<typename Body::Second, Body::second>(stream, Index{size} * Body::seconds_per_index, size);
      suri::Buffer<float> expected{stream, size * Body::outputs_per_index};
      suri::Buffer<float> out{stream, expected.size()};
      const auto loop = [&] {
        if constexpr (Rank == 1) {
          suri::for_each(stream, size, OnViews<Body>{}, first, second, out);
        } else {
          constexpr int width = InRows<Body>::width;
          suri::for_each(stream, {size / width, width}, InRows<Body>{}, first, second, out);
        }
      };
      trial.run({.baseline =
                     [&] {
                       by_hand<Body><<<suri::divide_up(size, 256), 256, 0, stream.get()>>>(
                           size, first.data(), second.data(), expected.data());
                     },
                 .suri = loop,
                 .synchronize = [&] { stream.synchronize(); },
                 .total_seconds = 0.02});
      require_same(stream, expected, out, 1e-3);
    });
  }
}

const Suite suite{[] {
  const auto sizes = {100'003, (1 << 20) - 1, 1 << 20, 1'300'021, 3'000'017, 1 << 23};
  compare_body<LennardJones<true>>("lennard-jones", sizes);
  compare_body<LennardJones<false>>("lennard-jones-rows", sizes);
  compare_body<NearbyCells>("nearby-cells", sizes);
  compare_body<Mandelbrot>("mandelbrot", sizes);
  compare_body<BlackScholes>("black-scholes", sizes);
  compare_body<Waves>("waves", sizes);
  compare_body<Polynomial>("polynomial", sizes);
  compare_body<Gather>("gather", sizes);
  compare_body<BinarySearch>("binary-search", sizes);
  compare_body<Filter>("filter", sizes);
  compare_body<Triad>("triad", sizes);
  const auto areas = {511 << 10, 512 << 10, 1300 << 10, 8192 << 10};
  compare_body<LennardJones<true>, 2>("lennard-jones-2d", areas);
  compare_body<NearbyCells, 2>("nearby-cells-2d", areas);
  compare_body<Mandelbrot, 2>("mandelbrot-2d", areas);
  compare_body<BinarySearch, 2>("binary-search-2d", areas);
}};

}  // namespace
}  // namespace bench::bodies
