// Transposes with one very short side, for which backends have loops of their own.
#include "support/suite.hpp"

namespace {
namespace narrow_transposes {

template <class T>
void check_transpose(suri::Extents<2> shape) {
  CAPTURE(sizeof(T), shape[0], shape[1]);
  const Stream stream;
  std::vector<T> values(shape.product());
  std::vector<T> expected(values.size());
  for (Index i = 0; i < shape.product(); ++i)
    expected[i % shape[1] * shape[0] + i / shape[1]] = values[i] = static_cast<T>(i * 2654435761 >> 7);
  const Buffer<T> from = upload(stream, values);
  Buffer<T, 2> to{stream, {shape[1], shape[0]}};
  suri::copy(stream, from.view().reshaped(shape).transposed(), to);
  CHECK((download(stream, to.view().flat()) == expected));
}

DEVICE_TEST("a few long rows are interleaved, and taken apart", "[layouts]") {
  for (const Index length : {Index{2053}, scaled(70'001, 3001)}) {
    for (Index few = 2; few <= 7; ++few) {
      for (const suri::Extents<2>& shape : {suri::Extents<2>{few, length}, {length, few}}) {
        check_transpose<std::uint8_t>(shape);
        check_transpose<std::uint16_t>(shape);
        check_transpose<std::uint32_t>(shape);
      }
    }
  }
}

}  // namespace narrow_transposes
}  // namespace
