// Solves the heat equation on the unit square with cold edges, and checks the result against the
// analytic solution.
//
// usage: heat [size = 4096] [steps = 200] [picture = heat.ppm]
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <numbers>
#include <string>
#include <suri/suri.hpp>
#include <utility>
#include <vector>

using suri::Index;
using Field = suri::View<double, 2>;
using ConstField = suri::View<const double, 2>;

/// The time step in units of the squared spacing. The scheme is stable up to 1/4.
constexpr double step = 0.2;

/// Three sine modes, each of which decays at its own rate. Time counts steps.
SURI_FN double solution(Index y, Index x, Index size, double time) {
  const double angle = std::numbers::pi / static_cast<double>(size - 1);
  const auto mode = [&](double across, double down) {
    const double decay = std::exp(-(across * across + down * down) * angle * angle * step * time);
    return decay * std::sin(across * angle * static_cast<double>(x)) *
           std::sin(down * angle * static_cast<double>(y));
  };
  return mode(1, 1) + 0.5 * mode(3, 2) + 0.25 * mode(11, 13);
}

void write_picture(const std::string& path, ConstField field) {
  const Index skip = suri::divide_up(field.extent(0), 1024);
  const Index pixels = suri::divide_up(field.extent(0), skip);
  std::ofstream file{path, std::ios::binary};
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file << "P6\n" << pixels << ' ' << pixels << "\n255\n";
  for (Index y = 0; y < field.extent(0); y += skip) {
    for (Index x = 0; x < field.extent(1); x += skip) {
      const double heat = 3 * (field(y, x) + 0.4) / 2;
      for (const double channel : {heat, heat - 1, heat - 2}) {
        file.put(static_cast<char>(static_cast<int>(255 * std::clamp(channel, 0.0, 1.0))));
      }
    }
  }
}

bool solve(Index size, int steps, const std::string& picture) {
  const suri::Stream stream;
  suri::Buffer<double, 2> now{stream, {size, size}};
  suri::Buffer<double, 2> next{stream, {size, size}};
  suri::for_each(
      stream, now.extents(), [size] SURI_FN(Index y, Index x, Field u) { u(y, x) = solution(y, x, size, 0); },
      now);
  suri::copy(stream, now, next);

  const auto diffuse = [] SURI_FN(Index row, Index column, ConstField u, Field result) {
    const Index y = row + 1;
    const Index x = column + 1;
    result(y, x) = u(y, x) + step * (u(y - 1, x) + u(y + 1, x) + u(y, x - 1) + u(y, x + 1) - 4 * u(y, x));
  };
  suri::Stopwatch watch{suri::autostart, stream};
  for (int i = 0; i < steps; ++i) {
    suri::for_each(stream, {size - 2, size - 2}, diffuse, now, next);
    std::swap(now, next);
  }
  watch.stop();

  std::vector<double> values(now.size());
  suri::copy(stream, now, values);
  const ConstField field{values.data(), {size, size}};
  // The error is measured against how far the field has moved, so that standing still fails.
  double error = 0;
  double change = 0;
  for (Index y = 0; y < size; y += 3) {
    for (Index x = 0; x < size; x += 3) {
      const double exact = solution(y, x, size, steps);
      error += std::abs(field(y, x) - exact);
      change += std::abs(solution(y, x, size, 0) - exact);
    }
  }
  write_picture(picture, field);

  const bool is_right = error < 1e-2 * change;
  std::printf("%s: %ld x %ld cells, %d steps, %.0f GB/s\nerror %.1e of the change: %s\nwrote %s\n",
              stream.device().properties().name, size, size, steps,
              watch.bandwidth<double>(2 * now.size() * steps) / 1e9, error / change,
              is_right ? "right" : "WRONG", picture.c_str());
  return is_right;
}

int main(int argc, char** argv) try {
  const std::vector<std::string> words{argv + 1, argv + argc};
  const Index size = words.empty() ? 4096 : std::stol(words[0]);
  const int steps = words.size() < 2 ? 200 : std::stoi(words[1]);
  if (size < 256 || steps < 1)
    throw std::invalid_argument{"the size must be 256 or more, and the steps 1 or more"};
  return solve(size, steps, words.size() < 3 ? "heat.ppm" : words[2]) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "heat: %s\n", error.what());
  return 1;
}
