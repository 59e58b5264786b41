// The file that SURI_TRACE names, in Chrome's trace event format.
#pragma once

#include <chrono>
#include <cstdio>
#include <mutex>
#include <string>
#include <string_view>
#include <suri/base/config.hpp>

namespace suri::detail {

/// What has been flushed is always a whole JSON document, so a crash leaves a file that opens.
class TraceFile {
 public:
  using Time = std::chrono::steady_clock::time_point;

  /// A viewer shows a group as a process, and a row as one of its threads.
  struct Row {
    int group;
    int number;
  };

  struct Span {
    std::string name;
    /// The call that enqueued the work, and where. A Range has neither.
    const char* call = nullptr;
    Site site{};
    Time start;
    Time end;
  };

  /// Null unless SURI_TRACE is set. Throws if the file cannot be written.
  static TraceFile* instance();

  int add_group(std::string_view name);

  Row add_row(int group, std::string_view name);
  void add_span(Row row, const Span& span);
  void flush() noexcept;

 private:
  explicit TraceFile(const std::string& path);

  // These need the mutex.
  void begin_event(char phase, Row row, std::string_view name);
  void add_name(const char* what, Row row, std::string_view name);
  void write_out() noexcept;

  std::mutex mutex_;
  std::FILE* file_;
  const Time origin_ = std::chrono::steady_clock::now();
  std::string unwritten_;
  /// Where the closing bracket stands.
  long end_ = 0;
  int groups_ = 0;
  int rows_ = 0;
  bool is_empty_ = true;
  bool has_failed_ = false;
};

}  // namespace suri::detail
