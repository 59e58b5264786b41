// A `suri::Block` and `suri::launch` that leave one barrier out. A kernel that is compiled inside the
// namespace `mutated` finds these in place of the real ones.
#pragma once

#include <algorithm>
#include <suri/suri.hpp>
#include <vector>

namespace mutated {

/// Where `block.shared` puts its memory.
enum class Layout { plain, shared_struct, shared_class, struct_in_a_view };

struct Mutation {
  /// Barriers are numbered by line, in the order in which they are first met. -1 leaves all in.
  int barrier = -1;
  /// Also takes out the barrier before the next phase, which a GPU would still have.
  bool is_whole = false;
  Layout layout = Layout::plain;
};

inline Mutation mutation;
/// Only watched blocks run, so one thread uses this at a time.
inline std::vector<int> barrier_lines;

template <class T>
struct Struct {
  char before;
  T value;
  short after;
};

/// The checker cannot look into it.
template <class T>
struct Class : Struct<T> {
  Class() = delete;
  explicit Class(int /*unused*/) {}
};

namespace suri {

using namespace ::suri;

template <int Rank = 1>
class Block {
 public:
  static constexpr Index scratch_bytes = 32 << 10;

  Block(::suri::Block<Rank>& block, View<std::byte> scratch) : block_{block}, scratch_{scratch} {}

  [[nodiscard]] Index index(int dimension = 0) const { return block_.index(dimension); }
  template <class T>
  auto per_thread(auto... initial) {
    return block_.template per_thread<T>(initial...);
  }
  auto per_thread(auto initial) { return block_.per_thread(initial); }
  auto reduce(const auto& values) { return block_.reduce(values); }
  auto once(const auto& function) { return block_.once(function); }
  bool any(Extents<2> shape, const auto& phase) { return block_.any(shape, phase); }

  void each_unsynced(detail::Integer auto count, const auto& phase, auto&... values) {
    block_.each_unsynced(count, phase, values...);
  }
  void each_unsynced(Extents<2> shape, const auto& phase) { block_.each_unsynced(shape, phase); }

  void each(detail::PhaseShape<int> count, const auto& phase, auto&... values) {
    run(count, phase, values...);
  }
  void each(detail::PhaseShape<Extents<2>> shape, const auto& phase) { run(shape, phase); }
  void each_thread(const auto& phase, Site site = Site::here()) { each({block_.threads(), site}, phase); }

  void sync(Site site = Site::here()) {
    is_open_ = is_taken_out(site);
    if (!is_open_) block_.sync();
  }

  template <class T>
  void shared(const auto& use) {
    const Index number = block_.index(0) + (Rank == 2 ? block_.index(Rank - 1) * block_.blocks(0) : 0);
    switch (mutation.layout) {
      case Layout::plain:
        return block_.template shared<T>(use);
      case Layout::shared_struct:
        return block_.template shared<Struct<T>>([&](auto& all) { use(all.value); });
      case Layout::shared_class:
        return block_.template shared<Class<T>>([&](auto& all) { use(all.value); });
      case Layout::struct_in_a_view:
        use(View{reinterpret_cast<Struct<T>*>(scratch_.data() + number * scratch_bytes), 1}[0].value);
    }
  }

 private:
  static bool is_taken_out(Site site) {
    if (std::ranges::count(barrier_lines, site.line) == 0) barrier_lines.push_back(site.line);
    return std::ranges::find(barrier_lines, site.line) - barrier_lines.begin() == mutation.barrier;
  }

  void run(const auto& shape, const auto& phase, auto&... values) {
    if (!is_taken_out(shape.site) && !(is_open_ && mutation.is_whole)) {
      is_open_ = false;
      return block_.each(shape, phase, values...);
    }
    block_.each_unsynced(shape, phase, values...);
    sync(shape.site);
  }

  ::suri::Block<Rank>& block_;
  View<std::byte> scratch_;
  bool is_open_ = false;
};

template <int Rank>
void launch(StreamRef<> stream, const Grid<Rank>& grid, const auto& kernel, const auto&... views) {
  Buffer<std::byte> scratch{stream, grid.blocks().product() * Block<Rank>::scratch_bytes};
  fill(stream, scratch, std::byte{});
  const auto mutant = [kernel](::suri::Block<Rank>& real, View<std::byte> room, const auto&... arguments) {
    Block<Rank> block{real, room};
    kernel(block, arguments...);
  };
  ::suri::launch(stream, grid, mutant, scratch, views...);
}

}  // namespace suri
}  // namespace mutated
