// The lattice-Boltzmann example beside hand-written steps in both layouts, which share its collision.
#include "lattice_boltzmann.hpp"

#include "kernel/inputs.hpp"
#include "support/parallel_region.hpp"

namespace {

using bench::Index;
using lbm::directions;

constexpr float force = 1e-4F;

struct Lattice {
  int nx, ny, nz;
};

/// A structure of arrays has the direction slowest, and an array of structures has it fastest.
template <bool IsSoa>
SURI_FN SURI_INLINE void update_cell(const float* __restrict__ from, const float* __restrict__ solid,
                                     float* __restrict__ to, Lattice n, int x, int y, int z) {
  const int cells = n.nx * n.ny * n.nz;
  const auto place = [&](int cell, int q) { return IsSoa ? q * cells + cell : cell * directions + q; };
  float in[directions];
  float out[directions];
  SURI_UNROLL_BY(19)
  for (int q = 0; q < directions; ++q) {
    const int* c = lbm::velocities[q];
    in[q] = from[place((lbm::upstream(z, c[2], n.nz) * n.ny + lbm::upstream(y, c[1], n.ny)) * n.nx + x - c[0],
                       q)];
  }
  const int cell = (z * n.ny + y) * n.nx + x;
  lbm::collide(in, out, solid[cell], force);
  SURI_UNROLL_BY(19)
  for (int q = 0; q < directions; ++q) to[place(cell, q)] = out[q];
}

#if SURI_HAS_GPU

constexpr int block_width = 128;

template <bool IsSoa>
__global__ void __launch_bounds__(block_width)
    step_kernel(const float* __restrict__ from, const float* __restrict__ solid, float* __restrict__ to,
                Lattice n) {
  const auto x = static_cast<int>(blockIdx.x * block_width + threadIdx.x);
  if (x >= 1 && x < n.nx - 1) update_cell<IsSoa>(from, solid, to, n, x, blockIdx.y, blockIdx.z);
}

template <bool IsSoa>
void step_by_hand(const suri::Stream<>& stream, const float* from, const float* solid, float* to, Lattice n) {
  const dim3 blocks(suri::divide_up(n.nx, block_width), n.ny, n.nz);
  step_kernel<IsSoa><<<blocks, block_width, 0, stream.get()>>>(from, solid, to, n);
}

#else

template <bool IsSoa>
void step_by_hand(const suri::Stream<>& /*stream*/, const float* from, const float* solid, float* to,
                  Lattice n) {
  bench::parallel_region([=]() SURI_INLINE_LAMBDA {
#pragma omp for collapse(2) schedule(static) nowait
    for (int z = 0; z < n.nz; ++z) {
      for (int y = 0; y < n.ny; ++y) {
        // With `omp simd`, GCC would keep the cell's arrays in memory.
        SURI_INDEPENDENT_LOOP
        for (int x = 1; x < n.nx - 1; ++x) update_cell<IsSoa>(from, solid, to, n, x, y, z);
      }
    }
  });
}

#endif

struct NearOne {
  SURI_FN float operator()(std::uint32_t bits) const {
    return (0.9F + 0.2F * suri::to_unit_float(bits)) / directions;
  }
};

template <bool IsSoa>
void compare_layout(Lattice n) {
  const suri::Extents<4> extents{n.nx, n.ny, n.nz, directions};
  const std::string name = std::string{"lattice-boltzmann/"} + (IsSoa ? "soa/" : "aos/") +
                           bench::shape_name(suri::Extents{n.nx, n.ny, n.nz});
  bench::compare(name, bench::rate_at_least(0.95), [=](bench::Trial& trial) {
    const suri::Stream stream;
    const auto numbers = bench::random_buffer<float, 1>(stream, extents.product(), NearOne{});
    const lbm::Field<const float, 4> from{numbers.data(), extents};
    suri::Buffer<float, 3, suri::ColumnMajor> solid{stream, {n.nx, n.ny, n.nz}};
    suri::Buffer<float, 4, suri::ColumnMajor> to{stream, extents};
    suri::Buffer<float, 4> hand_from{
        stream, IsSoa ? to.view().transposed().extents() : suri::Extents{n.nz, n.ny, n.nx, directions}};
    suri::Buffer<float, 4> hand_to{stream, hand_from.extents()};
    const suri::Extents<4> axes = IsSoa ? suri::Extents{3, 2, 1, 0} : suri::Extents{2, 1, 0, 3};
    suri::copy(stream, from.permuted(axes), hand_from);
    suri::fill(stream, solid, 0);
    suri::fill(stream, solid.view().slice<0>(1), 1);
    suri::fill(stream, to, 0);
    suri::fill(stream, hand_to, 0);
    stream.synchronize();
    trial.run(
        {.baseline = [&] { step_by_hand<IsSoa>(stream, hand_from.data(), solid.data(), hand_to.data(), n); },
         .suri = [&] { lbm::step(stream, from, solid, to, force); },
         .synchronize = [&] { stream.synchronize(); },
         .bytes = solid.size() * (2 * directions + 1) * Index{sizeof(float)}});
    suri::copy(stream, to.view().permuted(axes), hand_from);
    bench::require_same(stream, hand_from, hand_to, 1e-6);
  });
}

const bench::Suite suite{[] {
  for (const Lattice n : {Lattice{100, 90, 80}, {256, 150, 130}, {203, 211, 197}}) {
    compare_layout<true>(n);
    compare_layout<false>(n);
  }
}};

}  // namespace
