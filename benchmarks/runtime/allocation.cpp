// Allocating and freeing against the vendor's calls.
#include <algorithm>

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
  compare_through_each_handle("allocate/device", time_at_most(0.1), device);
  compare("allocate/pinned", time_at_most(0.05), pinned);
  compare("allocate/pinned_vector", time_at_most(0.05), pinned_vector);
  compare("allocate/managed", time_at_most(0.05), managed);
  compare_on_streams("allocate/mixed_to_16MiB/64_live", no_slower, mixed<64, 16 * mebibyte>);
  compare_on_streams("allocate/mixed_to_16KiB/100000_live", no_slower, mixed<100'000, 16 << 10>);
  compare("allocate/160_streams", time_at_most(0.1), on_many_streams);
}};

}  // namespace
}  // namespace bench
