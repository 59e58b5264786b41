#include "runtime/pools/imports.hpp"

#include <bit>
#include <deque>
#include <thread>

#include "runtime/runtime.hpp"

namespace suri::detail {
namespace {

struct ImportRecord : Allocation {
  ForeignDeleter deleter{};
};

/// By the bits of the size and then by address, so that a search knows how far below an address to look.
struct SizeAndStart {
  using type = std::pair<int, std::uintptr_t>;  // NOLINT(*-identifier-naming)
  type operator()(const Allocation& record) const noexcept {
    return {std::bit_width(record.bytes), reinterpret_cast<std::uintptr_t>(record.address)};
  }
};

/// A retired record waits for one of its uses at a time, which it has as `inherited`.
struct CounterAndTick {
  using type = std::pair<std::uintptr_t, std::uint64_t>;  // NOLINT(*-identifier-naming)
  type operator()(const Allocation& record) const noexcept {
    return {reinterpret_cast<std::uintptr_t>(record.inherited.counter), record.inherited.tick};
  }
};

struct ImportTable {
  SpinLock lock;
  /// Never destroyed, like the pools' records.
  std::deque<ImportRecord> records;
  Allocation* first_spare = nullptr;
  RangeSet<&Allocation::by_address, SizeAndStart> held;
  RangeSet<&Allocation::by_state, CounterAndTick> retired;
};

ImportTable& import_table() {
  static ImportTable& never_destroyed = *new ImportTable;
  return never_destroyed;
}

thread_local bool is_in_deleter = false;

/// An observer may be on one of suri's threads, and a deleter's free would invalidate a capture.
bool may_call_deleters(Runtime& caller) noexcept {
  return running_on == nullptr && !Observers::Unreported::applies() &&
         !caller.captures.is_recorded_by_this_thread();
}

/// After a device fault no work is known to be done, so its imports are kept.
bool is_known_done(Point point) noexcept try { return poll(point); } catch (const Error& error) {
  if (!error.is_sticky()) report_current_exception();
  return false;
} catch (...) {
  report_current_exception();
  return false;
}

/// Takes out a retired record whose awaited use is done. It passes over the streams below `counter`, and
/// raises that past each stream that it finds busy.
ImportRecord* take_awaited(std::uintptr_t& counter) noexcept {
  ImportTable& table = import_table();
  for (std::unique_lock lock{table.lock};;) {
    const auto first = table.retired.lower_bound({counter, 0});
    if (first == table.retired.end()) return nullptr;
    Allocation& record = *first;
    const Point point = record.inherited;
    if (has_passed(point)) return table.retired.erase(first), static_cast<ImportRecord*>(&record);
    lock.unlock();
    if (!is_known_done(point)) counter = reinterpret_cast<std::uintptr_t>(point.counter) + 1;
    lock.lock();
  }
}

}  // namespace

constinit std::atomic<int> Imports::held_{0};
constinit std::atomic<int> Imports::retired_{0};

Allocation& Imports::add(std::span<std::byte> memory, Pool& pool, const StreamHandle& home,
                         ForeignDeleter deleter) {
  ImportTable& table = import_table();
  const std::scoped_lock lock{table.lock};
  auto& record = table.first_spare != nullptr ? static_cast<ImportRecord&>(*table.first_spare)
                                              : table.records.emplace_back();
  table.first_spare = std::exchange(record.next_cached, nullptr);
  record.is_imported = true;
  record.deleter = deleter;
  record.address = memory.data();
  record.bytes = memory.size();
  record.pool = &pool;
  record.home = home;
  record.home_counter = home.state;
  record.inherited = {};
  record.holders.store(1, std::memory_order_release);
  table.held.insert(record);
  ++held_;
  return record;
}

void Imports::retire(Allocation& record) noexcept {
  ImportTable& table = import_table();
  const std::scoped_lock lock{table.lock};
  table.held.erase(table.held.iterator_to(record));
  --held_;
  table.retired.insert(record);
  ++retired_;
}

void Imports::visit_at(std::uintptr_t address, const std::function<void(Allocation&)>& visit) {
  ImportTable& table = import_table();
  const std::scoped_lock lock{table.lock};
  // Empty imports have no bits, and are left out.
  for (auto next = table.held.lower_bound({1, 0}); next != table.held.end();) {
    const int bits = SizeAndStart{}(*next).first;
    const auto end = table.held.upper_bound({bits, address});
    for (auto near = table.held.lower_bound({bits, address - std::min(address, std::uintptr_t{1} << bits)});
         near != end; ++near) {
      if (address - reinterpret_cast<std::uintptr_t>(near->address) <= near->bytes) visit(*near);
    }
    next = table.held.lower_bound({bits + 1, 0});
  }
}

bool Imports::contain(std::uintptr_t address) {
  bool is_found = false;
  if (any()) visit_at(address, [&](Allocation& /*record*/) { is_found = true; });
  return is_found;
}

void Imports::sweep(Runtime& caller) noexcept {
  // At exit, the lender may be gone.
  if (is_forked_child || is_exiting || !may_call_deleters(caller)) return;
  ImportTable& table = import_table();
  for (std::uintptr_t counter = 0; ImportRecord* record = take_awaited(counter);) {
    while (!record->uses.empty() && is_known_done(record->uses.back())) record->uses.pop_back();
    std::unique_lock lock{table.lock};
    if (!record->uses.empty()) {
      record->inherited = record->uses.back();
      table.retired.insert(*record);
      continue;
    }
    const ForeignDeleter deleter = record->deleter;
    record->next_cached = std::exchange(table.first_spare, record);
    lock.unlock();
    const bool was_in_deleter = std::exchange(is_in_deleter, true);
    deleter.function(deleter.argument);
    is_in_deleter = was_in_deleter;
    --retired_;
  }
}

void Imports::drain() {
  require_not_forked();
  ImportTable& table = import_table();
  while (!is_exiting) {
    std::unique_lock lock{table.lock};
    if (table.retired.empty()) {
      // Another thread may be polling a record, or in its deleter. Two deleters must not wait for each other.
      if (retired_ == 0 || is_in_deleter) return;
      lock.unlock();
      std::this_thread::yield();
      continue;
    }
    const Point point = table.retired.begin()->inherited;
    Runtime& runtime = table.retired.begin()->pool->runtime;
    lock.unlock();
    if (!may_call_deleters(runtime))
      fail(ErrorKind::invalid_state, "a host function, an observer or a capture cannot wait for imports");
    await(point);
    sweep(runtime);
  }
}

}  // namespace suri::detail
