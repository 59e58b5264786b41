// Boxes and the walkers of indices, against plain loops.
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <set>
#include <suri/base/for_each_piece.hpp>
#include <suri/base/for_each_row.hpp>
#include <suri/base/strided_row_map.hpp>

#include "support/random_view.hpp"

namespace {

using suri::Box;
using suri::Extents;
using suri::Index;
namespace detail = suri::detail;

/// Larger than any random box.
constexpr std::size_t arena_bytes = 1 << 21;

std::set<const std::byte*> bytes_of(const Box& box) {
  std::set<const std::byte*> bytes;
  for (const Index offset : byte_offsets(box)) bytes.insert(box.data + offset);
  return bytes;
}

/// The source and the target of each byte.
using Moves = std::vector<std::pair<const std::byte*, const std::byte*>>;

void add_moves(Moves& moves, const suri::BoxCopy& copy) {
  const auto from = byte_offsets(copy.from);
  const auto to = byte_offsets(copy.to);
  REQUIRE(from.size() == to.size());
  for (std::size_t i = 0; i < to.size(); ++i)
    moves.emplace_back(copy.from.data + from[i], copy.to.data + to[i]);
}

template <int Rank>
void check_host_walk(RandomBoxes& random, const Extents<Rank>& extents) {
  const auto all = all_indices(extents);
  const Index begin = random.between(0, std::ssize(all));
  const Index end = random.between(begin, std::ssize(all));
  const std::vector part(all.begin() + begin, all.begin() + end);
  std::vector<Extents<Rank>> seen;
  const auto note = [&](Extents<Rank> index, Index count) {
    for (; count > 0; --count, ++index[Rank - 1]) seen.push_back(index);
  };
  detail::for_each_row(extents, begin, end, note);
  REQUIRE((std::exchange(seen, {}) == part));
  detail::for_each_row(extents, note);
  REQUIRE((seen == all));
}

template <int Rank>
void check_device_walk(RandomBoxes& random, const Extents<Rank>& extents) {
  const auto all = all_indices(extents);
  const detail::Numbering numbering{extents};
  bool are_right = true;
  for (Index number = 0; number < std::ssize(all); ++number) {
    Extents<Rank> index;
    numbering.template decode<true>(number, [&](int d, Index value) { index[d] = value; });
    are_right = are_right && index == all[number] && numbering.index_at(number) == all[number];
  }
  REQUIRE(are_right);

  const auto most = static_cast<int>(random.between(1, 8));
  const detail::StridedRowMap map{extents, most, random.between(1, 3)};
  std::vector<int> visits(all.size());
  for (Index thread = 0; thread < map.threads.size(); ++thread) {
    const Extents<Rank> first = map.threads.index_at(thread);
    Index number = 0;
    for (int d = 0; d < Rank; ++d) number = number * extents[d] + first[d];
    for (int k = 0; k < most && map.has(first[Rank - 1], k); ++k) ++visits.at(number + k * map.step);
  }
  REQUIRE(std::ranges::count(visits, 1) == std::ssize(all));
}

template <int Rank>
void check_walkers() {
  RandomBoxes random{Rank};
  for (int round = 0; round < 100; ++round) {
    CAPTURE(Rank, round);
    Extents<Rank> extents;
    for (int d = 0; d < Rank; ++d) extents[d] = random.between(round % 10 == 0 ? 0 : 1, 3);
    if (round % 3 == 0) extents[Rank - 1] = random.between(1, 70);
    check_host_walk(random, extents);
    check_device_walk(random, extents);
  }
  if constexpr (Rank > 1) check_walkers<Rank - 1>();
}

}  // namespace

TEST_CASE("the walkers visit each index once, at every rank", "[geometry]") {
  check_walkers<Box::max_rank>();
}

TEST_CASE("indices are numbered past 32 bits", "[geometry]") {
  const detail::Numbering numbering{Extents{3, 70'000, 2, 70'000}};
  CHECK((numbering.index_at(numbering.size() - 2) == Extents{2, 69'999, 1, 69'998}));
}

TEST_CASE("a box knows its span, and simplifies to the same bytes", "[geometry]") {
  std::vector<std::byte> arena(arena_bytes);
  RandomBoxes random{1};
  for (int round = 0; round < 1000; ++round) {
    CAPTURE(round);
    const Box box = placed_at(random.with_any_strides(random.shape(4)), arena.data());
    const auto bytes = bytes_of(box);
    REQUIRE(box.lowest() == *bytes.begin());
    REQUIRE(box.span_bytes() == *bytes.rbegin() + 1 - *bytes.begin());
    REQUIRE(box.is_dense() == (byte_offsets(box) == byte_offsets(Box{nullptr, box.bytes()})));
    REQUIRE(byte_offsets(box.with_max_rank()) == byte_offsets(box));
    const Box simple = detail::simplified(box);
    REQUIRE((bytes_of(simple) == bytes));
    for (int d = 0; d < simple.rank; ++d) {
      REQUIRE(simple.extents[d] > 1);
      REQUIRE(simple.strides[d] >= (d + 1 < simple.rank ? simple.strides[d + 1] : 1));
    }
  }
}

TEST_CASE("dimensions merge in any order and direction", "[geometry]") {
  std::vector<std::byte> arena(arena_bytes);
  RandomBoxes random{2};
  for (int round = 0; round < 1000; ++round) {
    CAPTURE(round);
    const Box box = placed_at(random.with_distinct_elements(random.shape(4)), arena.data());
    REQUIRE((detail::simplified(box).rank == 0) == (box.span_bytes() == box.bytes()));
  }
  const Box every_other =
      detail::simplified(Box{arena.data() + 100, 4, 3, {2, 3, 5, 0, 0, 0}, {8, -16, 48, 0, 0, 0}});
  CHECK(every_other.rank == 1);
  CHECK(every_other.extents[0] == 30);
}

TEST_CASE("boxes overlap exactly if they share a byte", "[geometry]") {
  std::vector<std::byte> arena(2 * arena_bytes);
  RandomBoxes random{3};
  int interleaved = 0;
  for (int round = 0; round < 3000; ++round) {
    CAPTURE(round);
    const Box a = placed_at(random.with_any_strides(random.shape(3)), arena.data());
    const Index offset = random.between(0, a.span_bytes());
    const Box b =
        placed_at(round % 3 == 0 ? a : random.with_any_strides(random.shape(2)), arena.data() + offset);
    const auto bytes = bytes_of(a);
    const bool share =
        std::ranges::any_of(byte_offsets(b), [&](Index at) { return bytes.contains(b.data + at); });
    REQUIRE(detail::overlap(a, b) == share);
    REQUIRE(detail::overlap(b, a) == share);
    interleaved += !share && offset < a.span_bytes() ? 1 : 0;
  }
  CHECK(interleaved > 50);
}

TEST_CASE("boxes with strides that do not nest overlap exactly if they share a byte", "[geometry]") {
  std::vector<std::byte> arena(1 << 20);
  RandomBoxes random{5};
  const auto scattered = [&](Index offset) {
    Box box = random.shape(3);
    const Index most = Index{1} << random.between(2, 13);
    const Index factor = random.between(1, 4);
    for (int d = 0; d < box.rank; ++d) box.strides[d] = factor * random.between(-most, most);
    return placed_at(box, arena.data() + offset);
  };
  std::array<int, 2> with_itself{};
  std::array<int, 2> with_other{};
  for (int round = 0; round < 2000; ++round) {
    CAPTURE(round);
    const Box a = scattered(0);
    const auto bytes = bytes_of(a);
    const bool repeats = std::ssize(bytes) < a.bytes();
    REQUIRE(detail::overlaps_itself(a) == repeats);
    const Box b = scattered(random.between(0, a.span_bytes() - 1));
    const bool share =
        std::ranges::any_of(byte_offsets(b), [&](Index at) { return bytes.contains(b.data + at); });
    REQUIRE(detail::overlap(a, b) == share);
    REQUIRE(detail::overlap(b, a) == share);
    ++with_itself[repeats ? 1 : 0];
    ++with_other[share ? 1 : 0];
  }
  CHECK(std::min({with_itself[0], with_itself[1], with_other[0], with_other[1]}) > 200);
}

// No memory is touched. A search through the elements would take days.
TEST_CASE("the overlap of huge boxes is found at once", "[geometry]") {
  constexpr Index n = 1'000'000;
  const auto box = [](Index first, std::initializer_list<std::array<Index, 2>> dimensions) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    Box made{reinterpret_cast<std::byte*>((Index{1} << 56) + 4 * first), 4};
    for (const auto [extent, stride] : dimensions) {
      made.extents[made.rank] = extent;
      made.strides[made.rank++] = 4 * stride;
    }
    return made;
  };
  CHECK_FALSE(detail::overlap(box(0, {{n * n, 6}}), box(1, {{n * n, 10}})));
  CHECK(detail::overlap(box(0, {{n * n, 6}}), box(2, {{n * n, -10}, {3, 7 * n * n}})));
  CHECK_FALSE(detail::overlap(box(0, {{n, 6 * n}, {n, 4}}), box(1, {{n, 14}, {n, 22 * n + 2}})));
  // Different columns of one array, with unlike steps along all its dimensions.
  CHECK_FALSE(detail::overlap(box(0, {{1000, 3 * n * n}, {n / 7, 7 * n}, {n / 10, 5}}),
                              box(n / 2, {{1000, 2 * n * n}, {n / 11, 11 * n}, {n / 6, 3}})));
  // A block above the diagonal, and the transposes of one beside it and of one that has a corner of it.
  const Box block = box(n, {{n, 2 * n}, {n, 1}});
  CHECK_FALSE(detail::overlap(block, box(2 * n * n, {{n, 1}, {n, 2 * n}})));
  CHECK(detail::overlap(block, box(2 * n * (n - 1) + 1, {{n, 1}, {n, 2 * n}})));
  CHECK_FALSE(detail::overlaps_itself(box(0, {{n + 1, n}, {n, n + 1}})));
  CHECK(detail::overlaps_itself(box(0, {{n + 2, n}, {n + 1, n + 1}})));
  CHECK_FALSE(detail::overlaps_itself(box(0, {{n * n, 2}, {2, 3}})));
}

TEST_CASE("a copy moves the same bytes when simplified and cut into pieces", "[geometry]") {
  std::vector<std::byte> arena(2 * arena_bytes);
  RandomBoxes random{4};
  for (int round = 0; round < 500; ++round) {
    CAPTURE(round);
    const Box shape = random.shape(8);
    const Box to = placed_at(random.with_distinct_elements(shape), arena.data());
    const Box from =
        placed_at(round % 3 == 0 ? to : random.with_any_strides(shape), arena.data() + arena_bytes);
    const Index most = random.between(1, 100);
    Moves expected;
    Moves made;
    add_moves(expected, {from, to});
    detail::for_each_piece(detail::simplified(from, to), most, [&](const suri::BoxCopy& piece) {
      REQUIRE(piece.to.bytes() <= most);
      add_moves(made, piece);
    });
    std::ranges::sort(expected);
    std::ranges::sort(made);
    REQUIRE((made == expected));
  }
}
