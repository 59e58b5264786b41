// Resizing keeps the contents of buffers.
#include <map>
#include <suri/faulty.hpp>

#include "memory/fresh_pool.hpp"
#include "support/gate.hpp"
#include "support/random_view.hpp"

namespace {

/// Resizes, reserves and shrinks at random, beside a row-major vector.
template <class Owner>
void resize_at_random(StreamRef stream, unsigned seed, Index most) {
  constexpr int rank = Owner::rank;
  RandomBoxes random{seed};
  Owner buffer{suri::no_init};
  std::map<std::vector<Index>, int> known;
  const auto key_of = [](const suri::Extents<rank>& at) { return std::vector<Index>(&at[0], &at[0] + rank); };
  int next = 0;
  for (Index round = 0; round < scaled(200, 20); ++round) {
    suri::Extents<rank> extents = buffer.extents();
    for (int d = 0; d < rank; ++d) {
      if (extents[d] == 0 || random.between(0, 1) == 0) extents[d] = random.between(0, most);
    }
    const Index action = random.between(0, 1);
    action == 0 ? buffer.resize(stream, extents) : buffer.resize(stream, extents, -++next);
    const int value = -next;
    if (const Index room = random.between(0, 3 * buffer.size()); random.between(0, 4) == 0) {
      buffer.reserve(stream, room);
      REQUIRE(buffer.capacity() >= room);
    } else if (random.between(0, 4) == 0) {
      buffer.shrink_to_fit(stream);
      REQUIRE(buffer.capacity() == buffer.size());
    }
    REQUIRE((buffer.extents() == extents && buffer.capacity() >= buffer.size()));
    REQUIRE(buffer.view().is_contiguous());

    std::vector<int> values = download(stream, buffer);
    std::map<std::vector<Index>, int> now;
    Index wrong = 0;
    std::size_t number = 0;
    for (const auto& at : all_indices(extents)) {
      const auto old = known.find(key_of(at));
      wrong += old != known.end() ? values[number] != old->second : action == 1 && values[number] != value;
      now[key_of(at)] = values[number++] = ++next;
    }
    INFO("seed " << seed << ", round " << round);
    REQUIRE(wrong == 0);
    suri::copy(stream, values, buffer);
    known = std::move(now);
  }
}

}  // namespace

DEVICE_TEST("random resizes keep each element that is in both extents") {
  const Stream stream;
  resize_at_random<Buffer<int>>(stream, 1, 300);
  resize_at_random<HostBuffer<int, 2>>(stream, 2, 9);
  resize_at_random<suri::Buffer<int, 3, suri::ColumnMajor, Api>>(stream, 3, 5);
  resize_at_random<suri::ManagedBuffer<int, 2, suri::LayoutFor<Api>, Api>>(stream, 4, 4);
}

DEVICE_TEST("growth by single elements moves a linear amount") {
  const Stream stream;
  Buffer<int> line{stream, 0};
  suri::Buffer<int, 2, suri::ColumnMajor, Api> table{stream, {3, 0}};
  line.resize(stream, 1, 7);
  Index moved = 0;
  const Index count = scaled(1'000'000, 10'000);
  for (Index size = 2; size <= count; ++size) {
    const int* const before[] = {line.data(), table.data()};
    line.resize(stream, size);
    table.resize(stream, {3, size});
    moved += (line.data() != before[0] ? size : 0) + (table.data() != before[1] ? size : 0);
  }
  CHECK(moved <= 7 * count);
  CHECK(line.capacity() <= 2 * count);
  CHECK(download(stream, line.subview(0, 1))[0] == 7);
}

DEVICE_TEST("a view outlives a resize only if the memory stayed") {
  const Stream stream;
  auto buffer = upload(stream, std::vector{1, 2, 3});
  buffer.reserve(stream, 10);
  const View<int> old = buffer;
  buffer.resize(stream, 10, {});
  CHECK(download(stream, old) == std::vector{1, 2, 3});
  buffer.resize(stream, 11);
  CHECK_MISUSE(invalid_state, "after its buffer was dropped", suri::fill(stream, old, 0));
}

DEVICE_TEST("a resize waits for nothing, and its old memory outlasts pending work") {
  const Stream stream;
  const Stream reader;
  auto buffer = upload(stream, std::vector<int>(1000, 5));
  HostBuffer<int> seen{1000};
  stream.synchronize();
  Gate gate{reader};
  suri::copy(reader, buffer, seen);
  buffer.resize(stream, 5000, 6);
  std::vector<Buffer<int>> others;
  for (int k = 0; k < 8; ++k) suri::fill(stream, others.emplace_back(stream, 1000), -1);
  CHECK_FALSE(reader.is_done());
  gate.open();
  reader.synchronize();
  CHECK(all_equal(seen, 5));
  CHECK(all_equal(download(stream, buffer.subview(0, 1000)), 5));
}

POOL_TEST("a resize that fails changes nothing, and one that is short of memory takes no spare room") {
  const Stream stream;
  constexpr Index size = 16 * mebibyte;
  Buffer<char> buffer{stream, size};
  suri::fill(stream, buffer, 'a');
  const char* data = buffer.data();
  pool.set_limit(pool.statistics().held + size + 4 * mebibyte);
  CHECK_ERROR(out_of_memory, "", buffer.resize(stream, 16 * size));
  CHECK_ERROR(out_of_memory, "", buffer.reserve(stream, 16 * size));
  CHECK_ERROR(invalid_argument, "negative", buffer.resize(stream, -1));
  CHECK_ERROR(invalid_argument, "negative", buffer.reserve(stream, -1));
  CHECK_ERROR(invalid_argument, "overflow",
              Buffer<int, 2>{stream, {1, 1}}.resize(stream, {INT64_MAX / 2, 2}));
  CHECK_ERROR(invalid_state, "stream is empty", buffer.resize(Stream{suri::no_init}, 1));
  CHECK((buffer.data() == data && buffer.size() == size && buffer.capacity() == size));
  buffer.resize(stream, size + 1, 'b');
  CHECK(buffer.capacity() == size + 1);
  CHECK(download(stream, buffer.subview(size - 1, 2)) == std::vector{'a', 'b'});
}

DEVICE_TEST("a resize whose fill fails gives its new memory back") {
  using Faulty = suri::Faulty<Api>;
  const suri::Stream<Faulty> stream;
  suri::Buffer<int, 1, Faulty> buffer{stream, 4};
  suri::fill(stream, buffer, 3);
  const std::size_t in_use = suri::device_pool<Faulty>().statistics().in_use;
  Faulty::inject({.call = suri::ApiCall::fill_box});
  CHECK(error_of([&] { buffer.resize(stream, 4000, 1); }).has_value());
  Faulty::reset();
  CHECK(suri::device_pool<Faulty>().statistics().in_use == in_use);
  std::vector<int> values(4);
  suri::copy(stream, buffer, values);
  CHECK(all_equal(values, 3));
}

DEVICE_TEST("a capture may resize a buffer whose elements stay in place") {
  const Stream stream;
  auto buffer = upload(stream, std::vector{1, 2});
  buffer.reserve(stream, 4);
  Buffer<int> fresh{suri::no_init};
  const auto graph = suri::capture(stream, [&] {
    buffer.resize(stream, 4, 9);
    CHECK_ERROR(invalid_state, "a capture cannot move", buffer.resize(stream, 5));
    fresh.resize(stream, 2, 8);
  });
  graph.launch(stream);
  CHECK(download(stream, buffer) == std::vector{1, 2, 9, 9});
  CHECK(download(stream, fresh) == std::vector{8, 8});
}

DEVICE_TEST("a moved buffer takes its capacity along, and can be resized again") {
  const Stream stream;
  Buffer<int> first{stream, 0};
  first.reserve(stream, 8);
  Buffer<int> second = std::move(first);
  CHECK(second.capacity() == 8);
  second.shrink_to_fit(stream);
  CHECK((second && second.data() == nullptr));
  // NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
  CHECK(first.capacity() == 0);
  first.resize(stream, 2, 4);
  CHECK(download(stream, first) == std::vector{4, 4});
  // NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
}

DEVICE_TEST("a buffer is not resized from another device") {
  need_two_devices();
  Buffer<int> buffer{Stream{0}, 4};
  CHECK_ERROR(invalid_argument, "cannot resize memory on device 0", buffer.resize(Stream{1}, 2));
}
