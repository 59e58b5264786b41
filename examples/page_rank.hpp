// PageRank by power iteration, on a generated graph whose degrees follow a power law.
#pragma once

#include <suri/algorithm/gather.hpp>
#include <suri/algorithm/group_by_key.hpp>
#include <suri/algorithm/histogram.hpp>
#include <suri/algorithm/prepared_offsets.hpp>
#include <suri/algorithm/segmented_reduce.hpp>
#include <suri/kernel/random.hpp>
#include <suri/suri.hpp>

namespace page_rank {

using suri::Index;
using suri::View;

inline constexpr float damping = 0.85F;

/// A few pages get a large share of the links, and a few others give one.
struct MakeLink {
  SURI_FN void operator()(Index link, View<int> sources, View<int> targets) const {
    suri::Philox random(1, link);
    const auto page = [&](double skewed, Index step) {
      return static_cast<int>(static_cast<Index>(skewed * static_cast<double>(pages)) * step % pages);
    };
    const auto from = random.uniform<double>();
    const auto to = random.uniform<double>();
    sources[link] = page(from * from, 2'147'483'647);
    targets[link] = page(to * to * to, 2'654'435'761);
  }

  Index pages;
};

struct Graph {
  Graph(suri::StreamRef<> stream, Index pages, Index links)
      : sources{stream, links}, out_links{stream, pages} {
    suri::Buffer<int> from{stream, links};
    suri::Buffer<int> to{stream, links};
    suri::Buffer<int> order{stream, links};
    suri::Buffer<int> starts{stream, pages + 1};
    suri::for_each(stream, links, MakeLink{pages}, from, to);
    suri::group_by_key(stream, to, starts, order);
    suri::gather(stream, order, from, sources);
    suri::histogram(stream, from, out_links, 0, pages);
    offsets = {stream, starts, links};
  }

  /// Page p's links come from `sources[offsets[p]]` up to `sources[offsets[p + 1]]`. Every
  /// iteration uses the same offsets, so they are prepared once.
  suri::PreparedOffsets<int> offsets{suri::no_init};
  suri::Buffer<int> sources;
  suri::Buffer<int> out_links;
};

struct ShareOf {
  SURI_FN float operator()(int source) const { return shares[source]; }

  View<const float> shares;
};

/// Sets a page's rank and the share that each of its links passes on. Returns the rank of a page with no
/// links, which goes to all pages alike.
struct UpdatePage {
  SURI_FN float operator()(Index page, View<const int> out_links, View<const float> unlinked,
                           View<float> ranks, View<float> shares) const {
    const float rank = damping * ranks[page] + (1 - damping + damping * unlinked[0]) * per_page;
    const int links = out_links[page];
    ranks[page] = rank;
    shares[page] = rank / static_cast<float>(suri::max(links, 1));
    return links == 0 ? rank : 0;
  }

  float per_page;
};

/// `sum_links()` leaves the sum of the shares that reach each page in `ranks`.
template <class F>
void iterate(suri::StreamRef<> stream, const Graph& graph, View<float> ranks, View<float> shares,
             Index iterations, F sum_links) {
  // The sum of one iteration is read while the next is made.
  suri::Buffer<float, 2> unlinked{stream, {2, 1}};
  suri::fill(stream, unlinked, 1.0F);
  suri::fill(stream, ranks, 0.0F);
  const UpdatePage update{1 / static_cast<float>(ranks.size())};
  for (Index i = 0; i <= iterations; ++i) {
    if (i > 0) sum_links();
    suri::transform_reduce(stream, suri::indices(ranks.size()), suri::into(unlinked.view()[i % 2]),
                           suri::plus, update, graph.out_links, unlinked.view()[1 - i % 2], ranks, shares);
  }
}

/// Starts from equal ranks.
inline void rank_pages(suri::StreamRef<> stream, const Graph& graph, View<float> ranks, Index iterations) {
  suri::Buffer<float> shares{stream, ranks.size()};
  iterate(stream, graph, ranks, shares, iterations, [&] {
    suri::segmented_transform_reduce(stream, graph.sources, graph.offsets, ranks, 0.0F, suri::plus,
                                     ShareOf{shares});
  });
}

}  // namespace page_rank
