// Buffers and the pools behind them.
#include <array>
#include <cmath>
#include <mutex>
#include <random>
#include <set>
#include <suri/memory/pinned_allocator.hpp>

#include "memory/fresh_pool.hpp"
#include "support/gate.hpp"
#include "support/threads.hpp"

using namespace std::chrono_literals;

namespace {

template <std::size_t Alignment>
void check_alignment(StreamRef stream) {
  struct alignas(Alignment) Aligned {
    char byte;
  };
  const auto is_aligned = [](const void* data) {
    return reinterpret_cast<std::uintptr_t>(data) % Alignment == 0;
  };
  const Buffer<char> spacer{stream, 300};
  const HostBuffer<char> host_spacer{300};
  CHECK(is_aligned(Buffer<Aligned>{stream, 3}.data()));
  CHECK(is_aligned(HostBuffer<Aligned>{3}.data()));
  CHECK(is_aligned(std::vector<Aligned, suri::PinnedAllocator<Aligned, Api>>(3).data()));
}

/// Even in its logarithm, from 1 to 2^bits.
std::size_t random_size(std::mt19937& random, double bits) {
  return static_cast<std::size_t>(std::exp2(std::uniform_real_distribution{0.0, bits}(random)));
}

}  // namespace

POOL_TEST("statistics follow buffers, the cache and trim") {
  const Stream stream;
  CHECK(pool.statistics().held == 0);
  const void* address = nullptr;
  {
    const Buffer<char> buffer{stream, mebibyte};
    address = buffer.data();
    pool.trim();
    CHECK(pool.statistics().in_use == mebibyte);
  }
  const suri::PoolStatistics dropped = pool.statistics();
  CHECK(dropped.in_use == 0);
  CHECK(dropped.cached == dropped.held);
  CHECK(dropped.held >= mebibyte);
  CHECK(Buffer<char>{stream, mebibyte}.data() == address);
  CHECK(pool.statistics().held == dropped.held);
  stream.synchronize();
  pool.trim();
  CHECK(pool.statistics().held == 0);
}

DEVICE_TEST("any alignment is honoured") {
  const Stream stream;
  check_alignment<64>(stream);
  check_alignment<512>(stream);
  check_alignment<65536>(stream);
}

DEVICE_TEST("a size that is negative or overflows is named") {
  const Stream stream;
  CHECK_ERROR(invalid_argument, std::to_string(SIZE_MAX / 4), Buffer<double>{stream, SIZE_MAX / 4});
  CHECK_ERROR(invalid_argument, "{-1}", Buffer<double>{stream, -1});
  CHECK_ERROR(invalid_argument, "{-2, -3}", HostBuffer<char, 2>{{-2, -3}});
  CHECK_ERROR(invalid_argument, "overflow", Buffer<char, 2>{stream, {1LL << 32, 1LL << 32}});
  CHECK_ERROR(out_of_memory, "pinned", HostBuffer<char>{INT64_MAX});
}

POOL_TEST("the last element past 4 GiB round-trips", "[large]") {
  constexpr Index size = (Index{1} << 29) + 1;
  if (Device::current().properties().memory_bytes < 5120 * mebibyte) SKIP("the device has less than 5 GiB");
  const Stream stream;
  Buffer<double> buffer{stream, size};
  suri::fill(stream, buffer.subview(0, 1), 1);
  suri::fill(stream, buffer.subview(size - 1, 1), 2);
  CHECK(download(stream, buffer.subview(0, 1))[0] == 1);
  CHECK(download(stream, buffer.subview(size - 1, 1))[0] == 2);
}

POOL_TEST("running out of memory gives the numbers, and the program goes on") {
  const Stream stream;
  pool.set_limit(10 * mebibyte);
  Buffer<char> kept{stream, 4 * mebibyte};
  try {
    const Buffer<char> too_much{stream, 7 * mebibyte};
    FAIL("the limit was passed");
  } catch (const suri::OutOfMemory& error) {
    CHECK(error.kind() == ErrorKind::out_of_memory);
    CHECK(error.requested() == 7 * mebibyte);
    CHECK(error.in_use() == 4 * mebibyte);
    CHECK(error.cached() == pool.statistics().cached);
    CHECK(contains(error.what(), "7340032 bytes asked for, 4194304 in use"));
  }
  kept = Buffer<char>{suri::no_init};
  CHECK(all_equal(download(stream, upload(stream, std::vector(9 * mebibyte, 'x'))), 'x'));
  CHECK(pool.statistics().peak_held <= 10 * mebibyte);
}

POOL_TEST("at the limit, a request waits for pending frees") {
  const Stream busy;
  const Stream other;
  pool.set_limit(100 * mebibyte);
  {
    std::vector<Buffer<char>> buffers;
    buffers.reserve(60);
    for (int i = 0; i < 60; ++i) buffers.emplace_back(busy, mebibyte);
    busy.enqueue([] { std::this_thread::sleep_for(100ms); });
  }
  const Buffer<char> large{other, 64 * mebibyte};
  CHECK(pool.statistics().peak_held <= 100 * mebibyte);
}

POOL_TEST("a block with a pending write goes to no other stream", "[spins]") {
  const Stream a;
  const Stream b;
  const Stream c;
  Buffer<int> freed{a, 1000};
  Gate gate{a};
  suri::fill(a, View{freed.data(), 1000}, 1);
  freed = Buffer<int>{suri::no_init};
  static_cast<void>(Buffer<int>{b, 1000});
  Buffer<int> fresh{c, 1000};
  suri::fill(c, fresh, 2);
  c.synchronize();
  gate.open();
  a.synchronize();
  CHECK(all_equal(download(c, fresh), 2));
}

POOL_TEST("a recycled block's use on another stream follows its last owner's work") {
  const Stream home;
  const Stream other;
  home.enqueue([] { std::this_thread::sleep_for(20ms); });
  suri::fill(home, Buffer<int>{home, 1000}, 1);
  Buffer<int> recycled{home, 1000};
  suri::fill(other, recycled, 2);
  home.synchronize();
  CHECK(all_equal(download(other, recycled), 2));
}

POOL_TEST("blocks that a second stream uses are reused only after it, and then without a wait by the host",
          "[spins]") {
  const Stream home;
  const Stream second;
  std::mt19937 random{5};
  std::set<const void*> pending;
  const auto use_one = [&] {
    const Buffer<char> buffer{home, random_size(random, 14)};
    suri::declare_use(second, buffer);
    return static_cast<const void*>(buffer.data());
  };
  Gate gate{second};
  for (int block = 0; block < 2000; ++block) pending.insert(use_one());
  CHECK(pending.size() == 2000);
  CHECK(pool.statistics().in_use == 0);
  gate.open();
  while (!second.is_done()) std::this_thread::yield();
  const std::size_t held = pool.statistics().held;
  for (int block = 0; block < scaled(100'000, 10'000); ++block) use_one();
  CHECK(pool.statistics().held <= held + 2 * mebibyte);
}

POOL_TEST("a new native stream at a dead one's address inherits nothing") {
  constexpr int size = 10'000;
  const Reports reports;
  int wrong = 0;
  for (int round = 0; round < scaled(1000, 30); ++round) {
    {
      const NativeStream dying;
      const StreamRef stream{dying.handle};
      Buffer<int> buffer{stream, size};
      stream.enqueue([] { std::this_thread::sleep_for(100us); });
      suri::fill(stream, buffer, 1);
    }
    const NativeStream next;
    const StreamRef stream{next.handle};
    Buffer<int> buffer{stream, size};
    suri::fill(stream, buffer, 2);
    Device::current().synchronize();
    wrong += all_equal(download(stream, buffer), 2) ? 0 : 1;
  }
  CHECK(wrong == 0);
  CHECK(Reports::count == 0);
  CHECK(pool.statistics().peak_held <= 8 * mebibyte);
}

DEVICE_TEST("pinned memory is not reused under a pending copy", "[spins]") {
  const Stream stream;
  Buffer<int> device{stream, 500};
  HostBuffer<int> pinned{1000};
  std::ranges::fill(pinned, 1);
  Gate gate{stream};
  suri::copy(stream, pinned.subview(500, 500), device);
  pinned = HostBuffer<int>{suri::no_init};
  pinned = HostBuffer<int>{1000};
  std::ranges::fill(pinned, 2);
  gate.open();
  CHECK(all_equal(download(stream, device), 1));
}

DEVICE_TEST("each device has its own pool, which waits for the other's uses", "[spins]") {
  need_two_devices();
  const Stream first{0};
  const Stream second{1};
  const auto in_use = [](int device) { return suri::device_pool<Api>(device).statistics().in_use; };
  const std::array before{in_use(0), in_use(1)};
  Buffer<int> there{second, 1024};
  CHECK(std::array{in_use(0), in_use(1)} == std::array{before[0], before[1] + 4096});
  Buffer<int> here = upload(first, std::vector(1024, 1));
  second.wait_event(first.record_event());
  Gate gate{second};
  suri::copy(second, here, there);
  here = Buffer<int>{suri::no_init};
  here = upload(first, std::vector(1024, 2));
  first.synchronize();
  gate.open();
  CHECK(all_equal(download(second, there), 1));
}

POOL_TEST("a buffer outlives its stream") {
  Buffer<int> buffer{suri::no_init};
  const Stream next;
  for (const bool is_adopted : {false, true}) {
    Stream stream;
    if (is_adopted) stream = Stream::from_native_handle(stream.release());
    buffer = upload(stream, std::vector{1, 2});
    next.wait_event(stream.record_event());
    stream = Stream{suri::no_init};
    CHECK(download(next, buffer) == std::vector{1, 2});
    buffer = Buffer<int>{suri::no_init};
  }
  Device::current().synchronize();
  pool.trim();
  CHECK(pool.statistics().held == 0);
}

POOL_TEST("threads pass buffers between streams and drop them at once") {
  struct Parcel {
    Buffer<int> buffer{suri::no_init};
    Event filled{suri::no_init};
    int value = 0;
  };
  std::mutex mutex;
  Parcel in_transit;
  const auto work = [&](int thread) {
    std::mt19937 random(thread);
    const Stream owned;
    const NativeStream native;
    const StreamRef stream = thread % 4 == 0 ? StreamRef{native.handle} : StreamRef{owned};
    std::vector<std::pair<HostBuffer<int>, int>> results;
    for (int round = 0; round < scaled(200, 51); ++round) {
      Parcel parcel{Buffer<int>{stream, random_size(random, 14)}, Event{}, thread * 1000 + round};
      suri::fill(stream, Buffer<int>{stream, random_size(random, 16)}, -1);
      suri::fill(stream, parcel.buffer, parcel.value);
      parcel.filled.record(stream);
      {
        const std::scoped_lock lock{mutex};
        std::swap(parcel, in_transit);
      }
      if (!parcel.buffer) continue;
      stream.wait_event(parcel.filled);
      suri::copy(stream, parcel.buffer, results.emplace_back(parcel.buffer.size(), parcel.value).first);
      if (thread == 1 && round % 50 == 0) pool.trim();
    }
    stream.synchronize();
    return std::ranges::all_of(results,
                               [](const auto& result) { return all_equal(result.first, result.second); });
  };
  CHECK(count_on_threads(8, work) == 8);
  in_transit = {};
  CHECK(pool.statistics().in_use == 0);
}

POOL_TEST("over a million random allocations, memory held stays within 1.5 times the peak in use",
          "[large]") {
  const Stream stream;
  std::mt19937 random{31};
  std::vector<Buffer<char>> live;
  live.reserve(64);
  for (int slot = 0; slot < 64; ++slot) live.emplace_back(stream, 0);
  std::size_t in_use = 0;
  std::size_t peak = 0;
  for (int tenth = 1; tenth <= 10; ++tenth) {
    for (int step = 0; step < scaled(100'000, 2000); ++step) {
      Buffer<char>& slot = live[random() % live.size()];
      in_use -= slot.size();
      slot = Buffer<char>{suri::no_init};
      slot = Buffer<char>{stream, random_size(random, 28)};
      in_use += slot.size();
      peak = std::max(peak, in_use);
    }
    CAPTURE(tenth, peak);
    CHECK(pool.statistics().peak_held <= (frees_at_once() ? peak + peak / 2 : bound_for(peak)));
  }
  live.clear();
  pool.trim();
  CHECK(pool.statistics().held == 0);
}
