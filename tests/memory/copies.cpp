// copy and fill.
#include <array>
#include <cstring>
#include <random>
#include <suri/memory/pinned_allocator.hpp>

#include "support/gate.hpp"

using suri::Extents;
using suri::MemoryKind;
using ManagedBytes = suri::ManagedBuffer<std::uint8_t, 1, Api>;
template <class T>
using PinnedVector = std::vector<T, suri::PinnedAllocator<T, Api>>;

namespace {

using Bytes = std::vector<std::uint8_t>;

constexpr std::array kinds{MemoryKind::ordinary, MemoryKind::pinned, MemoryKind::device, MemoryKind::managed};

class Random {
 public:
  Index below(Index end) { return static_cast<Index>(engine_() % end); }

  Bytes bytes(Index size) {
    Bytes bytes(size);
    for (Index at = 0; at < size; at += 8) {
      const std::uint64_t word = engine_();
      std::memcpy(&bytes[at], &word, std::min<Index>(8, size - at));
    }
    return bytes;
  }

 private:
  std::mt19937_64 engine_{2718};
};

/// Random bytes in one kind of memory, and what they should be.
struct Storage {
  Storage(StreamRef stream, MemoryKind kind, Bytes bytes) : stream{stream}, expected{std::move(bytes)} {
    const std::size_t size = expected.size();
    if (kind == MemoryKind::ordinary) view = ordinary = expected;
    if (kind == MemoryKind::pinned) view = (pinned = HostBuffer<std::uint8_t>{size}).view();
    if (kind == MemoryKind::device) view = (device = Buffer<std::uint8_t>{stream, size}).view();
    if (kind == MemoryKind::managed) view = (managed = ManagedBytes{size}).view();
    suri::copy(stream, expected, view);
  }

  [[nodiscard]] bool is_as_expected() const { return download(stream, view) == expected; }

  StreamRef stream;
  Bytes expected;
  Bytes ordinary;
  HostBuffer<std::uint8_t> pinned{suri::no_init};
  Buffer<std::uint8_t> device{suri::no_init};
  ManagedBytes managed{suri::no_init};
  View<std::uint8_t> view;
};

/// Where the elements of a view lie in an array, counted in elements.
template <int Rank>
struct Layout {
  /// Each dimension has a gap after it or not, by chance.
  Layout(const Extents<Rank>& extents, Random& random, Index most_first = 4)
      : extents{extents}, first{random.below(most_first)} {
    for (int d = Rank - 1; d >= 0; --d) {
      strides[d] = end;
      end = end * extents[d] + random.below(2) * random.below(6);
    }
    end += first;
  }

  [[nodiscard]] Index offset_of(Index position) const {
    Index offset = first;
    for (int d = Rank - 1; d >= 0; position /= extents[d--]) offset += position % extents[d] * strides[d];
    return offset;
  }

  template <class T>
  [[nodiscard]] View<T, Rank> view_in(const Storage& storage) const {
    return {reinterpret_cast<T*>(storage.view.data()) + first, extents, strides};
  }

  Extents<Rank> extents;
  Extents<Rank> strides;
  Index first;
  Index end = 1;
};

template <int Rank>
Extents<Rank> random_extents(Random& random, Index most_width) {
  Extents<Rank> extents;
  for (int d = 0; d < Rank; ++d) extents[d] = 1 + random.below(d == Rank - 1 ? most_width : 5);
  return extents;
}

/// Copies, then fills, and compares all bytes with what plain loops give.
template <int Size, int Rank>
void check_against_loops(const Extents<Rank>& extents, MemoryKind from_kind, MemoryKind to_kind,
                         Random& random) {
  using Element = std::array<std::uint8_t, Size>;
  const Layout from_layout{extents, random};
  const Layout to_layout{extents, random};
  CAPTURE(Size, Rank, extents[0], extents[Rank - 1], from_kind, to_kind);
  const Stream stream;
  const Storage from{stream, from_kind, random.bytes(from_layout.end * Size)};
  Storage to{stream, to_kind, random.bytes(to_layout.end * Size)};
  const View<Element, Rank> target = to_layout.template view_in<Element>(to);
  const auto expect = [&](const auto& element_at) {
    for (Index i = 0; i < target.size(); ++i)
      std::memcpy(&to.expected[to_layout.offset_of(i) * Size], element_at(i), Size);
    REQUIRE(to.is_as_expected());
  };

  suri::copy(stream, from_layout.template view_in<const Element>(from), target);
  expect([&](Index i) { return &from.expected[from_layout.offset_of(i) * Size]; });

  Element value{};
  if (random.below(4) > 0) std::memcpy(value.data(), random.bytes(Size).data(), Size);
  suri::fill(stream, target, value);
  expect([&](Index) { return value.data(); });
}

template <int Size, int Rank>
void check_all_kinds(Random& random) {
  for (const MemoryKind from : kinds) {
    for (const MemoryKind to : kinds) {
      for (const Index most_width : {2, 8, 40, 1 + 3000 / Size})
        check_against_loops<Size>(random_extents<Rank>(random, most_width), from, to, random);
    }
  }
}

template <int Rank>
void check_overlaps(Random& random) {
  const Stream stream;
  Storage storage{stream, MemoryKind::ordinary, Bytes(100'000)};
  int overlaps = 0;
  constexpr int rounds = 1500;
  for (int round = 0; round < rounds; ++round) {
    const Extents<Rank> extents = random_extents<Rank>(random, 3);
    const Layout a{extents, random, 3 * extents.product() + 1};
    Layout b{extents, random, 3 * extents.product() + 1};
    if (round % 2 == 0) b.strides = a.strides;
    std::vector<bool> is_taken(storage.expected.size());
    bool do_overlap = false;
    for (Index i = 0; i < extents.product(); ++i) is_taken[a.offset_of(i)] = true;
    for (Index i = 0; i < extents.product(); ++i) do_overlap = do_overlap || is_taken[b.offset_of(i)];
    const auto error = error_of([&] {
      suri::copy(stream, a.template view_in<std::uint16_t>(storage),
                 b.template view_in<std::uint16_t>(storage));
    });
    CAPTURE(Rank, round);
    REQUIRE(error.has_value() == do_overlap);
    overlaps += do_overlap ? 1 : 0;
  }
  CHECK(overlaps > rounds / 10);
  CHECK(overlaps < rounds - rounds / 10);
}

template <int Rank>
void check_empty(const Extents<Rank>& extents) {
  const Stream stream;
  Buffer<int, Rank> buffer{stream, extents};
  HostBuffer<int, Rank> host{extents};
  suri::fill(stream, buffer, 1);
  suri::copy(stream, buffer, host);
  suri::copy(stream, std::vector<int>{}, buffer);
  CHECK(download(stream, buffer).empty());
  CHECK((buffer && buffer.extents() == extents));
}

}  // namespace

DEVICE_TEST("strided copies and fills match plain loops") {
  Random random;
  check_all_kinds<1, 1>(random);
  check_all_kinds<1, 2>(random);
  check_all_kinds<3, 3>(random);
  check_all_kinds<4, 2>(random);
  check_all_kinds<16, 4>(random);
  check_all_kinds<200, 1>(random);
  check_all_kinds<601, 4>(random);
}

DEVICE_TEST("copies that are staged in many pieces match plain loops") {
  Random random;
  for (const bool is_upload : {true, false}) {
    const MemoryKind from = is_upload ? MemoryKind::ordinary : MemoryKind::device;
    const MemoryKind to = is_upload ? MemoryKind::device : MemoryKind::ordinary;
    check_against_loops<200, 1>(190'001, from, to, random);
    check_against_loops<4, 2>({2, 400'001}, from, to, random);
    check_against_loops<16, 4>({2, 7, 301, 33}, from, to, random);
  }
}

DEVICE_TEST("dense copies are exact at any offset, on both sides of each change of method") {
  const Stream stream;
  Random random;
  for (const Index kibibytes : {24, 25, 64, 768, 1024, 4096, 16384}) {
    if (kibibytes > scaled(16384, 64)) break;
    for (const Index offset : {0, 1, 4}) {
      const Index size = (kibibytes << 10) + (offset == 1 ? -1 : offset);
      CAPTURE(size);
      const Bytes source = random.bytes(size + 8);
      Buffer<std::uint8_t> first{stream, size + 8};
      Buffer<std::uint8_t> second{stream, size + 8};
      suri::fill(stream, second, 0);
      suri::copy(stream, std::span{source}.subspan(offset, size), first.subview(8 - offset, size));
      suri::copy(stream, first.subview(8 - offset, size), second.subview(offset, size));
      Bytes expected(size + 8);
      std::memcpy(&expected[offset], &source[offset], size);
      CHECK((download(stream, second) == expected));
    }
  }
}

DEVICE_TEST("a backend tells where its memory lies") {
  const Stream stream;
  const auto kind_of = [](const auto& memory) {
    suri::MemoryLocation location{};
    SURI_CHECK(Api::locate(&location, memory.data() + 1));
    return location.kind;
  };
  CHECK(kind_of(Bytes(10)) == MemoryKind::ordinary);
  CHECK(kind_of(HostBuffer<char>{10}) == MemoryKind::pinned);
  CHECK(kind_of(Buffer<char>{stream, 10}) == MemoryKind::device);
  CHECK(kind_of(ManagedBytes{10}) == MemoryKind::managed);
}

DEVICE_TEST("a copy is refused exactly when its sides share an element") {
  Random random;
  check_overlaps<1>(random);
  check_overlaps<2>(random);
  check_overlaps<3>(random);
  check_overlaps<4>(random);
}

DEVICE_TEST("a refused copy names the numbers and writes nothing") {
  const Stream stream;
  const std::vector values{1, 2, 3, 4, 5, 6};
  Buffer<int, 2> buffer{stream, {2, 3}};
  suri::copy(stream, values, buffer);
  CHECK_ERROR(invalid_argument, "{3, 2} elements to {2, 3}",
              suri::copy(stream, Buffer<int, 2>{stream, {3, 2}}, buffer));
  CHECK_ERROR(invalid_argument, "{5} elements to {2, 3}", suri::copy(stream, std::vector<int>(5), buffer));
  CHECK_ERROR(invalid_argument, "{0} elements to {2, 3}", suri::copy(stream, std::vector<int>{}, buffer));
  CHECK_ERROR(invalid_argument, "{2, 2} elements from",
              suri::copy(stream, buffer.subview({0, 0}, {2, 2}), buffer.subview({0, 1}, {2, 2})));
  const View<int, 2> dropped = Buffer<int, 2>{stream, {2, 3}}.view();
  CHECK_MISUSE(invalid_state, "dropped", suri::copy(stream, dropped, buffer));
  CHECK(download(stream, buffer) == values);
}

DEVICE_TEST("empty buffers are allocated, filled and copied") {
  check_empty<1>(0);
  check_empty<2>({0, 5});
  check_empty<2>({5, 0});
  check_empty<3>({3, 0, 4});
}

DEVICE_TEST("a tall copy is exact and leaves the padding alone") {
  constexpr int rows = 2'000'000;
  const Stream stream;
  const Bytes data = Random{}.bytes(Index{rows} * 12);
  for (const int pitch : {12, 16}) {
    Buffer<std::uint8_t, 2> padded{stream, {rows, pitch}};
    suri::fill(stream, padded, 0xAB);
    suri::copy(stream, data, padded.subview({0, 0}, {rows, 12}));
    CHECK((download(stream, padded.subview({0, 0}, {rows, 12})) == data));
    CHECK(all_equal(download(stream, padded.subview({0, 12}, {rows, pitch - 12})), 0xAB));
  }
}

DEVICE_TEST("any contiguous range is ordinary memory") {
  const Stream stream;
  const int plain[] = {1, 2, 3};
  std::array<int, 3> array{};
  PinnedVector<int> pinned(3);
  suri::ManagedBuffer<int, 1, Api> managed{3};
  Buffer<int> buffer{stream, 3};
  suri::copy(stream, plain, buffer);
  suri::copy(stream, buffer, pinned);
  CHECK(pinned[2] == 3);
  suri::copy(stream, pinned, std::span{array});
  CHECK(array == std::array{1, 2, 3});
  suri::fill(stream, array, 9);
  CHECK(all_equal(array, 9));

  const std::array gaps{4, 0, 5, 0, 6};
  suri::copy(stream, View<const int, 2>{gaps.data(), {3, 1}, {2, 1}}, std::span{managed.data(), 3});
  CHECK(managed[2] == 6);
}

DEVICE_TEST("an ordinary source may change as soon as the copy returns", "[spins]") {
  const Stream stream;
  for (const int size : {10, 1'000'000}) {
    std::vector<int> values(size, 1);
    Buffer<int> buffer{stream, size};
    HostBuffer<int> pinned{size};
    Gate gate{stream};
    suri::copy(stream, values, buffer);
    suri::copy(stream, values, pinned);
    std::ranges::fill(values, 2);
    gate.open();
    CHECK(all_equal(download(stream, buffer), 1));
    CHECK(all_equal(pinned, 1));
  }
}

DEVICE_TEST("a copy between pinned buffers does not wait for the stream", "[spins]") {
  const Stream stream;
  HostBuffer<int> from{1000};
  HostBuffer<int> to{1000};
  Gate gate{stream};
  suri::fill(stream, from, 1);
  suri::copy(stream, from, to);
  CHECK_FALSE(stream.is_done());
  gate.open();
  stream.synchronize();
  CHECK(all_equal(to, 1));
}

DEVICE_TEST("a pinned container is read in stream order, and before the copy returns") {
  const Stream stream;
  for (const int size : {10, 1'000'000}) {
    PinnedVector<int> values(size, 0);
    Buffer<int> buffer{stream, size};
    stream.enqueue([] { std::this_thread::sleep_for(std::chrono::milliseconds{20}); });
    suri::fill(stream, View{values}, 1);
    suri::copy(stream, values, buffer);
    std::ranges::fill(values, 2);
    CHECK(all_equal(download(stream, buffer), 1));
  }
}

DEVICE_TEST("copies of any size and shape cross devices, on either's stream") {
  need_two_devices();
  Random random;
  for (int round = 0; round < 16; ++round) {
    const Stream source{round % 2};
    const Stream target{1 - round % 2};
    const Extents<2> extents = round < 4 ? Extents{3, 100'003} : random_extents<2>(random, 300);
    const Layout from_layout{extents, random};
    const Layout to_layout{extents, random};
    const Storage from{source, MemoryKind::device, random.bytes(from_layout.end)};
    Storage to{target, MemoryKind::device, random.bytes(to_layout.end)};
    const auto [copier, other] =
        round / 2 % 2 == 0 ? std::pair{&source, &target} : std::pair{&target, &source};
    copier->wait_event(other->record_event());
    suri::copy(*copier, from_layout.view_in<const std::uint8_t>(from), to_layout.view_in<std::uint8_t>(to));
    other->wait_event(copier->record_event());
    for (Index i = 0; i < extents.product(); ++i)
      to.expected[to_layout.offset_of(i)] = from.expected[from_layout.offset_of(i)];
    CAPTURE(round);
    CHECK(to.is_as_expected());
  }
}

DEVICE_TEST("copies cross devices") {
  need_two_devices();
  const Stream first{0};
  const Stream second{1};
  Buffer<int, 2> here{first, {2, 3}};
  Buffer<int, 2> there{second, {2, 3}};
  suri::copy(first, std::vector{1, 2, 3, 4, 5, 6}, here);
  suri::copy(first, here, there);
  second.wait_event(first.record_event());
  suri::copy(second, here.subview({0, 0}, {2, 2}), there.subview({0, 1}, {2, 2}));
  CHECK(download(second, there) == std::vector{1, 1, 2, 4, 4, 5});
}
