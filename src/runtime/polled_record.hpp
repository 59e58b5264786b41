#pragma once

#include <suri/detail/handles.hpp>

namespace suri::detail {

/// An event's present record, on a runtime whose events do not outlive streams. There, any call on an
/// event reads the stream that it was recorded on: that crashes if the stream is gone, and fails or
/// invalidates the capture if it has begun one since. So the native event is used only while suri can
/// vouch for its stream, and a point after the record otherwise.
class PolledRecord {
 public:
  explicit PolledRecord(const EventHandle& event);

  [[nodiscard]] bool is_done() const;
  /// Polls, since the stream may begin a capture during a native wait.
  void wait(Wait how) const;
  void enqueue_wait_on(void* stream) const;

 private:
  /// Calls `use(native)` if that is safe, and says whether it was.
  template <class F>
  bool use_native(F use) const;

  const EventHandle& event_;
  /// Both are empty if the event may have been recorded unseen.
  Point before_;
  Point after_;
};

}  // namespace suri::detail
