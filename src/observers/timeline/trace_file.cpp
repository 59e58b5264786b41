#include "observers/timeline/trace_file.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <suri/base/error.hpp>

#include "base/process.hpp"

namespace suri::detail {
namespace {

constexpr std::size_t buffer_bytes = 1 << 16;
/// Rows and groups share a viewer's process and thread numbers, so groups start far above the rows.
constexpr int first_group = 1'000'000'000;

/// The length of the well-formed UTF-8 sequence of several bytes that `text` starts with, or 0.
std::size_t sequence_length(std::string_view text) noexcept {
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(text[at]); };
  const std::size_t length = byte(0) < 0xc0 || byte(0) >= 0xf8 ? 0
                             : byte(0) < 0xe0                  ? 2
                             : byte(0) < 0xf0                  ? 3
                                                               : 4;
  if (length == 0 || length > text.size()) return 0;
  char32_t code = byte(0) & (0x7fU >> length);
  for (std::size_t at = 1; at < length; ++at) {
    if ((byte(at) & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte(at) & 0x3fU);
  }
  constexpr std::array<char32_t, 5> least{0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code < 0xe000;
  return code < least[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

/// A byte that is not UTF-8 becomes U+FFFD.
void append_quoted(std::string& json, std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  json += '"';
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text[0]);
    const std::size_t length = byte < 0x80 ? 1 : sequence_length(text);
    if (length == 0) {
      json += "\\ufffd";
    } else if (byte < 0x20 || byte == '"' || byte == '\\') {
      json.append("\\u00").append({digits[byte >> 4], digits[byte & 15]});
    } else {
      json += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  json += '"';
}

/// By hand, as printf's decimal point follows the locale.
std::string microseconds(std::chrono::nanoseconds time) {
  const auto count = std::max<std::int64_t>(time.count(), 0);
  return std::to_string(count / 1000) + '.' + std::to_string(1000 + count % 1000).substr(1);
}

std::string path_from_environment() {
  const char* setting = std::getenv("SURI_TRACE");
  std::string path = setting != nullptr ? setting : "";
  if (const std::size_t at = path.find("%p"); at != std::string::npos) {
    path.replace(at, 2, std::to_string(getpid()));
  }
  return path;
}

}  // namespace

TraceFile* TraceFile::instance() {
  static TraceFile* const never_destroyed = []() -> TraceFile* {
    const std::string path = path_from_environment();
    return path.empty() ? nullptr : new TraceFile{path};
  }();
  return never_destroyed;
}

TraceFile::TraceFile(const std::string& path) : file_{std::fopen(path.c_str(), "we")}, unwritten_{"["} {
  if (file_ == nullptr || std::fseek(file_, 0, SEEK_SET) != 0) {
    const int cause = errno;
    if (file_ != nullptr) static_cast<void>(std::fclose(file_));
    fail(ErrorKind::invalid_argument, "SURI_TRACE names \"%s\", which cannot be written as a file: %s",
         path.c_str(), std::strerror(cause));
  }
  watch_for_fork();
  write_out();
}

void TraceFile::begin_event(char phase, Row row, std::string_view name) {
  if (unwritten_.size() > buffer_bytes) write_out();
  unwritten_.append(is_empty_ ? "\n" : ",\n").append(R"({"ph":")").append(1, phase);
  is_empty_ = false;
  unwritten_.append(R"(","pid":)").append(std::to_string(row.group));
  unwritten_.append(R"(,"tid":)").append(std::to_string(row.number)).append(R"(,"name":)");
  append_quoted(unwritten_, name);
}

void TraceFile::add_name(const char* what, Row row, std::string_view name) {
  begin_event('M', row, what);
  append_quoted(unwritten_.append(R"(,"args":{"name":)"), name);
  unwritten_ += "}}";
}

int TraceFile::add_group(std::string_view name) {
  const std::scoped_lock lock{mutex_};
  const int group = first_group + groups_++;
  add_name("process_name", {group, group}, name);
  return group;
}

TraceFile::Row TraceFile::add_row(int group, std::string_view name) {
  const std::scoped_lock lock{mutex_};
  const Row row{group, ++rows_};
  add_name("thread_name", row, name);
  return row;
}

void TraceFile::add_span(Row row, const Span& span) {
  const std::scoped_lock lock{mutex_};
  begin_event('X', row, span.name);
  unwritten_.append(R"(,"ts":)").append(microseconds(span.start - origin_));
  unwritten_.append(R"(,"dur":)").append(microseconds(span.end - span.start));
  if (span.call != nullptr) {
    append_quoted(unwritten_.append(R"(,"cat":)"), span.call);
    append_quoted(unwritten_.append(R"(,"args":{"source":)"),
                  span.site.file + (':' + std::to_string(span.site.line)));
    unwritten_ += '}';
  }
  unwritten_ += '}';
}

void TraceFile::flush() noexcept {
  const std::scoped_lock lock{mutex_};
  if (!unwritten_.empty()) write_out();
}

void TraceFile::write_out() noexcept {
  constexpr std::string_view closing = "\n]\n";
  if (!has_failed_) {
    unwritten_ += closing;
    has_failed_ = pwrite(fileno(file_), unwritten_.data(), unwritten_.size(), end_) != std::ssize(unwritten_);
    if (has_failed_) {
      static_cast<void>(
          std::fputs("suri: the SURI_TRACE file cannot grow, so the timeline ends here\n", stderr));
      if (pwrite(fileno(file_), closing.data(), closing.size(), end_) == std::ssize(closing)) {
        [[maybe_unused]] const int ignored = ftruncate(fileno(file_), end_ + std::ssize(closing));
      }
    }
    end_ += std::ssize(unwritten_) - std::ssize(closing);
  }
  unwritten_.clear();
}

}  // namespace suri::detail
