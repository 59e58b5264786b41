// The backend's own copy_box and fill_box, on more layouts than views can have.
#include "support/random_box.hpp"
#include "support/suite.hpp"

namespace {

using Bytes = std::vector<std::uint8_t>;

suri::Box placed_in(const suri::Box& box, Buffer<std::uint8_t>& buffer) {
  return placed_at(box, reinterpret_cast<std::byte*>(buffer.data()));
}

/// Whole words of every size, and now and then enough for several CPU threads.
suri::Box random_shape(RandomBoxes& random) {
  suri::Box shape = random.shape(5);
  shape.element_bytes <<= random.between(0, 5);
  if (random.between(0, 9) == 0 && shape.size() < 30) shape.element_bytes *= 101;
  return shape;
}

void check_copy_box(StreamRef stream, suri::BoxCopy copy, RandomBoxes& random) {
  const Bytes source = random.bytes(copy.from.span_bytes());
  Bytes expected = random.bytes(copy.to.span_bytes());
  Buffer<std::uint8_t> from = upload(stream, source);
  Buffer<std::uint8_t> to = upload(stream, expected);
  copy.from = placed_in(copy.from, from);
  copy.to = placed_in(copy.to, to);
  SURI_CHECK(Api::copy_box(stream.get(), copy));

  const std::uint8_t* read = source.data() + (copy.from.data - copy.from.lowest());
  std::uint8_t* written = expected.data() + (copy.to.data - copy.to.lowest());
  const auto from_offsets = byte_offsets(copy.from);
  const auto to_offsets = byte_offsets(copy.to);
  for (std::size_t i = 0; i < to_offsets.size(); ++i) written[to_offsets[i]] = read[from_offsets[i]];
  REQUIRE((download(stream, to) == expected));
}

}  // namespace

DEVICE_TEST("copy_box takes any rank and strides", "[geometry]") {
  const Stream stream;
  RandomBoxes random{1};
  for (Index round = scaled(150, 10); round > 0; --round) {
    CAPTURE(round);
    const suri::Box shape = random_shape(random);
    suri::BoxCopy copy{random.with_any_strides(shape), random.with_distinct_elements(shape)};
    // A GPU gives what its kernels cannot reach to the copy engine.
    copy.reachable = round % 4 != 0;
    check_copy_box(stream, copy, random);
  }
}

DEVICE_TEST("copy_box changes layouts through tiles", "[geometry]") {
  const Stream stream;
  RandomBoxes random{3};
  for (Index round = scaled(100, 15); round > 0; --round) {
    CAPTURE(round);
    const suri::Box shape = random.shape_of_size(random.between(6000, round % 5 < 2 ? 60'000 : 10'000));
    suri::BoxCopy copy{round % 3 == 0 ? random.with_any_strides(shape) : random.permuted(shape),
                       round % 4 == 0 ? random.with_distinct_elements(shape) : random.permuted(shape)};
    for (suri::Box* box : {&copy.from, &copy.to}) {
      box->element_bytes <<= round % 5;
      for (int d = 0; d < box->rank; ++d) box->strides[d] *= box->element_bytes;
    }
    // So a GPU takes tiles even for a small copy.
    copy.local = false;
    check_copy_box(stream, copy, random);
  }
}

DEVICE_TEST("fill_box takes any rank and strides", "[geometry]") {
  const Stream stream;
  RandomBoxes random{2};
  for (Index round = scaled(150, 10); round > 0; --round) {
    CAPTURE(round);
    const suri::Box box = random.with_distinct_elements(random_shape(random));
    Bytes expected = random.bytes(box.span_bytes());
    Buffer<std::uint8_t> to = upload(stream, expected);
    suri::BoxFill fill{
        placed_in(box, to), static_cast<int>(std::gcd(box.element_bytes, random.between(1, 48))), true, {}};
    for (int i = 0; i < fill.period; ++i) fill.pattern[i] = static_cast<std::byte>(i + 1);
    SURI_CHECK(Api::fill_box(stream.get(), fill));

    std::uint8_t* written = expected.data() + (fill.to.data - fill.to.lowest());
    const auto offsets = byte_offsets(box);
    for (std::size_t i = 0; i < offsets.size(); ++i)
      written[offsets[i]] = static_cast<std::uint8_t>(i % fill.period + 1);
    REQUIRE((download(stream, to) == expected));
  }
}
