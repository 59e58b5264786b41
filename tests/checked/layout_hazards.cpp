// The checker knows exactly which elements a view of any layout has.
#include <set>

#include "checked/checked_suite.hpp"
#include "support/random_box.hpp"

namespace checked {

using suri::Strided;

DEVICE_TEST("views of random layouts on two streams are a hazard exactly if they share an element",
            "[layouts]") {
  const Stream a;
  const Stream b;
  RandomBoxes random{1};
  Buffer<std::int16_t> memory{a, 100'000};
  Buffer<std::int16_t> sink{a, 1000};
  int interleaved = 0;
  int hazards = 0;
  for (Index round = scaled(600, 200); round > 0; --round) {
    CAPTURE(round);
    const auto view_at = [&](const suri::Box& layout, Index first, std::set<Index>& elements) {
      for (const Index offset : byte_offsets(layout)) elements.insert(first + offset);
      return strided_view(memory.data() + first, layout);
    };
    // A later read must not make the checker forget an earlier one that it does not cover.
    std::set<Index> read;
    for (int i = 0; i < 2; ++i) {
      const auto view =
          view_at(random.with_any_strides(random.shape(1)), 50'000 + random.between(0, 3), read);
      suri::copy(a, view, sink.subview(0, view.size()).reshaped(view.extents()));
    }
    std::set<Index> written;
    const auto target =
        view_at(random.with_distinct_elements(random.shape(1)), 50'000 + random.between(-20, 20), written);
    const bool share = std::ranges::any_of(written, [&](Index at) { return read.contains(at); });
    const auto error = error_of([&] { suri::fill(b, target, 1); });
    REQUIRE((error && error->kind() == ErrorKind::hazard) == share);
    hazards += share ? 1 : 0;
    interleaved += !share && *written.begin() < *read.rbegin() && *read.begin() < *written.rbegin() ? 1 : 0;
    a.synchronize();
    b.synchronize();
  }
  CHECK(hazards > 5);
  CHECK(interleaved > 5);
}

DEVICE_TEST("a read with as many elements as it spans may still have gaps", "[layouts]") {
  const Stream a;
  const Stream b;
  Buffer<int> memory{a, 4};
  Buffer<int, 2> sink{a, {2, 2}};
  suri::copy(a, memory.subview(1, 1), sink.view().flat().subview(0, 1));
  suri::copy(a, View<int, 2, Strided>{memory.data(), {2, 2}, {0, 3}}, sink);
  const suri::Error error = required_error_of([&] { suri::fill(b, memory, 1); });
  CHECK(contains(error.what(), "reads {2, 2} at {0} with the strides {0, 3}"));
  CHECK(contains(required_error_of([&] { suri::fill(b, memory.subview(1, 1), 1); }).what(),
                 "the element at {1}"));
}

DEVICE_TEST("reports give places in a column-major buffer by its own indices", "[layouts]") {
  const Stream a;
  const Stream b;
  suri::HostBuffer<int, 2, suri::ColumnMajor, Api> matrix{{5, 7}};
  suri::fill(a, matrix.subview({0, 2}, {5, 1}), 1);
  suri::fill(b, matrix.view().transposed().slice<0>(3), 1);
  matrix(4, 1) = 0;
  const suri::Error on_host = required_error_of([&] { matrix(4, 2) = 0; });
  CHECK(contains(on_host.what(), "writes {5, 1} at {0, 2} on"));
  CHECK(contains(on_host.what(), "writes the element at {4, 2}"));
  const suri::Error row = required_error_of([&] { suri::fill(b, matrix.view().slice<0>(1).stepped(-1), 1); });
  CHECK(contains(row.what(), "writes {7} at {1, 6} with the strides {-5} on"));
}

}  // namespace checked
