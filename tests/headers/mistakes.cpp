// The tests compile this once for each mistake, and read the compiler's message.
#include <string>
#include <suri/algorithm/sort.hpp>
#include <suri/suri.hpp>

#if defined(NO_EQUAL) || defined(NO_LESS) || defined(PART_COUNT)
#include <suri/algorithm/extrema.hpp>
#include <suri/algorithm/tuple.hpp>
#include <suri/algorithm/unique.hpp>
#endif

#if defined(COLUMNS_MEMBER) || defined(COLUMNS_ON_HOST) || defined(COLUMNS_CONST)
#include <suri/memory/columns.hpp>

template <class M>
struct Hits {
  suri::Column<M, float> x;
#if defined(COLUMNS_MEMBER)
  char count;
#endif
};
#endif

using suri::Index;
using suri::View;

struct Point {
  int x;
};

void mistake(suri::StreamRef<> stream, View<float> floats, View<short, 2> shorts, View<Point> points) {
#if defined(LOOP_ARITY)
  suri::for_each(stream, shorts.extents(), [](Index, View<short, 2>) {}, shorts);
#elif defined(TRAITS_MEMBER)
  struct Mine : suri::CpuApi {
    static bool stream_query(NativeStream /*stream*/) { return true; }
  };
  static_assert(suri::has_all_members<Mine>());
#elif defined(LOOP_RANK)
  suri::for_each(stream, {1, 2, 3, 4, 5, 6, 7}, [](auto...) {});
#elif defined(TRANSFORM_ARITY)
  suri::transform(stream, floats, floats, [](float a, float b) { return a + b; });
#elif defined(REDUCE_ARITY)
  suri::transform_reduce(stream, floats, floats, 0.F, suri::plus, [](float a) { return a; }).get();
#elif defined(THREAD_AXES)
  const suri::Grid<2> grid{{2, 2}, {16, 16}};
#elif defined(NO_PLUS)
  suri::inclusive_scan(stream, points, points);
#elif defined(PREDICATE)
  suri::copy_if(stream, points, points, [](float a) { return a > 0; }).get();
#elif defined(NO_EQUAL)
  suri::unique(stream, points).get();
#elif defined(NO_LESS)
  suri::argmin(stream, points).get();
#elif defined(PART_COUNT)
  suri::reduce(stream, floats, suri::Tuple{0.F, 0.F}, suri::elementwise(suri::plus, suri::plus, suri::plus))
      .get();
#elif defined(KEY)
  suri::sort(stream, points);
#elif defined(ATOMIC)
  suri::AtomicRef{*reinterpret_cast<char*>(shorts.data())}.fetch_add(1);
#elif defined(BUFFER_RANK)
  const suri::Buffer<float, 7> cells{stream, {1, 2, 3, 4, 5, 6, 7}};
#elif defined(ELEMENT)
  const suri::Buffer<std::string> names{stream, 1};
#elif defined(COPY_TYPES)
  suri::copy(stream, floats, points);
#elif defined(STATUS_TYPE)
  SURI_CHECK(points[0].x);
#elif defined(COLUMNS_MEMBER)
  const suri::Columns<Hits> hits{stream, 1};
#elif defined(COLUMNS_ON_HOST)
  suri::Columns<Hits>{stream, 1}[0].x = 1;
#elif defined(COLUMNS_CONST)
  const suri::Columns<Hits> hits{stream, 1};
  suri::copy(stream, suri::HostColumns<Hits>{1}, hits);
#elif defined(INDEX_COUNT)
  shorts(0) = 1;
#endif
}
