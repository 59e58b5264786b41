// Memory is not reused under work that was given an address in it.
#include <cstring>

#include "support/gate.hpp"
#include "support/random_program.hpp"

namespace {

constexpr Index count = 64;

struct CapturesView {
  SURI_FN void operator()(Index i, View<int> out) const { out[i] = in[i]; }
  View<const int> in;
};

struct TakesPointer {
  SURI_FN void operator()(Index i, const int* in, Index offset, View<int> out) const {
    out[i] = in[i + offset];
  }
};

/// A pointer at an odd offset.
struct Packed {
  SURI_FN void operator()(Index i, View<int> out) const {
    const int* in = nullptr;
    memcpy(static_cast<void*>(&in), bytes + 3, sizeof in);
    out[i] = in[i];
  }
  unsigned char bytes[11];
};

struct Lookup {
  SURI_FN int operator()(int i) const { return in[i]; }
  const int* in;
};

/// Only the start value points anywhere.
struct Start {
  const int* in = nullptr;
  int value = 0;

  SURI_FN Start() {}  // NOLINT(*-equals-default)
  SURI_FN Start(int number, const int* from = nullptr) : in{from}, value{number} {}  // NOLINT(*-explicit-*)
  SURI_FN operator int() const { return in != nullptr ? *in : value; }               // NOLINT(*-explicit-*)
};

struct AddStarts {
  SURI_FN Start operator()(Start a, Start b) const { return static_cast<int>(a) + static_cast<int>(b); }
};

struct MaybeView {
  std::optional<View<int>> weights;
};

struct Ignores {
  SURI_FN void operator()(Index /*i*/, const auto& /*argument*/) const {}
};

struct WritesThroughTable {
  SURI_FN void operator()(Index i, View<int> values, View<const View<int>> table, View<int> out) const {
    values[i] = 1;
    table[0][i] = 2;
    out[i] = values[i];
  }
};

struct WritesThroughAddress {
  SURI_FN void operator()(Index i, View<int> values, const std::uintptr_t* table, View<int> out) const {
    values[i] = 1;
    reinterpret_cast<int*>(table[0])[i] = 2;  // NOLINT(*-int-to-ptr)
    out[i] = values[i];
  }
};

using Use = void (*)(StreamRef stream, View<int> in, View<int> out);

const std::pair<const char*, Use> uses[] = {
    {"a captured view", [](StreamRef stream, View<int> in,
                           View<int> out) { suri::for_each(stream, count, CapturesView{in}, out); }},
    {"a pointer",
     [](StreamRef stream, View<int> in, View<int> out) {
       suri::for_each(stream, count, TakesPointer{}, in.data() + 7, -7, out);
     }},
    {"a pointer to the end",
     [](StreamRef stream, View<int> in, View<int> out) {
       suri::for_each(stream, count, TakesPointer{}, in.data() + count, -count, out);
     }},
    {"a pointer in a packed struct",
     [](StreamRef stream, View<int> in, View<int> out) {
       Packed packed{};
       const int* pointer = in.data();
       std::memcpy(packed.bytes + 3, static_cast<const void*>(&pointer), sizeof pointer);
       suri::for_each(stream, count, packed, out);
     }},
    {"a copy from a view of a pointer",
     [](StreamRef stream, View<int> in, View<int> out) { suri::copy(stream, View{in.data(), count}, out); }},
    {"an algorithm's function",
     [](StreamRef stream, View<int> in, View<int> out) {
       suri::fill(stream, out, 5);
       suri::transform(stream, out, out, Lookup{in.data()});
     }},
};

/// `make(value)` gives memory that holds it.
template <class Make>
void check_kept_under_each_use(Make make) {
  const Stream owned;
  const NativeStream native;
  const NativeStream lender;
  const suri::LentStream<Api> lent{lender.handle};
  for (const StreamRef stream : {StreamRef{owned}, StreamRef{native.handle}, StreamRef{lent}}) {
    for (const auto& [name, use] : uses) {
      INFO(name);
      Buffer<int> out{stream, count};
      auto memory = std::make_unique<decltype(make(1))>(make(1));
      const auto view = [&]() -> View<int> { return {memory->data(), count}; };
      // A kernel's first launch may wait for the whole device.
      use(stream, view(), out);
      Gate gate{stream};
      use(stream, view(), out);
      memory.reset();
      const auto next = make(2);
      gate.open();
      CHECK(all_equal(download(stream, out), 1));
    }
  }
}

template <class Memory>
Memory filled_by_host(int value) {
  Memory memory(count);
  std::fill_n(memory.data(), count, value);
  return memory;
}

static_assert(!std::is_constructible_v<StreamRef, Stream>);
static_assert(!std::is_constructible_v<StreamRef, suri::SharedStream<Api>>);
static_assert(!std::is_constructible_v<suri::EventRef<Api>, Event>);
static_assert(std::is_convertible_v<const Stream&, StreamRef>);

}  // namespace

DEVICE_TEST("any address in a kernel, a copy or an algorithm keeps its memory", "[spins]") {
  const Stream home;
  check_kept_under_each_use([&](int value) {
    Buffer<int> buffer = upload(home, std::vector(count, value));
    home.synchronize();
    return buffer;
  });
  check_kept_under_each_use(filled_by_host<HostBuffer<int>>);
  check_kept_under_each_use(filled_by_host<suri::ManagedBuffer<int, 1, Api>>);
  check_kept_under_each_use(filled_by_host<std::vector<int, suri::PinnedAllocator<int, Api>>>);
}

DEVICE_TEST("a span of device memory and an algorithm's start value keep their memory", "[spins]") {
  const Stream home;
  const Stream stream;
  Buffer<int> out{stream, count};
  Buffer<Start> total{stream, 1};
  const Buffer<Start> starts = upload(stream, std::vector<Start>(2));
  Buffer<Start> sums{stream, 2};
  const auto ones = [&] { return upload(home, std::vector(count, 1)); };
  Buffer<int> sources[] = {ones(), ones(), ones()};
  const auto use = [&] {
    suri::copy(stream, std::span{sources[0].data(), count}, out);
    suri::reduce(stream, starts, suri::into(total, Start{0, sources[1].data()}), AddStarts{});
    suri::exclusive_scan(stream, starts, sums, Start{0, sources[2].data()}, AddStarts{});
  };
  home.synchronize();
  use();
  Gate gate{stream};
  use();
  for (Buffer<int>& source : sources) source = Buffer<int>{suri::no_init};
  for (Buffer<int>& source : sources) source = upload(home, std::vector(count, 2));
  home.synchronize();
  gate.open();
  CHECK(all_equal(download(stream, out), 1));
  CHECK(download(stream, total)[0].value == 1);
  CHECK(download(stream, sums)[1].value == 1);
}

DEVICE_TEST("stale bytes and chance matches in an argument are no error") {
  const Stream stream;
  int ordinary[4]{};
  Buffer<int> buffer{stream, count};
  const View<int> dead = Buffer<int>{stream, count}.view();
  for (const View<int> view : {View<int>{ordinary, 4, suri::MemoryKind::ordinary}, dead}) {
    MaybeView options{view};
    options.weights.reset();
    CHECK_NOTHROW(suri::for_each(stream, 1, Ignores{}, options));
  }
  for (const int* pointer : {buffer.data() + 1, dead.data(), ordinary})
    CHECK_NOTHROW(suri::for_each(stream, 1, Ignores{}, reinterpret_cast<std::uintptr_t>(pointer)));
  CHECK_NOTHROW(stream.synchronize());
}

DEVICE_TEST("a dead view is refused however often its block was reused", "[errors]") {
  const Stream stream;
  const View<int> dead = Buffer<int>{stream, 7}.view();
  for (int reuses = 1; reuses <= 1 << 16; ++reuses) {
    const Buffer<int> next{stream, 7};
    if (std::has_single_bit(static_cast<unsigned>(reuses)))
      CHECK_MISUSE(invalid_state, "after its buffer was dropped", suri::for_each(stream, 1, Ignores{}, dead));
  }
}

DEVICE_TEST("a kernel may reach an argument's elements through a table, at any size") {
  const Stream stream;
  for (const Index size : {Index{1000}, Index{1} << 20}) {
    Buffer<int> values{stream, size};
    Buffer<int> out{stream, size};
    suri::for_each(stream, size, WritesThroughTable{}, values, upload(stream, std::vector{values.view()}),
                   out);
    CHECK(all_equal(download(stream, out), 2));
    const Buffer<std::uintptr_t> table =
        upload(stream, std::vector{reinterpret_cast<std::uintptr_t>(values.data())});
    suri::for_each(stream, size, WritesThroughAddress{}, values, table.data(), out);
    CHECK(all_equal(download(stream, out), 2));
  }
}

DEVICE_TEST("a buffer may be dropped after its borrowed stream was destroyed") {
  const Reports reports;
  const Stream other;
  for (int round = 0; round < 20; ++round) {
    std::optional<NativeStream> native{std::in_place};
    Buffer<int> buffer{StreamRef{native->handle}, count};
    pause_for(StreamRef{native->handle}, std::chrono::milliseconds{1});
    suri::fill(StreamRef{native->handle}, buffer, 1);
    native.reset();
    buffer = Buffer<int>{suri::no_init};
    buffer = upload(other, std::vector(count, 2));
    Device::current().synchronize();
    CHECK(all_equal(download(other, buffer), 2));
  }
  CHECK(Reports::count == 0);
}

DEVICE_TEST("a native stream is of its own device, and of no other", "[errors]") {
  need_two_devices();
  const Stream second{1};
  CHECK(StreamRef{second.get()}.device() == Device{1});
  CHECK_ERROR(invalid_argument, "of device 1, not of device 0", StreamRef{second.get(), Device{0}});
}

DEVICE_TEST("a future is done once it has been got") {
  const Stream stream;
  const Buffer<int> values = upload(stream, std::vector(1000, 1));
  int undone = 0;
  for (int round = 0; round < scaled(1000, 20); ++round) {
    const auto sum = suri::reduce(stream, values, 0);
    undone += sum.get() == 1000 && sum.is_done() ? 0 : 1;
  }
  CHECK(undone == 0);
}

DEVICE_TEST("random programs of captures, pointers, borrowed streams and graphs give the serial result") {
  for (unsigned seed = 0; seed < scaled(150, 10); ++seed) {
    CAPTURE(seed);
    REQUIRE(random_program::Program<Api>{seed}.run(100));
  }
}
