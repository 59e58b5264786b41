// The PageRank example beside the same iteration with cuSPARSE's product, or with OpenMP on the CPU.
#include "page_rank.hpp"

#include "kernel/inputs.hpp"

#if defined(SURI_HAS_CUSPARSE)
#include "irregular/cusparse.hpp"
#endif

namespace {

using bench::Index;

constexpr int iterations = 10;

struct Problem {
  explicit Problem(Index pages) : graph{stream, pages, 16 * pages} { stream.synchronize(); }

  void run(bench::Trial& trial, const bench::Side& baseline) {
    trial.run({.baseline = baseline, .suri = [&] {
                 page_rank::rank_pages(stream, graph, ranks, iterations), stream.synchronize();
               }});
    const auto ratio_less_one = [] SURI_FN(float a, float b) { return std::abs(a / b - 1); };
    bench::require(
        suri::transform_reduce(stream, ranks, expected, 0.0F, suri::maximum, ratio_less_one).get() < 1e-2,
        "the ranks differ");
  }

  suri::Stream<> stream;
  page_rank::Graph graph;
  suri::Buffer<float> ranks{stream, graph.out_links.size()};
  suri::Buffer<float> expected{stream, ranks.size()};
  suri::Buffer<float> shares{stream, ranks.size()};
};

#if defined(SURI_HAS_CUSPARSE)

void compare(bench::Trial& trial, Problem& problem) {
  page_rank::Graph& graph = problem.graph;
  suri::Buffer<float> ones{problem.stream, graph.sources.size()};
  suri::fill(problem.stream, ones, 1.0F);
  bench::CusparseProduct product{problem.stream, graph.offsets.view(), graph.sources,
                                 ones,           problem.shares,       problem.expected};
  problem.run(trial, [&] {
    page_rank::iterate(problem.stream, graph, problem.expected, problem.shares, iterations,
                       std::ref(product));
    problem.stream.synchronize();
  });
}

#else

/// One loop for each iteration, which sums a page's links and updates it at once.
void compare(bench::Trial& trial, Problem& problem) {
  const auto pages = static_cast<int>(problem.ranks.size());
  const int* offsets = problem.graph.offsets.view().data();
  const int* sources = problem.graph.sources.data();
  const int* out_links = problem.graph.out_links.data();
  std::vector<float> spare(pages);
  problem.run(trial, [&] {
    float* ranks = problem.expected.data();
    float* shares = problem.shares.data();
    float* next = spare.data();
    double unlinked = 1;
    for (int i = 0; i <= iterations; ++i, std::swap(shares, next)) {
      const auto base = static_cast<float>((1 - page_rank::damping + page_rank::damping * unlinked) / pages);
      unlinked = 0;
#pragma omp parallel for schedule(dynamic, 256) reduction(+ : unlinked)
      for (int page = 0; page < pages; ++page) {
        float sum = 0;
        for (int link = offsets[page], end = i > 0 ? offsets[page + 1] : 0; link < end; ++link)
          sum += shares[sources[link]];
        ranks[page] = base + page_rank::damping * sum;
        next[page] = ranks[page] / static_cast<float>(std::max(out_links[page], 1));
        if (out_links[page] == 0) unlinked += ranks[page];
      }
    }
  });
}

#endif

const bench::Suite suite{[] {
  for (const int pages : {100'000, 1'000'000, 4'000'000}) {
    bench::compare("page_rank/" + std::to_string(pages), bench::rate_at_least(1), [=](bench::Trial& trial) {
      Problem problem{pages};
      compare(trial, problem);
    });
  }
}};

}  // namespace
