// Times suri beside a baseline in one run.
//
//   void triad(bench::Trial& trial) {
//     ...set up...
//     trial.run({.baseline = [&] { ... }, .suri = [&] { ... }, .synchronize = [&] { ... }, .bytes = n});
//     bench::require(...the results agree..., "the triad is wrong");
//   }
//   const bench::Suite suite{[] { bench::compare("triad", bench::rate_at_least(1.05), triad); }};
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <suri/base/config.hpp>
#include <suri/base/extents.hpp>
#include <suri/default_api.hpp>
#include <utility>

namespace bench {

using suri::Index;

struct Target {
  /// A time or an amount is suri's over the baseline's. A rate is the inverse.
  enum class Kind { time, rate, amount } kind;
  /// Zero for a comparison that only informs.
  double ratio;
};

constexpr Target time_at_most(double ratio) { return {Target::Kind::time, ratio}; }
constexpr Target rate_at_least(double ratio) { return {Target::Kind::rate, ratio}; }
constexpr Target amount_at_most(double ratio) { return {Target::Kind::amount, ratio}; }
inline constexpr Target no_target = time_at_most(0);
/// The same speed, give or take the noise.
inline constexpr Target no_slower = time_at_most(1.03);

template <class F>
double seconds_of(F&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// "64B", "4KiB" or "1MiB", for names.
std::string size_name(Index bytes);

/// Such as "3x40", for names.
template <int Rank>
std::string shape_name(const suri::Extents<Rank>& shape) {
  std::string name = std::to_string(shape[0]);
  for (int d = 1; d < Rank; ++d) name.append("x").append(std::to_string(shape[d]));
  return name;
}

/// Keeps the compiler from dropping what made the value.
template <class T>
void keep(const T& value) {
  asm volatile("" : : "r"(&value) : "memory");
}

/// Throws, so that a wrong result is never reported as a speed.
void require(bool is_right, const char* otherwise);

/// One side of a comparison.
struct Side {
  /// `call()` is the unit that is timed.
  template <class F>
    requires std::is_invocable_v<F&>
  Side(F call)  // NOLINT(*-explicit-*)
      : batch{[call](Index calls) mutable {
          return seconds_of([&] {
            for (Index i = 0; i < calls; ++i) call();
          });
        }} {}

  /// `batch(calls)` does that many units, and returns the seconds that they took.
  template <class F>
    requires std::is_invocable_r_v<double, F&, Index>
  Side(F batch) : batch{std::move(batch)} {}  // NOLINT(*-explicit-*)

  std::function<double(Index)> batch;
};

enum class Timed {
  /// The synchronize that ends a batch counts.
  throughput,
  /// It does not, and batches are too short to fill a stream's queue.
  enqueue,
};

struct Comparison {
  Side baseline;
  Side suri;
  /// Ends each batch of either side.
  std::function<void()> synchronize = [] {};
  Timed timed = Timed::throughput;
  /// What one call moves. With it, the report shows GB/s instead of times.
  Index bytes = 0;
  /// The least time of a batch, and roughly that of all batches together.
  double batch_seconds = 1e-3;
  double total_seconds = 0.06;
};

/// What a comparison's set-up hands its two sides to, once.
class Trial {
 public:
  struct Result {
    double baseline = 0;
    double suri = 0;
    /// Null for seconds a call.
    const char* unit = nullptr;
    Index bytes = 0;
    std::string note;
    /// The note says why.
    bool is_skipped = false;
  };

  explicit Trial(bool is_on_gpu) : is_on_gpu_{is_on_gpu} {}

  /// Times batches of the sides in turn, and keeps their medians.
  void run(const Comparison& comparison);
  /// Keeps two amounts, or with no unit two times, that were measured in another way.
  void report(double baseline, double suri, const char* unit, const std::string& note = "") {
    result_ = {baseline, suri, unit, 0, note};
  }

  void skip(const std::string& reason) { result_ = {.note = reason, .is_skipped = true}; }

  [[nodiscard]] const Result& result() const { return result_; }

 private:
  bool is_on_gpu_;
  Result result_;
};

using SetUp = std::function<void(Trial&)>;

void add_comparison(bool is_on_gpu, const std::string& name, Target target, SetUp set_up);

/// Adds "gpu/name" or "cpu/name". `set_up` is called only if the filter selects it and there is a device.
template <class TApi = suri::DefaultApi>
void compare(const std::string& name, Target target, SetUp set_up) {
  add_comparison(TApi::is_gpu, name, target, std::move(set_up));
}

/// At namespace scope, adds a file's comparisons to the program.
struct Suite {
  explicit Suite(void (*add_comparisons)()) { add_comparisons(); }
};

}  // namespace bench
