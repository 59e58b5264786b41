#include <suri/algorithm.hpp>

#include "sweep/sweep.hpp"

namespace bench::sweep {

struct IsOdd {
  SURI_FN bool operator()(Value value) const { return value % 2 != 0; }
};

struct HasSameParity {
  SURI_FN bool operator()(Value a, Value b) const { return a % 2 == b % 2; }
};

struct IsLess {
  SURI_FN bool operator()(Value a, Value b) const { return a < b; }
};

struct Element {
  SURI_FN Value operator()(Index y, Index x, View<const Value, 2> in) const { return in(y, x); }
};

namespace {

using suri::into;

/// For a call that works in place.
View<Value> copy_of_input(const Operands& o) {
  suri::copy(o.stream, o.in, o.out);
  return o.out;
}

template <int Axis>
void reduce_axis(const Operands& o) {
  const auto in = Operands::matrix(o.in);
  suri::reduce_axes(o.stream, in, Axis, o.out.subview(0, in.extent(1 - Axis)), Value{0});
}

/// A CPU takes seconds for each call at 10^9.
constexpr Index most_compared = suri::DefaultApi::is_gpu ? 1'000'000'000 : 2'000'000;

const Suite suite{[] {
  add("reduce", [](const Operands& o) { suri::reduce(o.stream, o.in, into(o.result)); });
  add("reduce_to_host", [](const Operands& o) { keep(suri::reduce(o.stream, o.in, Index{0}).get()); });
  add("reduce_column_major", [](const Operands& o) {
    suri::reduce(o.stream, Operands::matrix<suri::ColumnMajor>(o.in), into(o.result));
  });
  add("reduce_indices", [](const Operands& o) {
    const auto in = Operands::matrix(o.in);
    suri::transform_reduce(o.stream, suri::indices(in.extents()), into(o.result), suri::plus, Element{}, in);
  });
  add("reduce_axis_0", reduce_axis<0>);
  add("reduce_axis_1", reduce_axis<1>);
  add("inclusive_scan", [](const Operands& o) { suri::inclusive_scan(o.stream, o.in, o.out); });
  add("copy_if", [](const Operands& o) { suri::copy_if(o.stream, o.in, o.out, IsOdd{}, into(o.result)); });
  add("partition",
      [](const Operands& o) { suri::partition(o.stream, o.in, o.out, IsOdd{}, into(o.result)); });
  add("unique",
      [](const Operands& o) { suri::unique(o.stream, o.in, o.out, HasSameParity{}, into(o.result)); });
  add("reduce_by_key", [](const Operands& o) {
    suri::reduce_by_key(o.stream, o.in, o.in, o.out, o.second_out, suri::plus, HasSameParity{},
                        into(o.result));
  });
  add("argmin_to_host", [](const Operands& o) { keep(suri::argmin(o.stream, o.in).get()); });
  add("copy_and_sort", [](const Operands& o) { suri::sort(o.stream, copy_of_input(o)); });
  add("copy_and_sort_by_key",
      [](const Operands& o) { suri::sort_by_key(o.stream, copy_of_input(o), o.second_out); });
  add(
      "copy_and_sort_by_comparison",
      [](const Operands& o) { suri::sort(o.stream, copy_of_input(o), IsLess{}); }, most_compared);
}};

}  // namespace
}  // namespace bench::sweep
