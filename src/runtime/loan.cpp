// The library's side of LentStream.
#include "runtime/runtime.hpp"

namespace suri::detail {

StreamHandle begin_loan(StreamHandle stream) {
  Runtime& runtime = *stream.runtime;
  const DeviceScope scope{runtime, stream.device};
  // No other thread may mark these: the handle may mean another stream there, and work on the legacy stream
  // invalidates the captures of all blocking streams.
  if (stream.native == nullptr || runtime.api.is_default_stream(stream.native)) return stream;
  BorrowedStreams& streams = runtime.device(stream.device).borrowed;
  stream.lent = (is_capturing(stream) ? streams.unidentified() : streams.find(stream.native)).detach();
  stream.lent->begin_loan(stream.native);
  return stream;
}

void share_loan(const StreamHandle& stream) noexcept {
  if (stream.lent == nullptr) return;
  intrusive_ptr_add_ref(stream.lent);
  stream.lent->begin_loan(stream.native);
}

void end_loan(const StreamHandle& stream) noexcept {
  if (stream.lent == nullptr || is_forked_child) return;
  const BorrowedStreamPointer lent{stream.lent, false};
  if (!lent->end_loan()) return;
  stream.runtime->host_failures.report(stream);
  stream.runtime->input_errors.abandon(stream);
}

}  // namespace suri::detail
