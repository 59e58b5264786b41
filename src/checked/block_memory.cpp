#include "checked/block_memory.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace suri::detail::checked {
namespace {

/// A quiet NaN as a float and as a double, so it passes through arithmetic. As an index it is out of bounds.
constexpr std::uint64_t poison = 0x7ffb'adad'7ffb'adad;

std::uint64_t value_at(const void* at, std::size_t bytes) noexcept {
  std::uint64_t value = 0;
  std::memcpy(&value, at, bytes);
  return value;
}

bool is_poison(const void* at, std::size_t bytes) noexcept { return std::memcmp(at, &poison, bytes) == 0; }

/// Whether a floating-point value is poison, perhaps negated or converted.
bool is_tainted(std::uint64_t value, std::size_t bytes) noexcept {
  constexpr std::uint64_t narrow = poison >> 32;
  constexpr std::uint64_t narrowed = 0x7f80'0000 | (poison >> 29 & 0x7f'ffff);
  constexpr std::uint64_t widened = 0x7ff0'0000'0000'0000 | (narrow & 0x7f'ffff) << 29;
  const std::uint64_t magnitude = value & ~(std::uint64_t{1} << (8 * bytes - 1));
  return magnitude == poison || magnitude == narrow || magnitude == narrowed || magnitude == widened;
}

std::string race(int first, const char* did, int second, const char* does) {
  return "thread " + std::to_string(first) + " " + did + " memory that thread " + std::to_string(second) +
         " " + does +
         ", with no barrier between\n  mend:   put them in two phases with a barrier, or use AtomicRef";
}

std::string unwritten(const char* evidence) {
  return evidence +
         std::string{
             " shared memory that no thread has written, or another thread has with no barrier between"} +
         "\n  mend:   write it in an earlier phase, with a barrier after that";
}

}  // namespace

bool BlockMemory::Shared::has(const void* at) const noexcept {
  return reinterpret_cast<std::uintptr_t>(at) - reinterpret_cast<std::uintptr_t>(data) < known.size();
}

bool BlockMemory::Shared::has_changed() const noexcept {
  return !known.empty() && std::memcmp(data, known.data(), known.size()) != 0;
}

void BlockMemory::Word::set(std::uint64_t value) const noexcept {
  std::memcpy(shared->data + at, &value, shared->word_bytes);
  std::memcpy(&shared->known[at], &value, shared->word_bytes);
}

std::byte* BlockMemory::shared(const void* tag, const SharedLayout& layout, bool is_watched) {
  if (const auto found = std::ranges::find(shared_, tag, &Shared::tag); found != shared_.end())
    return found->data;
  const std::size_t alignment = std::max<std::size_t>(layout.alignment, 64);
  // Whole words, which spares the loops a tail.
  const std::size_t bytes = (layout.bytes + 7) / 8 * 8;
  Shared& made = shared_.emplace_back(Shared{tag, std::vector<std::byte>(bytes + alignment)});
  made.data = made.storage.data() + -reinterpret_cast<std::uintptr_t>(made.storage.data()) % alignment;
  fill_with_poison(made.data, bytes);
  if (is_watched) {
    made.known.assign(made.data, made.data + bytes);
    made.writers.assign(bytes, nobody);
    made.has_scalar_words = layout.scalar_bytes == 4 || layout.scalar_bytes == 8;
    made.word_bytes = made.has_scalar_words ? layout.scalar_bytes : 4;
    made.hidden.resize(bytes / made.word_bytes);
  }
  return made.data;
}

BlockMemory::Shared* BlockMemory::shared_at(const void* at) noexcept {
  const auto found = std::ranges::find_if(shared_, [&](const Shared& shared) { return shared.has(at); });
  return found != shared_.end() ? &*found : nullptr;
}

bool BlockMemory::is_hidden(const void* at) noexcept {
  Shared* shared = shared_at(at);
  return shared != nullptr &&
         Word{shared, static_cast<std::size_t>(static_cast<const std::byte*>(at) - shared->data)}.hidden();
}

bool BlockMemory::is_unwritten(const void* at, std::size_t bytes) noexcept {
  // A shorter value equals poison too often.
  return bytes >= 4 && is_poison(at, bytes) && shared_at(at) != nullptr;
}

void BlockMemory::note_element(const ElementUse& use, int thread, bool is_in_phase) {
  const auto* last_byte = static_cast<const std::byte*>(use.at) + use.bytes - 1;
  if (is_in_phase && !use.is_const && !is_hidden(use.at) && !is_hidden(last_byte)) {
    // Many threads may store one value, as in a flag. Only with that value hidden does such a store
    // differ from a load.
    Element& element = elements_[use.at];
    if (element.writer >= 0 && element.writer != thread && !element.hidden) {
      element.hidden = value_at(use.at, use.bytes);
      const std::uint64_t cover = *element.hidden == value_at(&poison, use.bytes) ? ~poison : poison;
      std::memcpy(const_cast<void*>(use.at), &cover, use.bytes);
    }
  }
  handed_.push_back({use, value_at(use.at, use.bytes)});
}

Finding BlockMemory::note_atomic(const void* at, std::size_t bytes, bool reads, int thread) {
  Element& element = elements_[at];
  if (element.hidden) return race(element.writer, "writes", thread, "uses atomically");
  element.writer = atomics;
  if (Shared* shared = shared_at(at)) {
    const auto writer = shared->writers.begin() + (static_cast<const std::byte*>(at) - shared->data);
    if (*writer >= 0 && *writer != thread) return race(*writer, "writes", thread, "uses atomically");
    std::fill_n(writer, bytes, atomics);
  }
  if (reads && is_unwritten(at, bytes)) return unwritten("an atomic operation reads");
  return std::nullopt;
}

Finding BlockMemory::judge_read(Element& element, const ElementUse& use, int thread) {
  if (element.writer >= 0 && element.writer != thread) return race(element.writer, "writes", thread, "reads");
  if (is_unwritten(use.at, use.bytes)) return unwritten("a view reads");
  if (element.writer == thread) return std::nullopt;
  const bool is_first = element.readers[0] == nobody || element.readers[0] == thread;
  element.readers[is_first ? 0 : 1] = static_cast<std::int16_t>(thread);
  return std::nullopt;
}

Finding BlockMemory::judge(const Handed& handed, int thread) {
  const ElementUse& use = handed.use;
  Element& element = elements_[use.at];
  if (element.writer == atomics) return std::nullopt;
  const std::uint64_t value = value_at(use.at, use.bytes);
  if (use.is_const || value == handed.before) return judge_read(element, use, thread);

  const std::optional<std::uint64_t> hidden = std::exchange(element.hidden, std::nullopt);
  if (hidden && *hidden != value) return race(element.writer, "writes", thread, "writes too");
  for (const int reader : element.readers) {
    if (reader != nobody && reader != thread) return race(reader, "reads", thread, "writes");
  }
  element.writer = static_cast<std::int16_t>(thread);
  // Among random 32-bit integers, one may be poison by chance.
  const bool is_poisoned = use.is_floating ? is_tainted(value, use.bytes)
                                           : use.bytes >= 4 && is_poison(use.at, use.bytes) &&
                                                 (use.bytes > 4 || ++poison_like_integers_ > 1);
  return is_poisoned ? unwritten("a result comes from a per-thread value or") : Finding{};
}

Finding BlockMemory::judge_word(Word word, int thread) {
  Shared& shared = *word.shared;
  const std::uint64_t value = value_at(shared.data + word.at, shared.word_bytes);
  if (value == value_at(&shared.known[word.at], shared.word_bytes)) return std::nullopt;
  // Many threads may store one value, as in a flag.
  const bool is_repeat = std::exchange(word.hidden(), std::nullopt) == value;
  std::size_t changed = 0;
  for (std::size_t at = word.at; at < word.at + shared.word_bytes && !is_repeat; ++at) {
    std::int16_t& writer = shared.writers[at];
    if (shared.known[at] == shared.data[at] || writer == atomics) continue;
    if (writer != nobody && writer != thread) return race(writer, "writes", thread, "writes too");
    writer = static_cast<std::int16_t>(thread);
    ++changed;
  }
  if (is_repeat || changed == shared.word_bytes || (changed > 0 && shared.has_scalar_words)) {
    std::ranges::replace(std::span{shared.writers}.subspan(word.at, shared.word_bytes), nobody,
                         static_cast<std::int16_t>(thread));
    stores_[thread].push_back(word);
  }
  word.set(value);
  return std::nullopt;
}

Finding BlockMemory::judge_changes(Shared& shared, int thread) {
  constexpr std::size_t chunk = 128;
  for (std::size_t first = 0; first < shared.known.size(); first += chunk) {
    const std::size_t end = std::min(first + chunk, shared.known.size());
    if (std::memcmp(shared.data + first, &shared.known[first], end - first) == 0) continue;
    for (std::size_t at = first; at < end; at += shared.word_bytes) {
      if (Finding finding = judge_word({&shared, at}, thread)) return finding;
    }
  }
  return std::nullopt;
}

Finding BlockMemory::after_phase(int thread) {
  for (const Handed& handed : handed_) {
    if (Finding finding = judge(handed, thread)) return finding;
  }
  handed_.clear();
  for (Shared& shared : shared_) {
    if (!shared.has_changed()) continue;
    if (Finding finding = judge_changes(shared, thread)) return finding;
  }
  return std::nullopt;
}

Finding BlockMemory::after_uniform_code(int thread, bool compares_shared) {
  bool has_written = compares_shared && std::ranges::any_of(shared_, &Shared::has_changed);
  for (const auto& [use, before] : handed_) {
    has_written = has_written || value_at(use.at, use.bytes) != before;
    // Code between phases often takes a reference to what a phase will write, so only a const one is a read.
    if (!use.is_const) continue;
    if (Finding finding = judge_read(elements_[use.at], use, thread)) return finding;
  }
  handed_.clear();
  if (!has_written) return std::nullopt;
  return "code between phases writes memory, and on a GPU every thread runs it\n  mend:   move the store "
         "into block.once";
}

void BlockMemory::hide_stores_of(int thread) {
  for (const Word word : stores_[thread]) {
    if (word.hidden()) continue;
    word.hidden() = value_at(word.shared->data + word.at, word.shared->word_bytes);
    word.set(poison);
  }
}

void BlockMemory::show_stores_of(int thread) {
  for (const Word word : stores_[thread]) {
    if (const auto value = std::exchange(word.hidden(), std::nullopt)) word.set(*value);
  }
}

void BlockMemory::note_barrier() {
  for (auto& [thread, words] : stores_) {
    show_stores_of(thread);
    words.clear();
  }
  elements_.clear();
  for (Shared& shared : shared_) std::ranges::fill(shared.writers, nobody);
}

}  // namespace suri::detail::checked

void suri::detail::fill_with_poison(void* start, std::size_t bytes) noexcept {
  for (std::size_t at = 0; at < bytes; at += sizeof checked::poison) {
    std::memcpy(static_cast<std::byte*>(start) + at, &checked::poison,
                std::min(bytes - at, sizeof checked::poison));
  }
}
