// Which thread runs a CPU stream's work, and how loops are divided.
#include <atomic>
#include <cfenv>
#include <random>

#include "core/cpu_support.hpp"
#include "core/regions.hpp"
#include "support/gate.hpp"
#include "support/threads.hpp"

namespace cpu_threads {
namespace {

using namespace std::chrono_literals;
using suri::Execution;

void append_digit(const CpuStream& stream, int& number, int digit) {
  suri::for_each(stream, 1, [&number, digit](Index) { number = number * 10 + digit; });
}

/// Each loop checks that the one before has ended everywhere, and that no index is run twice.
class Steps {
 public:
  explicit Steps(Index size) : cells_(size) {}

  void launch(const CpuStream& stream, Index slow_index = -1,
              suri::Schedule schedule = suri::Schedule::stealing) {
    const auto step = [this, slow_index, before = steps_++](Index i) {
      if (i == slow_index) std::this_thread::sleep_for(300us);
      if (cells_[cells_.size() - 1 - i][before % 2] != before) is_wrong_ = true;
      if (cells_[i][1 - before % 2] > before) is_wrong_ = true;
      cells_[i][1 - before % 2] = before + 1;
    };
    suri::for_each(stream, std::ssize(cells_), step, suri::Options{}.schedule(schedule));
  }

  [[nodiscard]] bool are_done() const {
    return !is_wrong_ && std::ranges::all_of(cells_, [&](auto cell) { return cell[steps_ % 2] == steps_; });
  }

 private:
  std::vector<std::array<int, 2>> cells_;
  int steps_ = 0;
  std::atomic<bool> is_wrong_{false};
};

TEST_CASE("a thread's rounding mode does not reach the kernels that it runs") {
  const CpuStream stream{Execution::on_caller};
  const CpuStream shared;
  std::vector<float> sums(100'000, 1);
  const auto add_little = [&](Index i) { sums[i] += 1e-10F; };
  std::fesetround(FE_UPWARD);
  for (const CpuStream* on : {&stream, &shared}) {
    suri::for_each(*on, std::ssize(sums), add_little);
    on->synchronize();
  }
  const int mode_after = std::fegetround();
  std::fesetround(FE_TONEAREST);
  CHECK(mode_after == FE_UPWARD);
  CHECK(std::ranges::count(sums, 1.0F) == std::ssize(sums));
}

TEST_CASE("an on_caller stream has run its kernels and graphs on this thread when their calls return") {
  const CpuStream stream{Execution::on_caller};
  std::vector<std::thread::id> runners(100'000);
  const auto note_runners = [&] {
    suri::for_each(stream, std::ssize(runners), [&](Index i) { runners[i] = std::this_thread::get_id(); });
  };
  note_runners();
  CHECK(all_equal(runners, std::this_thread::get_id()));

  std::ranges::fill(runners, std::thread::id{});
  const suri::Graph graph = suri::capture(stream, note_runners);
  CHECK(all_equal(runners, std::thread::id{}));
  graph.launch(stream);
  CHECK(all_equal(runners, std::this_thread::get_id()));
  CHECK(stream.is_done());
}

TEST_CASE("an on_caller stream queues the work that must wait", "[spins]") {
  const CpuStream stream{Execution::on_caller};
  const CpuStream other;
  int number = 0;
  const suri::Graph graph = suri::capture(stream, [&] { append_digit(stream, number, 3); });
  for (const CpuStream* held : {&stream, &other}) {
    number = 0;
    Gate gate{*held};
    append_digit(*held, number, 1);
    stream.wait_event(held->record_event());
    append_digit(stream, number, 2);
    graph.launch(stream);
    CHECK(number == 0);
    gate.open();
    stream.synchronize();
    append_digit(stream, number, 4);
    CHECK(number == 1234);
  }
}

TEST_CASE("other threads see a kernel that is running on an on_caller stream", "[spins]") {
  const CpuStream stream{Execution::on_caller};
  std::atomic<int> stage{0};
  const std::jthread launcher{[&] {
    suri::for_each(stream, 1, [&](Index) { stage = 1, comes_true([&] { return stage == 2; }), stage = 3; });
  }};
  REQUIRE(comes_true([&] { return stage == 1; }));
  const auto end = stream.record_event();
  CHECK_FALSE(stream.is_done());
  CHECK_FALSE(end.is_done());
  stage = 2;
  end.wait();
  CHECK(stage == 3);
}

TEST_CASE("threads that share an on_caller stream run one kernel at a time") {
  const CpuStream stream{Execution::on_caller};
  std::array<int, 4> last_rounds{};
  int in_order = 0;
  count_on_threads(4, [&](int thread) {
    for (int round = 1; round <= 500; ++round) {
      suri::for_each(stream, 1, [&, thread, round](Index) {
        const int before = in_order;
        std::this_thread::yield();
        in_order = before + (std::exchange(last_rounds[thread], round) == round - 1 ? 1 : 0);
      });
      if (round % 7 == thread) stream.synchronize();
    }
    return true;
  });
  stream.synchronize();
  CHECK(in_order == 2000);
}

TEST_CASE("a tiny kernel that nobody waits for still runs") {
  const CpuStream stream;
  std::atomic<int> runs{0};
  for (int round = 1; round <= 100; ++round) {
    suri::for_each(stream, 2, [&](Index) { ++runs; });
    if (round % 3 != 0) stream.synchronize();
    REQUIRE(comes_true([&] { return runs == 2 * round; }));
    if (round % 10 == 2) std::this_thread::sleep_for(3ms);
  }
  stream.synchronize();
}

TEST_CASE("a kernel that was always tiny gets all threads when it is not") {
  const CpuStream stream;
  const int threads = compute_threads();
  std::atomic<int> arrived{0};
  std::atomic<int> met{0};
  for (int round = 50; round >= 0; --round) {
    suri::for_each(stream, threads, [&, round](Index) {
      if (round > 0) return;
      ++arrived;
      met += comes_true([&] { return arrived == threads; }) ? 1 : 0;
    });
    stream.synchronize();
  }
  CHECK(met == threads);
}

TEST_CASE("a wait for an event runs no later kernel, however tiny it has been", "[spins]") {
  const CpuStream stream;
  std::atomic<bool> is_open{true};
  std::atomic<int> passed{0};
  int number = 0;
  for (int round = 0; round < 50; ++round) {
    is_open = round % 10 != 9;
    number = 0;
    append_digit(stream, number, 1);
    const auto before_gate = stream.record_event();
    suri::for_each(stream, 1, [&](Index) { passed += comes_true([&] { return is_open.load(); }) ? 1 : 0; });
    before_gate.wait();
    is_open = true;
    stream.synchronize();
  }
  CHECK(passed == 50);
}

TEST_CASE("adjacent heavy indices go to different threads") {
  const CpuStream stream;
  const int threads = compute_threads();
  for (const Index count : {Index{threads}, Index{threads} + 5000}) {
    std::atomic<int> arrived{0};
    std::atomic<int> met{0};
    suri::for_each(stream, count, [&](Index i) {
      if (i >= threads) return;
      ++arrived;
      met += comes_true([&] { return arrived == threads; }) ? 1 : 0;
    });
    stream.synchronize();
    CHECK(met == threads);
  }
}

TEST_CASE("loops of any size and cost run each index once and in stream order, among many threads") {
  const auto run_random_steps = [](int seed) {
    std::mt19937 random(seed);
    const CpuStream streams[] = {CpuStream{}, CpuStream{Execution::on_caller}, CpuStream{}};
    const CpuStream* stream = streams;
    bool is_right = true;
    for (Index trial = 0; trial < scaled(40, 4); ++trial) {
      const Index size = 1 + static_cast<Index>(random() % (Index{1} << random() % 15));
      Steps steps{size};
      for (int round = 0; round < 40; ++round) {
        const Index slow_index = random() % 16 == 0 ? static_cast<Index>(random() % size) : -1;
        steps.launch(*stream, slow_index, static_cast<suri::Schedule>(random() % 8 % 3));
        switch (random() % 12) {
          case 0:
            stream->synchronize();
            break;
          case 1:
            stream->record_event().wait();
            break;
          case 2:
            stream->synchronize(suri::Wait::sleep);
            break;
          case 3:
            static_cast<void>(stream->is_done());
            break;
          case 4:
            stream->enqueue([] {});
            break;
          case 5:
            std::this_thread::sleep_for(std::chrono::microseconds{random() % 400});
            break;
          case 6: {
            const auto done = stream->record_event();
            stream = &streams[random() % 3];
            stream->wait_event(done);
            break;
          }
          default:
            break;
        }
      }
      stream->synchronize();
      is_right = is_right && steps.are_done();
    }
    return is_right;
  };
  CHECK(run_random_steps(100));
  CHECK(count_on_threads(6, run_random_steps) == 6);
}

TEST_CASE("loops in turn with OpenMP's end, whether they are waited for or not") {
  const CpuStream stream;
  const CpuStream other;
  Steps steps{20'000};
  for (int round = 0; round < 200; ++round) {
    on_whole_openmp_team([] {});
    steps.launch(stream, round);
    steps.launch(stream);
    if (round % 50 == 47) REQUIRE(comes_true([&] { return stream.is_done(); }));
    if (round % 50 == 48) other.wait_event(stream.record_event()), other.synchronize();
    if (round % 50 == 49) count_on_threads(1, [&](int) { return stream.synchronize(), true; });
    stream.synchronize();
    REQUIRE(steps.are_done());
  }
}

}  // namespace
}  // namespace cpu_threads
