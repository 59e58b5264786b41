#include "checked/long_runs.hpp"
#include "support/suite.hpp"

// The benchmark runs the same for ten million operations and a million streams.
TEST_CASE("the checker's memory stays flat", "[checked]") {
  if (mallinfo2().uordblks == 0) SKIP("a sanitizer has replaced the heap");
  // One byte for each step would show.
  constexpr Index steps = 200'000;
  CHECK(long_runs::growth_over_operations(2 * steps) < steps / 2);
  CHECK(long_runs::growth_over_streams(steps) < steps / 2);
}
