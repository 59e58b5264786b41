// The vendor's own streams, events and memory, for baselines that serve both CUDA and HIP.
#pragma once

#include <memory>
#include <suri/suri.hpp>

/// NATIVE(EventRecord, event, stream) calls cudaEventRecord or hipEventRecord, and checks it.
#define NATIVE(name, ...) SURI_CHECK(SURI_GPU(name)(__VA_ARGS__))

namespace bench::native {

using StreamHandle = SURI_GPU(Stream_t);
using EventHandle = SURI_GPU(Event_t);

#if defined(SURI_BACKEND_CUDA)
inline auto malloc_host(void** pointer, std::size_t bytes) { return cudaMallocHost(pointer, bytes); }
inline auto free_host(void* pointer) { return cudaFreeHost(pointer); }
#else
inline auto malloc_host(void** pointer, std::size_t bytes) { return hipHostMalloc(pointer, bytes, 0); }
inline auto free_host(void* pointer) { return hipHostFree(pointer); }
#endif

struct Destroy {
  void operator()(StreamHandle stream) const { SURI_CHECK_NOEXCEPT(SURI_GPU(StreamDestroy)(stream)); }
  void operator()(EventHandle event) const { SURI_CHECK_NOEXCEPT(SURI_GPU(EventDestroy)(event)); }
};
struct Free {
  void operator()(void* pointer) const { SURI_CHECK_NOEXCEPT(SURI_GPU(Free)(pointer)); }
};
struct FreeHost {
  void operator()(void* pointer) const { SURI_CHECK_NOEXCEPT(free_host(pointer)); }
};

using Stream = std::unique_ptr<std::remove_pointer_t<StreamHandle>, Destroy>;
using Event = std::unique_ptr<std::remove_pointer_t<EventHandle>, Destroy>;
template <class T>
using DeviceArray = std::unique_ptr<T[], Free>;
template <class T>
using PinnedArray = std::unique_ptr<T[], FreeHost>;

inline Stream make_stream() {
  StreamHandle stream{};
  NATIVE(StreamCreateWithFlags, &stream, SURI_GPU(StreamNonBlocking));
  return Stream{stream};
}

inline Event make_event(unsigned flags = SURI_GPU(EventDisableTiming)) {
  EventHandle event{};
  NATIVE(EventCreateWithFlags, &event, flags);
  return Event{event};
}

template <class T>
DeviceArray<T> device_array(std::size_t count) {
  void* pointer = nullptr;
  NATIVE(Malloc, &pointer, count * sizeof(T));
  return DeviceArray<T>{static_cast<T*>(pointer)};
}

template <class T>
PinnedArray<T> pinned_array(std::size_t count) {
  void* pointer = nullptr;
  SURI_CHECK(malloc_host(&pointer, count * sizeof(T)));
  return PinnedArray<T>{static_cast<T*>(pointer)};
}

/// Also throws the error of a launch that failed.
inline void synchronize(const Stream& stream) {
  SURI_CHECK(SURI_GPU(GetLastError)());
  NATIVE(StreamSynchronize, stream.get());
}

inline void synchronize_device() { SURI_CHECK(SURI_GPU(DeviceSynchronize)()); }

struct FreeAsync {
  StreamHandle stream;
  void operator()(void* pointer) const { SURI_CHECK_NOEXCEPT(SURI_GPU(FreeAsync)(pointer, stream)); }
};
template <class T>
using AsyncArray = std::unique_ptr<T[], FreeAsync>;

template <class T>
AsyncArray<T> async_array(const Stream& stream, std::size_t count) {
  void* pointer = nullptr;
  NATIVE(MallocAsync, &pointer, count * sizeof(T), stream.get());
  return {static_cast<T*>(pointer), {stream.get()}};
}

/// While it lives, the vendor's stream-ordered pool keeps what is freed, which makes it fastest.
class WarmPool {
 public:
  WarmPool() {
    NATIVE(DeviceGetDefaultMemPool, &pool_, suri::Device<>::current().get());
    std::uint64_t threshold = UINT64_MAX;
    NATIVE(MemPoolSetAttribute, pool_, SURI_GPU(MemPoolAttrReleaseThreshold), &threshold);
  }
  WarmPool(const WarmPool&) = delete;
  WarmPool& operator=(const WarmPool&) = delete;
  ~WarmPool() {
    SURI_CHECK_NOEXCEPT(SURI_GPU(DeviceSynchronize)());
    SURI_CHECK_NOEXCEPT(SURI_GPU(MemPoolTrimTo)(pool_, 0));
  }

 private:
  SURI_GPU(MemPool_t) pool_ {};
};

}  // namespace bench::native
