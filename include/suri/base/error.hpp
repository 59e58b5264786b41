#pragma once

#include <exception>
#include <suri/base/config.hpp>

namespace suri {

enum class ErrorKind {
  invalid_argument,
  invalid_state,
  out_of_memory,
  no_device,
  device_fault,
  unsupported,
  hazard,
};

class Error : public std::exception {
 public:
  Error(ErrorKind kind, const char* message, int native_code = 0, bool sticky = false);
  Error(const Error& other) noexcept;
  Error& operator=(const Error& other) noexcept;
  ~Error() override;

  [[nodiscard]] const char* what() const noexcept override;
  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }
  /// The vendor's status, or 0 where suri itself found the error.
  [[nodiscard]] int native_code() const noexcept { return native_code_; }
  /// A sticky error fails every later call until the process ends.
  [[nodiscard]] bool is_sticky() const noexcept { return sticky_; }

 private:
  struct Text;
  Text* text_;
  ErrorKind kind_;
  int native_code_;
  bool sticky_;
};

/// What a pool throws when it cannot serve a request. Sizes are in bytes.
class OutOfMemory : public Error {
 public:
  OutOfMemory(const char* pool, std::size_t requested, std::size_t in_use, std::size_t cached);

  [[nodiscard]] std::size_t requested() const noexcept { return requested_; }
  [[nodiscard]] std::size_t in_use() const noexcept { return in_use_; }
  [[nodiscard]] std::size_t cached() const noexcept { return cached_; }

 private:
  std::size_t requested_;
  std::size_t in_use_;
  std::size_t cached_;
};

/// An error that could not be thrown. The message lives only during the handler's call.
struct ErrorReport {
  const char* message;
  ErrorKind kind;
  int native_code;
  bool is_sticky;
};
using ErrorHandler = void (*)(const ErrorReport&);

/// Returns the previous handler. `nullptr` restores the default, which prints to stderr.
ErrorHandler set_error_handler(ErrorHandler handler) noexcept;

/// Raises SIGTRAP where an error arises, as does SURI_BREAK_ON_ERROR=1 in the environment.
void break_on_error(bool enabled) noexcept;

namespace detail {

/// Throws an Error with a printf-style message.
[[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] void fail(ErrorKind kind, const char* format, ...);

/// Passes the exception being handled to the error handler.
[[gnu::cold]] void report_current_exception() noexcept;

}  // namespace detail
}  // namespace suri
