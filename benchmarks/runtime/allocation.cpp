// Allocating and freeing against the vendor's calls.
#include <algorithm>
#include <array>
#include <future>

#include "runtime/random_sizes.hpp"
#include "runtime/streams.hpp"

namespace bench {
namespace {

using Bytes = suri::Buffer<std::byte>;
constexpr Index mebibyte = 1 << 20;

void device(Trial& trial, const Streams& streams) {
  const native::WarmPool pool;
  streams.run(trial, {.baseline = [&] { keep(native::async_array<std::byte>(streams.raw, mebibyte)); },
                      .suri = [&stream = streams.ours()] { keep(Bytes{stream, mebibyte}); },
                      .timed = Timed::enqueue});
}

void pinned(Trial& trial) {
  // With this alive, the driver has pinned pages to hand out again, which is its best case.
  const auto neighbour = native::pinned_array<std::byte>(1);
  trial.run({.baseline = [] { keep(native::pinned_array<std::byte>(mebibyte)); },
             .suri = [] { keep(suri::HostBuffer<std::byte>{mebibyte}); }});
}

void managed(Trial& trial) {
  const auto raw = [] {
    void* pointer = nullptr;
    NATIVE(MallocManaged, &pointer, mebibyte, SURI_GPU(MemAttachGlobal));
    NATIVE(Free, pointer);
  };
  trial.run({.baseline = raw, .suri = [] { keep(suri::ManagedBuffer<std::byte>{mebibyte}); }});
}

void pinned_vector(Trial& trial) {
  const auto neighbour = native::pinned_array<std::byte>(1);
  trial.run({.baseline = [] { keep(native::pinned_array<std::byte>(mebibyte)); },
             .suri =
                 [] {
                   std::vector<std::byte, suri::PinnedAllocator<std::byte>> bytes;
                   bytes.reserve(mebibyte);
                   keep(bytes);
                 }});
}

/// Frees a random one of the live buffers, and allocates one of a random size.
template <std::size_t Live, Index Most>
void mixed(Trial& trial, const Streams& streams) {
  const native::WarmPool pool;
  RandomReplacements random{Live, Most};
  std::vector<native::AsyncArray<std::byte>> raw;
  std::vector<Bytes> ours;
  for (std::size_t i = 0; i < Live; ++i) {
    const Index bytes = random().bytes;
    raw.push_back(native::async_array<std::byte>(streams.raw, bytes));
    ours.emplace_back(streams.ours(), bytes);
  }
  Ring<Replacement> raw_requests{std::max<std::size_t>(Live, 4096), random};
  Ring<Replacement> our_requests = raw_requests;
  const auto replace_raw = [&] {
    const auto [slot, bytes] = raw_requests.next();
    raw[slot].reset();
    raw[slot] = native::async_array<std::byte>(streams.raw, bytes);
  };
  const auto replace_ours = [&, &stream = streams.ours()] {
    const auto [slot, bytes] = our_requests.next();
    ours[slot] = Bytes{suri::no_init};
    ours[slot] = Bytes{stream, bytes};
  };
  for (int i = 0; i < 8192; ++i) replace_raw(), replace_ours();
  streams.run(trial, {.baseline = replace_raw, .suri = replace_ours, .timed = Timed::enqueue});
}

/// Buffers of random sizes, each made on one stream, used on a second and dropped.
class TwoStreams {
 public:
  explicit TwoStreams(Index most) : raw_sizes_{4096, RandomReplacements{1, most}}, our_sizes_{raw_sizes_} {}

  /// The free must follow the use. That the use must follow the allocation is left out, in its favour.
  void raw() {
    const auto array = native::async_array<std::byte>(raw_first_, raw_sizes_.next().bytes);
    NATIVE(EventRecord, used_.get(), raw_second_.get());
    NATIVE(StreamWaitEvent, raw_first_.get(), used_.get(), 0);
  }

  void ours() { suri::declare_use(second_, Bytes{first_, our_sizes_.next().bytes}); }

  /// The seconds for so many calls while both streams are held, so that every block stays pending.
  double ours_while_held(Index calls) {
    std::promise<void> opening;
    first_.enqueue([opened = opening.get_future()] { opened.wait(); });
    second_.wait_event(first_.record_event());
    const double seconds = Side{[this] { ours(); }}.batch(calls);
    opening.set_value();
    first_.synchronize();
    second_.synchronize();
    return seconds;
  }

 private:
  native::WarmPool pool_;
  native::Stream raw_first_ = native::make_stream();
  native::Stream raw_second_ = native::make_stream();
  native::Event used_ = native::make_event();
  suri::Stream<> first_;
  suri::Stream<> second_;
  Ring<Replacement> raw_sizes_;
  Ring<Replacement> our_sizes_;
};

/// The host never waits for suri's streams, so the pool has to find out what has ended.
template <Index Most>
void on_two_streams(Trial& trial) {
  TwoStreams streams{Most};
  for (int i = 0; i < 8192; ++i) streams.raw(), streams.ours();
  trial.run({.baseline = [&] { streams.raw(); }, .suri = [&] { streams.ours(); }});
}

/// The baseline's streams run, which is its best case.
template <Index Pending>
void on_two_held_streams(Trial& trial) {
  constexpr Index raw_calls = 4096;
  suri::device_pool().trim();
  TwoStreams streams{16 << 10};
  std::array<double, 7> raw{};
  std::array<double, 7> ours{};
  for (std::size_t round = 0; round < raw.size(); ++round) {
    raw[round] = 1e9 * Side{[&] { streams.raw(); }}.batch(raw_calls) / raw_calls;
    ours[round] = 1e9 * streams.ours_while_held(Pending) / Pending;
  }
  const auto median = [](auto& times) { return std::ranges::sort(times), times[times.size() / 2]; };
  trial.report(median(raw), median(ours), "ns");
}

void on_many_streams(Trial& trial) {
  const native::WarmPool pool;
  Ring<native::Stream> raw{many_streams, native::make_stream};
  Ring<suri::Stream<>> ours{many_streams, [] { return suri::Stream<>{}; }};
  trial.run({.baseline = [&] { keep(native::async_array<std::byte>(raw.next(), mebibyte)); },
             .suri = [&] { keep(Bytes{ours.next(), mebibyte}); },
             .synchronize = native::synchronize_device,
             .timed = Timed::enqueue});
}

const Suite suite{[] {
  compare_through_each_handle("allocate/device", time_at_most(0.15), time_at_most(0.2), device);
  compare("allocate/pinned", time_at_most(0.05), pinned);
  compare("allocate/pinned_vector", time_at_most(0.05), pinned_vector);
  compare("allocate/managed", time_at_most(0.05), managed);
  compare_on_streams("allocate/mixed_to_16MiB/64_live", no_slower, mixed<64, 16 * mebibyte>);
  compare_on_streams("allocate/mixed_to_16MiB/64_live/lent", no_slower, mixed<64, 16 * mebibyte>, Via::lent);
  compare_on_streams("allocate/mixed_to_16KiB/100000_live", no_slower, mixed<100'000, 16 << 10>);
  compare("allocate/two_streams/mixed_to_16KiB", time_at_most(0.25), on_two_streams<16 << 10>);
  compare("allocate/two_streams/mixed_to_16MiB", time_at_most(0.25), on_two_streams<16 * mebibyte>);
  compare("allocate/two_streams/1000_pending", amount_at_most(0.25), on_two_held_streams<1000>);
  compare("allocate/two_streams/10000_pending", amount_at_most(0.25), on_two_held_streams<10'000>);
  compare("allocate/two_streams/100000_pending", amount_at_most(0.25), on_two_held_streams<100'000>);
  compare("allocate/160_streams", time_at_most(0.1), on_many_streams);
}};

}  // namespace
}  // namespace bench
