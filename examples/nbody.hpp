// The gravity of all bodies on each, with the sources passed through shared memory in tiles.
#pragma once

#include <suri/suri.hpp>

struct alignas(16) Body {
  float x, y, z, mass;
};

inline constexpr float softening = 1e-3F;

/// Adds the pull of `source` on a body at (x, y, z).
SURI_FN inline void add_pull(const Body& source, float x, float y, float z, float& ax, float& ay, float& az) {
  const float dx = source.x - x;
  const float dy = source.y - y;
  const float dz = source.z - z;
  const float inverse = suri::rsqrt(dx * dx + dy * dy + dz * dz + softening);
  const float strength = source.mass * inverse * inverse * inverse;
  ax += dx * strength;
  ay += dy * strength;
  az += dz * strength;
}

struct Gravity {
  using Index = suri::Index;
  static constexpr int threads = suri::default_threads;

  SURI_FN void operator()(suri::Block<>& block, suri::View<const Body> bodies,
                          suri::View<float, 2> accelerations) const {
    const Index first = block.index() * threads;
    // One value for each component, which a CPU keeps as arrays that it can vectorise over.
    auto x = block.per_thread<float>();
    auto y = block.per_thread<float>();
    auto z = block.per_thread<float>();
    auto ax = block.per_thread(0.F);
    auto ay = block.per_thread(0.F);
    auto az = block.per_thread(0.F);
    const auto body_or_none = [&](Index i) { return i < bodies.size() ? bodies[i] : Body{}; };
    block.each_unsynced(
        threads,
        [&](int i, float& own_x, float& own_y, float& own_z) {
          const Body body = body_or_none(first + i);
          own_x = body.x;
          own_y = body.y;
          own_z = body.z;
        },
        x, y, z);

    block.shared<Body[threads]>([&](Body* tile) {
      for (Index start = 0; start < bodies.size(); start += threads) {
        block.each_thread([&](int i) { tile[i] = body_or_none(start + i); });
        for (int j = 0; j < threads; ++j) {
          const Body source = tile[j];
          block.each_unsynced(
              threads, [&](int /*i*/, auto&... own) { add_pull(source, own...); }, x, y, z, ax, ay, az);
        }
        block.sync();
      }
    });

    block.each_unsynced(
        suri::min<Index>(threads, bodies.size() - first),
        [&](Index i, float own_x, float own_y, float own_z) {
          accelerations(0, first + i) = own_x;
          accelerations(1, first + i) = own_y;
          accelerations(2, first + i) = own_z;
        },
        ax, ay, az);
  }
};

/// `accelerations` has a row for each of x, y and z.
inline void gravity(suri::StreamRef<> stream, suri::View<const Body> bodies,
                    suri::View<float, 2> accelerations) {
  suri::launch(stream, suri::Grid{suri::divide_up(bodies.size(), Gravity::threads)}, Gravity{}, bodies,
               accelerations);
}
