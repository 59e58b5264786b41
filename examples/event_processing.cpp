// The shape of an event-processing framework: many threads, each with a stream, take items of
// varied size. Every item allocates, uploads, computes and downloads, and its result is checked.
//
// usage: event_processing [items = 100000] [threads = 16]
#include <cstdio>
#include <cstdlib>

#include "event_processing/worker.hpp"

int main(int argc, char** argv) try {
  const long items = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 100'000;
  const long threads = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 16;
  if (items < 1 || threads < 1)
    throw std::invalid_argument{"the items and threads must be numbers from 1 up"};

  const events::Workload workload;
  const events::SharedTable table{workload.calibrations()};
  std::vector<events::Worker> workers;
  workers.reserve(threads);
  for (long i = 0; i < threads; ++i) workers.emplace_back(table);
  const double seconds = workload.process(workers, items);

  std::printf("%s: %ld items on %ld threads, all right, %.0f items/s\n",
              suri::Device<>::current().properties().name, items, threads,
              static_cast<double>(items) / seconds);
  std::printf("the pools held at most %zu MiB of device memory and %zu MiB of pinned\n",
              suri::device_pool().statistics().peak_held >> 20,
              suri::pinned_pool().statistics().peak_held >> 20);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "event_processing: %s\n", error.what());
  return 1;
}
