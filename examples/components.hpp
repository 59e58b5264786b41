// Connected-component labelling, one image for each block. Each lit pixel takes the least label among
// its neighbours, until no thread changes one.
#pragma once

#include <suri/suri.hpp>

struct Components {
  using Index = suri::Index;
  using Label = std::int16_t;
  static constexpr int edge = 64;
  /// Of pixels that are not lit. A component's label is the number of its first pixel.
  static constexpr Label dark = INT16_MAX;
  /// With a dark border.
  using Plane = Label[edge + 2][edge + 2];

  /// Returns whether the label of the pixel, counted within the border, has changed.
  SURI_FN static bool spread(const Plane& from, Plane& to, Index y, Index x) {
    const Label own = from[y + 1][x + 1];
    const Label least = suri::min(suri::min(from[y][x + 1], from[y + 2][x + 1]),
                                  suri::min(from[y + 1][x], from[y + 1][x + 2]));
    const Label label = own == dark ? dark : suri::min(own, least);
    to[y + 1][x + 1] = label;
    return label != own;
  }

  SURI_FN void operator()(suri::Block<>& block, suri::View<const std::uint8_t, 3> images,
                          suri::View<Label, 3> labels) const {
    const auto image = images[block.index()];
    const auto result = labels[block.index()];
    block.shared<Plane[2]>([&](Plane* planes) {
      block.each({edge + 2, edge + 2}, [&](Index y, Index x) { planes[0][y][x] = planes[1][y][x] = dark; });
      block.each({edge, edge}, [&](Index y, Index x) {
        planes[0][y + 1][x + 1] = image(y, x) != 0 ? static_cast<Label>(y * edge + x) : dark;
      });
      int now = 0;
      while (block.any({edge, edge},
                       [&](Index y, Index x) { return spread(planes[now], planes[1 - now], y, x); }))
        now = 1 - now;
      block.each_unsynced({edge, edge}, [&](Index y, Index x) { result(y, x) = planes[now][y + 1][x + 1]; });
    });
  }
};

inline void label_components(suri::StreamRef<> stream, suri::View<const std::uint8_t, 3> images,
                             suri::View<Components::Label, 3> labels) {
  suri::launch(stream, suri::Grid{images.extent(0)}, Components{}, images, labels);
}
