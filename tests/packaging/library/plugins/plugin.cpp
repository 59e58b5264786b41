#include "plugin.hpp"

#include "../sum_below.hpp"

namespace {

#ifdef CPU_ONLY
using SumApi = suri::CpuApi;
#else
using SumApi = suri::DefaultApi;
#endif

suri::Index sum(suri::Index count) {
  const suri::Stream<SumApi> stream;
  return sum_below<SumApi>(stream, count);
}

void* allocate() {
  const suri::Stream stream;
  auto* buffer = new suri::Buffer<int>{stream, 1000};
  suri::fill(stream, *buffer, 1);
  return buffer;
}

void free_buffer(void* buffer) { delete static_cast<suri::Buffer<int>*>(buffer); }

std::size_t live_bytes() {
  suri::Device<>::current().synchronize();
  return suri::device_pool().statistics().in_use;
}

}  // namespace

// Not const, or HIP would put a copy on the device.
extern "C" {
Plugin PLUGIN{sum, allocate, free_buffer, live_bytes};
}
