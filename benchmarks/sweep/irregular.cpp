#include <suri/algorithm.hpp>

#include "sweep/sweep.hpp"

namespace bench::sweep {

struct AddSegmentNumber {
  SURI_FN void operator()(Index segment, Index i, View<const Value> in, View<Value> out) const {
    out[i] = in[i] + static_cast<Value>(segment);
  }
};

struct AddToCell {
  SURI_FN void operator()(Index i, View<const int> places, View<const Value> in,
                          suri::Accumulator<Value> cells) const {
    cells[places[i]] += in[i];
  }
};

namespace {

const Suite suite{[] {
  add("segmented_reduce", [](const Operands& o) {
    suri::segmented_reduce(o.stream, o.in, o.offsets, o.out.subview(0, o.offsets.size() - 1), Value{0});
  });
  add("segmented_scan",
      [](const Operands& o) { suri::segmented_inclusive_scan(o.stream, o.in, o.offsets, o.out); });
  add("segmented_for_each", [](const Operands& o) {
    suri::segmented_for_each(o.stream, suri::indices(o.size), o.offsets, AddSegmentNumber{}, o.in, o.out);
  });
  add("copy_and_segmented_sort", [](const Operands& o) {
    suri::copy(o.stream, o.in, o.out);
    suri::segmented_sort(o.stream, o.out, o.offsets);
  });
  add("scatter_add", [](const Operands& o) { suri::scatter_add(o.stream, o.places, o.in, o.cells); });
  add("accumulate", [](const Operands& o) {
    suri::for_each(o.stream, o.size, AddToCell{}, o.places, o.in, suri::accumulate(o.cells));
  });
  add("histogram",
      [](const Operands& o) { suri::histogram(o.stream, o.places, o.cells.subview(0, 300), 0, cell_count); });
  add("group_by_key", [](const Operands& o) { suri::group_by_key(o.stream, o.places, o.cells, o.out); });
  add("gather", [](const Operands& o) { suri::gather(o.stream, o.places, o.cells, o.out); });
  add("iota", [](const Operands& o) { suri::iota(o.stream, o.out); });
  add("lower_bound", [](const Operands& o) {
    suri::lower_bound(o.stream, o.offsets.subview(0, suri::min(o.offsets.size(), Index{400})), o.places,
                      o.out);
  });
}};

}  // namespace
}  // namespace bench::sweep
