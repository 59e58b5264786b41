// Runs a block's threads as fibers, in a new order after each barrier.
#include <sys/mman.h>

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <cstring>
#include <numeric>
#include <random>
#include <span>
#include <suri/kernel/launch.hpp>

#include "observers/checker/block_memory.hpp"
#include "observers/checker/guarded_scope.hpp"

// Null unless the program has AddressSanitizer, which must be told of each change of stack.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] void __sanitizer_start_switch_fiber(void** kept, const void* bottom,
                                                             std::size_t size);
extern "C" [[gnu::weak]] void __sanitizer_finish_switch_fiber(void* kept, const void** bottom,
                                                              std::size_t* size);
// NOLINTEND(bugprone-reserved-identifier)

namespace suri::detail {

__thread bool is_in_watched_block = false;

namespace {

using boost::context::fiber;
using checked::Finding;
using checked::GuardedScope;

/// The stack on the other side of a switch.
struct OtherStack {
  /// `kept` is null if this side never runs again.
  void enter(void** kept) const noexcept {
    if (__sanitizer_start_switch_fiber != nullptr) __sanitizer_start_switch_fiber(kept, bottom, size);
  }
  void leave(void* kept) noexcept {
    if (__sanitizer_finish_switch_fiber != nullptr) __sanitizer_finish_switch_fiber(kept, &bottom, &size);
  }

  const void* bottom;
  std::size_t size;
};

/// The stacks of one CPU thread's fibers. Only the pages that are touched take memory.
class Stacks {
 public:
  /// What Boost.Context takes for an allocator.
  struct One {
    [[nodiscard]] boost::context::stack_context allocate() const { return {.size = bytes_each, .sp = top}; }
    static void deallocate(boost::context::stack_context& /*stack*/) noexcept {}
    [[nodiscard]] OtherStack bounds() const noexcept { return {top - bytes_each, bytes_each}; }
    std::byte* top;
  };

  Stacks() = default;
  Stacks(const Stacks&) = delete;
  Stacks& operator=(const Stacks&) = delete;
  ~Stacks() { release(); }

  void reserve(int count) {
    if (count <= count_) return;
    release();
    void* mapped = mmap(nullptr, count * bytes_each, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED)
      fail(ErrorKind::out_of_memory, "no room for the stacks of %d checked threads", count);
    madvise(mapped, count * bytes_each, MADV_NOHUGEPAGE);
    start_ = static_cast<std::byte*>(mapped);
    count_ = count;
  }

  One operator[](int thread) const noexcept { return {start_ + (thread + 1) * bytes_each}; }

 private:
  /// A GPU thread's limit, and a little more so that the stacks do not share cache sets.
  static constexpr std::size_t bytes_each = (std::size_t{512} << 10) + 1280;

  void release() noexcept {
    if (count_ > 0) munmap(start_, std::exchange(count_, 0) * bytes_each);
  }

  std::byte* start_ = nullptr;
  int count_ = 0;
};

using Bytes = std::span<const std::byte>;

// A stack has gaps that AddressSanitizer guards, which memcpy would trip over.
[[gnu::no_sanitize_address]] void read_stack(Bytes stack, std::vector<std::byte>& copy) {
  copy.resize(stack.size());
  const volatile std::byte* from = stack.data();
  for (std::byte& to : copy) to = *from++;
}

class BlockRun {
 public:
  enum class State { ready, at_barrier, at_leading_barrier, at_scope_end, at_warp_call, ended };

  struct Thread {
    /// Suspended: the thread itself. Running: the scheduler.
    fiber other;
    OtherStack other_stack{};
    State state = State::ready;
    /// A digest of the steps taken.
    std::uint64_t path = 0;
    unsigned offered = 0;
    /// What it offered at its warp's last call.
    unsigned exchanged = 0;
    const std::byte* stack_top = nullptr;
    checked::KernelPosition place;
    Site next_phase{};
  };

  BlockRun(const CheckedLaunch& launch, Index number, bool is_watched, checked::LaunchWatch& watch)
      : launch{launch},
        is_watched{is_watched},
        memory{watch, launch.threads},
        shared{static_cast<int>(max_shared_stack_bytes) + launch.shared_bytes},
        number_{number},
        threads_(launch.threads),
        order_(launch.threads),
        random_(number + 1) {
    std::iota(order_.begin(), order_.end(), 0);
  }
  BlockRun(const BlockRun&) = delete;
  BlockRun& operator=(const BlockRun&) = delete;

  /// After a failure the other threads are left where they are: a kernel's code may not be unwound.
  ~BlockRun() {
    for (Thread& thread : threads_) new (&thread.other) fiber;
  }

  void run(void (*body)(const void*, std::byte*), const void* kernel) {
    thread_local Stacks stacks;
    stacks.reserve(launch.threads);
    std::byte* dynamic = shared.data + max_shared_stack_bytes;
    if (launch.shared_bytes > 0)
      open_shared({dynamic, static_cast<std::size_t>(launch.shared_bytes)}, layout_of<std::byte>);
    for (int number = 0; number < launch.threads; ++number) {
      threads_[number].other_stack = stacks[number].bounds();
      threads_[number].other = {std::allocator_arg, stacks[number], [=, this](fiber&& scheduler) {
                                  self().other_stack.leave(nullptr);
                                  self().other = std::move(scheduler);
                                  run_thread(body, kernel, dynamic);
                                  self().other_stack.enter(nullptr);
                                  return std::move(self().other);
                                }};
    }
    do {
      std::ranges::shuffle(order_, random_);
      do resume_ready();
      while (release_warps());
    } while (release_barrier());
  }

  Thread& self() noexcept { return threads_[running]; }
  [[nodiscard]] std::span<Thread> warp_of(int thread) noexcept {
    const int first = thread - thread % launch.warp_size;
    return std::span{threads_}.subspan(first, std::min(launch.warp_size, launch.threads - first));
  }

  /// Returns once the block, or the warp, has met.
  void meet(State where, unsigned offered) noexcept {
    if (is_in_phase())
      stop("a phase waits for other threads\n  mend:   call sync and collectives between phases");
    end_uniform_code();
    self().offered = offered;
    self().state = where;
    yield();
  }

  [[nodiscard]] bool is_in_phase() noexcept { return self().place.is_in_phase; }

  /// Runs `function()`, which may return a finding, on the scheduler's stack. Poison that it left on the
  /// thread's own could turn up in the padding of a struct, and be taken for a result.
  template <class F>
  void check(const F& function) noexcept {
    request_ = &function;
    serve_ = [](const void* held) -> Finding {
      if constexpr (std::is_void_v<std::invoke_result_t<F>>) {
        return (*static_cast<const F*>(held))(), Finding{};
      } else {
        return (*static_cast<const F*>(held))();
      }
    };
    yield();
  }

  void* begin_scope(const void* place, std::size_t bytes, std::size_t alignment,
                    const TypeLayout& layout) noexcept {
    if (is_in_phase()) stop("a phase opens shared memory\n  mend:   call block.shared between phases");
    const auto open = std::ranges::find(scopes_, place, &GuardedScope::place);
    if (open != scopes_.end()) return open->object().data();
    check([&] { open_shared(scopes_.emplace_back(place, bytes, alignment).object(), layout); });
    return scopes_.back().object().data();
  }

  void end_scope() noexcept {
    // A thread that throws ends the kernel.
    if (std::uncaught_exceptions() == exceptions_) meet(State::at_scope_end, 0);
  }

  /// What code between phases has read goes to a phase in the variables that it captures.
  Finding judge_captures(Bytes callable, const std::byte* callers_frames) {
    for (std::size_t at = 0; at + sizeof(void*) <= callable.size(); at += sizeof(void*)) {
      const std::byte* variable = nullptr;
      std::memcpy(static_cast<void*>(&variable), &callable[at], sizeof variable);
      if (variable < callers_frames || variable >= self().stack_top) continue;
      std::uint32_t word = 0;
      read_stack({variable, sizeof word}, stack_after_);
      std::memcpy(&word, stack_after_.data(), sizeof word);
      if (Finding finding = memory.judge_captured(word)) return finding;
    }
    return std::nullopt;
  }

  void run_phase(void (*run)(const void*), const void* phase, const std::byte* callers_frames) {
    if (is_in_phase()) stop("a phase starts another\n  mend:   call each and once between phases");
    end_uniform_code();
    self().place = {self().next_phase, true};
    const Bytes stack{callers_frames, self().stack_top};
    if (is_watched) {
      memory.move_to(self().place);
      read_stack(stack, stack_before_);
    }
    run(phase);
    if (std::ranges::any_of(scopes_, &GuardedScope::is_overrun))
      stop(
          "a phase writes outside its block.shared memory\n  mend:   compare its indices with the array's "
          "size");
    if (is_watched) {
      require_unchanged(stack);
      check([&] {
        Finding finding = memory.after_phase();
        return finding ? finding : judge_lent(stack);
      });
    }
    self().place.is_in_phase = false;
    if (is_watched) memory.move_to(self().place);
    lent.clear();
  }

  /// Ends the kernel from one of its threads, which is never resumed and so must own nothing.
  void stop(const char* finding) noexcept {
    check([&] { return Finding{finding}; });
  }

  const CheckedLaunch& launch;
  const bool is_watched;
  checked::BlockMemory memory;
  /// The shared stack, and then the dynamic shared memory.
  const CpuSharedMemory shared;
  int running = 0;
  std::optional<Index> bad_index;
  bool any_vote = false;
  /// What the running thread's next phase may change on its stack.
  std::vector<Bytes> lent;

 private:
  [[gnu::noinline]] void run_thread(void (*body)(const void*, std::byte*), const void* kernel,
                                    std::byte* dynamic) noexcept {
    self().stack_top = static_cast<const std::byte*>(__builtin_frame_address(0));
    try {
      body(kernel, dynamic);
      end_uniform_code();
    } catch (...) {
      failure_ = std::current_exception();
    }
    self().state = State::ended;
  }

  void open_shared(std::span<std::byte> bytes, const TypeLayout& layout) {
    fill_with_poison(bytes.data(), bytes.size());
    if (is_watched) memory.open_shared(bytes.data(), bytes.size(), layout);
  }

  void yield() noexcept {
    Thread& thread = self();
    void* kept = nullptr;
    thread.other_stack.enter(&kept);
    thread.other = std::move(thread.other).resume();
    thread.other_stack.leave(kept);
  }

  void resume_ready() {
    for (const int number : order_) {
      running = number;
      if (self().state != State::ready) continue;
      if (is_watched) memory.begin_turn(number, self().place);
      for (yield(); serve_ != nullptr; yield()) {
        if (const Finding finding = std::exchange(serve_, nullptr)(request_)) throw hazard(*finding);
      }
      if (failure_) rethrow_failure();
      if (is_watched) memory.end_turn();
    }
  }

  /// A thread that has read poison may fail in any way, but the race is the cause.
  [[noreturn]] void rethrow_failure() {
    try {
      std::rethrow_exception(failure_);
    } catch (const Error& error) {
      Finding cause;
      if (bad_index && memory.judge_number(*bad_index, "")) {
        if (is_watched && is_in_phase()) cause = memory.after_phase();
        if (!cause) cause = memory.judge_number(*bad_index, "an index");
      }
      throw cause ? hazard(*cause) : Error{error.kind(), (error.what() + place()).c_str()};
    }
  }

  bool release_warps() noexcept {
    bool any = false;
    for (int first = 0; first < launch.threads; first += launch.warp_size) {
      const std::span<Thread> warp = warp_of(first);
      if (std::ranges::count(warp, State::at_warp_call, &Thread::state) != std::ssize(warp)) continue;
      for (Thread& thread : warp) {
        thread.exchanged = thread.offered;
        thread.state = State::ready;
      }
      any = true;
    }
    return any;
  }

  /// False once all threads have ended.
  bool release_barrier() {
    const Thread& first = threads_[0];
    const auto stray = std::ranges::find_if(threads_, [&](const Thread& thread) {
      return thread.state != first.state || thread.path != first.path;
    });
    if (stray != threads_.end()) {
      running = 0;
      throw hazard(
          "threads 0 and " + std::to_string(stray - threads_.begin()) +
          " take different ways between phases, which hangs a GPU or skips work"
          "\n  mend:   branch only on what all threads share, such as the value of once, any or reduce");
    }
    const State state = first.state;
    if (is_watched && (state == State::at_barrier || state == State::ended)) {
      memory.note_barrier();
    } else if (is_watched) {
      memory.note_leading_barrier();
    }
    if (state == State::at_scope_end) {
      if (is_watched) memory.close_shared(scopes_.back().object().data(), scopes_.back().object().size());
      scopes_.pop_back();
    }
    any_vote = std::ranges::any_of(threads_, &Thread::offered);
    for (Thread& thread : threads_) thread.state = State::ready;
    return state != State::ended;
  }

  void end_uniform_code() noexcept {
    // All threads run the same code, so what one does to shared memory tells of all.
    if (is_watched) check([&] { return memory.after_uniform_code(running == order_[0]); });
  }

  Finding judge_lent(Bytes stack) {
    for (const Bytes object : lent) {
      const std::ptrdiff_t at = object.data() - stack.data();
      if (at < 0 || at >= std::ssize(stack)) continue;
      if (Finding finding = memory.judge_own(Bytes{stack_before_}.subspan(at, object.size()), object))
        return finding;
    }
    return std::nullopt;
  }

  void require_unchanged(Bytes stack) {
    read_stack(stack, stack_after_);
    for (const Bytes object : lent) {
      const std::ptrdiff_t at = object.data() - stack.data();
      if (at < 0 || at >= std::ssize(stack)) continue;
      std::copy_n(stack_before_.begin() + at, object.size(), stack_after_.begin() + at);
    }
    if (stack_before_ == stack_after_) return;
    stop(
        "a phase changes a variable declared outside it, of which each GPU thread has its own"
        "\n  mend:   use per_thread, shared memory, or the value of once, count or reduce");
  }

  [[nodiscard]] std::string place() const {
    return "\n  " + threads_[running].place.text() + ", in block " + std::to_string(number_);
  }

  [[nodiscard]] Error hazard(const std::string& finding) const {
    return {ErrorKind::hazard, ("hazard: " + finding + place()).c_str()};
  }

  const Index number_;
  std::vector<Thread> threads_;
  std::vector<int> order_;
  /// Seeded by the block's number, so that each run is the same.
  std::minstd_rand random_;
  std::vector<std::byte> stack_before_;
  std::vector<std::byte> stack_after_;
  std::vector<GuardedScope> scopes_;
  const void* request_ = nullptr;
  Finding (*serve_)(const void*) = nullptr;
  const int exceptions_ = std::uncaught_exceptions();
  std::exception_ptr failure_;
};

thread_local BlockRun* block = nullptr;

}  // namespace

void run_checked_block(const CheckedLaunch& launch, Index number, bool is_watched,
                       void (*body)(const void*, std::byte*), const void* kernel) {
  // One CPU thread runs a launch's watched blocks, in order. Other blocks leave this alone.
  thread_local checked::LaunchWatch watch;
  if (number == 0) watch = {};
  BlockRun run{launch, number, is_watched, watch};
  const auto leave = [](BlockRun* /*run*/) {
    block = nullptr;
    is_in_watched_block = false;
  };
  const std::unique_ptr<BlockRun, decltype(leave)> entered{block = &run};
  is_in_watched_block = is_watched;
  run.run(body, kernel);
}

void note_bad_index(Index index) noexcept {
  if (block != nullptr) block->bad_index = index;
}

void note_element_use(const ElementUse& use) {
  // A view of a thread's own locals is no other's concern, and they may be gone when the phase is judged.
  if (use.at >= __builtin_frame_address(0) && use.at < block->self().stack_top) return;
  block->check([&] { block->memory.note_element(use); });
}

void note_address_taken(const void* at) noexcept {
  block->check([&] { block->memory.note_address_taken(at); });
}

void note_atomic_use(const void* at, std::size_t bytes, AtomicUse use) noexcept {
  if (use != AtomicUse::load && !block->is_in_phase()) {
    block->stop(
        "code between phases makes an atomic update, and on a GPU every thread does\n  mend:   move it into "
        "block.once");
  }
  block->check([&] { return block->memory.note_atomic(at, bytes, use); });
}

int FiberThreadBlock::thread() noexcept { return block->running; }
int FiberThreadBlock::warp_size() noexcept { return block->launch.warp_size; }

void FiberThreadBlock::leading_barrier() noexcept { block->meet(BlockRun::State::at_leading_barrier, 0); }
void FiberThreadBlock::end_scope() noexcept { block->end_scope(); }

bool FiberThreadBlock::barrier_any(bool vote) noexcept {
  block->meet(BlockRun::State::at_barrier, vote ? 1 : 0);
  return block->any_vote;
}

unsigned FiberThreadBlock::shuffle(unsigned word, int lane, int /*lanes*/) noexcept {
  block->meet(BlockRun::State::at_warp_call, word);
  return block->warp_of(thread())[lane].exchanged;
}

unsigned FiberThreadBlock::shuffle_up(unsigned word, int by, int lanes) noexcept {
  const int lane = thread() % warp_size();
  return shuffle(word, lane < by ? lane : lane - by, lanes);
}

std::uint64_t FiberThreadBlock::ballot(bool vote, int lanes) noexcept {
  block->meet(BlockRun::State::at_warp_call, vote ? 1 : 0);
  const auto warp = block->warp_of(thread());
  std::uint64_t mask = 0;
  for (int lane = 0; lane < lanes; ++lane) mask |= std::uint64_t{warp[lane].exchanged} << lane;
  return mask;
}

void FiberThreadBlock::announce(Site site, const void* callable, std::size_t bytes) noexcept {
  block->self().next_phase = site;
  if (!block->is_watched || block->is_in_phase()) return;
  const auto* callers_frames = static_cast<const std::byte*>(__builtin_frame_address(0));
  block->check([&] {
    return block->judge_captures({static_cast<const std::byte*>(callable), bytes}, callers_frames);
  });
}

void FiberThreadBlock::step(const void* tag, Index shape) noexcept {
  // Nobody runs a checked phase over so many indices.
  constexpr Index implausible = Index{1} << 28;
  if (shape >= implausible || shape <= -implausible)
    block->check([&] { return block->memory.judge_number(shape, "a phase's shape"); });
  constexpr std::uint64_t odd = 0x9e37'79b9'7f4a'7c15;
  std::uint64_t& path = block->self().path;
  path = (path * odd + reinterpret_cast<std::uintptr_t>(tag)) * odd + static_cast<std::uint64_t>(shape);
}

void FiberThreadBlock::lend(void* object, std::size_t bytes) {
  if (block->is_watched) block->lent.emplace_back(static_cast<const std::byte*>(object), bytes);
}

std::byte* FiberThreadBlock::shared_stack() noexcept { return block->shared.data; }

void* FiberThreadBlock::begin_scope(const void* place, std::size_t bytes, std::size_t alignment,
                                    const TypeLayout& layout) noexcept {
  return block->begin_scope(place, bytes, alignment, layout);
}

// Out of line, so that the caller's frames change only by what the phase stores in them.
[[gnu::noinline]] void FiberThreadBlock::run_phase(void (*run)(const void*), const void* phase) {
  block->run_phase(run, phase, static_cast<const std::byte*>(__builtin_dwarf_cfa()));
}

}  // namespace suri::detail
