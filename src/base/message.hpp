#pragma once

#include <array>
#include <cstdarg>
#include <cstdio>
#include <suri/base/config.hpp>

namespace suri::detail {

/// Text built without allocating. What does not fit is cut off.
class Message {
 public:
  [[gnu::format(printf, 2, 3)]] Message& append(const char* format, ...) noexcept {  // NOLINT(cert-dcl50-cpp)
    std::va_list arguments;
    va_start(arguments, format);
    append_list(format, arguments);
    va_end(arguments);
    return *this;
  }

  [[gnu::format(printf, 2, 0)]] void append_list(const char* format, std::va_list arguments) noexcept {
    if (size_ >= text_.size()) return;
    const int written = std::vsnprintf(text_.data() + size_, text_.size() - size_, format, arguments);
    if (written > 0) size_ += static_cast<std::size_t>(written);
  }

  /// The line of an error that names its call.
  Message& append_call(const char* name, const char* label, int label_size, Site site) noexcept {
    append("\n  in %s", name);
    if (label_size > 0) append(" \"%.*s\"", label_size, label);
    return append(" at %s:%d", site.file, site.line);
  }

  [[nodiscard]] const char* c_str() const noexcept { return text_.data(); }

 private:
  std::array<char, 4096> text_{};
  std::size_t size_ = 0;
};

}  // namespace suri::detail
