// copy and fill between any layouts.
#include <array>
#include <cmath>
#include <cstring>

#include "support/random_box.hpp"
#include "support/suite.hpp"

namespace {

using suri::MemoryKind;
using suri::Strided;

/// Random bytes in one kind of memory, and what they should be.
class RandomMemory {
 public:
  RandomMemory(StreamRef stream, MemoryKind kind, Index size, RandomBoxes& random)
      : expected{random.bytes(size)} {
    if (kind == MemoryKind::ordinary) view = ordinary_ = expected;
    if (kind == MemoryKind::pinned) view = (pinned_ = HostBuffer<std::uint8_t>{size}).view();
    if (kind == MemoryKind::device) view = (device_ = Buffer<std::uint8_t>{stream, size}).view();
    if (kind == MemoryKind::managed)
      view = (managed_ = suri::ManagedBuffer<std::uint8_t, 1, Api>{size}).view();
    suri::copy(stream, expected, view);
    stream.synchronize();
  }

  std::vector<std::uint8_t> expected;
  View<std::uint8_t> view;

 private:
  std::vector<std::uint8_t> ordinary_;
  HostBuffer<std::uint8_t> pinned_{suri::no_init};
  Buffer<std::uint8_t> device_{suri::no_init};
  suri::ManagedBuffer<std::uint8_t, 1, Api> managed_{suri::no_init};
};

/// A layout counted in elements, whose first index lies `first` elements into its memory.
struct Placement {
  Placement(const suri::Box& layout, Index margin) : layout{layout}, offsets{byte_offsets(layout)} {
    first = margin - *std::ranges::min_element(offsets);
    size = layout.span_bytes() + 2 * margin;
  }

  suri::Box layout;
  std::vector<Index> offsets;
  Index first;
  Index size;
};

struct Transfers {
  Index element_bytes;
  void (*copy)(StreamRef, const Placement&, const RandomMemory&, const Placement&, const RandomMemory&);
  void (*fill)(StreamRef, const Placement&, const RandomMemory&, const std::uint8_t* value);
};

template <int Size>
Transfers transfers_of() {
  using Element = std::array<std::uint8_t, Size>;
  static constexpr auto view_of = [](const Placement& at, const RandomMemory& memory) {
    return strided_view(reinterpret_cast<Element*>(memory.view.data()) + at.first, at.layout);
  };
  return {Size,
          [](StreamRef stream, const Placement& from, const RandomMemory& source, const Placement& to,
             const RandomMemory& target) { suri::copy(stream, view_of(from, source), view_of(to, target)); },
          [](StreamRef stream, const Placement& to, const RandomMemory& target, const std::uint8_t* value) {
            suri::fill(stream, view_of(to, target), *reinterpret_cast<const Element*>(value));
          }};
}

const std::array all_transfers{transfers_of<1>(), transfers_of<2>(),  transfers_of<3>(), transfers_of<4>(),
                               transfers_of<8>(), transfers_of<12>(), transfers_of<16>()};

/// A stream, and the kind of memory that one side of a copy has on it.
struct Side {
  StreamRef stream;
  MemoryKind kind;
};

/// Copies about so many bytes between random layouts, then fills, and compares all bytes with plain loops.
void check_layouts(RandomBoxes& random, StreamRef stream, Side from_side, Side to_side, Index bytes,
                   bool in_graph = false) {
  const Transfers& transfers = all_transfers[random.between(0, all_transfers.size() - 1)];
  const Index size = transfers.element_bytes;
  const suri::Box shape = random.shape_of_size(bytes / size + 1);
  const Placement from{random.between(0, 1) == 0 ? random.permuted(shape) : random.with_any_strides(shape),
                       random.between(0, 3)};
  const Placement to{
      random.between(0, 1) == 0 ? random.permuted(shape) : random.with_distinct_elements(shape),
      random.between(0, 3)};
  CAPTURE(size, shape.size(), from_side.kind, to_side.kind, in_graph);
  const RandomMemory source{from_side.stream, from_side.kind, from.size * size, random};
  RandomMemory target{to_side.stream, to_side.kind, to.size * size, random};
  const auto check = [&](const auto& enqueue, const auto& element_at) {
    in_graph ? suri::capture(stream, enqueue).launch(stream) : enqueue();
    stream.synchronize();
    for (std::size_t i = 0; i < to.offsets.size(); ++i)
      std::memcpy(&target.expected[(to.first + to.offsets[i]) * size], element_at(i), size);
    REQUIRE((download(to_side.stream, target.view) == target.expected));
  };
  check([&] { transfers.copy(stream, from, source, to, target); },
        [&](std::size_t i) { return &source.expected[(from.first + from.offsets[i]) * size]; });
  if (to_side.stream.get() != stream.get()) return;
  const auto value = random.bytes(size);
  check([&] { transfers.fill(stream, to, target, value.data()); }, [&](std::size_t) { return value.data(); });
}

}  // namespace

DEVICE_TEST("random layouts are copied and filled between all kinds of memory", "[layouts]") {
  constexpr std::array kinds{MemoryKind::ordinary, MemoryKind::pinned, MemoryKind::device,
                             MemoryKind::managed};
  const Stream stream;
  RandomBoxes random{1};
  for (Index round = scaled(320, 16); round > 0; --round) {
    CAPTURE(round);
    const MemoryKind from = kinds[round % 4];
    const MemoryKind to = kinds[round / 4 % 4];
    const bool in_graph =
        from != MemoryKind::ordinary && to != MemoryKind::ordinary && random.between(0, 2) == 0;
    const Index bytes =
        round / 16 % 2 == 0 ? random.between(70'000, 200'000) : Index{1} << random.between(0, 15);
    check_layouts(random, stream, {stream, from}, {stream, to}, bytes, in_graph);
  }
}

DEVICE_TEST("large copies between layouts, which are cut into pieces, match plain loops", "[layouts]") {
  need_full_scale();
  const Stream stream;
  RandomBoxes random{2};
  for (const MemoryKind kind : {MemoryKind::ordinary, MemoryKind::device}) {
    for (int round = 0; round < 3; ++round) {
      CAPTURE(round);
      check_layouts(random, stream, {stream, kind}, {stream, MemoryKind::device}, 2'200'000);
      check_layouts(random, stream, {stream, MemoryKind::device}, {stream, kind}, 2'200'000);
    }
  }
}

DEVICE_TEST("a transpose of more than the scratch memory crosses the bus both ways", "[layouts]") {
  need_full_scale();
  const Stream stream;
  const suri::Extents extents{2111, 2003};
  HostBuffer<std::int64_t, 2> host{extents};
  std::iota(host.begin(), host.end(), 0);
  suri::Buffer<std::int64_t, 2, suri::ColumnMajor, Api> device{stream, extents};
  suri::copy(stream, host, device);
  const auto columns = download(stream, device.view().flat());
  Index wrong = 0;
  for (Index i = 0; i < device.size(); ++i)
    wrong += columns[i] == i % extents[0] * extents[1] + i / extents[0] ? 0 : 1;
  suri::fill(stream, host, -1);
  suri::copy(stream, device, host);
  stream.synchronize();
  const std::int64_t* rows = host.begin();
  for (Index i = 0; i < host.size(); ++i) wrong += rows[i] == i ? 0 : 1;
  CHECK(wrong == 0);
}

DEVICE_TEST("random layouts are copied between devices, on either's stream", "[layouts]") {
  need_two_devices();
  const Stream first{0};
  const Stream second{1};
  RandomBoxes random{3};
  for (Index round = scaled(24, 4); round > 0; --round) {
    CAPTURE(round);
    check_layouts(random, round % 2 == 0 ? first : second, {first, MemoryKind::device},
                  {second, MemoryKind::device}, round / 2 % 2 == 0 ? 100'000 : 500);
  }
}

DEVICE_TEST("buffers of rank 1 are copied with their steps, and a range is row-major", "[layouts]") {
  const Stream stream;
  const Buffer<int> values = upload(stream, std::vector{1, 2, 3, 4, 5, 6});
  Buffer<int> other = upload(stream, std::vector(6, 0));
  suri::copy(stream, values.view().stepped(-1), other);
  CHECK(download(stream, other) == std::vector{6, 5, 4, 3, 2, 1});
  suri::copy(stream, values.subview(0, 3), other.view().stepped(2));
  CHECK(download(stream, other) == std::vector{1, 5, 2, 3, 3, 1});
  suri::copy(stream, other.view().stepped(2), other.subview(1, 5).stepped(2));
  CHECK(download(stream, other) == std::vector{1, 1, 2, 2, 3, 3});
  CHECK(download(stream, values.view().reshaped({2, 3}).transposed()) == std::vector{1, 4, 2, 5, 3, 6});
}

DEVICE_TEST("a write through strides that overlap is refused, and a read is not", "[layouts]") {
  const Stream stream;
  const std::vector values{0, 1, 2, 3, 4, 5, 6, 7};
  Buffer<int> buffer = upload(stream, values);
  const View<int, 2, Strided> sliding{buffer.data(), {3, 3}, {2, 1}};
  CHECK_ERROR(invalid_argument, "strides {2, 1}", suri::fill(stream, sliding, 9));
  CHECK_ERROR(invalid_argument, "strides {2, 1}", suri::copy(stream, std::vector(9, 9), sliding));
  CHECK_ERROR(invalid_argument, "strides {0}",
              suri::fill(stream, View<int, 1, Strided>{buffer.data(), 2, 0}, 9));
  const View<int, 2> square = buffer.subview(0, 4).reshaped({2, 2});
  CHECK_ERROR(invalid_argument, "overlaps itself", suri::copy(stream, square.transposed(), square));
  suri::declare_use(stream, sliding);
  suri::fill(stream, View<int, 2, Strided>{buffer.data(), {0, 3}, {0, 0}}, 9);
  CHECK(download(stream, sliding) == std::vector{0, 1, 2, 2, 3, 4, 4, 5, 6});
  CHECK(download(stream, buffer) == values);

  suri::copy(stream, std::vector{10, 11, 12, 13, 14, 15},
             View<int, 2, Strided>{buffer.data(), {3, 2}, {2, 3}});
  CHECK(download(stream, buffer) == std::vector{10, 1, 12, 11, 14, 13, 6, 15});
}
