#include <cstdio>
#include <suri/kernel/enqueue.hpp>

#include "base/message.hpp"

namespace suri::detail {

LoopOrigin::LoopOrigin(const Context& context) noexcept : name{context.name}, site{context.site}, label{} {
  if (context.stream.label_size > 0)
    std::snprintf(label, sizeof label, "%.*s", context.stream.label_size, context.stream.label);
}

void LoopOrigin::rethrow(const Error& error) const {
  Message message;
  message.append("%s\n  in the kernel of %s", error.what(), name);
  if (label[0] != 0) message.append(" \"%s\"", label);
  throw Error{error.kind(), message.append(" at %s:%d", site.file, site.line).c_str()};
}

}  // namespace suri::detail
