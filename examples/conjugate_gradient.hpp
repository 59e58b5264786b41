// Conjugate gradients for Poisson's equation on a square with zero edges. The scalars stay on the
// device, so a run of iterations is one graph, and the host waits only to test for convergence.
#pragma once

#include <suri/suri.hpp>

class PoissonSolver {
 public:
  using Index = suri::Index;
  /// With a border of zeros around the unknowns.
  using Field = suri::View<double, 2>;
  using ConstField = suri::View<const double, 2>;
  static constexpr int iterations_per_test = 50;

  /// The five-point operator, without the squared spacing.
  SURI_FN static double laplace(ConstField u, Index y, Index x) {
    return 4 * u(y, x) - u(y - 1, x) - u(y + 1, x) - u(y, x - 1) - u(y, x + 1);
  }

  /// An exact solution makes both zero, and the iterations up to the next test must leave it alone.
  SURI_FN static double ratio(double a, double b) { return b != 0 ? a / b : 0; }

  PoissonSolver(suri::StreamRef<> stream, Index size)
      : stream_{stream},
        size_{size},
        fields_{stream, {4, size + 2, size + 2}},
        scalars_{stream, 3},
        latest_{1} {
    iterations_ = suri::capture(stream, [&] {
      for (int i = 0; i < iterations_per_test; ++i) iterate(scalar(i % 2), scalar(1 - i % 2));
      suri::copy(stream, scalar(0), latest_);
    });
  }

  /// Iterates until the residual has shrunk by `tolerance`, and returns the iterations.
  int solve(ConstField right_side, double tolerance, int most_iterations) {
    suri::fill(stream_, fields_, 0);
    suri::copy(stream_, right_side, residual().subview({1, 1}, {size_, size_}));
    suri::copy(stream_, residual(), direction());
    const double first = suri::transform_reduce(stream_, residual(), 0.0, suri::plus, Square{}).get();
    suri::fill(stream_, scalar(0), first);
    int iterations = 0;
    double latest = first;
    while (latest > tolerance * tolerance * first && iterations < most_iterations) {
      iterations_.launch(stream_);
      stream_.synchronize();
      latest = latest_[0];
      iterations += iterations_per_test;
    }
    return iterations;
  }

  Field solution() { return fields_.view()[0]; }

  struct Square {
    SURI_FN double operator()(double value) const { return value * value; }
  };

  /// Enqueues one iteration. `before` holds the squared residual, and `after` receives the new one.
  void iterate(suri::View<const double> before, suri::View<double> after) {
    using Scalar = suri::View<const double>;
    const auto cells = suri::indices({size_, size_});
    const auto apply = [] SURI_FN(Index y, Index x, ConstField p, Field image) {
      const double value = image(y + 1, x + 1) = laplace(p, y + 1, x + 1);
      return value * p(y + 1, x + 1);
    };
    const auto descend = [] SURI_FN(Index y, Index x, Scalar squared, Scalar curvature, ConstField p,
                                    ConstField image, Field u, Field r) {
      const double step = ratio(squared[0], curvature[0]);
      const double left = r(y + 1, x + 1) - step * image(y + 1, x + 1);
      u(y + 1, x + 1) += step * p(y + 1, x + 1);
      r(y + 1, x + 1) = left;
      return left * left;
    };
    const auto turn = [] SURI_FN(Index y, Index x, Scalar last, Scalar squared, ConstField r, Field p) {
      p(y + 1, x + 1) = r(y + 1, x + 1) + ratio(squared[0], last[0]) * p(y + 1, x + 1);
    };
    const suri::View<double> curvature = scalar(2);
    suri::transform_reduce(stream_, cells, suri::into(curvature), suri::plus, apply, direction(), image());
    suri::transform_reduce(stream_, cells, suri::into(after), suri::plus, descend, before, curvature,
                           direction(), image(), solution(), residual());
    suri::for_each(stream_, cells.extents, turn, before, after, residual(), direction());
  }

 private:
  Field residual() { return fields_.view()[1]; }
  Field direction() { return fields_.view()[2]; }
  Field image() { return fields_.view()[3]; }
  suri::View<double> scalar(int number) { return scalars_.subview(number, 1); }

  suri::StreamRef<> stream_;
  Index size_;
  suri::Buffer<double, 3> fields_;
  suri::Buffer<double> scalars_;
  suri::HostBuffer<double> latest_;
  suri::Graph<> iterations_{suri::no_init};
};
