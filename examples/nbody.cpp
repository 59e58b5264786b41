#include "nbody.hpp"

#include "example.hpp"

int main() {
  return run_example("n-body", [](suri::StreamRef<> stream) {
    constexpr int count = 700;
    const std::vector<float> numbers = random_floats(suri::Index{4} * count);
    std::vector<Body> bodies;
    for (int i = 0; i < 4 * count; i += 4)
      bodies.push_back({numbers[i], numbers[i + 1], numbers[i + 2], numbers[i + 3]});
    suri::Buffer<Body> on_device{stream, count};
    suri::HostBuffer<float, 2> accelerations{{3, count}};
    suri::copy(stream, bodies, on_device);
    gravity(stream, on_device, accelerations);
    stream.synchronize();

    double error = 0;
    double size = 0;
    for (int i = 0; i < count; ++i) {
      double expected[3]{};
      for (const Body& source : bodies) {
        const double to[3]{source.x - bodies[i].x, source.y - bodies[i].y, source.z - bodies[i].z};
        const double distance = std::sqrt(to[0] * to[0] + to[1] * to[1] + to[2] * to[2] + softening);
        for (int axis = 0; axis < 3; ++axis)
          expected[axis] += source.mass * to[axis] / (distance * distance * distance);
      }
      for (int axis = 0; axis < 3; ++axis) {
        error += std::abs(accelerations(axis, i) - expected[axis]);
        size += std::abs(expected[axis]);
      }
    }
    return error < 1e-5 * size;
  });
}
