// What the CPU backend promises about threads. It is in every build.
#include <atomic>

#include "core/cpu_support.hpp"
#include "core/regions.hpp"
#include "support/gate.hpp"

using namespace std::chrono_literals;

namespace {

/// Finds the most threads that were in a kernel at once.
struct Crowd {
  void pass_through() {
    const int now = ++inside;
    for (int seen = most; seen < now && !most.compare_exchange_weak(seen, now);) {
    }
    std::this_thread::sleep_for(100us);
    ++visits;
    --inside;
  }

  std::atomic<int> inside{0};
  std::atomic<int> most{0};
  std::atomic<int> visits{0};
};

bool squares_are_right() {
  const CpuStream stream;
  suri::Buffer<Index, 1, suri::CpuApi> squares{stream, 50'000};
  suri::for_each(stream, squares.size(), [](Index i, View<Index> cells) { cells[i] = i * i; }, squares);
  std::vector<Index> values(squares.size());
  suri::copy(stream, squares, values);
  Index i = 0;
  return std::ranges::all_of(values, [&](Index value) { return ++i, value == (i - 1) * (i - 1); });
}

}  // namespace

TEST_CASE("small kernels on very many streams share the compute threads") {
  for (const bool caller_waits : {false, true}) {
    Crowd crowd;
    std::vector<CpuStream> streams(100);
    for (int round = 0; round < 5; ++round) {
      for (const CpuStream& stream : streams)
        suri::for_each(stream, 2, [&crowd](Index) { crowd.pass_through(); });
    }
    if (!caller_waits) CHECK(comes_true([&] { return crowd.visits == 1000; }));
    for (const CpuStream& stream : streams) stream.synchronize();
    CHECK(crowd.visits == 1000);
    CHECK(crowd.most <= compute_threads() + (caller_waits ? 1 : 0));
  }
}

TEST_CASE("a kernel gets all compute threads, even just as idle ones are leaving") {
  const CpuStream stream;
  for (auto idle = 0us; idle < 500us; idle += 1us) {
    std::atomic<int> arrived = 0;
    std::atomic<int> met = 0;
    for (const auto end = std::chrono::steady_clock::now() + idle; std::chrono::steady_clock::now() < end;) {
    }
    suri::for_each(stream, compute_threads(), [&](Index) {
      ++arrived;
      met += comes_true([&] { return arrived == compute_threads(); }) ? 1 : 0;
    });
    stream.synchronize();
    REQUIRE(met == compute_threads());
  }
}

TEST_CASE("streams that one event releases all stay in order", "[spins]") {
  const CpuStream held;
  std::vector<CpuStream> streams;
  std::vector<int> digits(200);
  Gate gate{held};
  const auto released = held.record_event();
  for (int& number : digits) {
    streams.emplace_back(streams.size() % 3 == 0 ? suri::Priority::high : suri::Priority::normal);
    streams.back().wait_event(released);
    for (int digit = 1; digit <= 5; ++digit)
      suri::for_each(streams.back(), 1, [&number, digit](Index) { number = number * 10 + digit; });
  }
  gate.open();
  held.device().synchronize();
  CHECK(all_equal(digits, 12345));
}

TEST_CASE("a kernel that spins on a flag holds no other stream", "[spins]") {
  const CpuStream held;
  SpinGate gate{held};
  std::this_thread::sleep_for(5ms);
  CHECK(squares_are_right());
  CHECK_FALSE(held.is_done());
  gate.open();
  held.synchronize();
}

TEST_CASE("host functions of different streams run at once", "[spins]") {
  const CpuStream held;
  const CpuStream opener;
  Gate gate{held};
  opener.enqueue([&] { gate.open(); });
  CHECK_NOTHROW(held.synchronize());
  opener.synchronize();
}

TEST_CASE("the backend works inside a caller's OpenMP or oneTBB region") {
  static std::atomic<int> right;
  for (const auto in_region : {in_openmp_region, in_tbb_region}) {
    right = 0;
    in_region(16, [] { right += squares_are_right() ? 1 : 0; });
    CHECK(right == 16);
  }
}

TEST_CASE("a device refuses to work on another's memory") {
  if (suri::Device<suri::CpuApi>::count() < 2) SKIP("SURI_CPU_DEVICES is less than 2");
  const CpuStream first{0};
  const CpuStream second{1};
  suri::Buffer<int, 1, suri::CpuApi> buffer{first, 1};
  CHECK_ERROR(invalid_argument, "device 1 cannot reach the memory of device 0",
              suri::for_each(second, 1, [](Index, View<int>) {}, buffer));
  CHECK_ERROR(invalid_argument, "device 1 cannot reach", suri::fill(second, buffer, 1));
}
