#include "runtime/input_errors.hpp"

#include <algorithm>
#include <suri/detail/operation.hpp>

#include "runtime/runtime.hpp"

namespace suri::detail {
namespace {

Error error_of(std::uint64_t record, const char* call) {
  const auto fault = static_cast<InputFault>(record % (1U << InputRecord::fault_bits));
  const auto position =
      static_cast<Index>(record % (std::uint64_t{1} << InputRecord::call_shift) >> InputRecord::fault_bits);
  Message message;
  switch (fault) {
    case InputFault::negative_offset:
      message.append("offsets[%ld] is negative", position);
      break;
    case InputFault::falling_offset:
      message.append("offsets[%ld] is less than the offset before it", position);
      break;
    case InputFault::offset_past_end:
      message.append("offsets[%ld] is past the end of the elements", position);
      break;
    case InputFault::place:
      message.append("places[%ld] is out of range", position);
      break;
    case InputFault::key:
      message.append("keys[%ld] is out of range", position);
      break;
    case InputFault::edge:
      message.append("edges[%ld] is a NaN, or less than the edge before it", position);
      break;
    case InputFault::cell_in_loop:
      message.append("iteration %ld gives an accumulator an index out of range", position);
      break;
    case InputFault::cell_in_block:
      message.append("block %ld gives an accumulator an index out of range", position);
      break;
  }
  return Error{ErrorKind::invalid_argument, message.append("%s", call).c_str()};
}

}  // namespace

InputErrors::Word InputErrors::new_word() {
  constexpr std::size_t page_words = 512;
  std::unique_lock lock{spare_mutex_};
  if (spare_words_.empty()) {
    lock.unlock();
    std::uint64_t* page = runtime_.api.allocate_flags(page_words);
    lock.lock();
    // So that a word's return never allocates.
    spare_words_.reserve(spare_words_.capacity() + page_words);
    for (std::size_t i = 0; i < page_words; ++i) spare_words_.push_back(page + i);
  }
  std::uint64_t* word = spare_words_.back();
  spare_words_.pop_back();
  lock.unlock();
  *word = 0;
  return {word, [this](std::uint64_t* unused) {
            const std::scoped_lock returning{spare_mutex_};
            spare_words_.push_back(unused);
          }};
}

std::uint64_t InputErrors::number_of(const CurrentCall& call) {
  const auto find = [&](int label_size, std::size_t most_calls) -> std::uint64_t {
    const decltype(numbers_)::key_type key{
        call.site.line, call.name, call.site.file,
        std::string_view{call.stream.label, static_cast<std::size_t>(label_size)}};
    if (const auto known = numbers_.find(key); known != numbers_.end()) return known->second;
    if (calls_.size() >= most_calls) return 0;
    calls_.emplace_back(Message{}.append_call(call.name, call.stream.label, label_size, call.site).c_str());
    return numbers_[key] = calls_.size() - 1;
  };
  // A program may make new labels for ever, but has only so many lines.
  const std::uint64_t labelled = call.stream.label_size > 0 ? find(call.stream.label_size, 1 << 12) : 0;
  return labelled > 0 ? labelled : std::max<std::uint64_t>(1, find(0, 1 << 16));
}

InputErrors::Watched& InputErrors::add_check(const StreamHandle& stream) {
  Watched& watched = streams_[{stream.device, stream.native}];
  watched.last = ++checks_;
  if (watched.first == 0) watched.first = watched.last;
  return watched;
}

InputRecord InputErrors::record_for(const CurrentCall& call, Capture* capture) {
  std::unique_lock lock{mutex_};
  const std::uint64_t number = number_of(call);
  const auto word_of_call = [&]() -> Word& {
    if (capture != nullptr && !capture->is_foreign) return capture->input_word;
    Watched& watched = add_check(call.stream);
    watched.is_replayed = watched.is_replayed || capture != nullptr;
    return watched.own;
  };
  if (const Word& word = word_of_call()) return {word.get(), number};
  // A new page may wait for a stream whose callback needs the mutex.
  lock.unlock();
  Word made = new_word();
  lock.lock();
  Word& word = word_of_call();
  if (!word) word = std::move(made);
  return {word.get(), number};
}

void InputErrors::watch(const StreamHandle& stream, const Word& word) {
  const std::scoped_lock lock{mutex_};
  std::vector<Word>& words = add_check(stream).of_graphs;
  std::erase_if(words, [](const Word& other) {
    return other.use_count() == 1 && std::atomic_ref{*other}.load(std::memory_order_relaxed) == 0;
  });
  if (std::ranges::find(words, word) == words.end()) words.push_back(word);
}

std::exception_ptr InputErrors::take_record(const Watched& watched) {
  std::uint64_t record = 0;
  const auto has_record = [&](const Word& word) {
    if (!word || std::atomic_ref{*word}.load(std::memory_order_relaxed) == 0) return false;
    record = std::atomic_ref{*word}.exchange(0, std::memory_order_relaxed);
    return true;
  };
  if (!has_record(watched.own) && std::ranges::none_of(watched.of_graphs, has_record)) return nullptr;
  return std::make_exception_ptr(error_of(record, calls_[record >> InputRecord::call_shift].c_str()));
}

std::exception_ptr InputErrors::extract(Watched& watched, std::uint64_t seen) {
  if (!watched.is_replayed && (watched.first == 0 || watched.first > seen)) return nullptr;
  if (std::exception_ptr error = take_record(watched)) return error;
  watched.first = watched.last > seen ? seen + 1 : 0;
  if (watched.first == 0) watched.of_graphs.clear();
  return nullptr;
}

std::exception_ptr InputErrors::extract(int device, void* stream, std::uint64_t seen) {
  const std::scoped_lock lock{mutex_};
  const auto found = streams_.find({device, stream});
  return found != streams_.end() ? extract(found->second, seen) : nullptr;
}

std::exception_ptr InputErrors::take_any(int device, std::uint64_t seen) {
  const std::scoped_lock lock{mutex_};
  for (auto& [key, watched] : streams_) {
    if (std::exception_ptr error = key.first == device ? extract(watched, seen) : nullptr) return error;
  }
  return nullptr;
}

void InputErrors::report(const StreamHandle& stream) noexcept try {
  if (checks() == 0) return;
  std::unique_lock lock{mutex_};
  const auto found = streams_.find({stream.device, stream.native});
  const std::exception_ptr error = found != streams_.end() ? take_record(found->second) : nullptr;
  lock.unlock();
  if (error) std::rethrow_exception(error);
} catch (...) {
  report_current_exception();
}

InputRecord Operation::input_record() const {
  return stream().runtime->input_errors.record_for(current_call_, capture_);
}

void throw_input_error(const EventHandle& event) {
  const EventState* state = event.state;
  if (state == nullptr || !state->is_recorded.load(std::memory_order_acquire)) return;
  event.runtime->input_errors.rethrow(event.device, state->stream.load(std::memory_order_relaxed),
                                      state->input_checks.load(std::memory_order_relaxed));
}

void InputErrors::rethrow(int device, void* stream, std::uint64_t seen) {
  // An observer's wait leaves the error to the program's own.
  if (checks() == 0 || Observers::Unreported::applies()) return;
  if (const std::exception_ptr error = extract(device, stream, seen)) std::rethrow_exception(error);
}

}  // namespace suri::detail
