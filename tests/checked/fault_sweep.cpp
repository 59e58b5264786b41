// Fails each runtime call in turn, in a program that uses every feature. Each run is a new process, so
// that the calls of a first use fail too.
//
//   fault_sweep [step]    fails only every step-th call; a GPU takes long to start, so there it is 41
#include <algorithm>
#include <atomic>
#include <iostream>
#include <numeric>
#include <set>
#include <string>
#include <suri/algorithm/sort.hpp>
#include <suri/faulty.hpp>
#include <suri/suri.hpp>
#include <thread>
#include <vector>

#include "checked/child.hpp"

using suri::ApiCall;
using suri::Index;
using suri::View;

/// Counts the driver's memory and graphs that are alive.
struct Counting : suri::Intercepted<suri::DefaultApi, Counting> {
  template <ApiCall Call, class Proceed, class... Arguments>
  static Status intercept(Proceed proceed, [[maybe_unused]] const Arguments&... arguments) {
    int made = Call == ApiCall::graph_destroy ? -1 : 0;
    if constexpr (Call == ApiCall::capture_end) made = is_new_graph(arguments...) ? 1 : 0;
    const Status status = proceed();
    // Or the polls of a slow device would be most of the calls.
    if (status == error_not_ready) std::this_thread::sleep_for(std::chrono::milliseconds{is_gpu ? 20 : 0});
    if (status != success) return status;
    if constexpr (Call == ApiCall::allocate || Call == ApiCall::deallocate) made = count_memory(arguments...);
    alive += made;
    return status;
  }

  static int count_memory(void** pointer, std::size_t bytes, suri::MemoryKind kind) {
    // Like events, the flags that stand in for them are kept for good.
    if (!events_outlive_streams && bytes == 4096 && kind == suri::MemoryKind::pinned) return 0;
    return counted.insert(*pointer), 1;
  }
  static int count_memory(void* pointer, suri::MemoryKind /*kind*/) {
    return -static_cast<int>(counted.erase(pointer));
  }

  static bool is_new_graph(const NativeGraph* graph, NativeStream /*stream*/) {
    return graph != nullptr && *graph == nullptr;
  }

  static inline std::atomic<int> alive{0};
  static inline std::set<void*> counted;
};

using Api = suri::Faulty<Counting>;
using Stream = suri::Stream<Api>;
using Buffer = suri::Buffer<int, 1, Api>;

constexpr int size = 1000;

struct Add {
  SURI_FN void operator()(Index i, View<int> values, int amount) const { values[i] += amount; }
};

struct Reverse {
  SURI_FN void operator()(suri::Block<1, 64>& block, View<int> values) const {
    const View<int> copy = block.dynamic_shared<int>();
    block.each(size, [&](int i) { copy[i] = values[i]; });
    block.each(size, [&](int i) { values[i] = copy[size - 1 - i]; });
  }
};

/// Not an Error, so that no path mistakes it for the injected one.
struct WrongResult {
  const char* what;
};

void expect(bool is_right, const char* what) {
  if (!is_right) throw WrongResult{what};
}

std::vector<int> counting_from(int first, int count = size) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

std::vector<int> download(const Stream& stream, View<const int> from) {
  std::vector<int> values(from.size());
  suri::copy(stream, from, values);
  return values;
}

void use_streams_and_kernels() {
  const Stream first;
  const suri::SharedStream<Api> second{suri::Priority::high};
  suri::Stopwatch watch{suri::autostart, first};
  Buffer data{first, size};
  suri::copy(first, counting_from(0), data);
  second.wait_event(first.record_event());
  suri::for_each(second.labelled("add"), size, Add{}, data, 1);
  suri::launch(second, suri::Grid<1, 64>{1}.with_shared<int>(size), Reverse{}, data);
  second.record_event().wait(suri::Wait::sleep);
  watch.stop();
  expect(watch.elapsed().count() >= 0, "stopwatch");
  while (!second.is_done()) continue;
  expect(download(first, data).front() == size, "kernels");

  suri::sort(first, data);
  expect(download(first, data) == counting_from(1), "sort");
  suri::inclusive_scan(first, data, data);
  expect(suri::reduce(first, data.subview(0, 3), 0).get() == 1 + 3 + 6, "scan and reduce");

  const auto order = std::make_shared<std::vector<int>>();
  first.enqueue([order] { order->push_back(1); });
  first.on_completion([order](const std::exception_ptr& /*error*/) { order->push_back(2); });
  first.synchronize(suri::Wait::sleep);
  expect(*order == std::vector{1, 2}, "host functions");
}

void use_memory() {
  const Stream stream;
  const std::vector<int> large = counting_from(0, 1 << 18);
  Buffer staged{stream, large.size()};
  suri::copy(stream, large, staged);
  expect(download(stream, staged) == large, "a staged copy");

  suri::Buffer<int, 2, Api> grid{stream, {4, 8}};
  suri::HostBuffer<int, 2, Api> pinned{{4, 2}};
  suri::ManagedBuffer<int, 2, Api> managed{{4, 2}};
  suri::fill(stream, grid, 7);
  suri::copy(stream, grid.subview({0, 3}, {4, 2}), pinned);
  suri::copy(stream, pinned, managed);
  std::vector<int, suri::PinnedAllocator<int, Api>> container(8);
  suri::copy(stream, managed, container);
  expect(std::ranges::count(container, 7) == 8, "strided copies");

  const Stream far{suri::Device<Api>::count() - 1};
  Buffer there{far, 8};
  suri::copy(far, staged.subview(0, 8), there);
  expect(download(far, there) == counting_from(0, 8), "a copy between devices");
  expect(far.device().memory().total_bytes > 0, "free memory");
  far.device().synchronize();
}

void use_graphs_and_native_handles() {
  Stream stream;
  const Stream side;
  Buffer data{stream, size};
  suri::copy(stream, counting_from(0), data);
  const auto add = [&](int amount) {
    side.wait_event(stream.record_event());
    suri::for_each(side, size, Add{}, data, amount);
    stream.wait_event(side.record_event());
    stream.enqueue([] {});
  };
  auto graph = suri::capture(stream, [&] { add(1); });
  graph.launch(stream);
  graph.update(stream, [&] { add(2); });
  graph.launch(stream);
  expect(download(stream, data) == counting_from(3), "graphs");

  const suri::StreamRef<Api> borrowed{stream.get()};
  Buffer temporary{borrowed, size};
  suri::copy(borrowed, data, temporary);
  expect(download(stream, temporary) == counting_from(3), "a borrowed stream");

  Stream spare;
  const Stream adopted = Stream::from_native_handle(spare.release(), stream.device());
  adopted.record_event().wait();
}

void use_everything() {
  use_streams_and_kernels();
  use_memory();
  use_graphs_and_native_handles();
}

void expect_no_leak() {
  for (const auto device : suri::devices<Api>()) device.synchronize();
  std::vector pools{suri::pinned_pool<Api>(), suri::managed_pool<Api>()};
  for (const auto device : suri::devices<Api>()) pools.push_back(suri::device_pool(device));
  for (const suri::MemoryPool& pool : pools) {
    pool.trim();
    expect(pool.statistics().held == 0, "a pool holds memory after a trim");
  }
}

enum Outcome { survived = 0, wrong = 1, never_reached = 2, no_device = 77 };

std::atomic<int> reports{0};

Outcome run_with(const Api::Fault& fault) try {
  if (suri::Device<>::count() == 0) return no_device;
  suri::set_error_handler([](const suri::ErrorReport& /*report*/) { ++reports; });
  Api::inject(fault);
  try {
    use_everything();
    // A destructor leaves a sticky error for the next wait to tell.
    if (fault.sticky && Api::failed_call()) suri::Device<Api>{0}.synchronize();
    // Only a failed allocation can be got round without a word.
    expect(!Api::failed_call() || reports > 0 || fault.status == Api::error_out_of_memory,
           "a failure was swallowed");
  } catch (const suri::Error& error) {
    const bool is_injected =
        error.native_code() == static_cast<int>(fault.status) ||
        (fault.status == Api::error_out_of_memory && error.kind() == suri::ErrorKind::out_of_memory);
    if (!is_injected || error.is_sticky() != fault.sticky) throw;
  }
  if (!Api::failed_call()) return never_reached;
  if (fault.sticky) return survived;

  Api::reset();
  expect_no_leak();
  const int kept_by_the_library = Counting::alive;
  reports = 0;
  use_everything();
  expect_no_leak();
  expect(reports == 0, "an error is reported after the fault has passed");
  expect(std::max<int>(kept_by_the_library, Counting::alive) == 0, "memory or a graph has leaked");
  return survived;
} catch (const WrongResult& result) {
  std::cerr << "wrong: " << result.what << ", after call kind "
            << static_cast<int>(Api::failed_call().value_or(ApiCall{})) << '\n';
  return wrong;
} catch (const suri::Error& error) {
  std::cerr << "an error that was not injected: " << error.what() << '\n';
  return wrong;
}

int main(int count, char** arguments) {
  const int step = count > 1 ? std::max(1, std::stoi(arguments[1])) : Api::is_gpu ? 41 : 1;
  const Api::Fault plans[] = {{.status = Api::error_invalid_value},
                              {.status = Api::error_device_fault, .sticky = true},
                              {.call = ApiCall::allocate, .status = Api::error_out_of_memory}};
  // Even asking for an error's name would start a GPU's driver, which the children could then not use.
  int failures = 0;
  for (Api::Fault fault : plans) {
    int runs = 0;
    for (;; fault.nth += fault.call ? 1 : step, ++runs) {
      const int outcome = in_child([&] { return run_with(fault); });
      if (outcome == no_device) return no_device;
      if (outcome == never_reached) break;
      if (outcome == survived) continue;
      std::cerr << "  when call " << fault.nth << " fails with status " << static_cast<int>(fault.status)
                << ": exit " << outcome << '\n';
      if (++failures == 20) return 1;
    }
    std::cout << runs << " calls failed in turn with status " << static_cast<int>(fault.status) << '\n';
    if (runs == 0) ++failures;
  }
  return failures == 0 ? 0 : 1;
}
