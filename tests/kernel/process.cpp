// Scenarios that need a process of their own. The tests read what it prints.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <suri/algorithm/sort.hpp>
#include <suri/suri.hpp>
#include <vector>

using suri::Index;

struct TrapsAtSeven {
  SURI_FN int operator()(int a, int b) const {
    if (b == 7) suri::trap();
    return a + b;
  }
};

struct NestsTooMuch {
  SURI_FN void operator()(suri::Block<1, 1>& block) const {
    block.shared<char[30 << 10]>(
        [&](char* /*outer*/) { block.shared<char[20 << 10]>([](char* /*inner*/) {}); });
  }
};

void fault(const suri::Stream<>& stream, std::string_view scenario) {
  suri::Buffer<int> values{stream, 1 << 20};
  suri::fill(stream, values, 0);
  suri::fill(stream, values.subview(40'000, 1), 7);
  if (scenario == "assert") {
    suri::for_each(stream.labelled("100%s doomed"), 8, [] SURI_FN(Index i) { SURI_ASSERT(i != 5); });
  } else if (scenario == "nested_shared") {
    suri::launch(stream, suri::Grid<1, 1>{1}, NestsTooMuch{});
  } else if (scenario == "faulted_future") {
    std::printf("got %d\n", suri::reduce(stream, values, 0, TrapsAtSeven{}).get());
    return;
  } else {
    suri::inclusive_scan(stream, values, values, TrapsAtSeven{});
  }
  stream.synchronize();
}

void first_capture(const suri::Stream<>& stream) {
  constexpr int count = 10'001;
  std::vector<int> keys(count);
  for (int i = 0; i < count; ++i) keys[i] = i * 7919 % count;
  suri::HostBuffer<int> x{count};
  suri::HostBuffer<int> sum{1};
  suri::Buffer<int> sorted{stream, count};
  std::ranges::fill(x, 0);
  suri::copy(stream, keys, sorted);
  const auto increment = [] SURI_FN(Index i, suri::View<int> v) { ++v[i]; };
  const suri::Graph graph = suri::capture(stream, [&] {
    suri::for_each(stream, count, increment, x);
    suri::reduce(stream, x, suri::into(sum));
    suri::sort(stream, sorted);
  });
  stream.synchronize();
  const int captured = x[0];
  for (int replay = 0; replay < 3; ++replay) graph.launch(stream);
  suri::copy(stream, sorted, keys);
  std::printf("captured: %d, replayed: %d, sum: %d, sorted: %d\n", captured, x[0], sum[0],
              std::ranges::is_sorted(keys) ? 1 : 0);
}

#if SURI_HAS_GPU
/// Every handle is gone before the reset, as between two cases of a framework's tests.
void reset_device() {
  {
    const suri::Stream stream;
    suri::copy(stream, suri::Buffer<int>{stream, 1}, suri::HostBuffer<int>{1});
    stream.synchronize();
  }
  SURI_CHECK(SURI_GPU(DeviceReset)());
  const suri::StreamRef<> default_stream{suri::DefaultApi::NativeStream{}};
  int refused = 0;
  const auto attempt = [&](auto make) {
    try {
      static_cast<void>(make());
    } catch (const suri::Error& error) {
      refused += std::string_view{error.what()}.find("was reset") != std::string_view::npos ? 1 : 0;
    }
  };
  attempt([] { return suri::HostBuffer<int>{1}; });
  attempt([] { return suri::Stream<>{}; });
  attempt([] { return suri::Event<>{}; });
  attempt([&] { return suri::Buffer<int>{default_stream, 1}; });
  std::printf("refused: %d of 4\n", refused);
}
#endif

/// It is made before main, and before the library's own globals.
const suri::Stream<> global_stream = [] {
  return std::getenv("SURI_TEST_GLOBAL_STREAM") != nullptr && suri::Device<>::count() > 0
             ? suri::Stream<>{}
             : suri::Stream<>{suri::no_init};
}();

int main(int argc, char** argv) try {
  static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
  const std::string_view scenario = argc > 1 ? argv[1] : "";
  const suri::Stream stream;
#if SURI_HAS_GPU
  if (scenario == "reset") return reset_device(), 0;
#endif
  if (scenario == "global_stream") {
    suri::Buffer<int, 2> values{global_stream, {10, 10}};
    suri::fill(global_stream, values, 1);
    suri::fill(global_stream, values.subview({0, 0}, {10, 3}), 2);
    std::printf("sum: %ld\n", suri::reduce(global_stream, values.view().flat(), 0).get());
  } else if (scenario == "printf") {
    suri::for_each(stream, 3,
                   [] SURI_FN(Index i) { SURI_PRINTF("index %d of %d\n", static_cast<int>(i), 3); });
    stream.synchronize();
  } else if (scenario == "first_capture") {
    first_capture(stream);
  } else {
    fault(stream, scenario);
  }
} catch (const suri::Error& error) {
  const bool is_fault = error.is_sticky() && error.kind() == suri::ErrorKind::device_fault;
  std::printf("%s\n%s\n", error.what(), is_fault ? "sticky fault" : "another error");
}
