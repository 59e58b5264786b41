// The block-kernel examples, each beside the twin that a `Twins` class supplies.
#pragma once

#include "components.hpp"
#include "histogram.hpp"
#include "kernel/inputs.hpp"
#include "monte_carlo.hpp"
#include "nbody.hpp"
#include "transpose.hpp"

namespace bench {

struct RandomBody {
  SURI_FN Body operator()(std::uint32_t bits) const {
    suri::Philox random{bits};
    return {random.uniform(), random.uniform(), random.uniform(), random.uniform()};
  }
};

struct Lit {
  SURI_FN bool operator()(std::uint32_t bits) const { return bits % 100 < 50; }
};

/// Times the two, then runs each once on an output of zeros and compares.
template <class T, int Rank, class Twin, class Example>
void run_beside_twin(Trial& trial, suri::StreamRef<> stream, suri::Extents<Rank> extents, Twin twin,
                     Example example, double tolerance, Index bytes = 0) {
  suri::Buffer<T, Rank> expected{stream, extents};
  suri::Buffer<T, Rank> result{stream, extents};
  const auto run_twin = [&] { twin(expected.data()); };
  const auto run_example = [&] {
    example(result.view());
    // An OpenMP loop is done when it returns.
    if (!suri::DefaultApi::is_gpu) stream.synchronize();
  };
  trial.run({.baseline = run_twin,
             .suri = run_example,
             .synchronize = [&] { stream.synchronize(); },
             .bytes = bytes});
  suri::fill(stream, expected, 0);
  suri::fill(stream, result, 0);
  stream.synchronize();
  run_twin();
  run_example();
  require_same(stream, expected, result, tolerance);
}

/// Scans each 1024 values, several times over so that the scan counts for more than the memory.
struct ScanTiles {
  static constexpr int size = 1024;
  static constexpr int repeats = 8;

  SURI_FN void operator()(suri::Block<>& block, suri::View<const float> in, suri::View<float> out) const {
    const Index first = block.index() * size;
    block.shared<float[size]>([&](float* tile) {
      block.each(size, [&](int i) { tile[i] = in[first + i]; });
      for (int repeat = 0; repeat < repeats; ++repeat) block.inclusive_scan(suri::View<float>{tile, size});
      block.each(size, [&](int i) { out[first + i] = tile[i]; });
    });
  }
};

inline constexpr int rows_per_block = 64;

/// Sums the squares in each row that the offsets give.
template <int Lanes>
struct SumRows {
  SURI_FN void operator()(suri::Block<>& block, suri::View<const int> offsets, suri::View<const float> in,
                          suri::View<float> out) const {
    const Index first = block.index() * rows_per_block;
    block.reduce_rows<Lanes>(
        rows_per_block, [&](int row) { return offsets[first + row + 1] - offsets[first + row]; }, 0.F,
        suri::plus,
        [&](int row, int i) {
          const float value = in[Index{offsets[first + row]} + i];
          return value * value;
        },
        [&](int row, float total) { out[first + row] = total; });
  }
};

template <class Twins, int Lanes>
void compare_rows(Index values, int longest) {
  compare("block/rows/0-" + std::to_string(longest), rate_at_least(0.95), [=](Trial& trial) {
    const suri::Stream stream;
    const int blocks = static_cast<int>(2 * values / longest / rows_per_block);
    std::vector<int> starts{0};
    suri::Philox random{1};
    for (int row = 0; row < blocks * rows_per_block; ++row)
      starts.push_back(starts.back() + static_cast<int>(random() % static_cast<unsigned>(longest + 1)));
    suri::Buffer<int> offsets{stream, starts.size()};
    suri::copy(stream, starts, offsets);
    const auto in = random_buffer<float, 1>(stream, starts.back(), Unit{});
    run_beside_twin<float, 1>(
        trial, stream, offsets.size() - 1,
        [&](float* out) { Twins{stream}.template sum_rows<Lanes>(offsets.data(), in.data(), out, blocks); },
        [&](auto out) { suri::launch(stream, suri::Grid{blocks}, SumRows<Lanes>{}, offsets, in, out); }, 1e-4,
        4 * in.size());
  });
}

struct BlockSizes {
  int bodies;
  Index values;
  int sample_blocks;
  int images;
};

template <class Twins>
void compare_blocks(Target target, BlockSizes sizes) {
  for (const suri::Extents<2> shape : {suri::Extents{8192, 8192}, suri::Extents{3001, 5003}}) {
    compare("block/transpose/" + std::to_string(shape[0]) + "x" + std::to_string(shape[1]), target,
            [=](Trial& trial) {
              const suri::Stream stream;
              const auto in = random_buffer<float>(stream, shape, Unit{});
              run_beside_twin<float>(
                  trial, stream, suri::Extents{shape[1], shape[0]},
                  [&](float* out) {
                    Twins{stream}.transpose(in.data(), out, static_cast<int>(shape[0]),
                                            static_cast<int>(shape[1]));
                  },
                  [&](auto out) { transpose(stream, in, out); }, 0, 8 * in.size());
            });
  }
  compare("block/n-body", target, [=](Trial& trial) {
    const suri::Stream stream;
    const auto bodies = random_buffer<Body, 1>(stream, sizes.bodies, RandomBody{});
    run_beside_twin<float>(
        trial, stream, suri::Extents{3, sizes.bodies},
        [&](float* out) { Twins{stream}.gravity(bodies.data(), out, sizes.bodies); },
        [&](auto out) { gravity(stream, bodies, out); }, 1e-2);
  });
  compare("block/histogram", target, [=](Trial& trial) {
    const suri::Stream stream;
    const auto values = random_buffer<float, 1>(stream, sizes.values, Unit{});
    run_beside_twin<unsigned, 1>(
        trial, stream, Histogram::bins,
        [&](unsigned* out) { Twins{stream}.histogram(values.data(), values.size(), out); },
        [&](auto out) { histogram(stream, values, out); }, 0, 4 * values.size());
  });
  compare("block/scan", suri::DefaultApi::is_gpu ? time_at_most(1.05) : no_target, [=](Trial& trial) {
    const suri::Stream stream;
    const auto in = random_buffer<float, 1>(stream, sizes.values / 16, Unit{});
    const auto tiles = static_cast<int>(in.size() / ScanTiles::size);
    run_beside_twin<float>(
        trial, stream, in.extents(), [&](float* out) { Twins{stream}.scan_tiles(in.data(), out, tiles); },
        [&](auto out) { suri::launch(stream, suri::Grid{tiles}, ScanTiles{}, in, out); }, 1e-3);
  });
  compare_rows<Twins, 4>(sizes.values / 8, 32);
  compare_rows<Twins, 32>(sizes.values / 8, 1000);
  compare("block/monte-carlo", target, [=](Trial& trial) {
    const suri::Stream stream;
    run_beside_twin<double, 1>(
        trial, stream, 1, [&](double* out) { Twins{stream}.monte_carlo(sizes.sample_blocks, out); },
        [&](auto out) { monte_carlo(stream, sizes.sample_blocks, out); }, 1e-5);
  });
  compare("block/components", target, [=](Trial& trial) {
    const suri::Stream stream;
    const auto images =
        random_buffer<std::uint8_t, 3>(stream, {sizes.images, Components::edge, Components::edge}, Lit{});
    run_beside_twin<Components::Label>(
        trial, stream, images.extents(),
        [&](Components::Label* out) { Twins{stream}.components(images.data(), out, sizes.images); },
        [&](auto out) { label_components(stream, images, out); }, 0);
  });
}

}  // namespace bench
