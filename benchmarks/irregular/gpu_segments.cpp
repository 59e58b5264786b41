// Segmented work beside the same work on a flat array, and sparse products beside cuSPARSE.
#include <suri/algorithm/prepared_offsets.hpp>
#include <suri/algorithm/segmented_for_each.hpp>
#include <suri/algorithm/segmented_scan.hpp>

#include "irregular/rows.hpp"

#if defined(SURI_HAS_CUSPARSE)
#include "irregular/cusparse.hpp"
#endif

namespace {

using bench::Index;
using Problem = bench::SparseProblem<suri::DefaultApi>;

template <bool IsPrepared>
auto offsets_of(const Problem& problem) {
  if constexpr (IsPrepared) {
    return suri::PreparedOffsets{problem.stream, problem.offsets, problem.values.size()};
  } else {
    return problem.offsets.view();
  }
}

template <bool IsPrepared>
void sum(bench::Trial& trial, Problem& problem) {
  const suri::StreamRef stream = problem.stream;
  const auto offsets = offsets_of<IsPrepared>(problem);
  suri::Buffer<float> totals{stream, 2};
  trial.run({.baseline = [&] { suri::reduce(stream, problem.values, suri::into(totals.subview(0, 1))); },
             .suri = [&] { suri::segmented_reduce(stream, problem.values, offsets, problem.y, 0.0F); },
             .synchronize = [&] { stream.synchronize(); }});
  suri::reduce(stream, problem.y, suri::into(totals.subview(1, 1)));
  bench::require_same(stream, totals.subview(0, 1), totals.subview(1, 1), 1e-5);
}

struct LastOfRow {
  SURI_FN void operator()(Index row, suri::View<const int> offsets, suri::View<const float> scanned,
                          suri::View<float> last) const {
    last[row] = offsets[row] < offsets[row + 1] ? scanned[offsets[row + 1] - 1] : 0;
  }
};

void scan(bench::Trial& trial, Problem& problem) {
  const suri::StreamRef stream = problem.stream;
  suri::Buffer<float> out{stream, problem.values.size()};
  const auto by_segments = [&] {
    suri::segmented_inclusive_scan(stream, problem.values, problem.offsets, out);
  };
  trial.run({.baseline = [&] { suri::inclusive_scan(stream, problem.values, out); },
             .suri = by_segments,
             .synchronize = [&] { stream.synchronize(); }});
  by_segments();
  suri::for_each(stream, problem.y.size(), LastOfRow{}, problem.offsets, out, problem.expected);
  problem.sum();
  bench::require_same(stream, problem.y, problem.expected, 1e-5);
}

struct Scale {
  SURI_FN void operator()(Index i, suri::View<const float> in, suri::View<float> out) const {
    out[i] = 2 * in[i];
  }
};

struct ScaleByRow {
  SURI_FN void operator()(Index row, Index i, suri::View<const float> factors, suri::View<const float> in,
                          suri::View<float> out) const {
    out[i] = factors[row] * in[i];
  }
};

void loop(bench::Trial& trial, Problem& problem) {
  const suri::StreamRef stream = problem.stream;
  const Index size = problem.values.size();
  suri::Buffer<float, 2> out{stream, {2, size}};
  suri::fill(stream, problem.y, 2.0F);
  trial.run({.baseline = [&] { suri::for_each(stream, size, Scale{}, problem.values, out.view()[0]); },
             .suri =
                 [&] {
                   suri::segmented_for_each(stream, suri::indices(size), problem.offsets, ScaleByRow{},
                                            problem.y, problem.values, out.view()[1]);
                 },
             .synchronize = [&] { stream.synchronize(); }});
  bench::require_same(stream, out.view()[0], out.view()[1]);
}

#if defined(SURI_HAS_CUSPARSE)
template <bool IsPrepared>
void product(bench::Trial& trial, Problem& problem) {
  const auto offsets = offsets_of<IsPrepared>(problem);
  bench::CusparseProduct vendor{problem.stream, problem.offsets, problem.columns,
                                problem.values, problem.x,       problem.expected};
  trial.run({.baseline = std::ref(vendor),
             .suri =
                 [&] {
                   suri::segmented_transform_reduce(problem.stream, problem.values, problem.columns, offsets,
                                                    problem.y, 0.0F, suri::plus,
                                                    bench::TimesVector{problem.x});
                 },
             .synchronize = [&] { problem.stream.synchronize(); }});
  bench::require_same(problem.stream, problem.y, problem.expected, 1e-3);
}
#endif

void compare(const std::string& name, bench::Target target, void (*run)(bench::Trial&, Problem&),
             const bench::RowShape& shape, Index elements = 1 << 26, Index width = 1 << 20) {
  bench::compare(name + "/" + shape.name, target, [=](bench::Trial& trial) {
    Problem problem{shape, elements, width};
    run(trial, problem);
  });
}

/// cuSPARSE analyses its matrix in advance, so the target is for prepared offsets.
void compare_products([[maybe_unused]] const std::string& size, [[maybe_unused]] const bench::RowShape& shape,
                      [[maybe_unused]] Index elements, [[maybe_unused]] Index width) {
#if defined(SURI_HAS_CUSPARSE)
  compare("spmv" + size, bench::rate_at_least(1), product<true>, shape, elements, width);
  compare("spmv_unprepared" + size, bench::rate_at_least(0), product<false>, shape, elements, width);
#endif
}

const bench::Suite suite{[] {
  for (const auto& shape : {bench::short_rows, bench::long_rows, bench::power_law_rows}) {
    const auto target = bench::time_at_most(shape.name == bench::long_rows.name ? 1.05 : 2.5);
    compare("segmented_sum", target, sum<false>, shape);
    compare("segmented_sum_prepared", target, sum<true>, shape);
    compare("segmented_scan", bench::no_target, scan, shape);
    compare("segmented_for_each", bench::no_target, loop, shape);
    compare_products("", shape, 1 << 26, 1 << 20);
    compare_products("/narrow", shape, 1 << 26, 8191);
    compare_products("/10^5", shape, 100'000, 10'000);
    compare_products("/3x10^6", shape, 3'000'000, 300'000);
  }
  for (const auto& shape : bench::other_rows) {
    compare("segmented_sum", bench::no_target, sum<false>, shape, 50'000'017);
    compare_products("", shape, 50'000'017, 1 << 20);
  }
}};

}  // namespace
