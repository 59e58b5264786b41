#pragma once

#include <suri/base/error.hpp>

#include "base/message.hpp"

namespace suri::detail {

/// What the thread is doing, which errors add to their message. A higher layer sets it.
struct ErrorContext {
  void (*describe)(const void* subject, Message& message, ErrorKind kind) noexcept;
  /// Null if there is nothing to say.
  const void* subject;
};

extern constinit thread_local ErrorContext error_context;

}  // namespace suri::detail
