// Random programs on several streams, judged step by step against a search of their whole order.
#include <array>
#include <memory>
#include <random>

#include "checked/checked_suite.hpp"

namespace checked {
namespace {

constexpr int side = 8;
constexpr int stream_count = 4;
constexpr int event_count = 3;
/// Buffer 0 is the host's.
constexpr int buffer_count = 3;

/// One bit for each element of a buffer.
struct Use {
  int buffer;
  std::uint64_t elements;
  bool writes;
};

/// Keeps every step and every edge, and shares no code with the checker.
class Reference {
 public:
  static constexpr int none = -1;

  /// Adds a step that follows `after` and uses no memory.
  int add(std::vector<int> after) {
    steps_.push_back({std::move(after), {}});
    return static_cast<int>(steps_.size()) - 1;
  }

  /// Adds a step that follows `after`, unless one of its uses collides with a step that it does not follow.
  std::optional<int> add(std::vector<int> after, std::vector<Use> uses) {
    std::vector<bool> precedes(steps_.size());
    for (std::vector<int> open = after; !open.empty();) {
      const int step = open.back();
      open.pop_back();
      if (step == none || precedes[step]) continue;
      precedes[step] = true;
      open.insert(open.end(), steps_[step].after.begin(), steps_[step].after.end());
    }
    for (std::size_t step = 0; step < steps_.size(); ++step) {
      if (!precedes[step] && collide(steps_[step].uses, uses)) return std::nullopt;
    }
    const int step = add(std::move(after));
    steps_[step].uses = std::move(uses);
    return step;
  }

 private:
  static bool collide(const std::vector<Use>& first, const std::vector<Use>& second) {
    for (const Use& a : first) {
      for (const Use& b : second) {
        if (a.buffer == b.buffer && (a.elements & b.elements) != 0 && (a.writes || b.writes)) return true;
      }
    }
    return false;
  }

  struct Step {
    std::vector<int> after;
    std::vector<Use> uses;
  };
  std::vector<Step> steps_;
};

struct Tally {
  int hazards = 0;
  int accepted = 0;
  int disagreements = 0;
};

class Program {
 public:
  Program(unsigned seed, Tally& tally) : random_{seed}, tally_{tally} {
    for (int buffer = 1; buffer < buffer_count; ++buffer) renew_buffer(buffer);
    last_on_.fill(Reference::none);
    recorded_at_.fill(Reference::none);
  }

  void step() {
    const int s = below(stream_count);
    const int e = below(event_count);
    const int choice = below(100);
    if (choice < 18) return fill(s);
    if (choice < 34) return copy(s);
    if (choice < 38) return copy_ordinary(s);
    if (choice < 46) return touch_on_host();
    if (choice < 52) return graph_ ? launch(s) : capture(s);
    if (choice < 68) {
      events_[e].record(streams_[s]);
      recorded_at_[e] = last_on_[s] = reference_.add({host_, last_on_[s]});
    } else if (choice < 86) {
      streams_[s].wait_event(events_[e]);
      last_on_[s] = reference_.add({host_, last_on_[s], recorded_at_[e]});
    } else if (choice < 89) {
      events_[e].wait();
      host_waits_for({recorded_at_[e]});
    } else if (choice < 92) {
      streams_[s].synchronize();
      host_waits_for({last_on_[s]});
    } else if (choice < 93) {
      Device::current().synchronize();
      dropped_ends_.insert(dropped_ends_.end(), last_on_.begin(), last_on_.end());
      host_waits_for(dropped_ends_);
    } else if (choice < 96) {
      streams_[s] = Stream{suri::no_init};
      streams_[s] = Stream{};
      dropped_ends_.push_back(std::exchange(last_on_[s], Reference::none));
    } else if (choice < 98) {
      events_[e] = Event{suri::no_init};
      events_[e] = Event{};
      recorded_at_[e] = Reference::none;
    } else {
      renew_buffer(1 + below(buffer_count - 1));
    }
  }

 private:
  struct Part {
    View<int, 2> view;
    Use use;
  };

  int below(int limit) { return static_cast<int>(random_() % limit); }
  suri::Extents<2> any_extents() { return {1 + below(side), 1 + below(side / 2)}; }

  Part part_of(int buffer, suri::Extents<2> extents, bool writes) {
    const int top = below(side - static_cast<int>(extents[0]) + 1);
    const int left = below(side - static_cast<int>(extents[1]) + 1);
    std::uint64_t elements = 0;
    for (int y = top; y < top + extents[0]; ++y) {
      for (int x = left; x < left + extents[1]; ++x) elements |= std::uint64_t{1} << (y * side + x);
    }
    const View<int, 2> whole = buffer == 0 ? pinned_.view() : buffers_[buffer]->view();
    return {whole.subview({top, left}, extents), {identity_[buffer], elements, writes}};
  }

  void renew_buffer(int buffer) {
    buffers_[buffer].reset();
    buffers_[buffer] =
        std::make_unique<Buffer<int, 2>>(streams_[below(stream_count)], suri::Extents{side, side});
    identity_[buffer] = ++buffers_made_;
  }

  void host_waits_for(std::vector<int> steps) {
    steps.push_back(host_);
    host_ = reference_.add(steps);
  }

  /// Makes the call, compares the verdicts, and moves `last` to the new step if there is one.
  template <class F>
  bool judge(int& last, std::vector<Use> uses, F call, int also_after = Reference::none) {
    const std::optional<int> step = reference_.add({host_, last, also_after}, std::move(uses));
    const std::optional<suri::Error> error = error_of(call);
    if (error.has_value() == step.has_value() || (error && error->kind() != ErrorKind::hazard)) {
      ++tally_.disagreements;
      UNSCOPED_INFO((error ? error->what() : "a hazard was missed"));
    }
    ++(step ? tally_.accepted : tally_.hazards);
    last = step.value_or(last);
    return step.has_value();
  }

  void fill(int s) {
    const Part to =
        part_of(below(buffer_count), below(8) == 0 ? suri::Extents{side, side} : any_extents(), true);
    judge(last_on_[s], {to.use}, [&] { suri::fill(streams_[s], to.view, 1); });
  }

  std::pair<Part, Part> two_parts() {
    const int source = below(buffer_count);
    const int target = (source + 1 + below(buffer_count - 1)) % buffer_count;
    const suri::Extents<2> extents = any_extents();
    return {part_of(source, extents, false), part_of(target, extents, true)};
  }

  void copy(int s) {
    const std::pair<Part, Part> parts = two_parts();
    judge(last_on_[s], {parts.first.use, parts.second.use},
          [&] { suri::copy(streams_[s], parts.first.view, parts.second.view); });
  }

  void copy_ordinary(int s) {
    const bool uploads = below(2) == 0;
    const Part part = part_of(below(buffer_count), any_extents(), uploads);
    std::vector<int> values(part.view.size());
    const bool ran = judge(last_on_[s], {part.use}, [&] {
      uploads ? suri::copy(streams_[s], values, part.view) : suri::copy(streams_[s], part.view, values);
    });
    if (ran && !uploads) host_waits_for({last_on_[s]});
  }

  void touch_on_host() {
    const int y = below(side);
    const int x = below(side);
    const bool writes = below(2) == 0;
    judge(host_, {{0, std::uint64_t{1} << (y * side + x), writes}}, [&] {
      writes ? static_cast<void>(pinned_(y, x) = 1) : static_cast<void>(std::as_const(pinned_)(y, x));
    });
  }

  void capture(int s) {
    graph_ = suri::capture(streams_[s], [&] {
      for (int copies = 0; copies < 2; ++copies) {
        const auto [from, to] = two_parts();
        suri::copy(streams_[s], from.view, to.view);
        graph_uses_.insert(graph_uses_.end(), {from.use, to.use});
      }
    });
  }

  void launch(int s) {
    if (judge(last_on_[s], graph_uses_, [&] { graph_.launch(streams_[s]); }, last_launch_)) {
      last_launch_ = last_on_[s];
    }
  }

  std::mt19937 random_;
  Tally& tally_;

  std::array<Stream, stream_count> streams_;
  std::array<Event, event_count> events_;
  HostBuffer<int, 2> pinned_{{side, side}};
  std::array<std::unique_ptr<Buffer<int, 2>>, buffer_count> buffers_;
  suri::Graph<Api> graph_{suri::no_init};

  Reference reference_;
  int host_ = Reference::none;
  int last_launch_ = Reference::none;
  std::array<int, stream_count> last_on_{};
  std::array<int, event_count> recorded_at_{};
  std::vector<int> dropped_ends_;
  std::array<int, buffer_count> identity_{};
  int buffers_made_ = 0;
  std::vector<Use> graph_uses_;
};

DEVICE_TEST("10,000 random programs get the verdicts of a brute-force reference", "[checked]") {
  Tally tally;
  const Index programs = scaled(10'000, 200);
  for (unsigned seed = 0; seed < programs && tally.disagreements == 0; ++seed) {
    Program program{seed, tally};
    for (int step = 0; step < 40 && tally.disagreements == 0; ++step) program.step();
    if (tally.disagreements > 0) FAIL("the verdicts differ with seed " << seed);
    Device::current().synchronize();
  }
  // Both verdicts must be common, or agreement would say little.
  CHECK(tally.hazards > 2 * programs);
  CHECK(tally.accepted > 2 * programs);
}

}  // namespace
}  // namespace checked
