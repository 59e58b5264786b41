#include <vector>

#include "sweep/sweep.hpp"

namespace bench::sweep {
namespace {

/// A transfer of more only takes longer.
constexpr Index most_transferred = 30'000'000;

std::span<Value> ordinary(Index size) {
  static std::vector<Value> values(most_transferred, 1);
  return std::span{values}.first(static_cast<std::size_t>(size));
}

/// All of each row but its first element.
template <class T>
View<T, 2> window(View<T> values) {
  const View<T, 2> whole = Operands::matrix(values);
  return whole.size() == 1 ? whole : whole.subview({0, 1}, {whole.extent(0), whole.extent(1) - 1});
}

const Suite suite{[] {
  add("allocate", [](const Operands& o) { keep(suri::Buffer<Value>{o.stream, o.size}); });
  add("fill", [](const Operands& o) { suri::fill(o.stream, o.out, 3); });
  add("fill_window", [](const Operands& o) { suri::fill(o.stream, window(o.out), 3); });
  add("copy", [](const Operands& o) { suri::copy(o.stream, o.in, o.out); });
  add("copy_window", [](const Operands& o) { suri::copy(o.stream, window(o.in), window(o.out)); });
  add("copy_transposed", [](const Operands& o) {
    suri::copy(o.stream, Operands::matrix<suri::ColumnMajor>(o.in), Operands::matrix(o.out));
  });
  add("copy_backwards", [](const Operands& o) { suri::copy(o.stream, o.in.stepped(-1), o.out); });
  add("upload", [](const Operands& o) { suri::copy(o.stream, ordinary(o.size), o.out); }, most_transferred);
  add("download", [](const Operands& o) { suri::copy(o.stream, o.in, ordinary(o.size)); }, most_transferred);
}};

}  // namespace
}  // namespace bench::sweep
