// Takes each barrier out of the block examples and some integer kernels in turn. The checker must report
// every removal that changes a result, and nothing when all are in.
#include <sys/mman.h>

#include <array>
#include <iostream>
#include <string>
#include <suri/kernel/random.hpp>

#include "checked/child.hpp"
#include "checked/mutated_block.hpp"

using suri::Index;
using suri::View;

namespace mutated {

#include "components.hpp"
#include "histogram.hpp"
#include "nbody.hpp"
#include "transpose.hpp"

constexpr int width = 256;

struct TreeSum {
  void operator()(suri::Block<>& block, View<const int> in, View<int> out) const {
    block.shared<int[width]>([&](int* sums) {
      block.each(width, [&](int i) { sums[i] = in[i]; });
      for (int half = width / 2; half > 0; half /= 2)
        block.each(half, [&](int i) { sums[i] += sums[i + half]; });
      block.each(width, [&](int i) { out[i] = in[i] - sums[0]; });
    });
  }
};

struct Scan {
  void operator()(suri::Block<>& block, View<const int> in, View<int> out) const {
    auto held = block.per_thread<std::int64_t>();
    block.shared<std::int64_t[width]>([&](std::int64_t* sums) {
      block.each(width, [&](int i) { sums[i] = in[i]; });
      for (int step = 1; step < width; step *= 2) {
        block.each(width, [&](int i, std::int64_t& own) { own = i >= step ? sums[i - step] : 0; }, held);
        block.each(width, [&](int i, std::int64_t own) { sums[i] += own; }, held);
      }
      block.each_unsynced(width, [&](int i) { out[i] = static_cast<int>(sums[width - 1 - i]); });
    });
  }
};

struct Stencil {
  void operator()(suri::Block<>& block, View<const int> in, View<int> out) const {
    block.shared<int[width]>([&](int* tile) {
      block.each(width, [&](int i) { tile[i] = in[i]; });
      block.each(width - 2, [&](int i) { out[i] = tile[i] + 2 * tile[i + 1] + tile[i + 2]; });
    });
  }
};

struct OddEvenSort {
  void operator()(suri::Block<>& block, View<const int> in, View<int> out) const {
    constexpr int count = 32;
    block.shared<std::uint8_t[count]>([&](std::uint8_t* keys) {
      block.each(count, [&](int i) { keys[i] = static_cast<std::uint8_t>(in[i]); });
      for (int round = 0; round < count; ++round) {
        block.each(count / 2 - round % 2, [&](int pair) {
          std::uint8_t* at = &keys[2 * pair + round % 2];
          if (at[1] < at[0]) std::swap(at[0], at[1]);
        });
      }
      block.each_unsynced(count, [&](int i) { out[i] = keys[i]; });
    });
  }
};

}  // namespace mutated

namespace {

using Stream = suri::StreamRef<>;
using Result = std::string;

template <class T, int Rank = 1>
suri::HostBuffer<T, Rank> made_of(suri::Extents<Rank> extents, T (*make)(float unit)) {
  suri::HostBuffer<T, Rank> buffer{extents};
  suri::Philox random{7};
  std::generate_n(buffer.data(), buffer.size(), [&] { return make(random.uniform()); });
  return buffer;
}

float as_it_is(float unit) { return unit; }

template <class T, int Rank = 1>
Result result_of(Stream stream, suri::Extents<Rank> extents, const auto& run) {
  suri::HostBuffer<T, Rank> out{extents};
  suri::fill(stream, out, T{});
  run(out.view());
  stream.synchronize();
  return {reinterpret_cast<const char*>(out.data()), out.size() * sizeof(T)};
}

Result transpose(Stream stream) {
  const auto in = made_of<float, 2>({40, 32}, as_it_is);
  return result_of<float, 2>(stream, {32, 40}, [&](auto out) { mutated::transpose(stream, in, out); });
}

Result histogram(Stream stream) {
  const auto in = made_of<float, 1>(2000, as_it_is);
  return result_of<unsigned, 1>(stream, 256, [&](auto out) { mutated::histogram(stream, in, out); });
}

Result nbody(Stream stream) {
  const auto in =
      made_of<mutated::Body, 1>(260, [](float x) { return mutated::Body{x, x * x, 1 - x, 1 + x}; });
  // One block, with two tiles.
  return result_of<float, 2>(stream, {3, 260}, [&](auto out) {
    mutated::suri::launch(stream, suri::Grid{1}, mutated::Gravity{}, in.view(), out);
  });
}

Result components(Stream stream) {
  const auto in =
      made_of<std::uint8_t, 3>({1, 64, 64}, [](float x) -> std::uint8_t { return x < 0.3F ? 1 : 0; });
  return result_of<std::int16_t, 3>(stream, in.extents(),
                                    [&](auto out) { mutated::label_components(stream, in, out); });
}

template <class Kernel>
Result on_integers(Stream stream) {
  const auto in = made_of<int, 1>(mutated::width, [](float x) { return static_cast<int>(250 * x); });
  return result_of<int, 1>(stream, mutated::width, [&](auto out) {
    mutated::suri::launch(stream, suri::Grid{1}, Kernel{}, in.view(), out);
  });
}

struct Example {
  const char* name;
  Result (*run)(Stream);
};

const Example examples[] = {
    {"transpose", transpose},
    {"histogram", histogram},
    {"nbody", nbody},
    {"components", components},
    {"tree sum", on_integers<mutated::TreeSum>},
    {"scan", on_integers<mutated::Scan>},
    {"stencil", on_integers<mutated::Stencil>},
    {"odd-even sort", on_integers<mutated::OddEvenSort>},
};

enum Verdict { failed, reported, harmless, missed };

/// Of a child process, since a hazard is sticky.
struct Outcome {
  Verdict verdict = failed;
  std::size_t digest = 0;
  int barriers = 0;
};

Outcome outcome_of(const Example& example, const mutated::Mutation& mutation) {
  static void* const page =
      mmap(nullptr, sizeof(Outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  Outcome& outcome = *new (page) Outcome;
  in_child([&] {
    mutated::mutation = mutation;
    try {
      const suri::Stream stream;
      const std::size_t digest = std::hash<Result>{}(example.run(stream));
      outcome = {harmless, digest, static_cast<int>(mutated::barrier_lines.size())};
    } catch (const suri::Error& error) {
      if (std::string_view{error.what()}.find("no barrier between") != std::string_view::npos)
        outcome.verdict = reported;
      if (outcome.verdict == failed || mutation.barrier < 0) std::cerr << error.what() << '\n';
    }
    return 0;
  });
  return outcome;
}

}  // namespace

int main() {
  using mutated::Layout;
  std::array<int, 4> counts{};
  for (const Example& example : examples) {
    for (const Layout layout :
         {Layout::plain, Layout::shared_struct, Layout::shared_class, Layout::struct_in_a_view}) {
      std::cout << example.name << ", layout " << static_cast<int>(layout) << ':';
      const Outcome right = outcome_of(example, {.layout = layout});
      if (right.verdict != harmless || right.barriers == 0) ++counts[failed];
      for (int mutant = 0; mutant < 2 * right.barriers; ++mutant) {
        Outcome outcome = outcome_of(example, {mutant / 2, mutant % 2 == 1, layout});
        if (outcome.verdict == harmless && outcome.digest != right.digest) outcome.verdict = missed;
        ++counts[outcome.verdict];
        std::cout << ' ' << std::array{"FAILED", "reported", "harmless", "MISSED"}[outcome.verdict];
      }
      std::cout << '\n';
    }
  }
  std::cout << counts[reported] << " reported, " << counts[harmless] << " harmless, " << counts[missed]
            << " missed\n";
  // A checker whose threads never overlapped would find them all harmless.
  return counts[failed] == 0 && counts[missed] == 0 && counts[reported] > 2 * counts[harmless] ? 0 : 1;
}
