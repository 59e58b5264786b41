// Typed views of a part of some memory.
#include <cstring>

#include "support/random_box.hpp"
#include "support/suite.hpp"

namespace {

struct ReadsRecords {
  SURI_FN void operator()(Index i, View<const std::byte> bytes, View<int> out) const {
    const auto record = suri::view_as<std::uint16_t, suri::ColumnMajor>(bytes, 12 * i, {2, 3});
    out[i] = record(1, 2) + suri::view_as<std::uint16_t>(bytes, 12 * i + 2, 1)[0];
  }
};

}  // namespace

DEVICE_TEST("a typed view has the bytes that it was asked for, or is refused") {
  const Stream stream;
  RandomBoxes random{1};
  std::vector<std::uint16_t> host(96);
  std::iota(host.begin(), host.end(), 1000);
  suri::Buffer<std::uint16_t, 2, Api> buffer{stream, {12, 8}};
  suri::copy(stream, host, buffer);
  for (Index round = 0; round < scaled(1000, 100); ++round) {
    const Index first_row = random.between(0, 3);
    const auto source = buffer.subview({first_row, 0}, {9, 8});
    const Index offset = random.between(-2, 80) * random.between(1, 2);
    const suri::Extents<2> extents{random.between(0, 5), random.between(0, 5)};
    INFO("round " << round);
    if (offset < 0 || offset + 4 * extents.product() > 144) {
      CHECK_ERROR(invalid_argument, "not within the 144 bytes", suri::view_as<int>(source, offset, extents));
    } else if (offset % 4 != 0) {
      CHECK_ERROR(invalid_argument, "not aligned to 4 bytes", suri::view_as<int>(source, offset, extents));
    } else {
      std::vector<int> expected(extents.product());
      if (!expected.empty())
        std::memcpy(expected.data(), host.data() + 8 * first_row + offset / 2, 4 * expected.size());
      CHECK(download(stream, suri::view_as<int>(source, offset, extents)) == expected);
    }
  }
  CHECK_ERROR(invalid_argument, "gaps", suri::view_as<int>(buffer.subview({0, 0}, {2, 4}), 0, 1));
  CHECK_ERROR(invalid_argument, "gaps", suri::view_as<int>(buffer.view().flat().stepped(-1), 0, 1));
  CHECK_ERROR(invalid_argument, "negative", suri::view_as<int>(buffer, 0, {-1, -1}));
  CHECK_ERROR(invalid_argument, "overflow", suri::view_as<int>(buffer, 0, {Index{1} << 32, Index{1} << 32}));
  CHECK_ERROR(invalid_argument, "not within", suri::view_as<int>(buffer, INT64_MAX, 1));
  CHECK_ERROR(invalid_argument, "whole number", suri::view_as<int>(buffer.subview({0, 0}, {1, 3})));
  CHECK(suri::view_as<double>(buffer).size() == 24);
  CHECK(suri::view_as<double>(Buffer<char>{stream, 0}).empty());
}

DEVICE_TEST("a typed view belongs to its buffer, and kernels can make one") {
  const Stream stream;
  auto words = upload(stream, std::vector<std::uint16_t>{0, 1, 2, 3, 4, 5, 60, 70, 80, 90, 100, 110});
  static_assert(std::is_same_v<decltype(suri::view_as<int>(std::as_const(words), 0, 1)), View<const int>>);
  const View<std::byte> bytes = suri::view_as<std::byte>(words);
  Buffer<int> out{stream, 2};
  suri::for_each(stream, 2, ReadsRecords{}, bytes, out);
  words = Buffer<std::uint16_t>{suri::no_init};
  CHECK(download(stream, out) == std::vector{6, 180});
  CHECK_MISUSE(invalid_state, "after its buffer was dropped", suri::fill(stream, bytes, std::byte{}));
}

DEVICE_TEST("the host sees through a typed view what it wrote as another type") {
  HostBuffer<float> floats{1};
  floats[0] = 1;
  const int bits = suri::view_as<int>(floats)[0];
  CHECK(bits == 0x3f800000);
}
