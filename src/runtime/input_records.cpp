#include "runtime/input_records.hpp"

#include <algorithm>

#include "runtime/runtime.hpp"

namespace suri::detail {

InputRecords::Word InputRecords::new_word() {
  constexpr std::size_t page_words = 512;
  std::unique_lock lock{mutex_};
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
            const std::scoped_lock returning{mutex_};
            spare_words_.push_back(unused);
          }};
}

std::uint64_t InputRecords::number_of(const CurrentCall& call) {
  const std::scoped_lock lock{mutex_};
  const auto find = [&](int label_size, std::size_t most_calls) -> std::uint64_t {
    const std::tuple<int, const void*, const void*, std::string_view> key{
        call.site.line, call.name, call.site.file, {call.stream.label, static_cast<std::size_t>(label_size)}};
    if (const auto known = numbers_.find(key); known != numbers_.end()) return known->second;
    if (calls_.size() >= most_calls) return 0;
    calls_.emplace_back(Message{}.append_call(call.name, call.stream.label, label_size, call.site).c_str());
    return numbers_.emplace(key, calls_.size() - 1).first->second;
  };
  // A program may make new labels for ever, but has only so many lines.
  const std::uint64_t labelled = call.stream.label_size > 0 ? find(call.stream.label_size, 1 << 12) : 0;
  return labelled > 0 ? labelled : std::max<std::uint64_t>(1, find(0, 1 << 16));
}

Error InputRecords::error_of(std::uint64_t record) {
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
  const std::scoped_lock lock{mutex_};
  return Error{ErrorKind::invalid_argument,
               message.append("%s", calls_[record >> InputRecord::call_shift].c_str()).c_str()};
}

}  // namespace suri::detail
