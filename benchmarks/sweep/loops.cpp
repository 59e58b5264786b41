#include "sweep/sweep.hpp"

namespace bench::sweep {

struct Increment {
  SURI_FN Value operator()(Value value) const { return value + 1; }
};

struct OnArguments {
  template <class In, class Out>
  SURI_FN void operator()(Index i, In in, Out out) const {
    out[i] = in[i] + 1;
  }
  template <class In, class Out>
  SURI_FN void operator()(Index y, Index x, In in, Out out) const {
    out(y, x) = in(y, x) + 1;
  }
};

struct OnCaptures {
  SURI_FN void operator()(Index i) const { out[i] = in[i] + 1; }

  View<const Value> in;
  View<Value> out;
};

struct FivePoints {
  SURI_FN void operator()(Index y, Index x, View<const Value, 2> in, View<Value, 2> out) const {
    out(y, x) = in(y - 1, x) + in(y + 1, x) + in(y, x - 1) + in(y, x + 1) - 4 * in(y, x);
  }
};

struct InBlocks {
  static constexpr int tile = 1024;

  SURI_FN void operator()(suri::Block<>& block, View<const Value> in, View<Value> out) const {
    const Index first = block.index() * tile;
    const auto count = static_cast<int>(suri::min(Index{tile}, in.size() - first));
    block.each(count, [&](int i) { out[first + i] = in[first + i] + 1; });
  }
};

namespace {

template <class Layout>
void on_matrix(const Operands& o) {
  const auto in = Operands::matrix<Layout>(o.in);
  suri::for_each(o.stream, in.extents(), OnArguments{}, in, Operands::matrix<Layout>(o.out));
}

const Suite suite{[] {
  add("for_each", [](const Operands& o) { suri::for_each(o.stream, o.size, OnArguments{}, o.in, o.out); });
  add("for_each_captures",
      [](const Operands& o) { suri::for_each(o.stream, o.size, OnCaptures{o.in, o.out}); });
  add("for_each_pointers",
      [](const Operands& o) { suri::for_each(o.stream, o.size, OnArguments{}, o.in.data(), o.out.data()); });
  add("for_each_row_major", on_matrix<suri::RowMajor>);
  add("for_each_column_major", on_matrix<suri::ColumnMajor>);
  add("for_each_strided", [](const Operands& o) {
    const View<const Value, 2, suri::Strided> in = Operands::matrix<suri::ColumnMajor>(o.in);
    const View<Value, 2, suri::Strided> out = Operands::matrix<suri::ColumnMajor>(o.out);
    suri::for_each(o.stream, in.extents(), OnArguments{}, in, out);
  });
  add("for_each_stencil", [](const Operands& o) {
    // Fewer elements have no interior. The buffers go on past the views.
    const Index size = suri::max(o.size, Index{9});
    const auto in = Operands::matrix(View{o.in.data(), size});
    suri::for_each(o.stream, suri::interior(in.extents()), FivePoints{}, in,
                   Operands::matrix(View{o.out.data(), size}));
  });
  add("fill_and_count_in", [](const Operands& o) {
    suri::fill(o.stream, o.result, o.size);
    suri::for_each(o.stream, suri::count_in(o.result), OnArguments{}, o.in, o.out);
  });
  add("launch", [](const Operands& o) {
    suri::launch(o.stream, suri::Grid{suri::divide_up(o.size, Index{InBlocks::tile})}, InBlocks{}, o.in,
                 o.out);
  });
  add("transform", [](const Operands& o) { suri::transform(o.stream, o.in, o.out, Increment{}); });
  add("transform_transposed", [](const Operands& o) {
    suri::transform(o.stream, Operands::matrix<suri::ColumnMajor>(o.in), Operands::matrix(o.out),
                    Increment{});
  });
}};

}  // namespace
}  // namespace bench::sweep
