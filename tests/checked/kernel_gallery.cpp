// Typical bugs inside kernels, each with a mended twin. Block kernels are checked on the CPU backend.
#include <iostream>
#include <string>
#include <suri/kernel/half.hpp>
#include <suri/kernel/random.hpp>
#include <suri/memory/columns.hpp>
#include <suri/suri.hpp>

#include "checked/child.hpp"

using suri::Index;
using suri::View;

constexpr int threads = 64;
using Block = suri::Block<1, threads>;
using Cpu = suri::Checked<suri::CpuApi>;

template <class T>
using Tile = T[threads];

void barrier_missing_in_a_shared_array(Block& block, View<int> out, bool mended) {
  block.shared<Tile<int>>([&](Tile<int>& tile) {
    block.each_unsynced(threads, [&](int i) { tile[i] = i; });
    if (mended) block.sync();
    block.each(threads, [&](int i) { out[i] = tile[threads - 1 - i]; });
  });
}

void barrier_missing_after_a_store(Block& block, View<int> out, bool mended) {
  const View<int> tile = block.dynamic_shared<int>();
  block.each(threads, [&](int i) { tile[i] = 0; });
  block.each_unsynced(threads, [&](int i) { tile[i] = i + 1; });
  if (mended) block.sync();
  block.each(threads, [&](int i) { out[i] = tile[i == 0 ? 1 : i]; });
}

void barrier_missing_among_halves(Block& block, View<int> out, bool mended) {
  const View<suri::Half> tile = block.dynamic_shared<suri::Half>();
  block.each(threads, [&](int i) { tile[i] = suri::Half{0}; });
  block.each_unsynced(threads, [&](int i) { tile[i] = suri::Half{i + 1}; });
  if (mended) block.sync();
  block.each(threads, [&](int i) { out[i] = tile[threads - 1 - i] > 0 ? 1 : 0; });
}

void barrier_missing_before_reuse(Block& block, View<int> out, bool mended) {
  const View<int> tile = block.dynamic_shared<int>();
  for (int round = 1; round < 3; ++round) {
    block.each(threads, [&](int i) { tile[i] = round; });
    block.each_unsynced(threads, [&](int i) { out[i] += tile[threads - 1 - i]; });
    if (mended) block.sync();
  }
}

struct Staged {
  float values[threads];
  unsigned char marks[threads];
  int is_used;
};

void barrier_missing_before_the_next_tile(Block& block, View<int> /*out*/, bool mended) {
  const View<float> results = block.dynamic_shared<float>();
  auto sum = block.per_thread(0.F);
  block.shared<Staged>([&](Staged& staged) {
    for (int tile = 1; tile < 3; ++tile) {
      block.each_unsynced(threads, [&](int i) {
        staged.values[i] = 1.1F / static_cast<float>(7 * tile * tile + i);
        staged.marks[i] = static_cast<unsigned char>(tile);
        staged.is_used = tile;
      });
      block.sync();
      block.each_unsynced(threads, [&](int i, float& own) { own += staged.values[threads - 1 - i]; }, sum);
      if (mended) block.sync();
    }
  });
  block.each_thread([&](int i, float own) { results[i] = own; }, sum);
}

void warp_call_taken_for_a_barrier(Block& block, View<int> out, bool mended) {
  block.shared<Tile<int>>([&](Tile<int>& tile) {
    block.each(threads, [&](int i) { tile[i] = 0; });
    block.each_unsynced(threads, [&](int i) { tile[i] = 1; });
    static_cast<void>(block.warp_reduce(block.per_thread(1)));
    block.each(threads, [&](int i) { out[i] = tile[mended ? i : threads - 1 - i]; });
  });
}

void shift_in_place(Block& block, View<int> out, bool mended) {
  auto held = block.per_thread<int>();
  block.each_thread([&](int i, int& value) { value = out[(i + 1) % threads] + 1; }, held);
  block.each_thread([&](int i, int& value) { out[i] = mended ? value : out[(i + 1) % threads] + 1; }, held);
}

void sum_without_atomics(Block& block, View<int> out, bool mended) {
  block.shared<int>([&](int& sum) {
    block.once([&] { sum = 0; });
    block.each(threads, [&](int /*i*/) { mended ? suri::AtomicRef{sum}.fetch_add(1) : sum++; });
    block.once([&] { out[0] = sum; });
  });
}

void count_in_place_of_a_flag(Block& block, View<int> out, bool mended) {
  const View<int> flag = block.dynamic_shared<int>();
  block.each(threads, [&](int /*i*/) { flag[0] = 1; });
  block.each(threads, [&](int /*i*/) { out[0] = mended ? flag[0] : out[0] + 1; });
}

void histogram_not_cleared(Block& block, View<int> out, bool mended) {
  block.shared<Tile<int>>([&](Tile<int>& bins) {
    block.each(mended ? 8 : 7, [&](int bin) { bins[bin] = 0; });
    block.each(threads, [&](int i) { suri::AtomicRef{bins[i % 8]}.fetch_add(1); });
    block.each(8, [&](int bin) { out[bin] = bins[bin]; });
  });
}

void halo_not_loaded(Block& block, View<int> /*out*/, bool mended) {
  const View<float> results = block.dynamic_shared<float>();
  block.shared<float[threads + 1]>([&](auto& tile) {
    block.each(mended ? threads + 1 : threads, [&](int i) { tile[i] = 1; });
    block.each(threads, [&](int i) { results[i] = 0; });
    block.each(threads, [&](int i) { results[i] = 0.5F * (tile[i] - tile[i + 1]) + 1; });
  });
}

void no_room_for_the_halo(Block& block, View<int> /*out*/, bool mended) {
  block.shared<Tile<int>>(
      [&](int* tile) { block.each(threads + (mended ? 0 : 2), [&](int i) { tile[i] = i; }); });
}

void store_before_a_nested_scope(Block& block, View<int> /*out*/, bool mended) {
  block.shared<Tile<int>, Tile<int>>([&](int* /*outer*/, int* inner) {
    block.each(threads, [&](int i) { inner[mended ? i : i - 1] = i; });
  });
}

void read_past_a_shared_array(Block& block, View<int> out, bool mended) {
  block.shared<Tile<int>>([&](int* tile) {
    block.each(threads, [&](int i) { tile[i] = i; });
    block.each(threads, [&](int i) { out[i] = tile[mended ? i : i + 2]; });
  });
}

void dynamic_shared_not_written(Block& block, View<int> out, bool mended) {
  const View<int> tile = block.dynamic_shared<int>();
  block.each(mended ? threads : threads - 1, [&](int i) { tile[i] = i; });
  block.each(threads, [&](int i) { out[i] = tile[i] / 2; });
}

void per_thread_value_not_set(Block& block, View<int> out, bool mended) {
  auto held = block.per_thread<int>();
  block.each(mended ? threads : threads / 2, [](int i, int& value) { value = i; }, held);
  block.each_thread([&](int i, int& value) { out[i] = value; }, held);
}

void sum_into_a_local(Block& block, View<int> out, bool mended) {
  Index positive = 0;
  if (mended) {
    positive = block.count(threads, [&](int i) { return i > 0; });
  } else {
    block.each(threads, [&](int i) { positive += i > 0 ? 1 : 0; });
  }
  block.once([&] { out[0] = static_cast<int>(positive); });
}

void once_sets_a_local(Block& block, View<int> out, bool mended) {
  int count = 0;
  mended ? static_cast<void>(count = block.once([] { return 5; })) : block.once([&] { count = 5; });
  block.each(count, [&](int i) { out[i] = 1; });
}

void update_between_phases(Block& block, View<int> out, bool mended) {
  const auto update = [&] { out[0] += 1; };
  mended ? block.once(update) : update();
}

void shared_store_between_phases(Block& block, View<int> /*out*/, bool mended) {
  block.shared<int>([&](int& count) {
    const auto clear = [&] { count = 0; };
    mended ? block.once(clear) : clear();
    block.each(threads, [&](int /*i*/) { suri::AtomicRef{count}.fetch_add(1); });
  });
}

void ticket_between_phases(Block& block, View<int> out, bool mended) {
  const auto take = [&] { return suri::AtomicRef{out[0]}.fetch_add(1); };
  const int ticket = mended ? block.once(take) : take();
  block.once([&] { out[1] = ticket; });
}

void branch_on_a_changing_flag(Block& block, View<int> /*out*/, bool mended) {
  block.shared<bool>([&](bool& goes_on) {
    block.once([&] { goes_on = true; });
    while (goes_on) {
      if (mended) block.sync();
      block.each_unsynced(threads, [&](int /*i*/) { goes_on = false; });
      block.sync();
    }
  });
}

void barrier_in_a_phase(Block& block, View<int> /*out*/, bool mended) {
  block.each(threads / 2, [&](int /*i*/) {
    if (!mended) block.sync();
  });
}

void index_past_the_end(Block& block, View<int> out, bool mended) {
  block.each(mended ? threads : threads + 1, [&](int i) { out[i] = 1; });
}

void store_then_atomic(Block& block, View<int> out, bool mended) {
  block.each_unsynced(8, [&](int bin) { out[bin] = 5; });
  if (mended) block.sync();
  block.each(threads, [&](int i) { suri::AtomicRef{out[i % 8]}.fetch_add(1); });
}

void atomic_then_store(Block& block, View<int> out, bool mended) {
  block.each_unsynced(threads, [&](int /*i*/) { suri::AtomicRef{out[0]}.fetch_add(1); });
  if (mended) block.sync();
  block.once([&] { out[0] = 0; });
}

void atomic_then_read(Block& block, View<int> out, bool mended) {
  block.each_unsynced(threads, [&](int i) { suri::AtomicRef{out[i % 8]}.fetch_add(1); });
  if (mended) block.sync();
  block.each(8, [&](int bin) { out[8 + bin] = out[bin]; });
}

void read_then_atomic(Block& block, View<int> out, bool mended) {
  block.each_unsynced(8, [&](int bin) { out[8 + bin] = out[bin]; });
  if (mended) block.sync();
  block.each(threads, [&](int i) { suri::AtomicRef{out[i % 8]}.fetch_add(1); });
}

void shared_atomic_then_read(Block& block, View<int> out, bool mended) {
  block.shared<int>([&](int& count) {
    block.once([&] { count = 0; });
    block.each_unsynced(threads, [&](int /*i*/) { suri::BlockAtomicRef<int>{count}.fetch_add(1); });
    if (mended) block.sync();
    block.once([&] { out[0] = count; });
  });
}

void shared_atomic_then_store(Block& block, View<int> /*out*/, bool mended) {
  block.shared<int>([&](int& count) {
    block.once([&] { count = 0; });
    block.each_unsynced(threads, [&](int /*i*/) { suri::BlockAtomicRef<int>{count}.fetch_add(1); });
    if (mended) block.sync();
    block.once([&] { count = 0; });
  });
}

void clear_beside_atomics(Block& block, View<int> /*out*/, bool mended) {
  block.shared<int>([&](int& count) {
    block.once([&] { count = 9; });
    block.each(threads, [&](int i) {
      if (i == 0 && !mended) count = 0;
      suri::BlockAtomicRef<int>{count}.fetch_add(1);
    });
  });
}

void read_between_phases_then_store(Block& block, View<int> out, bool mended) {
  const int total = out[0];
  const auto reset = [&](int /*i*/) { out[0] = 7; };
  mended ? block.each(1, reset) : block.each_unsynced(1, reset);
  block.each(threads - 1, [&](int i) { out[i + 1] = total; });
}

void store_then_read_between_phases(Block& block, View<int> out, bool mended) {
  block.each_unsynced(1, [&](int /*i*/) { out[0] = 7; });
  if (mended) block.sync();
  const int total = out[0] / 2;
  block.each(threads - 1, [&](int i) { out[i + 1] = total; });
}

void shared_read_between_phases(Block& block, View<int> out, bool mended) {
  block.shared<int>([&](int& limit) {
    block.once([&] { limit = 3; });
    const int old = limit;
    if (mended) block.sync();
    block.each_unsynced(1, [&](int /*i*/) { limit = 9; });
    block.each(threads, [&](int i) { out[i] = i < old ? 1 : 0; });
  });
}

/// The twin only takes addresses between phases.
void references_taken_between_phases(Block& block, View<int> out, bool mended) {
  int& first = out[0];
  const View<int> rest{&out[1], 8};
  const suri::AtomicRef count{out[9]};
  block.each_unsynced(8, [&](int i) {
    if (i == 0) (mended ? first : out[0]) = 1;
    rest[i] = 2;
    count.fetch_add(1);
  });
}

struct Hit {
  std::uint8_t layer;
  std::uint8_t flags = 1;
  std::int16_t charge;
};

struct Hits {
  Hit hits[4];
  struct {
    float x[2][4];
  } places;
  bool is_full;
  float sum;
};

void member_of_an_element(Block& block, View<int> out, bool mended) {
  const View<Hits> events{reinterpret_cast<Hits*>(out.data()), 1};
  block.each(8, [&](int i) { events[0].places.x[i / 4][i % 4] = 2; });
  block.each_unsynced(20, [&](int i) {
    Hits& event = events[0];
    if (i < 4) event.hits[i].layer = 3;
    if (i >= 4 && i < 8) event.hits[i - 4].flags += 1;
    if (i >= 8 && i < 12) event.hits[i - 8].charge += 1;
    if (i >= 12) event.places.x[i % 2][(i - 12) / 2] = 3;
    event.is_full = true;
  });
  if (mended) block.sync();
  block.each(1, [&](int /*i*/) { events[0].sum = events[0].places.x[1][3] + 1; });
}

void race_into_a_reduction(Block& block, View<int> out, bool mended) {
  auto held = block.per_thread<int>();
  block.shared<Tile<int>>([&](Tile<int>& tile) {
    block.each_unsynced(threads, [&](int i) { tile[i] = i; });
    if (mended) block.sync();
    block.each_thread([&](int i, int& value) { value = tile[threads - 1 - i]; }, held);
  });
  const int sum = block.reduce(held);
  block.once([&] { out[0] = sum; });
}

void race_into_a_float(Block& block, View<int> /*out*/, bool mended) {
  const View<float> results = block.dynamic_shared<float>();
  block.shared<Tile<int>>([&](Tile<int>& tile) {
    block.each_unsynced(threads, [&](int i) { tile[i] = i; });
    if (mended) block.sync();
    block.each(threads, [&](int i) { results[i] = static_cast<float>(tile[threads - 1 - i]); });
  });
}

void index_from_a_race(Block& block, View<int> out, bool mended) {
  block.shared<Tile<int>>([&](Tile<int>& places) {
    block.each(threads, [&](int i) { places[i] = 0; });
    block.each_unsynced(threads, [&](int i) { places[i] = i; });
    if (mended) block.sync();
    block.each(threads, [&](int i) { out[places[threads - 1 - i]] = 1; });
  });
}

void index_not_written(Block& block, View<int> out, bool mended) {
  block.shared<Tile<int>>([&](Tile<int>& places) {
    block.each(mended ? threads : 9, [&](int i) { places[i] = i / 2; });
    block.each(threads, [&](int i) { out[places[i] + 1] = 1; });
  });
}

void shape_not_written(Block& block, View<int> /*out*/, bool mended) {
  block.shared<int>([&](int& count) {
    if (mended) block.once([&] { count = 3; });
    block.each(count, [](int /*i*/) {});
  });
}

void value_of_the_last_scope(Block& block, View<int> out, bool mended) {
  for (int round = 0; round < 2; ++round) {
    block.shared<Tile<int>>([&](Tile<int>& tile) {
      if (round == 0 || mended) block.each(threads, [&](int i) { tile[i] = i; });
      block.each_unsynced(threads, [&](int i) { out[i] = tile[threads - 1 - i]; });
    });
  }
}

/// The twin's threads store words of every value, beside poison that they never read.
void random_words(Block& block, View<int> /*out*/, bool mended) {
  block.shared<Tile<std::uint32_t>>([&](Tile<std::uint32_t>& tile) {
    const View<std::uint8_t> bytes = block.dynamic_shared<std::uint8_t>();
    for (int round = 0; round < 300; ++round) {
      block.each(threads, [&](int i) {
        tile[i] = suri::philox({{unsigned(i), unsigned(round), 0, 0}}, 5).at[0];
        bytes[i] = static_cast<std::uint8_t>(tile[i]);
        if (!mended && round > 0) tile[i] = tile[threads - 1 - i];
      });
    }
  });
}

constexpr int first_line = __LINE__ + 2;
void lines_of_both_phases(Block& block, View<int> out, bool mended) {
  block.each_unsynced({8, 8}, [&](Index y, Index x) {
    // A report names the line where the call starts.
    out[8 * y + x] = 1;
  });
  if (mended) block.sync();
  block.each_thread([&](int i) { out[threads - 1 - i] = 2; });
}

std::string at_line(int line) { return __FILE__ ":" + std::to_string(line); }

struct Bug {
  const char* name;
  void (*kernel)(Block&, View<int>, bool mended);
  std::string words;
};

#define BUG(kernel, words) \
  Bug { #kernel, kernel, words }

const Bug bugs[] = {
    BUG(barrier_missing_in_a_shared_array, "with no barrier between"),
    BUG(barrier_missing_after_a_store, "with no barrier between"),
    BUG(barrier_missing_among_halves, "with no barrier between"),
    BUG(barrier_missing_before_reuse, "with no barrier between"),
    BUG(barrier_missing_before_the_next_tile, "with no barrier between"),
    BUG(warp_call_taken_for_a_barrier, "with no barrier between"),
    BUG(shift_in_place, "with no barrier between"),
    BUG(sum_without_atomics, "writes too"),
    BUG(count_in_place_of_a_flag, "writes too"),
    BUG(histogram_not_cleared, "an atomic operation reads shared memory that no thread has written"),
    BUG(halo_not_loaded, "a result comes from"),
    BUG(no_room_for_the_halo, "writes outside its block.shared memory"),
    BUG(store_before_a_nested_scope, "writes outside its block.shared memory"),
    BUG(read_past_a_shared_array, "a result comes from"),
    BUG(dynamic_shared_not_written, "a view reads shared memory that no thread has written"),
    BUG(per_thread_value_not_set, "a result comes from"),
    BUG(sum_into_a_local, "changes a variable declared outside it"),
    BUG(once_sets_a_local, "changes a variable declared outside it"),
    BUG(update_between_phases, "code between phases writes memory"),
    BUG(shared_store_between_phases, "code between phases writes memory"),
    BUG(ticket_between_phases, "code between phases makes an atomic update"),
    BUG(branch_on_a_changing_flag, "take different ways between phases"),
    BUG(barrier_in_a_phase, "a phase waits for other threads"),
    BUG(index_past_the_end, "the index {64} is out of bounds in a view of {64}"),
    BUG(index_past_the_end, "in block 0\n  in the kernel of launch at " __FILE__),
    BUG(store_then_atomic, "uses atomically"),
    BUG(atomic_then_store, "atomically uses memory"),
    BUG(atomic_then_read, "atomically updates memory"),
    BUG(read_then_atomic, "updates atomically"),
    BUG(shared_atomic_then_read, "a result comes from memory that another thread writes"),
    BUG(shared_atomic_then_store, "atomically uses memory"),
    BUG(clear_beside_atomics, "atomically"),
    BUG(read_between_phases_then_store, "with no barrier between"),
    BUG(store_then_read_between_phases, "with no barrier between"),
    BUG(shared_read_between_phases, "code between phases reads"),
    BUG(references_taken_between_phases, "with no barrier between"),
    BUG(member_of_an_element, "a result comes from memory that another thread writes"),
    BUG(race_into_a_reduction, "a result comes from memory that another thread writes"),
    BUG(race_into_a_float, "a result comes from memory that another thread writes"),
    BUG(index_from_a_race, "an index comes from memory"),
    BUG(index_not_written, "an index comes from memory"),
    BUG(shape_not_written, "a phase's shape comes from memory"),
    BUG(value_of_the_last_scope, "no thread has written"),
    BUG(random_words, "with no barrier between"),
    BUG(lines_of_both_phases, "first:  in the phase at " + at_line(first_line) + "\n"),
    BUG(lines_of_both_phases, "in the phase at " + at_line(first_line + 5) + ", in block 0"),
};

/// 0 if `program(true)` passes and `program(false)` throws such an error.
template <class F>
int judge(F program, suri::ErrorKind kind, std::string_view words) {
  bool has_twin_passed = false;
  try {
    program(true);
    has_twin_passed = true;
    program(false);
    std::cerr << "no error\n";
  } catch (const suri::Error& error) {
    if (has_twin_passed && error.kind() == kind &&
        std::string_view{error.what()}.find(words) != std::string_view::npos)
      return 0;
    std::cerr << (has_twin_passed ? "" : "the mended twin: ") << error.what() << '\n';
  }
  return 1;
}

struct Run {
  void operator()(Block& block, View<int> out, bool mended) const { kernel(block, out, mended); }
  decltype(Bug::kernel) kernel;
};

int judge_block_kernel(const Bug& bug) {
  const auto program = [&](bool mended) {
    const suri::Stream<Cpu> stream;
    suri::Buffer<int, 1, Cpu> out{stream, threads};
    suri::fill(stream, out, 0);
    suri::launch(stream, suri::Grid<1, threads>{1}.with_shared<int>(threads), Run{bug.kernel}, out, mended);
    stream.synchronize();
  };
  return judge(program, suri::ErrorKind::hazard, bug.words);
}

struct ReadNext {
  SURI_FN void operator()(Index i, View<const int> in, View<int> out) const { out[i] = in[i + 1]; }
};

struct ReadHeld {
  SURI_FN void operator()(Index i, View<int> out, bool reads) const { out[i] = reads ? in[i] : 0; }
  View<const int> in;
};

void for_each_out_of_bounds(bool mended) {
  const suri::Stream stream;
  suri::Buffer<int> in{stream, 8};
  suri::Buffer<int> out{stream, 8};
  suri::fill(stream, in, 0);
  suri::for_each(stream.labelled("shift"), mended ? 7 : 8, ReadNext{}, in, out);
  stream.synchronize();
}

struct Gather {
  SURI_FN int operator()(int place) const { return table[place]; }
  View<const int> table;
};

void transform_out_of_bounds(bool mended) {
  const suri::Stream stream;
  suri::Buffer<int> table{stream, 8};
  suri::Buffer<int> places{stream, 8};
  suri::fill(stream, table, 0);
  suri::fill(stream, places, mended ? 7 : 8);
  suri::transform(stream, places, places, Gather{table});
  stream.synchronize();
}

/// A struct may carry a dead view as long as the kernel leaves it alone.
void dead_view_in_a_struct(bool mended) {
  const suri::Stream stream;
  suri::Buffer<int> out{stream, 8};
  const ReadHeld kernel{suri::Buffer<int>{stream, 8}.view()};
  suri::for_each(stream, 8, kernel, out, !mended);
  stream.synchronize();
}

template <class M>
struct Pairs {
  suri::Column<M, int> key, value;
};

struct SetsRow {
  SURI_FN void operator()(Index i) const { pairs[i] = {1, 2}; }
  suri::ColumnsView<Pairs> pairs;
};

void row_out_of_bounds(bool mended) {
  const suri::Stream stream;
  suri::Columns<Pairs> pairs{stream, 8};
  pairs.reserve(stream, 16);
  suri::for_each(stream, mended ? 8 : 9, SetsRow{pairs});
  stream.synchronize();
}

void columns_that_have_moved(bool mended) {
  const suri::Stream stream;
  suri::Columns<Pairs> pairs{stream, 8};
  const SetsRow kernel{pairs};
  pairs.resize(stream, mended ? 8 : 9);
  suri::for_each(stream, 8, kernel);
  stream.synchronize();
}

/// These run on the build's own backend. A GPU prints the words and traps.
int judge_for_each(void (*program)(bool), std::string_view words) {
  if (suri::Device<>::count() == 0) return std::cout << words << ": skipped, with no device\n", 0;
  return suri::DefaultApi::is_gpu ? judge(program, suri::ErrorKind::device_fault, "")
                                  : judge(program, suri::ErrorKind::hazard, words);
}

int main() {
  int failures = in_child([] {
    return judge_for_each(for_each_out_of_bounds,
                          "the index {8} is out of bounds in a view of {8}\n  in the kernel of for_each "
                          "\"shift\" at " __FILE__);
  });
  failures += in_child([] { return judge_for_each(dead_view_in_a_struct, "after its buffer was dropped"); });
  failures += in_child([] { return judge_for_each(row_out_of_bounds, "the index {8} is out of bounds"); });
  failures +=
      in_child([] { return judge_for_each(columns_that_have_moved, "after its buffer was dropped"); });
  failures += in_child(
      [] { return judge_for_each(transform_out_of_bounds, "in the kernel of transform at " __FILE__); });
  for (const Bug& bug : bugs) {
    if (in_child([&] { return judge_block_kernel(bug); }) == 0) continue;
    std::cerr << "  in " << bug.name << '\n';
    ++failures;
  }
  return failures == 0 ? 0 : 1;
}
