#include <cstdio>
#include <suri/kernel/enqueue.hpp>

#include "base/message.hpp"

namespace suri::detail {

LoopOrigin::LoopOrigin(const CurrentCall& current_call) noexcept
    : name{current_call.name}, site{current_call.site}, label{} {
  if (current_call.stream.label_size > 0)
    std::snprintf(label, sizeof label, "%.*s", current_call.stream.label_size, current_call.stream.label);
}

void LoopOrigin::rethrow(const Error& error) const {
  Message message;
  message.append("%s\n  in the kernel of %s", error.what(), name);
  if (label[0] != 0) message.append(" \"%s\"", label);
  throw Error{error.kind(), message.append(" at %s:%d", site.file, site.line).c_str()};
}

}  // namespace suri::detail
