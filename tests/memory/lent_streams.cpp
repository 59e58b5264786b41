// Streams that a framework lends to suri.
#include <atomic>
#include <suri/intercepted.hpp>

#include "memory/fresh_pool.hpp"
#include "support/gate.hpp"
#include "support/threads.hpp"

namespace lent_streams {
namespace {

using namespace std::chrono_literals;
using LentStream = suri::LentStream<Api>;

constexpr Index count = 1000;

static_assert(std::is_convertible_v<const LentStream&, StreamRef>);
static_assert(!std::is_constructible_v<StreamRef, LentStream>);
static_assert(!std::is_convertible_v<Api::NativeStream, LentStream>);

/// Counts the calls by which suri identifies a stream or follows its progress.
struct Counting : suri::Intercepted<Api, Counting> {
  template <suri::ApiCall Call, class Proceed, class... Arguments>
  static Api::Status intercept(Proceed proceed, const Arguments&... /*arguments*/) {
    using enum suri::ApiCall;
    if (Call == event_record || Call == stream_write_value || Call == stream_add_callback ||
        (Call == stream_id && !suri::CheckedApi<Api>))
      ++calls;
    return proceed();
  }

  static inline std::atomic<int> calls{0};
};

/// Holds the stream back, and then writes to the buffer, in work that suri does not see.
void write_late_natively(Api::NativeStream stream, const HostBuffer<int>& from, Buffer<int>& to) {
  SURI_CHECK(
      Api::stream_host_function(stream, [](void* /*none*/) { std::this_thread::sleep_for(30ms); }, nullptr));
  SURI_CHECK(Api::copy(stream, from.data(), to.data(), count * sizeof(int)));
}

/// Whether a new buffer on another stream is safe from all work that is pending now.
bool is_new_buffer_left_alone() {
  const Stream other;
  const Buffer<int> next = upload(other, std::vector(count, 2));
  other.synchronize();
  Device::current().synchronize();
  return all_equal(download(other, next), 2);
}

/// Whether the pool learns that all work has ended, without a wait through suri.
bool empties(const suri::MemoryPool& pool) {
  for (int tries = 0; tries < 5000 && (pool.trim(), pool.statistics().held > 0); ++tries)
    std::this_thread::sleep_for(1ms);
  return pool.statistics().held == 0;
}

}  // namespace

DEVICE_TEST("a lent stream is the native one, which outlives it") {
  const NativeStream native;
  {
    LentStream lent{native.handle};
    CHECK((lent.get() == native.handle && lent == StreamRef{native.handle}));
    const LentStream copy = lent;
    const LentStream moved = std::move(lent);
    CHECK_ERROR(invalid_state, "moved from", lent.synchronize());  // NOLINT(*-use-after-move, *.Move)
    lent = LentStream{native.handle, Device::current()};
    CHECK(download(copy, upload(moved, std::vector{1, 2})) == std::vector{1, 2});
    CHECK(lent.is_done());
  }
  CHECK(download(native.handle, upload(native.handle, std::vector{3})) == std::vector{3});
}

DEVICE_TEST("work and allocations on a lent stream leave no marks until the loan ends") {
  const NativeStream native;
  suri::HostBuffer<int, 1, Counting> host{count};
  suri::LentStream<Counting> lent{native.handle};
  const auto calls_of_work = [&](const suri::StreamBase<Counting>& stream) {
    const int before = Counting::calls;
    for (int round = 0; round < 10; ++round) {
      suri::Buffer<int, 1, Counting> values{stream, count};
      suri::fill(stream, values, 1);
      suri::copy(stream, values, host);
    }
    return Counting::calls - before;
  };
  calls_of_work(lent);
  CHECK(calls_of_work(lent) == 0);
  CHECK(calls_of_work(lent.labelled("label")) == 0);
  CHECK(calls_of_work(suri::LentStream<Counting>{lent}) == 0);
  const suri::StreamRef<Counting> ref = lent;
  CHECK(calls_of_work(ref) == 0);
  lent = suri::LentStream<Counting>{suri::no_init};
  CHECK(calls_of_work(ref) >= 10);
  ref.synchronize();
}

DEVICE_TEST("a pool's poll does not touch a lent stream, which another thread may be capturing") {
  const NativeStream native;
  const suri::LentStream<Counting> lent{native.handle};
  const suri::MemoryPool pool = suri::device_pool<Counting>();
  suri::fill(lent, suri::Buffer<int, 1, Counting>{lent, count}, 1);
  const int before = Counting::calls;
  pool.trim();
  CHECK(Counting::calls == before);
}

POOL_TEST("native work on a lent stream keeps its buffers, during the loan and after it") {
  const Reports reports;
  HostBuffer<int> ones{count};
  std::ranges::fill(ones, 1);
  for (const bool ends_first : {false, true}) {
    CAPTURE(ends_first);
    const NativeStream native;
    std::optional<LentStream> lent{std::in_place, native.handle};
    std::optional<Buffer<int>> buffer{std::in_place, *lent, count};
    if (ends_first) lent.reset();
    write_late_natively(native.handle, ones, *buffer);
    buffer.reset();
    CHECK(is_new_buffer_left_alone());
  }
  CHECK(empties(pool));
  CHECK(Reports::count == 0);
}

POOL_TEST("another stream follows the last owner of a block that a lent stream has recycled", "[spins]") {
  const NativeStream native;
  const LentStream lent{native.handle};
  const Stream other;
  Gate gate{lent};
  suri::fill(lent, Buffer<int>{lent, count}, 1);
  Buffer<int> recycled{lent, count};
  suri::fill(other, recycled, 2);
  CHECK(!other.is_done());
  gate.open();
  lent.synchronize();
  CHECK(all_equal(download(other, recycled), 2));
}

POOL_TEST(
    "a lent stream's memory comes free with its next call or the loan's end, while another stream is held",
    "[spins]") {
  const NativeStream native;
  const Stream held;
  pool.set_limit(2 * mebibyte);
  for (const bool ends_first : {false, true}) {
    CAPTURE(ends_first);
    std::optional<LentStream> lent{std::in_place, native.handle};
    {
      Buffer<char> all{*lent, 2 * mebibyte};
      suri::fill(*lent, all.subview(0, 1), 'x');
    }
    // A lower limit makes the pool poll, without a wait.
    pool.set_limit(mebibyte);
    pool.set_limit(2 * mebibyte);
    ends_first ? lent.reset() : lent->enqueue([] {});
    SURI_CHECK(Api::stream_synchronize(native.handle));
    // With it, a wait for the whole device would never end.
    const Gate gate{held};
    CHECK_NOTHROW(Buffer<char>{held, 2 * mebibyte});
  }
}

POOL_TEST("a lent stream may be destroyed under its work once the loan has ended") {
  const Reports reports;
  int wrong = 0;
  for (int round = 0; round < scaled(200, 12); ++round) {
    Buffer<int> survivor{suri::no_init};
    Event filled;
    {
      const NativeStream dying;
      const LentStream lent{dying.handle};
      pause_for(lent, 1ms);
      suri::fill(lent, Buffer<int>{lent, count}, 1);
      survivor = Buffer<int>{lent, count};
      suri::fill(lent, survivor, 3);
      filled.record(lent);
    }
    if (round % 2 == 0) survivor = Buffer<int>{suri::no_init};
    // It often has the handle of the one before.
    const NativeStream next;
    const LentStream lent{next.handle};
    Buffer<int> buffer{lent, count};
    suri::fill(lent, buffer, 2);
    filled.wait();
    wrong += all_equal(download(lent, buffer), 2) ? 0 : 1;
    if (survivor) wrong += all_equal(download(lent, survivor), 3) ? 0 : 1;
  }
  CHECK(wrong == 0);
  CHECK(empties(pool));
  CHECK(Reports::count == 0);
}

POOL_TEST("a loan may end in a host function, and begin or end in a native capture", "[graph]") {
  const Reports reports;
  const NativeStream native;
  const StreamRef bare{native.handle};
  {
    std::optional<LentStream> lent{std::in_place, native.handle};
    Gate gate{*lent};
    suri::fill(*lent, Buffer<int>{*lent, count}, 1);
    bare.enqueue([last = *lent] {});
    lent.reset();
  }
  CHECK(is_new_buffer_left_alone());

  Buffer<int> values = upload(bare, std::vector(count, 0));
  std::optional<LentStream> lent{std::in_place, native.handle};
  pause_for(*lent, 30ms);
  suri::fill(*lent, Buffer<int>{*lent, count}, 1);
  Api::NativeGraph graph = nullptr;
  SURI_CHECK(Api::capture_begin(native.handle));
  pool.trim();
  lent.reset();
  lent.emplace(native.handle);
  suri::fill(*lent, values, 4);
  SURI_CHECK(Api::capture_end(&graph, native.handle));
  CHECK(is_new_buffer_left_alone());
  CHECK(all_equal(download(*lent, values), 0));
  SURI_CHECK(Api::graph_launch(graph, native.handle));
  CHECK(all_equal(download(*lent, values), 4));
  SURI_CHECK(Api::graph_destroy(graph));
  CHECK(Reports::count == 0);
}

DEVICE_TEST("the last loan's end reports what a host function threw", "[errors]") {
  const Reports reports;
  const NativeStream native;
  std::optional<LentStream> first{std::in_place, native.handle};
  std::optional<LentStream> second{std::in_place, native.handle};
  first->enqueue([] { throw std::runtime_error{"unseen"}; });
  SURI_CHECK(Api::stream_synchronize(native.handle));
  first.reset();
  CHECK(Reports::count == 0);
  second.reset();
  CHECK((Reports::count == 1 && contains(Reports::last_message, "unseen")));
}

POOL_TEST("the default stream can be lent") {
  const LentStream lent{nullptr};
  pause_for(lent, 10ms);
  suri::fill(lent, Buffer<int>{lent, count}, 1);
  CHECK(is_new_buffer_left_alone());
  CHECK(download(lent, upload(lent, std::vector{1, 2})) == std::vector{1, 2});
}

POOL_TEST("threads lend, capture and destroy streams while another polls them", "[graph]") {
  const Reports reports;
  const NativeStream common;
  constexpr int lenders = 3;
  std::atomic<int> running{lenders};
  const auto lend = [&](int thread) {
    bool is_right = true;
    for (int round = 0; round < scaled(150, 8); ++round) {
      const NativeStream own;
      const LentStream lent{round % 2 == 0 ? common.handle : own.handle};
      const int value = 1000 * thread + round;
      suri::fill(lent, Buffer<int>{lent, count}, -1);
      Buffer<int> values{lent, count};
      const auto fill = [&] { suri::fill(lent, values, value); };
      round % 4 == 1 ? suri::capture(lent, fill).launch(lent) : fill();
      for (int capture = 0; round % 4 == 3 && capture < 20; ++capture) {
        static_cast<void>(Buffer<int>{lent, count});
        SURI_CHECK(Api::capture_begin(own.handle));
        SURI_CHECK(Api::capture_end(nullptr, own.handle));
      }
      is_right = all_equal(download(lent, values), value) && is_right;
    }
    return is_right;
  };
  const auto work = [&](int thread) {
    if (thread < lenders) {
      const std::shared_ptr<void> at_the_end{nullptr, [&](void* /*none*/) { --running; }};
      return lend(thread);
    }
    for (; running > 0; std::this_thread::sleep_for(100us)) pool.trim();
    return true;
  };
  CHECK(count_on_threads(lenders + 1, work) == lenders + 1);
  CHECK(Reports::count == 0);
}

}  // namespace lent_streams
