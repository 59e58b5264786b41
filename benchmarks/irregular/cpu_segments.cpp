// Segmented work beside OpenMP loops over the rows, with a dynamic schedule.
#include <numeric>
#include <suri/algorithm/segmented_for_each.hpp>

#include "irregular/rows.hpp"
#include "support/parallel_region.hpp"

namespace {

using bench::Index;
using Problem = bench::SparseProblem<suri::CpuApi>;

/// Chunks of rows with about 4096 elements each.
template <class F>
void for_each_row(const Problem& problem, const F& work) {
  const int* offsets = problem.on_host.data();
  const Index rows = problem.y.size();
  const Index chunk = 1 + 4096 * rows / problem.values.size();
  bench::parallel_region([=]() SURI_INLINE_LAMBDA {
#pragma omp for schedule(dynamic, chunk) nowait
    for (Index row = 0; row < rows; ++row) work(row, offsets[row], offsets[row + 1]);
  });
}

/// Short rows are faster without vectors.
template <class F>
void sum_rows(Problem& problem, const F& at) {
  for_each_row(problem, [=, out = problem.expected.data()](Index row, int begin, int end) {
    float total = 0;
    if (end - begin < 32) {
      for (int i = begin; i < end; ++i) total += at(i);
    } else {
#pragma omp simd reduction(+ : total)
      for (int i = begin; i < end; ++i) total += at(i);
    }
    out[row] = total;
  });
}

void sum(bench::Trial& trial, Problem& problem) {
  trial.run({.baseline = [&] { sum_rows(problem, [in = problem.values.data()](int i) { return in[i]; }); },
             .suri = [&] { problem.sum(), problem.stream.synchronize(); }});
  bench::require_same(problem.stream, problem.y, problem.expected, 1e-2);
}

void product(bench::Trial& trial, Problem& problem) {
  const auto at = [values = problem.values.data(), columns = problem.columns.data(),
                   x = problem.x.data()](int i) { return values[i] * x[columns[i]]; };
  trial.run({.baseline = [&] { sum_rows(problem, at); },
             .suri = [&] { problem.multiply(), problem.stream.synchronize(); }});
  bench::require_same(problem.stream, problem.y, problem.expected, 1e-2);
}

void loop(bench::Trial& trial, Problem& problem) {
  const Index size = problem.values.size();
  suri::Buffer<float, 2, suri::CpuApi> out{problem.stream, {2, size}};
  const auto work = [in = problem.values.data()](Index row, Index i, float* to) {
    to[i] = std::sqrt(in[i] + static_cast<float>(row));
  };
  trial.run({.baseline =
                 [&] {
                   for_each_row(problem, [=, to = out.data()](Index row, int begin, int end) {
                     for (int i = begin; i < end; ++i) work(row, i, to);
                   });
                 },
             .suri =
                 [&] {
                   suri::segmented_for_each(problem.stream, suri::indices(size), problem.offsets, work,
                                            out.data() + size);
                   problem.stream.synchronize();
                 }});
  bench::require_same(problem.stream, out.view()[0], out.view()[1]);
}

void put_long_rows_first(Problem& problem) {
  std::vector<int>& offsets = problem.on_host;
  std::adjacent_difference(offsets.begin(), offsets.end(), offsets.begin());
  std::sort(offsets.begin() + 1, offsets.end(), std::greater{});
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  suri::copy(problem.stream, offsets, problem.offsets);
}

const bench::Suite suite{[] {
  using Run = void (*)(bench::Trial&, Problem&);
  for (const auto& [name, run] :
       {std::pair<std::string, Run>{"segmented_sum", sum}, {"spmv", product}, {"segmented_for_each", loop}}) {
    for (const auto& shape : {bench::short_rows, bench::long_rows, bench::power_law_rows,
                              bench::other_rows[1], bench::other_rows[2]}) {
      for (const bool is_sorted : {false, true}) {
        if (is_sorted && shape.name != bench::power_law_rows.name) continue;
        bench::compare<suri::CpuApi>(name + "/" + shape.name + (is_sorted ? "/long_first" : ""),
                                     bench::time_at_most(1.1), [=, run = run](bench::Trial& trial) {
                                       Problem problem{shape, 1 << 24, 1 << 18};
                                       if (is_sorted) put_long_rows_first(problem);
                                       problem.stream.synchronize();
                                       run(trial, problem);
                                     });
      }
    }
  }
}};

}  // namespace
