#include <algorithm>
#include <cstdlib>
#include <memory>
#include <suri/range.hpp>

#include "base/process.hpp"
#include "observers/timeline/trace_file.hpp"

namespace suri::detail {
namespace {

/// A range that has begun. Each points to the one around it, so a thread needs no destructor.
struct OpenRange {
  TraceFile::Span span;
  OpenRange* outer;
};

thread_local OpenRange* innermost = nullptr;
std::atomic<bool> is_last_flush_past{false};

TraceFile::Row row_of_this_thread(TraceFile& file) {
  static const int host = [&] {
    static_cast<void>(std::atexit([] {
      is_last_flush_past = true;
      if (!is_forked_child) TraceFile::instance()->flush();
    }));
    return file.add_group("host");
  }();
  static std::atomic<int> threads{0};
  thread_local const TraceFile::Row row = file.add_row(host, "thread " + std::to_string(++threads));
  return row;
}

}  // namespace

void open_range(void (*push)(const char*), Label label) {
  char text[Label::max_size + 1];
  *std::copy_n(label.data, label.size, text) = '\0';
  if (TraceFile::instance() != nullptr) {
    innermost = new OpenRange{
        {.name = {text, static_cast<std::size_t>(label.size)}, .start = std::chrono::steady_clock::now()},
        innermost};
  }
  push(text);
}

void close_range() noexcept {
  const std::unique_ptr<OpenRange> range{innermost};
  if (range == nullptr) return;
  innermost = range->outer;
  if (is_forked_child) return;
  range->span.end = std::chrono::steady_clock::now();
  try {
    TraceFile& file = *TraceFile::instance();
    file.add_span(row_of_this_thread(file), range->span);
    if (is_last_flush_past) file.flush();
  } catch (...) {
    report_current_exception();
  }
}

}  // namespace suri::detail
