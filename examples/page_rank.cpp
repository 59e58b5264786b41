// Ranks the pages of a generated graph, and checks the ranks against plain loops in double precision.
//
// usage: page_rank [pages = 1000000] [iterations = 20]
#include "page_rank.hpp"

#include <cmath>
#include <cstdlib>
#include <stdexcept>

#include "example.hpp"

namespace {

suri::Index pages = 1'000'000;
suri::Index iterations = 20;
constexpr int links_per_page = 16;

/// From the links as they were generated, so that it checks the graph's lists too.
std::vector<double> plain_ranks() {
  std::vector<int> sources(pages * links_per_page);
  std::vector<int> targets(sources.size());
  std::vector<int> out_links(pages);
  for (suri::Index link = 0; link < std::ssize(sources); ++link) {
    page_rank::MakeLink{pages}(link, sources, targets);
    ++out_links[sources[link]];
  }
  std::vector<double> ranks(pages, 1.0 / static_cast<double>(pages));
  for (int i = 0; i < iterations; ++i) {
    double unlinked = 0;
    for (int page = 0; page < pages; ++page) unlinked += out_links[page] == 0 ? ranks[page] : 0;
    std::vector<double> next(
        pages, (1 - page_rank::damping + page_rank::damping * unlinked) / static_cast<double>(pages));
    for (suri::Index link = 0; link < std::ssize(sources); ++link)
      next[targets[link]] += page_rank::damping * ranks[sources[link]] / out_links[sources[link]];
    ranks = std::move(next);
  }
  return ranks;
}

bool run(suri::StreamRef<> stream) {
  if (pages < 1 || pages > INT32_MAX / links_per_page || iterations < 1)
    throw std::invalid_argument{"the pages must be from 1 to 134217727, and the iterations 1 or more"};
  const page_rank::Graph graph{stream, pages, pages * links_per_page};
  suri::Buffer<float> ranks{stream, pages};
  // Loads the kernels.
  page_rank::rank_pages(stream, graph, ranks, 1);
  suri::Stopwatch watch{suri::autostart, stream};
  page_rank::rank_pages(stream, graph, ranks, iterations);
  watch.stop();

  std::vector<float> found(pages);
  suri::copy(stream, ranks, found);
  const std::vector<double> expected = plain_ranks();
  int wrong = 0;
  for (int page = 0; page < pages; ++page) wrong += std::abs(found[page] / expected[page] - 1) < 1e-5 ? 0 : 1;
  std::printf("%ld pages, %ld iterations, %.3g links a second\n", pages, iterations,
              watch.bandwidth(graph.sources.size() * iterations));
  return wrong == 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) pages = std::strtol(argv[1], nullptr, 10);
  if (argc > 2) iterations = std::strtol(argv[2], nullptr, 10);
  return run_example("page_rank", run);
}
