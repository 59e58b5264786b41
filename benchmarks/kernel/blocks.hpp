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
