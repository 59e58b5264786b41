// Random programs that drop memory under pending work in every way that suri must see through. Only the
// data's own dependencies are ordered, so any memory that is reused too early changes a result.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <random>
#include <suri/memory/pinned_allocator.hpp>
#include <suri/suri.hpp>
#include <thread>
#include <variant>
#include <vector>

namespace random_program {

using suri::Index;
using suri::View;
using Word = std::uint32_t;

SURI_FN inline Word mixed(Word old, Word input) { return old * 31 + input; }

struct ByViews {
  SURI_FN void operator()(Index i, View<const Word> from, View<Word> to) const {
    to[i] = mixed(to[i], from[i % from.size()]);
  }
};

struct ByCapture {
  SURI_FN void operator()(Index i) const { ByViews{}(i, from, to); }

  View<const Word> from;
  View<Word> to;
};

struct ByPointers {
  SURI_FN void operator()(Index i, const Word* from_end, Index count, Word* to) const {
    to[i] = mixed(to[i], from_end[i % count - count]);
  }
};

/// A scan with this is a copy.
struct Latest {
  SURI_FN Word operator()(Word /*earlier*/, Word later) const { return later; }
};

template <class TApi>
class Program {
 public:
  explicit Program(unsigned seed) : random_{seed} {
    for (Array& array : arrays_) renew(array);
  }

  /// Says whether every value that was read back agrees with a serial reference.
  bool run(int steps) {
    for (int step = 0; step < steps; ++step) take_step();
    for (Array& array : arrays_) read_back(array);
    return std::ranges::all_of(readings_, [](const Reading& reading) {
      reading.done.wait();
      return std::ranges::equal(reading.values, reading.expected);
    });
  }

 private:
  using Event = suri::Event<TApi>;
  using StreamRef = suri::StreamRef<TApi>;
  using Buffer = suri::Buffer<Word, 1, TApi>;
  using HostBuffer = suri::HostBuffer<Word, 1, TApi>;
  using ManagedBuffer = suri::ManagedBuffer<Word, 1, TApi>;
  using PinnedVector = std::vector<Word, suri::PinnedAllocator<Word, TApi>>;

  /// What an array should hold, and the work that the next must follow. A graph shares it.
  struct Contents {
    std::vector<Word> expected;
    Event written;
    std::vector<Event> reads;
  };

  struct Array {
    std::variant<std::monostate, Buffer, HostBuffer, ManagedBuffer, PinnedVector> memory;
    View<Word> view;
    std::shared_ptr<Contents> contents;
  };

  struct NativeStream {
    NativeStream() { SURI_CHECK(TApi::stream_create(&handle, suri::Priority::normal)); }
    NativeStream(const NativeStream&) = delete;
    NativeStream& operator=(const NativeStream&) = delete;
    ~NativeStream() {
      loan = suri::LentStream<TApi>{suri::no_init};
      SURI_CHECK_NOEXCEPT(TApi::stream_destroy(handle));
    }

    typename TApi::NativeStream handle{};
    suri::LentStream<TApi> loan{suri::no_init};
  };

  /// It holds suri's graph or a native one.
  struct Replay {
    Replay(const Array& input, const Array& output) : from{input.contents}, to{output.contents} {}
    Replay(const Replay&) = delete;
    Replay& operator=(const Replay&) = delete;
    ~Replay() {
      if (native == nullptr) return;
      // ROCm cannot destroy a graph under a pending launch.
      while (!launched.is_done()) std::this_thread::yield();
      SURI_CHECK_NOEXCEPT(TApi::graph_destroy(native));
    }

    std::shared_ptr<Contents> from;
    std::shared_ptr<Contents> to;
    suri::Graph<TApi> graph{suri::no_init};
    typename TApi::NativeGraph native = nullptr;
    Event launched;
  };

  struct Reading {
    HostBuffer values;
    std::vector<Word> expected;
    Event done;
  };

  auto& any_of(auto& items) { return items[random_() % items.size()]; }

  StreamRef any_stream() {
    if (random_() % 2 == 0) return any_of(owned_);
    const NativeStream& native = *any_of(borrowed_);
    return native.loan && random_() % 4 != 0 ? StreamRef{native.loan} : StreamRef{native.handle};
  }

  void take_step() {
    const std::size_t first = random_() % arrays_.size();
    Array& from = arrays_[first];
    Array& to = arrays_[(first + 1 + random_() % (arrays_.size() - 1)) % arrays_.size()];
    const auto choice = random_() % 22;
    if (choice < 8) {
      const StreamRef stream = any_stream();
      in_order(stream, *from.contents, *to.contents, [&] { mix(stream, from.view, to.view); });
      if (choice < 5) renew(from);
    } else if (choice < 11) {
      any_stream().enqueue([] { std::this_thread::sleep_for(std::chrono::microseconds{200}); });
    } else if (choice < 13) {
      record(any_of(replays_), from, to);
    } else if (choice < 16) {
      if (const auto& replay = any_of(replays_)) launch(*replay);
    } else if (choice < 18) {
      read_back(to);
      renew(to);
    } else if (choice == 18) {
      any_of(owned_) = suri::Stream<TApi>{};
    } else if (choice > 19) {
      NativeStream& native = *any_of(borrowed_);
      native.loan =
          native.loan ? suri::LentStream<TApi>{suri::no_init} : suri::LentStream<TApi>{native.handle};
    } else {
      any_of(borrowed_) = std::make_unique<NativeStream>();
    }
  }

  void renew(Array& array) {
    array = {};
    array.contents = std::make_shared<Contents>();
    std::vector<Word>& values = array.contents->expected;
    // Few sizes, so that blocks are reused at once. The larger fills its block to the last byte.
    values.resize(random_() % 2 == 0 ? 50 : 256);
    std::ranges::generate(values, std::ref(random_));
    const auto kind = random_() % 5;
    if (kind < 2) {
      const StreamRef home = any_stream();
      array.view = array.memory.template emplace<Buffer>(home, values.size());
      const StreamRef filler = kind == 0 ? home : any_stream();
      suri::copy(filler, values, array.view);
      return array.contents->written.record(filler);
    }
    if (kind == 2) array.view = array.memory.template emplace<HostBuffer>(values.size());
    if (kind == 3) array.view = array.memory.template emplace<ManagedBuffer>(values.size());
    if (kind == 4)
      array.view = View{array.memory.template emplace<PinnedVector>(values.size()).data(), values.size()};
    std::ranges::copy(values, array.view.data());
  }

  void mix(StreamRef stream, View<Word> from, View<Word> to) {
    const View<Word> from_pointer{from.data(), from.size()};
    const auto way = random_() % 6;
    if (way == 0) return suri::for_each(stream, to.size(), ByViews{}, from, to);
    if (way == 1) return suri::for_each(stream, to.size(), ByCapture{from, to});
    if (way == 2)
      return suri::for_each(stream, to.size(), ByCapture{from_pointer, View{to.data(), to.size()}});
    if (way == 3)
      return suri::for_each(stream, to.size(), ByPointers{}, from.data() + from.size(), from.size(),
                            to.data());
    Buffer temporary{stream, from.size()};
    if (way == 4) {
      suri::copy(stream, from_pointer, temporary);
    } else {
      suri::inclusive_scan(stream, from_pointer, temporary, Latest{});
    }
    suri::for_each(stream, to.size(), ByCapture{temporary, to});
  }

  template <class F>
  void in_order(StreamRef stream, Contents& from, Contents& to, F enqueue) {
    stream.wait_event(from.written);
    stream.wait_event(to.written);
    for (const Event& read : std::exchange(to.reads, {})) stream.wait_event(read);
    enqueue();
    from.reads.push_back(stream.record_event());
    to.written.record(stream);
    for (std::size_t i = 0; i < to.expected.size(); ++i)
      to.expected[i] = mixed(to.expected[i], from.expected[i % from.expected.size()]);
  }

  void record(std::unique_ptr<Replay>& replay, const Array& from, const Array& to) {
    const StreamRef stream = any_stream();
    replay = std::make_unique<Replay>(from, to);
    if (random_() % 2 == 0) {
      replay->graph = suri::capture(stream, [&] { mix(stream, from.view, to.view); });
      return;
    }
    SURI_CHECK(TApi::capture_begin(stream.get()));
    mix(stream, from.view, to.view);
    SURI_CHECK(TApi::capture_end(&replay->native, stream.get()));
  }

  void launch(Replay& replay) {
    const StreamRef stream = any_stream();
    in_order(stream, *replay.from, *replay.to, [&] {
      if (replay.graph) return replay.graph.launch(stream);
      SURI_CHECK(TApi::graph_launch(replay.native, stream.get()));
      replay.launched.record(stream);
    });
  }

  void read_back(const Array& array) {
    const StreamRef stream = any_stream();
    HostBuffer values{array.view.size()};
    stream.wait_event(array.contents->written);
    suri::copy(stream, array.view, values);
    array.contents->reads.push_back(stream.record_event());
    readings_.push_back({std::move(values), array.contents->expected, stream.record_event()});
  }

  std::mt19937 random_;
  std::array<suri::Stream<TApi>, 2> owned_;
  std::array<std::unique_ptr<NativeStream>, 2> borrowed_{std::make_unique<NativeStream>(),
                                                         std::make_unique<NativeStream>()};
  std::array<Array, 5> arrays_;
  std::array<std::unique_ptr<Replay>, 3> replays_;
  std::vector<Reading> readings_;
};

}  // namespace random_program
