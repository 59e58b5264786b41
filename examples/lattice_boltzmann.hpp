// A D3Q19 lattice-Boltzmann fluid with BGK collisions, pushed along z by a body force. It is periodic in y
// and z, and has one layer of ghost cells at each end of x.
#pragma once

#include <suri/suri.hpp>

namespace lbm {

using suri::Index;

/// Indexed as in Fortran: (x, y, z, direction), with x fastest.
template <class T, int Rank>
using Field = suri::View<T, Rank, suri::ColumnMajor>;

inline constexpr int directions = 19;

/// After the first, opposite directions are neighbours.
SURI_CONSTANT int velocities[directions][3] = {{0, 0, 0},  {1, 0, 0},   {-1, 0, 0},  {0, 1, 0},   {0, -1, 0},
                                               {0, 0, 1},  {0, 0, -1},  {1, 1, 0},   {-1, -1, 0}, {1, -1, 0},
                                               {-1, 1, 0}, {1, 0, 1},   {-1, 0, -1}, {1, 0, -1},  {-1, 0, 1},
                                               {0, 1, 1},  {0, -1, -1}, {0, 1, -1},  {0, -1, 1}};

SURI_FN constexpr float weight(int q) { return q == 0 ? 1.F / 3 : q <= 6 ? 1.F / 18 : 1.F / 36; }
SURI_FN constexpr int opposite(int q) { return q == 0 ? 0 : q + (q % 2 == 1 ? 1 : -1); }

/// Adds `sign * value`, for a sign of -1, 0 or 1. A compiler may not drop a product with 0.
SURI_FN constexpr float add(float sum, int sign, float value) {
  return sign > 0 ? sum + value : sign < 0 ? sum - value : sum;
}

/// The relaxation time with which bounce-back puts a wall exactly halfway between two cells.
inline constexpr float tau = 0.9330127F;
inline constexpr float viscosity = (tau - 0.5F) / 3;

/// Where `solid` is 1, the populations bounce back instead.
SURI_FN SURI_INLINE void collide(const float (&in)[directions], float (&out)[directions], float solid,
                                 float force) {
  float density = -0.F;
  float u[3] = {-0.F, -0.F, -0.F};
  SURI_UNROLL_BY(19)
  for (int q = 0; q < directions; ++q) {
    density += in[q];
    for (int d = 0; d < 3; ++d) u[d] = add(u[d], velocities[q][d], in[q]);
  }
  const float inverse = 1 / density;
  for (float& part : u) part *= inverse;
  const float at_rest = 1 - 1.5F * (u[0] * u[0] + u[1] * u[1] + u[2] * u[2]);
  SURI_UNROLL_BY(19)
  for (int q = 0; q < directions; ++q) {
    float along = -0.F;
    for (int d = 0; d < 3; ++d) along = add(along, velocities[q][d], u[d]);
    const float equilibrium = weight(q) * density * (at_rest + along * (3 + 4.5F * along));
    const float fluid =
        add(in[q] + (equilibrium - in[q]) * (1 / tau), velocities[q][2], 3 * weight(q) * force);
    out[q] = fluid + solid * (in[opposite(q)] - fluid);
  }
}

/// The cell that a population comes from along a periodic axis.
template <class Int>
SURI_FN constexpr Int upstream(Int i, int velocity, Int extent) {
  return velocity > 0 ? (i == 0 ? extent : i) - 1 : velocity < 0 ? (i + 1 == extent ? 0 : i + 1) : i;
}

struct StreamAndCollide {
  SURI_FN void operator()(Index x, Index y, Index z, Field<const float, 4> from, Field<const float, 3> solid,
                          Field<float, 4> to) const {
    float in[directions];
    float out[directions];
    SURI_UNROLL_BY(19)
    for (int q = 0; q < directions; ++q) {
      const int* c = velocities[q];
      in[q] = from(x - c[0], upstream(y, c[1], from.extent(1)), upstream(z, c[2], from.extent(2)), q);
    }
    collide(in, out, solid(x, y, z), force);
    SURI_UNROLL_BY(19)
    for (int q = 0; q < directions; ++q) to(x, y, z, q) = out[q];
  }

  float force;
};

inline void step(suri::StreamRef<> stream, Field<const float, 4> from, Field<const float, 3> solid,
                 Field<float, 4> to, float force) {
  const suri::Bounds<3> cells{{1, 0, 0}, {solid.extent(0) - 1, solid.extent(1), solid.extent(2)}};
  suri::for_each(stream, cells, StreamAndCollide{force}, from, solid, to);
}

/// Density 1, and no velocity.
inline void set_at_rest(suri::StreamRef<> stream, Field<float, 4> populations) {
  for (int q = 0; q < directions; ++q) suri::fill(stream, populations.slice<3>(q), weight(q));
}

}  // namespace lbm
