// Kernels whose read-only loads the assembler would like to start early. check_overlap.py reads their code.
#include <suri/suri.hpp>

using suri::Index;
using suri::View;

SURI_FN inline int read_only(const int* address) {
#if defined(__CUDA_ARCH__)
  return __ldg(address);
#else
  return *address;
#endif
}

/// The division takes long, and the load does not depend on it.
struct Step {
  SURI_FN void operator()(Index i, View<const int> from, View<int> to) const {
    to[i] = read_only(from.data()) + static_cast<int>(i / from.size());
  }
  SURI_FN void operator()(Index y, Index x, View<const int> from, View<int> to) const {
    (*this)(y + x, from, to);
  }
};

struct BlockStep {
  SURI_FN void operator()(suri::Block<>& block, View<const int> from, View<int> to) const {
    const int first = read_only(from.data());
    block.each(to.size(), [&](Index i) { to[i] = first + static_cast<int>(i / from.size()); });
  }
};

struct Scaled {
  SURI_FN int operator()(int value) const { return value * read_only(factor); }
  SURI_FN int operator()(int a, int b) const { return a + (*this)(b); }
  const int* factor;
};

void launch_each_kind(suri::StreamRef<> stream, View<int> from, View<int> to) {
  const Scaled scaled{from.data()};
  suri::for_each(stream, to.size(), Step{}, from, to);
  suri::for_each(stream, suri::Extents<2>{2, 2}, Step{}, from, to);
  suri::launch(stream, suri::Grid{1}, BlockStep{}, from, to);
  suri::transform(stream, from, to, scaled);
  suri::reduce(stream, from, suri::into(to, 0), scaled);
  suri::inclusive_scan(stream, from, to, scaled);
}
