// Uses each template as a project with strict warnings would, after the macros of common headers.
#include <complex.h>  // NOLINT(*-deprecated-headers)
#include <sys/param.h>
#include <sys/sysmacros.h>
#include <termios.h>

// From <X11/Xlib.h>.
#define Bool int
#define None 0L
#define NoValue 0
#define Status int
#define Success 0

#include <suri/algorithm.hpp>
#include <suri/faulty.hpp>
#include <suri/kernel/complex.hpp>
#include <suri/kernel/half.hpp>
#include <suri/kernel/random.hpp>
#include <suri/memory/columns.hpp>
#include <suri/suri.hpp>
#include <vector>
#if defined(SURI_TEST_DLPACK)
#include <suri/memory/dlpack.hpp>
#endif

using suri::Index;
using suri::View;

/// With a remainder in `reshaped`, this crashed ptxas.
struct Reshape {
  SURI_FN void operator()(Index i, View<float, 2> matrix) const {
    matrix.reshaped({1, matrix.size()})(0, i) = 1;
  }
};

struct Greater {
  template <class T>
  SURI_FN bool operator()(const T& a, const T& b) const {
    return b < a;
  }
};

struct IsPositive {
  template <class T>
  SURI_FN bool operator()(const T& value) const {
    return T(0) < value;
  }
};

struct Values {
  SURI_FN float operator()(Index y, Index x, View<float, 2> cells) const {
    suri::Philox random{1, static_cast<std::uint64_t>(x)};
    const suri::Complex<float> z{random.uniform<float>(), random.normal<float>()};
    suri::AtomicRef{cells(y, x)}.fetch_add(suri::abs(suri::sqrt(z) / z), suri::relaxed);
    SURI_ASSERT(y >= 0);
    return suri::Half{cells[y][x]} * suri::Half{2};
  }
};

struct Phases {
  template <int Threads>
  SURI_FN void operator()(suri::Block<1, Threads>& block, View<int> out) const {
    auto values = block.per_thread(1);
    block.template shared<int[64]>([&](int(&tile)[64]) {
      block.each(64, [&](int i) { tile[i] = i; });
      block.each({2, 3}, [&](Index y, Index x, int& value) { value += tile[3 * y + x]; }, values);
    });
    block.exclusive_scan(values, 0);
    block.inclusive_scan(out);
    block.exclusive_scan(out, 0);
    block.sort(out);
    block.reduce_rows(
        2, [](int row) { return row; }, 0, suri::plus, [](int row, int i) { return row + i; }, out);
    const int total = block.reduce(block.warp_reduce(values)) + block.broadcast(values, 0);
    static_cast<void>(block.warp_ballot(block.per_thread(true)));
    if (block.count(out.size(), [&](Index i) { return out[i] > total; }) > 0)
      block.once([&] { suri::AtomicRef{out[0]}.fetch_max(block.template dynamic_shared<int>()[0]); });
  }
};

template <class T>
void use_algorithms(suri::StreamRef<> stream, View<T> in, View<T> out, View<T, 3> cells) {
  suri::fill(stream, in, T(1));
  suri::transform(stream, cells, cells, cells, suri::plus);
  suri::reduce(stream, cells, suri::into(out), suri::maximum);
  suri::exclusive_scan(stream, in, out, suri::reduce(stream, in, T(0)).get());
  static_cast<void>(suri::copy_if(stream, in, out, IsPositive{}).get());
  suri::sort_by_key(stream, in, out, Greater{});
}

template void use_algorithms(suri::StreamRef<>, View<short>, View<short>, View<short, 3>);

struct Deposit {
  SURI_FN void operator()(Index i, suri::Accumulator<float> grid, suri::AppendList<short, int> list) const {
    grid[suri::lower_bound(list.counter(), i)] += 1.F;
    static_cast<void>(list.push(1));
  }
};

struct Segment {
  SURI_FN float operator()(Index /*segment*/, Index /*element*/) const { return 1; }
};

void use_irregular(suri::StreamRef<> stream, View<short> keys, View<int> offsets, View<float> in,
                   View<float> out, View<float, 2> cells) {
  suri::segmented_transform_reduce(stream, suri::indices(9), offsets, out, 0, suri::plus, Segment{});
  suri::segmented_for_each(stream, suri::indices(9), offsets, Segment{});
  suri::segmented_exclusive_scan(stream, in, offsets, out, 0);
  suri::segmented_sort(stream, keys, offsets);
  suri::reduce_axes(stream, cells, 0, out, 0);
  suri::scatter_add(stream, keys, in, out);
  suri::histogram(stream, in, offsets, 0, 1);
  suri::for_each(stream, 9, Deposit{}, suri::accumulate(out), suri::AppendList{keys, offsets});
  suri::group_by_key(stream, keys, offsets, offsets);
  suri::gather(stream, keys, in, out);
  suri::iota(stream, keys);
  suri::upper_bound(stream, keys, in, offsets);
  suri::partition(stream, in, out, IsPositive{}, suri::into(offsets));
  suri::unique(stream, keys, suri::into(offsets));
  suri::reduce_by_key(stream, keys, in, keys, out, suri::into(offsets));
  const auto both = suri::elementwise(suri::plus, suri::minimum);
  static_cast<void>(suri::reduce(stream, in, suri::Tuple{0.0, suri::argmin(stream, in).get().value}, both));
}

enum Result { ncclSuccess };  // NOLINT(readability-identifier-naming)

template <class M>
struct Hits {
  suri::Column<M, short> row;
  suri::Column<M, float[2]> values;
  suri::Scalar<M, int> source;
};

struct MovesRows {
  SURI_FN void operator()(Index i, suri::ColumnsView<Hits> hits) const {
    hits[i] = hits[suri::view_as<int>(hits.columns().row)[hits.scalars().source]];
  }
};

void use_columns(suri::StreamRef<> stream, suri::HostColumns<Hits>& hits, suri::Buffer<char>& bytes) {
  hits.resize(stream, 3, hits[0]);
  bytes.resize(stream, 1024, 0);
  suri::copy(stream, hits, suri::ColumnsView<Hits>{suri::view_as<std::byte>(bytes, 0, {1000}), 3});
  suri::for_each(stream, 3, MovesRows{}, hits);
}

float use_the_rest(std::vector<int>& host) {
  const suri::Stream stream;
  suri::Stopwatch watch{suri::autostart, stream};
  suri::Buffer<int> numbers{stream, host.size()};
  suri::HostBuffer<float, 2> cells{{3, 4}};
  const std::vector<int, suri::PinnedAllocator<int>> pinned(3);
  suri::copy(stream, host, numbers);
  suri::capture(stream, [&] { suri::for_each(stream, cells.extents(), Values{}, cells); }).launch(stream);
  suri::launch(stream, suri::Grid{2}.with_shared<int>(1), Phases{}, numbers);
  suri::launch(stream, suri::Grid{2, 96}, Phases{}, numbers);
  suri::inclusive_scan(stream, cells, cells);
  stream.enqueue([] {});
  stream.on_completion([](const std::exception_ptr& /*error*/) {});
  stream.wait_event(stream.record_event());
  SURI_CHECK(ncclSuccess);
  SURI_CHECK(suri::Faulty<>::set_device(0));
  cells(0, 0) = static_cast<float>(watch.bandwidth<int>(numbers.size()));
  return suri::transform_reduce(stream, suri::indices(cells.extents()), 0.F, suri::plus, Values{}, cells)
      .get();
}

#if defined(SURI_TEST_DLPACK)
DLManagedTensor* use_dlpack(suri::StreamRef<> stream, DLManagedTensorVersioned* tensor) {
  auto imported = suri::from_dlpack<std::array<suri::Half, 2>, 2, suri::ColumnMajor>(stream, tensor);
  suri::dlpack_hand_over(stream);
  return suri::to_dlpack<DLManagedTensor>(stream, imported, suri::dlpack_stream(stream));
}
#endif

void use_layouts(suri::StreamRef<> stream, View<float, 2> rows,
                 View<const float, 2, suri::ColumnMajor> columns) {
  suri::for_each(stream, suri::interior(9), Reshape{}, rows);
  suri::for_each(stream, suri::count_in(suri::view_as<int>(rows.flat(), 0, 1)), Reshape{}, rows);
  suri::transform(stream, columns.stepped({1, -1}), rows, IsPositive{},
                  suri::Options{}.unroll<1>().tile({4, 64U}));
  suri::reduce(stream, columns, suri::into(rows.slice(0, 0)));
}
