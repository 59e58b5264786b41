// Must compile with nvcc -G, which lays out the shared memory of a file's kernels together.
#include <suri/suri.hpp>

namespace {

template <int Divisor>
struct IsMultiple {
  SURI_FN bool operator()(auto value) const { return value % Divisor == 0; }
};

template <class T>
void use_each_tile_twice(const suri::Stream<>& stream, suri::View<T> in, suri::View<T> out) {
  suri::inclusive_scan(stream, in, out);
  suri::inclusive_scan(stream, in, out, suri::maximum);
  static_cast<void>(suri::copy_if(stream, in, out, IsMultiple<2>{}));
  static_cast<void>(suri::copy_if(stream, in, out, IsMultiple<3>{}));
}

}  // namespace

void use_large_tiles(const suri::Stream<>& stream, suri::View<int> ints, suri::View<long> longs) {
  use_each_tile_twice(stream, ints, ints);
  use_each_tile_twice(stream, longs, longs);
  suri::exclusive_scan(stream, ints, longs, 0L);
}
