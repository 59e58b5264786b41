// Finds the races among a block's threads, which take turns on one CPU thread.
//
// No compiler tells it of loads and stores. It learns of a store by a changed value: in all of the
// shared memory, and in each element that a view has handed out. Shared memory that a thread must not
// read holds poison: what is unwritten, and what another thread has written since the barrier.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <suri/kernel/detail/checked_team.hpp>
#include <suri/memory/view.hpp>
#include <unordered_map>
#include <vector>

namespace suri::detail::checked {

/// What went wrong, if anything.
using Finding = std::optional<std::string>;

class BlockMemory {
 public:
  /// The same memory for the same tag. It starts as poison.
  std::byte* shared(const void* tag, const SharedLayout& layout, bool is_watched);

  void note_element(const ElementUse& use, int thread, bool is_in_phase);
  [[nodiscard]] Finding note_atomic(const void* at, std::size_t bytes, bool reads, int thread);

  /// These judge what the running thread has done since the last of them.
  [[nodiscard]] Finding after_phase(int thread);
  [[nodiscard]] Finding after_uniform_code(int thread, bool compares_shared);

  /// These bracket the time in which other threads run.
  void hide_stores_of(int thread);
  void show_stores_of(int thread);
  void note_barrier();

 private:
  static constexpr std::int16_t nobody = -1;
  static constexpr std::int16_t atomics = -2;

  struct Shared {
    [[nodiscard]] bool has(const void* at) const noexcept;
    [[nodiscard]] bool has_changed() const noexcept;

    const void* tag;
    std::vector<std::byte> storage;
    std::byte* data;
    /// These two are empty unless it is watched. For each byte: its last known value, and who has
    /// changed it since the barrier.
    std::vector<std::byte> known;
    std::vector<std::int16_t> writers;

    /// Stores are hidden a word at a time. If the words are not known to be scalars, other threads may
    /// have a share in one, so it is hidden only if all its bytes have changed.
    std::size_t word_bytes;
    bool has_scalar_words;
    /// For each word, its value while poison stands in for it.
    std::vector<std::optional<std::uint64_t>> hidden;
  };

  struct Word {
    void set(std::uint64_t value) const noexcept;
    [[nodiscard]] std::optional<std::uint64_t>& hidden() const noexcept {
      return shared->hidden[at / shared->word_bytes];
    }

    Shared* shared;
    std::size_t at;
  };

  /// Who has used an element since the barrier.
  struct Element {
    std::int16_t writer = nobody;
    /// Two different ones at most, which is enough to name one that is not a later writer.
    std::int16_t readers[2] = {nobody, nobody};
    /// The writer's value, while poison stands in for it.
    std::optional<std::uint64_t> hidden;
  };

  struct Handed {
    ElementUse use;
    std::uint64_t before;
  };

  Shared* shared_at(const void* at) noexcept;
  [[nodiscard]] bool is_hidden(const void* at) noexcept;
  [[nodiscard]] bool is_unwritten(const void* at, std::size_t bytes) noexcept;
  Finding judge(const Handed& handed, int thread);
  Finding judge_read(Element& element, const ElementUse& use, int thread);
  Finding judge_changes(Shared& shared, int thread);
  Finding judge_word(Word word, int thread);

  std::deque<Shared> shared_;
  std::unordered_map<const void*, Element> elements_;
  /// What views have handed to the running thread.
  std::vector<Handed> handed_;
  /// By thread: the words that it has stored since the barrier.
  std::unordered_map<int, std::vector<Word>> stores_;
  int poison_like_integers_ = 0;
};

}  // namespace suri::detail::checked
