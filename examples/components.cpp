#include "components.hpp"

#include "example.hpp"

constexpr int edge = Components::edge;
using Label = Components::Label;

/// The reference: a flood from each lit pixel that has no label yet.
void flood(const std::uint8_t* image, Label* labels) {
  for (int first = 0; first < edge * edge; ++first) {
    for (std::vector<int> open{first}; !open.empty();) {
      const int pixel = open.back();
      open.pop_back();
      if (image[pixel] == 0 || labels[pixel] != Components::dark) continue;
      labels[pixel] = static_cast<Label>(first);
      if (pixel % edge > 0) open.push_back(pixel - 1);
      if (pixel % edge < edge - 1) open.push_back(pixel + 1);
      if (pixel / edge > 0) open.push_back(pixel - edge);
      if (pixel / edge < edge - 1) open.push_back(pixel + edge);
    }
  }
}

int main() {
  return run_example("connected components", [](suri::StreamRef<> stream) {
    constexpr suri::Index count = 8;
    std::vector<std::uint8_t> pixels;
    for (const float value : random_floats(count * edge * edge)) pixels.push_back(value < 0.58F ? 1 : 0);
    suri::Buffer<std::uint8_t, 3> images{stream, {count, edge, edge}};
    suri::Buffer<Label, 3> labels{stream, images.extents()};
    suri::copy(stream, pixels, images);
    label_components(stream, images, labels);
    std::vector<Label> result(pixels.size());
    suri::copy(stream, labels, result);

    std::vector<Label> expected(pixels.size(), Components::dark);
    for (suri::Index image = 0; image < count; ++image)
      flood(&pixels[image * edge * edge], &expected[image * edge * edge]);
    return result == expected;
  });
}
