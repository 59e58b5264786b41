// The `stream` argument of Python's `__dlpack__`, and the hand-over that it asks for.
#pragma once

#include <optional>
#include <suri/detail/lent_memory.hpp>
#include <suri/gpu/dlpack.hpp>
#include <suri/stream.hpp>

namespace suri {

/// A stream as `__dlpack__` names it. Empty stands for Python's None.
using DlpackStream = std::optional<std::intptr_t>;

/// Asks for no hand-over.
inline constexpr std::intptr_t dlpack_no_sync = -1;

namespace detail {

/// The vendors' special streams have the handles up to this, and DLPack numbers them alike.
inline constexpr std::intptr_t last_special_handle = 2;

inline std::intptr_t number_of_stream(const DlpackPlatform& platform, const void* native) {
  const auto handle = reinterpret_cast<std::intptr_t>(native);
  if (handle < last_special_handle) return platform.default_stream;
  if (handle == last_special_handle && handle > platform.last_special_stream) {
    detail::fail(ErrorKind::unsupported, "DLPack has no number for the per-thread stream on %s",
                 detail::dlpack_device_name(platform.device));
  }
  return handle;
}

inline void* stream_of_number(const DlpackPlatform& platform, DlpackStream stream) {
  const std::intptr_t number = stream.value_or(platform.default_stream);
  if (number < platform.default_stream ||
      (number > platform.last_special_stream && number <= last_special_handle)) {
    detail::fail(ErrorKind::invalid_argument,
                 "DLPack allows no stream %td on %s, whose default stream is %td", number,
                 detail::dlpack_device_name(platform.device), platform.default_stream);
  }
  return reinterpret_cast<void*>(number);  // NOLINT(performance-no-int-to-ptr)
}

/// The stream with that number. It is empty on the CPU and for `dlpack_no_sync`.
template <class TApi>
StreamRef<TApi> consumer_stream(const StreamBase<TApi>& stream, DlpackStream number) {
  const Device<TApi> device = stream.device();
  if constexpr (TApi::is_gpu) {
    if (number == dlpack_no_sync) return {};
    const auto native = typename TApi::NativeStream(detail::stream_of_number(gpu::dlpack_platform, number));
    // Another handle than a default stream's knows its own device.
    return number > last_special_handle ? StreamRef<TApi>{native} : StreamRef<TApi>{native, device};
  } else {
    static_cast<void>(device);
    if (number)
      detail::fail(ErrorKind::invalid_argument, "DLPack allows no stream %td on the CPU, only None", *number);
    return {};
  }
}

template <class TApi>
void hand_over(const StreamBase<TApi>& stream, const StreamRef<TApi>& consumer, bool host_reads, Site site) {
  if (host_reads) return stream.synchronize(Wait::spin, site);
  if (!consumer || consumer == stream) return;
  detail::require_no_new_capture(Access::handle(stream), Access::handle(consumer));
  consumer.wait_event(stream.record_event());
}

}  // namespace detail

/// What to pass to a producer's `__dlpack__`, so that the stream's later work follows the producer's.
template <RuntimeApi TApi>
DlpackStream dlpack_stream([[maybe_unused]] const StreamBase<TApi>& stream) {
  if constexpr (TApi::is_gpu) {
    return detail::number_of_stream(gpu::dlpack_platform, stream.get());
  } else {
    return std::nullopt;
  }
}

/// Makes the other library's stream follow the work so far. On the CPU, the host waits for that work.
template <RuntimeApi TApi>
void dlpack_hand_over(const StreamBase<TApi>& stream, DlpackStream consumer = {}, Site site = Site::here()) {
  detail::hand_over(stream, detail::consumer_stream(stream, consumer), !TApi::is_gpu, site);
}

}  // namespace suri
