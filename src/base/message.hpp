#pragma once

#include <array>
#include <cstdarg>
#include <cstdio>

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

  [[nodiscard]] const char* c_str() const noexcept { return text_.data(); }

 private:
  std::array<char, 4096> text_{};
  std::size_t size_ = 0;
};

}  // namespace suri::detail
