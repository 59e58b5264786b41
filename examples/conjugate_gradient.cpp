#include "conjugate_gradient.hpp"

#include "example.hpp"

int main() {
  return run_example("conjugate gradients", [](suri::StreamRef<> stream) {
    constexpr suri::Index size = 256;
    constexpr double tolerance = 1e-8;
    const std::vector<float> charges = random_floats(size * size);
    const std::vector<double> right_side{charges.begin(), charges.end()};
    PoissonSolver solver{stream, size};
    suri::Stopwatch watch{suri::autostart, stream};
    const int iterations = solver.solve({right_side.data(), {size, size}}, tolerance, 5000);
    watch.stop();
    std::vector<double> values((size + 2) * (size + 2));
    suri::copy(stream, solver.solution(), values);

    // The solver only updates its residual, so the true one is worked out anew.
    const PoissonSolver::ConstField u{values.data(), {size + 2, size + 2}};
    double left = 0;
    double whole = 0;
    for (suri::Index i = 0; i < size * size; ++i) {
      left += std::pow(right_side[i] - PoissonSolver::laplace(u, i / size + 1, i % size + 1), 2);
      whole += std::pow(right_side[i], 2);
    }
    const double residual = std::sqrt(left / whole);
    std::printf("%d iterations, %.0f a second, relative residual %.1e\n", iterations,
                iterations / std::chrono::duration<double>{watch.elapsed()}.count(), residual);
    return residual < 2 * tolerance;
  });
}
