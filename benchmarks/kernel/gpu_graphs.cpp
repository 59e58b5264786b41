// Graph replay beside plain launches, and beside a native graph of them.
#include <functional>

#include "conjugate_gradient.hpp"
#include "kernel/vendor.hpp"
#include "support/native.hpp"

namespace {

using bench::Index;
using bench::vendor::Prepared;

__global__ void step_kernel(float* values, int size) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) values[i] = 0.5F * values[i] + 1;
}

struct Step {
  SURI_FN void operator()(Index i, suri::View<float> values) const { values[i] = 0.5F * values[i] + 1; }
};

enum class Beside { launches, native_graph };

void replay(bench::Trial& trial, int size, Beside beside) {
  constexpr int kernels = 200;
  const suri::Stream stream;
  auto values = bench::random_buffer<float, 1>(stream, size, bench::Unit{});
  const suri::Graph graph = suri::capture(stream, [&] {
    for (int i = 0; i < kernels; ++i) suri::for_each(stream, size, Step{}, values);
  });
  const auto plain = [&, native = stream.get(), data = values.data()] {
    for (int i = 0; i < kernels; ++i) step_kernel<<<suri::divide_up(size, 256), 256, 0, native>>>(data, size);
  };
  suri::BackendApi::NativeGraph native_graph{};
  SURI_CHECK(suri::BackendApi::capture_begin(stream.get()));
  plain();
  SURI_CHECK(suri::BackendApi::capture_end(&native_graph, stream.get()));
  const auto baseline = [&, native = stream.get()] {
    if (beside == Beside::launches) return plain();
    NATIVE(GraphLaunch, native_graph, native);
  };
  trial.run({.baseline = baseline,
             .suri = [&] { graph.launch(stream); },
             .synchronize = [&] { stream.synchronize(); },
             .batch_seconds = 4e-3});
  SURI_CHECK(suri::BackendApi::graph_destroy(native_graph));
}

// The example's solver in plain launches. Dot products are reductions by the vendor's library.

constexpr int size = 256;
constexpr int pitch = size + 2;

SURI_FN int cell_of(int i) { return (i / size + 1) * pitch + i % size + 1; }
__device__ int own_cell() { return cell_of(blockIdx.x * blockDim.x + threadIdx.x); }

struct Product {
  const double* a;
  const double* b;
  SURI_FN double operator()(int i) const { return a[cell_of(i)] * b[cell_of(i)]; }
};

__global__ void apply_kernel(const double* __restrict__ p, double* __restrict__ image) {
  const int c = own_cell();
  image[c] = 4 * p[c] - p[c - pitch] - p[c + pitch] - p[c - 1] - p[c + 1];
}

__global__ void descend_kernel(const double* squared, const double* curvature, const double* __restrict__ p,
                               const double* __restrict__ image, double* __restrict__ u,
                               double* __restrict__ r) {
  const int c = own_cell();
  const double step = PoissonSolver::ratio(*squared, *curvature);
  u[c] += step * p[c];
  r[c] -= step * image[c];
}

__global__ void turn_kernel(const double* last, const double* squared, const double* __restrict__ r,
                            double* __restrict__ p) {
  const int c = own_cell();
  p[c] = r[c] + PoissonSolver::ratio(*squared, *last) * p[c];
}

void conjugate_gradient(bench::Trial& trial) {
  constexpr double tolerance = 1e-8;
  constexpr int most_iterations = 5000;
  const suri::Stream stream;
  const auto native = stream.get();
  const auto right_side = bench::random_buffer<double, 2>(stream, {size, size}, bench::Unit{});
  suri::Buffer<double, 3> fields{stream, {4, pitch, pitch}};
  suri::Buffer<double> scalars{stream, 3};
  suri::HostBuffer<double> latest{1};
  const auto field = [&](int number) { return fields.view()[number]; };
  double* const u = field(0).data();
  double* const r = field(1).data();
  double* const p = field(2).data();
  double* const image = field(3).data();

  Product product{};
  double* sum = nullptr;
  Prepared reduce{stream, [&](void* scratch, std::size_t& bytes) {
                    return bench::vendor::sum_of(scratch, bytes, product, sum, size * size, native);
                  }};
  const auto dot = [&](const double* a, const double* b, int scalar) {
    product = {a, b};
    sum = scalars.data() + scalar;
    reduce();
  };
  const auto squared_residual = [&] {
    NATIVE(MemcpyAsync, latest.data(), scalars.data(), sizeof(double), SURI_GPU(MemcpyDeviceToHost), native);
    NATIVE(StreamSynchronize, native);
    return *latest.data();
  };
  int plain_iterations = 0;
  const auto plain = [&] {
    suri::fill(stream, fields, 0);
    suri::copy(stream, right_side, field(1).subview({1, 1}, {size, size}));
    suri::copy(stream, field(1), field(2));
    dot(r, r, 0);
    const double goal = tolerance * tolerance * squared_residual();
    plain_iterations = 0;
    do {
      for (int i = 0; i < PoissonSolver::iterations_per_test; ++i, ++plain_iterations) {
        apply_kernel<<<size, size, 0, native>>>(p, image);
        dot(p, image, 2);
        descend_kernel<<<size, size, 0, native>>>(scalars.data() + i % 2, scalars.data() + 2, p, image, u, r);
        dot(r, r, 1 - i % 2);
        turn_kernel<<<size, size, 0, native>>>(scalars.data() + i % 2, scalars.data() + 1 - i % 2, r, p);
      }
    } while (squared_residual() > goal && plain_iterations < most_iterations);
  };

  PoissonSolver solver{stream, size};
  int iterations = 0;
  trial.run({.baseline = plain,
             .suri = [&] { iterations = solver.solve(right_side, tolerance, most_iterations); }});
  bench::require(iterations == plain_iterations && iterations < most_iterations,
                 "the two solvers took different numbers of iterations");
  bench::require_same(stream, field(0), solver.solution(), 1e-6);
}

const bench::Suite suite{[] {
  bench::compare("replay/200x1024", bench::time_at_most(0.17),
                 [](bench::Trial& trial) { replay(trial, 1024, Beside::launches); });
  bench::compare("replay/200x1024/beside-native-graph", bench::time_at_most(0.7),
                 [](bench::Trial& trial) { replay(trial, 1024, Beside::native_graph); });
  bench::compare("replay/200x65536", bench::no_target,
                 [](bench::Trial& trial) { replay(trial, 65'536, Beside::launches); });
  bench::compare("conjugate-gradient/256x256", bench::rate_at_least(3), conjugate_gradient);
}};

}  // namespace
