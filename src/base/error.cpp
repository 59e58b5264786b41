#include <atomic>
#include <csignal>
#include <cstdlib>
#include <string>
#include <string_view>
#include <suri/base/check.hpp>
#include <utility>

#include "base/error_context.hpp"

namespace suri {
namespace {

using detail::Message;

void print_report(const ErrorReport& report) {
  static_cast<void>(std::fprintf(stderr, "suri: %s\n", report.message));
}

std::atomic<ErrorHandler> error_handler{print_report};

enum class Breaking { ask_environment, off, on };
std::atomic<Breaking> breaking{Breaking::ask_environment};

void break_if_asked() noexcept {
  bool asked = breaking == Breaking::on;
  if (breaking == Breaking::ask_environment) {
    const char* setting = std::getenv("SURI_BREAK_ON_ERROR");
    asked = setting != nullptr && std::string_view{setting} == "1";
  }
  if (asked) static_cast<void>(std::raise(SIGTRAP));
}

Message& append_context(Message& message, ErrorKind kind) noexcept {
  if (const auto [describe, subject] = detail::error_context; subject != nullptr)
    describe(subject, message, kind);
  return message;
}

Message format(const detail::FailedCall& call) noexcept {
  Message message;
  message.append("%s failed at %s:%d with %s (%d)", call.text, call.site.file, call.site.line,
                 call.name != nullptr ? call.name : "an unknown status", call.code);
  if (call.description == nullptr) {
    message.append(", from %s", call.origin);
  } else {
    message.append(": %s, on %s", call.description, call.origin);
    if (call.device >= 0) message.append(" device %d", call.device);
    if (call.kind == ErrorKind::no_device) message.append(". %s", call.setup_advice);
  }
  return append_context(message, call.kind);
}

bool is_sticky(const detail::FailedCall& call) noexcept {
  return call.kind == ErrorKind::device_fault || call.kind == ErrorKind::hazard;
}

Message out_of_memory(const char* pool, std::size_t requested, std::size_t in_use,
                      std::size_t cached) noexcept {
  Message message;
  message.append("out of %s: %zu bytes asked for, %zu in use, %zu cached", pool, requested, in_use, cached);
  return append_context(message, ErrorKind::out_of_memory);
}

}  // namespace

// Shared, so that copying an exception cannot throw.
struct Error::Text {
  std::string message;
  std::atomic<int> owners{1};
};

Error::Error(ErrorKind kind, const char* message, int native_code, bool sticky)
    : text_{new Text{message}}, kind_{kind}, native_code_{native_code}, sticky_{sticky} {
  break_if_asked();
}

Error::Error(const Error& other) noexcept
    : std::exception{other},
      text_{other.text_},
      kind_{other.kind_},
      native_code_{other.native_code_},
      sticky_{other.sticky_} {
  ++text_->owners;
}

Error& Error::operator=(const Error& other) noexcept {
  Error copy{other};
  std::swap(text_, copy.text_);
  kind_ = other.kind_;
  native_code_ = other.native_code_;
  sticky_ = other.sticky_;
  return *this;
}

Error::~Error() {
  if (--text_->owners == 0) delete text_;
}

const char* Error::what() const noexcept { return text_->message.c_str(); }

OutOfMemory::OutOfMemory(const char* pool, std::size_t requested, std::size_t in_use, std::size_t cached)
    : Error{ErrorKind::out_of_memory, out_of_memory(pool, requested, in_use, cached).c_str()},
      requested_{requested},
      in_use_{in_use},
      cached_{cached} {}

ErrorHandler set_error_handler(ErrorHandler handler) noexcept {
  return error_handler.exchange(handler != nullptr ? handler : print_report);
}

void break_on_error(bool enabled) noexcept { breaking = enabled ? Breaking::on : Breaking::off; }

namespace detail {

constinit thread_local ErrorContext error_context{};

void fail(ErrorKind kind, const char* format, ...) {  // NOLINT(cert-dcl50-cpp)
  Message message;
  std::va_list arguments;
  va_start(arguments, format);
  message.append_list(format, arguments);
  va_end(arguments);
  throw Error{kind, append_context(message, kind).c_str()};
}

Error make_error(const FailedCall& call) {
  return {call.kind, format(call).c_str(), call.code, is_sticky(call)};
}

void raise(const FailedCall& call) { throw make_error(call); }

void report(const FailedCall& call) noexcept {
  break_if_asked();
  error_handler.load()({format(call).c_str(), call.kind, call.code, is_sticky(call)});
}

void report_current_exception() noexcept {
  const ErrorHandler handler = error_handler;
  try {
    throw;
  } catch (const Error& error) {
    handler({error.what(), error.kind(), error.native_code(), error.is_sticky()});
  } catch (const std::exception& error) {
    handler({error.what(), ErrorKind::invalid_state, 0, false});
  } catch (...) {
    handler({"an exception that is not a std::exception", ErrorKind::invalid_state, 0, false});
  }
}

}  // namespace detail
}  // namespace suri
