// Each of these mdspans must be refused at compile time.
#include <cuda/std/mdspan>
#include <suri/memory/mdspan.hpp>

namespace md = cuda::std;

struct Tiled {
  template <class Shape>
  struct mapping : md::layout_right::mapping<Shape> {
    using layout_type = Tiled;
    static constexpr bool is_always_strided() { return false; }
  };
};

struct Doubling : md::default_accessor<int> {
  using reference = int;
  static int access(const int* data, std::size_t i) { return 2 * data[i]; }
};

#if defined(MISTAKE_strided)
auto refused(md::mdspan<int, md::dextents<int, 2>, Tiled> span) { return suri::from_mdspan(span); }
#elif defined(MISTAKE_accessor)
auto refused(suri::View<int, 2> view) {
  return suri::to_mdspan<md::mdspan<int, md::dextents<int, 2>, md::layout_right, Doubling> >(view);
}
#endif
