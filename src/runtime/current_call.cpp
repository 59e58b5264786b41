#include "base/error_context.hpp"
#include "runtime/stream_state.hpp"

namespace suri::detail {
namespace {

void describe_call(const void* subject, Message& message, ErrorKind kind) noexcept {
  const auto& call = *static_cast<const CurrentCall*>(subject);
  const StreamHandle& stream = call.stream;
  message.append("\n  in %s", call.name);
  if (stream.label_size > 0) message.append(" \"%.*s\"", stream.label_size, stream.label);
  message.append(" at %s:%d", call.site.file, call.site.line);
  if (kind == ErrorKind::device_fault && stream.state != nullptr) stream.state->append_last_label(message);
}

}  // namespace

CurrentCall::CurrentCall(const StreamHandle& stream, const char* name, Site site) noexcept
    : stream{stream}, name{name}, site{site}, outer_{error_context.subject} {
  error_context = {describe_call, this};
}

CurrentCall::~CurrentCall() { error_context.subject = outer_; }

}  // namespace suri::detail
