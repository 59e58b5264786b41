#include "runtime/input_errors.hpp"

#include <algorithm>
#include <suri/detail/operation.hpp>
#include <suri/stream.hpp>

#include "runtime/runtime.hpp"

namespace suri::detail {
namespace {

std::uint64_t take_record(std::uint64_t& word) noexcept {
  const std::atomic_ref record{word};
  return record.load(std::memory_order_relaxed) != 0 ? record.exchange(0, std::memory_order_relaxed) : 0;
}

/// Reads the words of checks whose work has ended, and gives the first record, or 0.
std::uint64_t first_record(auto first, const auto& end) noexcept {
  std::uint64_t record = 0;
  for (; first != end; ++first) {
    (*first)->read_word();
    if (record == 0) record = (*first)->record;
  }
  return record;
}

}  // namespace

void PendingCheck::read_word() noexcept {
  if (word) record = take_record(*word);
  word.reset();
  is_open = false;
}

StreamKey InputErrors::key_of(const StreamHandle& stream) {
  return {stream.device, stream.native, runtime_.api.stream_id(stream.native)};
}

InputRecord InputErrors::record_for(const CurrentCall& call, Capture* capture, PendingCheck*& check) {
  const std::uint64_t number = records_.number_of(call);
  if (capture == nullptr) {
    if (check == nullptr)
      check = new PendingCheck{.word = records_.new_word(), .stream = key_of(call.stream)};
    return {check->word.get(), number};
  }
  // Before the lock, since a new page may wait for a stream whose callback needs it.
  InputRecords::Word spare = records_.new_word();
  const std::scoped_lock lock{mutex_};
  InputRecords::Word& word =
      capture->is_foreign ? captured_[{call.stream.device, call.stream.native}] : capture->input_checks.word;
  if (!word && capture->is_foreign) ++count_;
  if (!word) word = std::move(spare);
  return {word.get(), number};
}

PendingCheck* InputErrors::before_launch(const StreamHandle& stream, GraphChecks& graph, Site site) {
  auto check = std::make_unique<PendingCheck>(
      PendingCheck{.word = graph.word, .stream = key_of(stream), .graph = &graph});
  std::unique_lock lock{mutex_};
  std::shared_ptr<PendingCheck> last = graph.last_launch;
  if (!last || !last->word || (last->is_open && last->stream == check->stream)) return check.release();
  last->is_open = false;
  lock.unlock();
  // The word must be read between the two launches.
  auto read = [this, last] {
    const std::scoped_lock reading{mutex_};
    last->read_word();
  };
  if (poll(last->end)) {
    read();
  } else {
    const Observers::Unreported scope;
    constexpr auto kind = HostTaskKind::function;
    enqueue_host_task(stream, new HostTaskOf<decltype(read), kind>{std::move(read)}, kind, site);
  }
  return check.release();
}

void InputErrors::add(PendingCheck* check, Point end) noexcept try {
  const std::shared_ptr<PendingCheck> own{check};
  own->end = end;
  std::unique_lock lock{mutex_};
  if (GraphChecks* graph = std::exchange(own->graph, nullptr)) {
    if (graph->last_launch && graph->last_launch->is_open) return void(graph->last_launch->end = end);
    graph->last_launch = own;
  }
  own->number = ++last_number_;
  pending_[own->stream].push_back(own);
  if (++count_ < next_removal_) return;
  next_removal_ *= 2;
  lock.unlock();
  remove_passed();
} catch (const Error& error) {
  if (!error.is_sticky()) report_current_exception();
} catch (...) {
  report_current_exception();
}

/// For a program that never waits for these streams.
void InputErrors::remove_passed() {
  std::vector<Point> points;
  std::unique_lock lock{mutex_};
  for (const auto& [stream, checks] : pending_) {
    points.push_back(checks[checks.size() / 4]->end);
    points.push_back(checks.back()->end);
  }
  lock.unlock();
  for (const Point point : points) poll(point);
  lock.lock();
  for (auto& [stream, checks] : pending_) {
    count_ -= std::erase_if(checks, [](const auto& check) {
      if (has_passed(check->end)) check->read_word();
      return !check->word && check->record == 0;
    });
  }
  std::erase_if(pending_, [](const auto& entry) { return entry.second.empty(); });
  next_removal_ = 2 * count_ + 1024;
}

InputMark InputErrors::mark(const StreamKey& stream) {
  const std::scoped_lock lock{mutex_};
  if (const auto found = pending_.find(stream); found != pending_.end()) {
    for (auto check = found->second.rbegin(); check != found->second.rend() && !(*check)->is_marked;
         ++check) {
      (*check)->is_open = false;
      (*check)->is_marked = true;
    }
  }
  return {stream, last_number_};
}

std::vector<InputMark> InputErrors::mark_all(int device) {
  std::vector<StreamKey> streams;
  {
    const std::scoped_lock lock{mutex_};
    for (const auto& entry : pending_) streams.push_back(entry.first);
    for (const auto& entry : captured_) streams.push_back(entry.first);
  }
  std::vector<InputMark> marks;
  for (const StreamKey& stream : streams) {
    if (stream.device == device) marks.push_back(mark(stream));
  }
  return marks;
}

std::exception_ptr InputErrors::take(const InputMark& mark) {
  if (mark.last == 0) return nullptr;
  std::uint64_t record = 0;
  const std::scoped_lock lock{mutex_};
  if (const auto found = pending_.find(mark.stream); found != pending_.end()) {
    Checks& checks = found->second;
    const auto end =
        std::ranges::partition_point(checks, [&](const auto& check) { return check->number <= mark.last; });
    record = first_record(checks.begin(), end);
    count_ -= static_cast<std::size_t>(end - checks.begin());
    checks.erase(checks.begin(), end);
    if (checks.empty()) pending_.erase(found);
  }
  if (const auto found = captured_.find({mark.stream.device, mark.stream.native});
      found != captured_.end() && record == 0)
    record = take_record(*found->second);
  return record != 0 ? std::make_exception_ptr(records_.error_of(record)) : nullptr;
}

void InputErrors::rethrow_taken(const InputMark& mark) {
  // An observer's wait leaves the error to the program's own.
  if (Observers::Unreported::applies()) return;
  if (const std::exception_ptr error = take(mark)) std::rethrow_exception(error);
}

void InputErrors::abandon(const StreamHandle& stream) noexcept {
  if (is_idle()) return;
  std::unique_lock lock{mutex_};
  // A destructor may run in a host function, where it cannot ask for the stream's id.
  const auto after = pending_.upper_bound({stream.device, stream.native, UINT64_MAX});
  if (after == pending_.begin() || std::prev(after)->first.native != stream.native ||
      std::prev(after)->first.device != stream.device)
    return;
  Checks checks = std::move(pending_.extract(std::prev(after)).mapped());
  count_ -= checks.size();
  for (const auto& check : checks) check->is_open = false;
  lock.unlock();
  runtime_.clean_up([this, checks = std::move(checks)] {
    if (!std::ranges::all_of(checks, [](const auto& check) { return poll(check->end); })) return false;
    std::unique_lock reading{mutex_};
    const std::uint64_t record = first_record(checks.begin(), checks.end());
    reading.unlock();
    try {
      if (record != 0) throw records_.error_of(record);
    } catch (const Error&) {
      report_current_exception();
    }
    return true;
  });
}

InputRecord Operation::input_record() const {
  return stream().runtime->input_errors.record_for(current_call_, capture_, input_check_);
}

void Operation::launches_checks(GraphChecks& graph) {
  input_check_ = stream().runtime->input_errors.before_launch(stream(), graph, current_call_.site);
}

void throw_input_error(const EventHandle& event) {
  InputErrors& errors = event.runtime->input_errors;
  if (event.state == nullptr || errors.is_idle()) return;
  std::unique_lock lock{*event.state};
  const InputMark mark = event.state->is_recorded ? event.state->input_mark : InputMark{};
  lock.unlock();
  errors.rethrow(mark);
}

}  // namespace suri::detail
