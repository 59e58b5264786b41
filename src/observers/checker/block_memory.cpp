#include "observers/checker/block_memory.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

namespace suri::detail::checked {
namespace {

constexpr std::size_t draws_per_round = 16;
constexpr std::size_t draws_remembered = 4;

constexpr const char* mend_race =
    "\n  mend:   put them in two phases, with sync() after an unsynced one, or make both atomic";
constexpr const char* mend_unwritten = "\n  mend:   write it in an earlier phase, with a barrier after that";

std::byte* bytes_at(const void* at) noexcept { return static_cast<std::byte*>(const_cast<void*>(at)); }

bool is_unwritten_value(std::uint64_t value, std::size_t bytes) noexcept {
  // A shorter value equals poison too often.
  return (bytes == 4 && value == unwritten_nan) || (bytes == 8 && value == twice(unwritten_nan));
}

/// For a word of unknown type. A wrong guess only makes a race harder to see.
ValueKind likely_kind(std::uint64_t word) noexcept {
  const std::uint64_t exponent = word >> 23 & 0xff;
  return exponent > 127 - 40 && exponent < 127 + 40 ? ValueKind::floating : ValueKind::integer;
}

/// The integer that a float or double may have been converted from, or 0.
std::uint64_t as_integer(std::uint64_t bits, std::size_t bytes) noexcept {
  if (bytes < 4) return 0;
  const double value =
      bytes == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
  return std::abs(value) < 0x1p63 && std::trunc(value) == value ? static_cast<std::int64_t>(value) : 0;
}

std::string unwritten(const char* evidence) {
  return evidence +
         std::string{
             " shared memory that no thread has written, or another thread has with no barrier between"} +
         mend_unwritten;
}

}  // namespace

std::string KernelPosition::text() const {
  if (!phase) return "before the first phase";
  const std::string text = is_in_phase ? "in " : "after ";
  if (phase->file == nullptr) return text + "an each_thread";
  return text + "the phase at " + phase->file + ":" + std::to_string(phase->line);
}

BlockMemory::BlockMemory(LaunchWatch& launch, int threads)
    : poison_{launch.poison}, snapshots_{launch.compare_budget}, threads_(threads) {}

std::string BlockMemory::race(const Accessor& first, const char* did, const char* does) const {
  return "thread " + std::to_string(first.thread) + " " + did + " memory that thread " +
         std::to_string(running_.thread) + " " + does +
         ", with no barrier between\n  first:  " + places_[first.place].text() + mend_race;
}

std::string BlockMemory::likely_writer() const {
  return hidden_place_ ? "\n  first:  likely " + places_[*hidden_place_].text() : "";
}

std::string BlockMemory::read_of_poison(const char* evidence) const {
  return evidence + (" memory that another thread writes, with no barrier between" + likely_writer()) +
         mend_race;
}

void BlockMemory::open_shared(std::byte* start, std::size_t bytes, const TypeLayout& layout) {
  snapshots_.add_shared(start, bytes, layout);
}

void BlockMemory::close_shared(const std::byte* start, std::size_t bytes) {
  for (Thread& thread : threads_)
    std::erase_if(thread.stores,
                  [&](const Scalar& store) { return store.at >= start && store.at < start + bytes; });
  histories_.forget(start, bytes);
  snapshots_.remove(start);
}

bool BlockMemory::is_flag(const Scalar& scalar, std::uint64_t value) noexcept {
  if (scalar.kind != ValueKind::integer || value > 1) return false;
  const Snapshot* snapshot = snapshots_.at(scalar.at);
  return scalar.bytes == 1 || (snapshot != nullptr && snapshot->known.size() == scalar.bytes);
}

void BlockMemory::hide(const Scalar& scalar, bool must_differ) {
  // A thread that read poison for a pointer would crash.
  if (scalar.kind == ValueKind::pointer) return;
  for (std::byte& byte : scalar.span()) {
    ByteHistory& history = histories_[&byte];
    if (std::exchange(history.is_hidden, true)) {
      byte = history.value;
    } else {
      history.value = byte;
    }
  }
  const std::uint64_t value = value_at(scalar.at, scalar.bytes);
  const ValueKind kind =
      scalar.kind == ValueKind::opaque && scalar.bytes == 4 ? likely_kind(value) : scalar.kind;
  std::uint64_t poison = kind == ValueKind::floating ? twice(raced_nan) : poison_.current(scalar.bytes);
  // Another thread's store of the same value must show as a change.
  if (value_at(&poison, scalar.bytes) == value) poison = ~poison;
  // Poison is always true, so threads that branch on a flag would all go one way.
  if (!must_differ && poison_.draw() % 2 == 1 && is_flag(scalar, value)) poison = 0;
  std::memcpy(scalar.at, &poison, scalar.bytes);
  snapshots_.update(scalar.at, scalar.bytes);
}

void BlockMemory::show(const Scalar& scalar) {
  bool was_hidden = false;
  for (std::byte& byte : scalar.span()) {
    ByteHistory& history = histories_[&byte];
    if (!std::exchange(history.is_hidden, false)) continue;
    byte = history.value;
    was_hidden = true;
  }
  if (was_hidden) snapshots_.update(scalar.at, scalar.bytes);
}

void BlockMemory::redraw_poison() {
  poison_.redraw();
  for (const Thread& thread : threads_) {
    for (const Scalar& store : thread.stores) {
      if (store.kind != ValueKind::floating && histories_[store.at].is_hidden) hide(store);
    }
  }
}

void BlockMemory::note_draw() {
  std::vector<IntegerPoison::Draw>& draws = threads_[running_.thread].draws;
  if (!draws.empty() && draws.back() == poison_.draw()) return;
  if (draws.size() == draws_remembered) draws.erase(draws.begin());
  draws.push_back(poison_.draw());
}

void BlockMemory::begin_turn(int thread, const KernelPosition& place) {
  running_.thread = static_cast<std::int16_t>(thread);
  move_to(place);
  if (!hidden_place_) return;
  if (poison_.is_spent() || ++turns_ * draws_per_round >= threads_.size()) {
    redraw_poison();
    turns_ = 0;
  }
  note_draw();
  for (const Scalar& store : threads_[thread].stores) {
    if (histories_[store.at].atomic_writers.other_than(thread) == nullptr) show(store);
  }
}

void BlockMemory::end_turn() {
  for (const Scalar& store : threads_[running_.thread].stores) hide(store);
}

void BlockMemory::move_to(const KernelPosition& place) {
  is_in_phase_ = place.is_in_phase;
  const auto found = std::ranges::find_if(places_, [&](const KernelPosition& known) {
    const Site a = known.phase.value_or(Site{nullptr, -1});
    const Site b = place.phase.value_or(Site{nullptr, -1});
    return a.file == b.file && a.line == b.line && known.is_in_phase == place.is_in_phase;
  });
  running_.place = static_cast<std::uint16_t>(found - places_.begin());
  if (found == places_.end()) places_.push_back(place);
}

bool BlockMemory::is_unwritten(const Scalar& scalar) noexcept {
  if (!is_unwritten_value(value_at(scalar.at, scalar.bytes), scalar.bytes)) return false;
  const Snapshot* snapshot = snapshots_.at(scalar.at);
  return snapshot != nullptr && snapshot->is_shared;
}

void BlockMemory::note_element(const ElementUse& use) {
  std::byte* at = bytes_at(use.at);
  if (!use.is_scalar) {
    if (snapshots_.at(at) == nullptr) snapshots_.add_element(at, use.bytes, *use.layout, !is_in_phase_);
    if (handed_.empty() || handed_.back().use.at != at) handed_.push_back({use, 0});
    return;
  }
  // Many threads may store one value, as in a flag. Only with that value hidden does such a store differ
  // from a load.
  if (is_in_phase_ && !use.is_const) {
    const ByteHistory& history = histories_[at];
    if (history.writers.other_than(running_.thread) != nullptr &&
        (history.is_hidden || !history.writers.has(running_.thread)))
      hide({at, use.bytes, use.layout->kind == ValueKind::pointer ? ValueKind::integer : use.layout->kind},
           true);
  }
  handed_.push_back({use, value_at(at, use.bytes)});
}

void BlockMemory::note_address_taken(const void* at) {
  const auto end = handed_.rbegin() + std::min<std::ptrdiff_t>(std::ssize(handed_), 8);
  const auto found =
      std::find_if(handed_.rbegin(), end, [&](const Handed& handed) { return handed.use.at == at; });
  if (found == end || !found->use.is_scalar) return;
  // A reference that was stored through has been used.
  if (value_at(at, found->use.bytes) != found->before) return;
  // Unless it has a snapshot, nothing else would restore its poisoned value.
  if (snapshots_.at(bytes_at(at)) == nullptr) show({bytes_at(at), found->use.bytes, ValueKind::integer});
  handed_.erase(std::prev(found.base()));
  if (is_in_phase_) taken_ = at;
}

Finding BlockMemory::note_atomic(const void* at, std::size_t bytes, AtomicUse use) {
  const int thread = running_.thread;
  const bool writes = use != AtomicUse::load;
  Scalar scalar{bytes_at(at), bytes, ValueKind::integer};
  Snapshot* snapshot = snapshots_.at(scalar.at);
  if (snapshot != nullptr) {
    const auto offset = static_cast<std::size_t>(scalar.at - snapshot->start);
    const ValueKind kind = snapshot->type->leaf_at(offset, snapshot->known.size()).layout->kind;
    if (kind == ValueKind::floating || kind == ValueKind::pointer) scalar.kind = kind;
  }
  const bool is_first = !histories_[scalar.at].has_atomic_pending;
  if (is_first && snapshot != nullptr && is_in_phase_) {
    // The thread's own plain store came first.
    const std::uint64_t before = value_at(snapshot->known_at(scalar.at), bytes);
    if (before != value_at(at, bytes)) {
      if (Finding finding = judge_write(scalar, before, false)) return finding;
    }
  }
  for (const std::byte& byte : scalar.span()) {
    ByteHistory& history = histories_[&byte];
    if (const Accessor* writer = history.writers.other_than(thread))
      return race(*writer, "writes", "uses atomically");
    if (writes) {
      if (Finding finding = judge_against_readers(history, "updates atomically", taken_ == at))
        return finding;
      if (history.atomic_writers.other_than(-1) == nullptr && &byte == scalar.at && snapshot != nullptr) {
        threads_[thread].stores.push_back(scalar);
        if (!hidden_place_) hidden_place_ = running_.place;
      }
      history.is_written_through_view = history.is_written_through_view || taken_ == at;
    }
    (writes ? history.atomic_writers : history.atomic_readers).add(running_);
    history.has_atomic_pending = true;
  }
  if (is_first) {
    show(scalar);
    atomics_.push_back({scalar, value_at(at, bytes)});
  }
  if (use != AtomicUse::store && is_unwritten(scalar)) return unwritten("an atomic operation reads");
  return std::nullopt;
}

Finding BlockMemory::judge_captured(std::uint32_t word) {
  if (!hidden_place_ || !poison_.is_proved_by_copy(word)) return std::nullopt;
  return read_of_poison("code between phases reads");
}

Finding BlockMemory::judge_own(std::span<const std::byte> before, std::span<const std::byte> after) {
  for (std::size_t at = 0; at + 4 <= after.size() && hidden_place_; at += 4) {
    const std::uint64_t old = value_at(&before[at], 4);
    const std::uint64_t value = value_at(&after[at], 4);
    if (value == old) continue;
    const std::uint64_t added = is_unwritten_value(old, 4) ? 0 : value - old;
    if (Finding finding = judge_value({bytes_at(&after[at]), 4, ValueKind::opaque}, added, false))
      return finding;
  }
  return std::nullopt;
}

Finding BlockMemory::judge_number(Index number, const char* what) const {
  // No thread has a turn in a block that is not watched.
  if (!poison_.explains(number, threads_[std::max<int>(running_.thread, 0)].draws)) return std::nullopt;
  return what +
         (" comes from memory that no thread has written, or another thread has with no barrier between" +
          likely_writer()) +
         mend_unwritten;
}

Finding BlockMemory::judge_read(const Scalar& scalar, bool is_certain) {
  const int thread = running_.thread;
  for (const std::byte& byte : scalar.span()) {
    ByteHistory& history = histories_[&byte];
    if (is_certain || history.is_written_through_view) {
      const Accessor* writer = history.writers.other_than(thread);
      if (writer != nullptr && !history.writers.has(thread)) return race(*writer, "writes", "reads");
      if (const Accessor* updater = history.atomic_writers.other_than(thread))
        return race(*updater, "atomically updates", "reads");
    }
    if (is_in_phase_) {
      if (!history.writers.has(thread)) history.readers.add(running_);
      continue;
    }
    if (std::exchange(history.uniform_until, leading_barriers_) != leading_barriers_) {
      history.uniform_readers = {};
      history.is_uniform_read_certain = false;
    }
    history.uniform_readers.add(running_);
    history.is_uniform_read_certain = history.is_uniform_read_certain || is_certain;
  }
  return is_certain && is_unwritten(scalar) ? unwritten("a view reads") : Finding{};
}

Finding BlockMemory::judge_against_readers(const ByteHistory& history, const char* does,
                                           bool is_through_view) const {
  const Accessor* reader = history.readers.other_than(running_.thread);
  if (reader == nullptr && history.uniform_until == leading_barriers_ &&
      (history.is_uniform_read_certain || is_through_view))
    reader = history.uniform_readers.other_than(running_.thread);
  return reader != nullptr ? race(*reader, "reads", does) : Finding{};
}

Finding BlockMemory::judge_write(const Scalar& scalar, std::uint64_t before, bool is_through_view) {
  const int thread = running_.thread;
  bool was_poison = is_unwritten_value(before, scalar.bytes);
  for (const std::byte& byte : scalar.span()) {
    ByteHistory& history = histories_[&byte];
    const Accessor* writer = history.writers.other_than(thread);
    if (writer != nullptr && history.value != byte) return race(*writer, "writes", "writes too");
    for (const Accessors& atomic : {history.atomic_writers, history.atomic_readers}) {
      if (const Accessor* other = atomic.other_than(thread)) return race(*other, "atomically uses", "writes");
    }
    if (Finding finding = judge_against_readers(history, "writes", is_through_view)) return finding;
    was_poison = std::exchange(history.is_hidden, false) || was_poison;
    history.value = byte;
    history.is_written_through_view = history.is_written_through_view || is_through_view;
  }
  const bool is_new = !histories_[scalar.at].writers.has(thread) ||
                      !histories_[scalar.at + scalar.bytes - 1].writers.has(thread);
  for (const std::byte& byte : scalar.span()) histories_[&byte].writers.add(running_);
  const std::uint64_t added = was_poison ? 0 : value_at(scalar.at, scalar.bytes) - before;
  if (Finding finding = judge_value(scalar, added, is_through_view)) return finding;
  if (snapshots_.at(scalar.at) != nullptr) {
    snapshots_.update(scalar.at, scalar.bytes);
    if (is_new) threads_[thread].stores.push_back(scalar);
    if (!hidden_place_) hidden_place_ = running_.place;
  }
  return std::nullopt;
}

Finding BlockMemory::judge_value(const Scalar& scalar, std::uint64_t added, bool is_through_view) {
  const std::uint64_t value = value_at(scalar.at, scalar.bytes);
  const bool is_floating = scalar.kind == ValueKind::floating;
  // An integer may be that NaN by chance.
  const bool is_raced_nan =
      comes_from_nan(raced_nan, value, scalar.bytes) && (is_floating || poison_.is_proved_by_copy(raced_nan));
  const std::span draws{threads_[running_.thread].draws};
  if (is_raced_nan || (is_floating ? poison_.is_proved_by(as_integer(value, scalar.bytes), 0, 8, draws)
                                   : poison_.is_proved_by(value, added, scalar.bytes, draws)))
    return read_of_poison("a result comes from");
  // A struct or a tile may be copied with parts that are never used.
  if (!is_through_view) return std::nullopt;
  // Among random 32-bit integers, one may be poison by chance.
  const bool is_poisoned = is_floating ? comes_from_nan(unwritten_nan, value, scalar.bytes)
                                       : is_unwritten_value(value, scalar.bytes) &&
                                             (scalar.bytes > 4 || ++poison_like_integers_ > 1);
  return is_poisoned ? unwritten("a result comes from a per-thread value or") : Finding{};
}

Finding BlockMemory::judge_handed(const Handed& handed) {
  const ElementUse& use = handed.use;
  const Scalar scalar{bytes_at(use.at), use.bytes, use.layout->kind};
  if (use.is_scalar) {
    const bool is_read = use.is_const || value_at(use.at, use.bytes) == handed.before ||
                         histories_[scalar.at].has_atomic_pending;
    return is_read ? judge_read(scalar, true) : judge_write(scalar, handed.before, true);
  }
  // In dynamic shared memory, only the view knows the type.
  Snapshot* snapshot = snapshots_.at(scalar.at);
  if (snapshot == nullptr || !snapshot->is_shared || snapshots_.at(scalar.at + use.bytes - 1) != snapshot ||
      std::memcmp(use.at, snapshot->known_at(scalar.at), use.bytes) == 0)
    return std::nullopt;
  return judge_changes(*snapshot, scalar.at, use.bytes, TypeMap::of(*use.layout));
}

Finding BlockMemory::judge_changes(Snapshot& snapshot, std::byte* start, std::size_t bytes,
                                   const TypeMap& type) {
  const std::byte* known = snapshot.known_at(start);
  for (std::size_t at = 0; at < bytes && std::memcmp(start + at, known + at, bytes - at) != 0;) {
    for (const std::size_t stride : {4096, 64}) {
      while (at + stride <= bytes && std::memcmp(start + at, known + at, stride) == 0) at += stride;
    }
    while (start[at] == known[at]) ++at;

    const TypeMap::Leaf leaf = type.leaf_at(at, bytes);
    Scalar scalar{start + leaf.offset, leaf.layout->bytes, leaf.layout->kind};
    if (scalar.kind != ValueKind::integer && scalar.kind != ValueKind::floating &&
        scalar.kind != ValueKind::pointer) {
      // Other threads may have a share in a word of unknown type, unless all of it has changed.
      const auto has_changed = [&](std::size_t width) {
        return reinterpret_cast<std::uintptr_t>(start + at) % width == 0 && at + width <= bytes &&
               std::equal(start + at, start + at + width, known + at, std::not_equal_to{});
      };
      scalar = {start + at, has_changed(4) ? 4U : has_changed(2) ? 2U : 1U, ValueKind::opaque};
    }
    const std::uint64_t before = value_at(known + (scalar.at - start), scalar.bytes);
    if (Finding finding = judge_write(scalar, before, false)) return finding;
    at = static_cast<std::size_t>(scalar.at - start) + scalar.bytes;
  }
  return std::nullopt;
}

void BlockMemory::finish_judging() {
  for (const Atomic& atomic : atomics_) {
    const Scalar& scalar = atomic.scalar;
    for (const std::byte& byte : scalar.span()) histories_[&byte].has_atomic_pending = false;
    // Without a snapshot it may be memory that other streams update too.
    if (histories_[scalar.at].atomic_writers.other_than(running_.thread) != nullptr &&
        snapshots_.at(scalar.at) != nullptr) {
      hide(scalar);
      threads_[running_.thread].stores.push_back(scalar);
    }
  }
  atomics_.clear();
  handed_.clear();
  taken_ = nullptr;
  snapshots_.drop_stale_elements();
}

Finding BlockMemory::after_phase() {
  for (const Atomic& atomic : atomics_) snapshots_.update(atomic.scalar.at, atomic.scalar.bytes);
  for (const Handed& handed : handed_) {
    if (Finding finding = judge_handed(handed)) return finding;
  }
  for (auto& [start, snapshot] : snapshots_.all()) {
    if (Finding finding = judge_changes(snapshot, snapshot.start, snapshot.known.size(), *snapshot.type))
      return finding;
  }
  for (const auto& [scalar, before] : atomics_) {
    const std::uint64_t added = value_at(scalar.at, scalar.bytes) - before;
    if (Finding finding = added != 0 ? judge_value(scalar, added, false) : Finding{}) return finding;
  }
  finish_judging();
  return std::nullopt;
}

Finding BlockMemory::after_uniform_code(bool compares_shared) {
  bool has_written = compares_shared && std::ranges::any_of(snapshots_.all(), [](const auto& entry) {
                       const Snapshot& snapshot = entry.second;
                       return std::memcmp(snapshot.start, snapshot.known.data(), snapshot.known.size()) != 0;
                     });
  for (const auto& [use, before] : handed_) {
    if (!use.is_scalar || has_written) continue;
    const Scalar scalar{bytes_at(use.at), use.bytes, use.layout->kind};
    has_written = value_at(use.at, use.bytes) != before && !histories_[scalar.at].has_atomic_pending;
    if (Finding finding = has_written ? Finding{} : judge_read(scalar, use.is_const)) return finding;
  }
  finish_judging();
  if (!has_written) return std::nullopt;
  return "code between phases writes memory, and on a GPU every thread runs it\n  mend:   move the store "
         "into block.once";
}

void BlockMemory::note_barrier() {
  for (Thread& thread : threads_) {
    for (const Scalar& store : thread.stores) show(store);
    thread.stores.clear();
  }
  histories_.clear();
  hidden_place_.reset();
}

}  // namespace suri::detail::checked
