// Stencils in both layouts, beside a hand-written kernel that is tuned for each shape.
#include <array>

#include "kernel/inputs.hpp"

namespace {

using bench::Index;
using suri::View;

struct Laplace {
  template <class Layout>
  SURI_FN void operator()(Index i, Index j, View<const float, 2, Layout> u, View<float, 2, Layout> to) const {
    to(i, j) = u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4 * u(i, j);
  }
  template <class Layout>
  SURI_FN void operator()(Index i, Index j, Index k, View<const float, 3, Layout> u,
                          View<float, 3, Layout> to) const {
    to(i, j, k) = u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) +
                  u(i, j, k + 1) - 6 * u(i, j, k);
  }
};

/// Each thread takes `Rows` rows, and keeps its column in registers. Warps start at multiples of 32.
template <int Rank, int Rows>
__global__ void __launch_bounds__(256)
    laplace_kernel(const float* __restrict__ u, float* __restrict__ to, int nx, int ny) {
  const auto x = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const auto y = 1 + static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y) * Rows;
  if (x < 1 || x >= nx - 1) return;
  const int plane = nx * ny;
  const int first = (Rank == 3 ? static_cast<int>(blockIdx.z + 1) * plane : 0) + y * nx + x;
  const auto update = [&](int i) {
    const float around = u[i - nx] + u[i + nx] + u[i - 1] + u[i + 1];
    to[i] = Rank == 3 ? around + u[i - plane] + u[i + plane] - 6 * u[i] : around - 4 * u[i];
  };
  if (y + Rows < ny) {
#pragma unroll
    for (int k = 0; k < Rows; ++k) update(first + k * nx);
  } else {
    for (int k = 0; y + k < ny - 1; ++k) update(first + k * nx);
  }
}

/// The fastest of several unrollings and blocks. `extents` are row-major.
template <int Rank>
std::function<void()> tuned(const suri::Stream<>& stream, const float* u, float* to,
                            suri::Extents<Rank> extents) {
  const auto nx = static_cast<int>(extents[Rank - 1]);
  const auto ny = static_cast<int>(extents[Rank - 2]);
  const std::array kernels{laplace_kernel<Rank, 1>, laplace_kernel<Rank, 2>, laplace_kernel<Rank, 4>,
                           laplace_kernel<Rank, 8>};
  std::function<void()> best;
  double least = 1e9;
  for (int doublings = 0; doublings < std::ssize(kernels); ++doublings) {
    for (const dim3 threads : {dim3{32, 8}, dim3{64, 4}, dim3{128, 1}, dim3{128, 2}, dim3{256, 1}}) {
      const dim3 blocks(suri::divide_up(nx, threads.x), suri::divide_up(ny - 2, threads.y << doublings),
                        Rank == 3 ? extents[0] - 2 : 1);
      const auto kernel = kernels[doublings];
      const auto launch = [=, &stream] { kernel<<<blocks, threads, 0, stream.get()>>>(u, to, nx, ny); };
      launch();
      stream.synchronize();
      const double seconds = bench::seconds_of([&] {
        for (int i = 0; i < 10; ++i) launch();
        stream.synchronize();
      });
      if (seconds < least) best = launch;
      least = std::min(least, seconds);
    }
  }
  return best;
}

template <class Layout, int Rank>
void compare_stencil(const std::string& layout, suri::Extents<Rank> rows) {
  bench::compare("stencil/" + layout + '/' + bench::shape_name(rows), bench::rate_at_least(0.95),
                 [=](bench::Trial& trial) {
                   const suri::Stream stream;
                   const auto u = bench::random_buffer<float, Rank>(stream, rows, bench::Digit{});
                   auto by_hand = bench::random_buffer<float, Rank>(stream, rows, bench::Digit{});
                   auto to = bench::random_buffer<float, Rank>(stream, rows, bench::Digit{});
                   const auto in_layout = [](auto view) {
                     if constexpr (std::is_same_v<Layout, suri::RowMajor>) {
                       return view;
                     } else {
                       return view.transposed();
                     }
                   };
                   const auto from = in_layout(u.view());
                   trial.run({.baseline = tuned(stream, u.data(), by_hand.data(), rows),
                              .suri =
                                  [&] {
                                    suri::for_each(stream, suri::interior(from.extents()), Laplace{}, from,
                                                   in_layout(to.view()));
                                  },
                              .synchronize = [&] { stream.synchronize(); },
                              .bytes = 8 * u.size()});
                   bench::require_same(stream, to, by_hand);
                 });
}

template <int Rank>
void compare_stencils(suri::Extents<Rank> rows) {
  compare_stencil<suri::RowMajor>("row-major", rows);
  compare_stencil<suri::ColumnMajor>("column-major", rows);
}

const bench::Suite suite{[] {
  for (const auto rows : {suri::Extents{8192, 8192}, {5003, 6007}, {1500, 1700}}) compare_stencils(rows);
  for (const auto rows : {suri::Extents{512, 512, 512}, {400, 400, 400}, {301, 257, 333}, {130, 130, 130}})
    compare_stencils(rows);
}};

}  // namespace
