#include "base/error_context.hpp"
#include "runtime/stream_state.hpp"

namespace suri::detail {
namespace {

void describe_call(const void* subject, Message& message, ErrorKind kind) noexcept {
  const auto& call = *static_cast<const CurrentCall*>(subject);
  const StreamHandle& stream = call.stream;
  message.append_call(call.name, stream.label, stream.label_size, call.site);
  if (kind == ErrorKind::device_fault && stream.state != nullptr) stream.state->append_last_label(message);
}

}  // namespace

CurrentCall::CurrentCall(const StreamHandle& stream, const char* name, Site site) noexcept
    : stream{stream}, name{name}, site{site}, outer_{error_context.subject} {
  error_context = {describe_call, this};
}

const CurrentCall* CurrentCall::innermost() noexcept {
  return static_cast<const CurrentCall*>(error_context.subject);
}

CurrentCall::~CurrentCall() { error_context.subject = outer_; }

}  // namespace suri::detail
