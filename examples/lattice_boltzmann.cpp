// Poiseuille flow between two walls, whose profile is a parabola.
// usage: lattice_boltzmann [cells between the walls = 20]
#include "lattice_boltzmann.hpp"

#include <cstdlib>

#include "example.hpp"

namespace {

using suri::ColumnMajor;
using suri::Index;

Index width = 20;

bool poiseuille(suri::StreamRef<> stream) {
  // Each side has a wall cell, and a ghost cell behind it.
  const Index nx = width + 4;
  const Index ny = 5;
  const Index nz = 6;
  suri::Buffer<float, 3, ColumnMajor> solid{stream, {nx, ny, nz}};
  suri::fill(stream, solid, 1);
  suri::fill(stream, solid.subview({2, 0, 0}, {width, ny, nz}), 0);
  suri::Buffer<float, 4, ColumnMajor> now{stream, {nx, ny, nz, lbm::directions}};
  suri::Buffer<float, 4, ColumnMajor> next{stream, now.extents()};
  lbm::set_at_rest(stream, now);
  lbm::set_at_rest(stream, next);

  constexpr float peak = 0.05F;
  const auto gap = static_cast<float>(width);
  const float force = 8 * lbm::viscosity * peak / (gap * gap);
  // The slowest disturbance decays by e in 0.7 width^2 steps, and the walls hold each population for a step.
  const Index steps = 8 * width * width;
  for (Index i = 0; i < steps; ++i) {
    lbm::step(stream, now, solid, next, force);
    std::swap(now, next);
  }

  // A copy changes the layout, so the host has each cell's populations side by side.
  suri::HostBuffer<float, 4> cells{now.extents()};
  suri::copy(stream, now, cells);
  stream.synchronize();
  float error = 0;
  for (Index cell = 0; cell < width * ny * nz; ++cell) {
    const Index x = cell % width;
    const suri::View<float> populations = cells[x + 2][cell / width % ny][cell / width / ny];
    float density = 0;
    float momentum = 0;
    for (int q = 0; q < lbm::directions; ++q) {
      density += populations[q];
      momentum = lbm::add(momentum, lbm::velocities[q][2], populations[q]);
    }
    // The populations are those after the collision, which has added all of this step's force.
    const float velocity = (momentum - force / 2) / density;
    const float across = (static_cast<float>(x) + 0.5F) / gap;
    error = suri::maximum(error, std::abs(velocity / peak - 4 * across * (1 - across)));
  }
  std::printf("after %ld steps, the profile is within %.1e of the parabola's peak\n", steps, error);
  return error < 1e-3F;
}

}  // namespace

int main(int count, char** arguments) {
  if (count > 1) width = std::max(1L, std::strtol(arguments[1], nullptr, 10));
  return run_example("lattice Boltzmann", poiseuille);
}
