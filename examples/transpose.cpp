#include "transpose.hpp"

#include "example.hpp"

int main() {
  return run_example("transpose", [](suri::StreamRef<> stream) {
    constexpr int height = 1000;
    constexpr int width = 1541;
    const std::vector<float> matrix = random_floats(suri::Index{height} * width);
    suri::Buffer<float, 2> in{stream, {height, width}};
    suri::Buffer<float, 2> out{stream, {width, height}};
    suri::copy(stream, matrix, in);
    transpose(stream, in, out);
    std::vector<float> result(matrix.size());
    suri::copy(stream, out, result);

    std::vector<float> expected(matrix.size());
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) expected[x * height + y] = matrix[y * width + x];
    }
    return result == expected;
  });
}
