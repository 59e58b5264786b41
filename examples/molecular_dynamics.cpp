// Melts a Lennard-Jones crystal, as LAMMPS's benchmark does: velocity Verlet with cell and neighbour lists.
// It checks the lattice's energy against LAMMPS's, and that the total energy is conserved.
//
// usage: molecular_dynamics [unit cells along an edge = 20] [steps = 100]
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <suri/algorithm/gather.hpp>
#include <suri/algorithm/group_by_key.hpp>
#include <suri/kernel/random.hpp>
#include <suri/suri.hpp>

using suri::Buffer;
using suri::Index;
using suri::View;

constexpr double density = 0.8442;
constexpr double temperature = 1.44;
constexpr double cutoff = 2.5;
constexpr double skin = 0.3;
constexpr double reach = cutoff + skin;
constexpr double time_step = 0.005;
constexpr double lammps_lattice_energy = -6.7733681;

struct Vector {
  SURI_FN Vector operator*(double factor) const { return {x * factor, y * factor, z * factor}; }
  SURI_FN void operator+=(const Vector& other) { x += other.x, y += other.y, z += other.z; }
  [[nodiscard]] SURI_FN double squared() const { return x * x + y * y + z * z; }

  double x, y, z;
};

/// Counts 2^32 ticks along each edge of the periodic box, so that wrapping around is free.
struct alignas(16) Position {
  std::uint32_t x, y, z;
};

struct Box {
  /// To `a` from the nearest image of `b`.
  [[nodiscard]] SURI_FN Vector between(Position b, Position a) const {
    const auto length = [](std::uint32_t ticks) { return static_cast<double>(static_cast<int>(ticks)); };
    return Vector{length(a.x - b.x), length(a.y - b.y), length(a.z - b.z)} * tick;
  }
  [[nodiscard]] SURI_FN Position moved(Position from, const Vector& by) const {
    const Vector ticks = by * (1 / tick);
    const auto rounded = [](double value) { return static_cast<std::uint32_t>(std::llrint(value)); };
    return {from.x + rounded(ticks.x), from.y + rounded(ticks.y), from.z + rounded(ticks.z)};
  }
  /// The cell that lies so many cells from the position's own.
  [[nodiscard]] SURI_FN int cell_near(Position at, int dx = 0, int dy = 0, int dz = 0) const {
    const auto along = [&](std::uint32_t ticks, int step) {
      const int cell = static_cast<int>(Index{ticks} * cells >> 32) + step;
      return cell < 0 ? cells - 1 : cell == cells ? 0 : cell;
    };
    return (along(at.z, dz) * cells + along(at.y, dy)) * cells + along(at.x, dx);
  }

  double tick;
  /// Along an edge. A cell is at least as wide as the lists' reach.
  int cells;
};

/// A row for each atom, in the layout that the backend reads fastest.
template <class T>
using Table = View<T, 2, suri::BackendLayout>;

SURI_FN double pair_energy(double squared_distance) {
  const double r6 = 1 / (squared_distance * squared_distance * squared_distance);
  return 4 * r6 * (r6 - 1);
}

struct Simulation {
  /// Puts the atoms on an fcc lattice, with random velocities that add up to zero.
  void start(int size) {
    const double spacing = std::cbrt(4 / density);
    periodic_box = {size * spacing / 0x1p32, static_cast<int>(size * spacing / reach)};
    const auto place = [size, spacing] SURI_FN(Index i, const Box& box, View<Position> x, View<Vector> v) {
      const auto along = [&](Index cell, bool is_centred) {
        return spacing * (static_cast<double>(cell % size) + (is_centred ? 0.5 : 0));
      };
      const Index cell = i / 4;
      x[i] = box.moved({}, {along(cell, i % 4 % 3 != 0), along(cell / size, i % 2 == 1),
                            along(cell / size / size, i % 4 >= 2)});
      suri::Philox random(1, i / 2);
      v[i] =
          Vector{random.uniform() - 0.5, random.uniform() - 0.5, random.uniform() - 0.5} * (i % 2 ? 1 : -1);
    };
    suri::for_each(stream, atoms, place, periodic_box, positions, velocities);
    const double scale = std::sqrt(1.5 * temperature / kinetic_energy());
    suri::transform(stream, velocities, velocities, [scale] SURI_FN(Vector v) { return v * scale; });
    list_neighbours();
    compute_forces(0);
  }

  /// Puts the atoms of each cell side by side, and returns where each cell begins.
  Buffer<int> sort_by_cell() {
    const Box box = periodic_box;
    Buffer<int> cells{stream, atoms};
    Buffer<int> offsets{stream, box.cells * box.cells * box.cells + 1};
    Buffer<int> members{stream, atoms};
    Buffer<Vector> sorted_velocities{stream, atoms};
    suri::transform(stream, positions, cells, [box] SURI_FN(Position at) { return box.cell_near(at); });
    suri::group_by_key(stream, cells, offsets, members);
    suri::gather(stream, members, positions, listed_positions);
    suri::gather(stream, members, velocities, sorted_velocities);
    suri::copy(stream, listed_positions, positions);
    velocities = std::move(sorted_velocities);
    return offsets;
  }

  /// A row that is full goes on counting. The table then grows, and is filled again.
  void list_neighbours() {
    const auto search = [] SURI_FN(Index i, const Box& box, View<const Position> x, View<const int> offsets,
                                   Table<int> table, View<int> found) {
      const Position own = x[i];
      int count = 0;
      for (int k = 0; k < 27; ++k) {
        const int cell = box.cell_near(own, k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1);
        for (int first = offsets[cell], end = offsets[cell + 1]; first < end; first += 32) {
          // A bit for each atom in reach, so that the loop over all of them has no branch.
          std::uint32_t in_reach = 0;
          for (int j = suri::min(first + 32, end) - 1; j >= first; --j)
            in_reach = 2 * in_reach + (box.between(x[j], own).squared() < reach * reach);
          for (; in_reach != 0; in_reach &= in_reach - 1) {
            const int j = first + suri::countr_zero(in_reach);
            if (j == i) continue;
            if (count < table.extent(1)) table(i, count) = j;
            ++count;
          }
        }
      }
      found[i] = count;
    };
    const Buffer<int> offsets = sort_by_cell();
    while (true) {
      suri::for_each(stream, atoms, search, periodic_box, positions, offsets, neighbours, counts);
      const int most = suri::reduce(stream, counts, 0, suri::maximum).get();
      if (most <= neighbours.extent(1)) break;
      neighbours = {stream, {atoms, most + most / 8}};
    }
    ++lists;
  }

  /// Also lets the new forces act on the velocities for that long.
  void compute_forces(double time) {
    const auto add_up = [time]
        SURI_FN(Index i, const Box& box, View<const Position> x, Table<const int> table,
                View<const int> found, View<Vector> f, View<Vector> v) {
          const Position own = x[i];
          Vector force{};
          for (int k = 0, count = found[i]; k < count; ++k) {
            const Vector apart = box.between(x[table(i, k)], own);
            // Inverse powers of the distance, or zero beyond the cutoff, where a CPU would mispredict a
            // branch.
            const double r2 = 1 / apart.squared() * (apart.squared() < cutoff * cutoff);
            const double r6 = r2 * r2 * r2;
            force += apart * (r2 * r6 * (48 * r6 - 24));
          }
          f[i] = force;
          v[i] += force * time;
        };
    suri::for_each(stream, atoms, add_up, periodic_box, positions, neighbours, counts, forces, velocities);
  }

  void step() {
    const auto advance = [] SURI_FN(Index i, const Box& box, View<Position> x, View<Vector> v,
                                    View<const Vector> f, View<const Position> listed) {
      v[i] += f[i] * (time_step / 2);
      x[i] = box.moved(x[i], v[i] * time_step);
      return box.between(listed[i], x[i]).squared();
    };
    auto farthest = suri::transform_reduce(stream, suri::indices(atoms), 0.0, suri::maximum, advance,
                                           periodic_box, positions, velocities, forces, listed_positions);
    if (std::sqrt(farthest.get()) > skin / 2) list_neighbours();
    compute_forces(time_step / 2);
  }

  /// Per atom, with `shift` taken from each pair within the cutoff.
  double potential_energy(double shift) {
    const auto energy = [shift] SURI_FN(Index i, const Box& box, View<const Position> x,
                                        Table<const int> table, View<const int> found) {
      double sum = 0;
      for (int k = 0; k < found[i]; ++k) {
        const double squared = box.between(x[table(i, k)], x[i]).squared();
        if (squared < cutoff * cutoff) sum += (pair_energy(squared) - shift) / 2;
      }
      return sum;
    };
    auto total = suri::transform_reduce(stream, suri::indices(atoms), 0.0, suri::plus, energy, periodic_box,
                                        positions, neighbours, counts);
    return total.get() / atoms;
  }

  double kinetic_energy() {
    const auto energy = [] SURI_FN(Vector v) { return v.squared() / 2; };
    return suri::transform_reduce(stream, velocities, 0.0, suri::plus, energy).get() / atoms;
  }

  /// Only a potential that is zero at the cutoff conserves it.
  double total_energy() { return kinetic_energy() + potential_energy(pair_energy(cutoff * cutoff)); }

  suri::StreamRef<> stream;
  int atoms;
  Box periodic_box{};
  int lists = 0;
  Buffer<Position> positions{stream, atoms};
  Buffer<Position> listed_positions{stream, atoms};
  Buffer<Vector> velocities{stream, atoms};
  Buffer<Vector> forces{stream, atoms};
  Buffer<int, 2, suri::BackendLayout> neighbours{stream, {atoms, 0}};
  Buffer<int> counts{stream, atoms};
};

bool melt(int size, int steps) {
  const suri::Stream stream;
  Simulation simulation{stream, 4 * size * size * size};
  simulation.start(size);
  const double lattice_energy = simulation.potential_energy(0);
  const double first_energy = simulation.total_energy();

  suri::Stopwatch watch{suri::autostart, stream};
  for (int i = 0; i < steps; ++i) simulation.step();
  watch.stop();

  const int lists = simulation.lists;
  const double last_energy = simulation.total_energy();
  const double drift = last_energy - first_energy;
  simulation.list_neighbours();
  const bool misses_no_pair = std::abs(simulation.total_energy() - last_energy) < 1e-12;
  // The steps' own error peaks at the first collisions. A force that is 1% off drifts by 1e-2.
  const bool is_right =
      std::abs(lattice_energy - lammps_lattice_energy) < 1e-7 && std::abs(drift) < 2e-3 && misses_no_pair;
  std::printf("%s: %d atoms, %d steps, %d lists, %.3g atom-steps a second\n",
              stream.device().properties().name, simulation.atoms, steps, lists,
              1.0 * simulation.atoms * steps / std::chrono::duration<double>{watch.elapsed()}.count());
  std::printf("lattice energy %.7f, last temperature %.3f, energy drift %.1e per atom: %s\n", lattice_energy,
              simulation.kinetic_energy() / 1.5, drift, is_right ? "right" : "WRONG");
  return is_right;
}

int main(int argc, char** argv) try {
  const int size = argc > 1 ? std::stoi(argv[1]) : 20;
  const int steps = argc > 2 ? std::stoi(argv[2]) : 100;
  // A smaller box has fewer than three cells along an edge, and a larger one too many atoms for an int.
  if (size < 6 || size > 800 || steps < 1)
    throw std::invalid_argument{"the size must be from 6 to 800, and the steps 1 or more"};
  return melt(size, steps) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "molecular_dynamics: %s\n", error.what());
  return 1;
}
