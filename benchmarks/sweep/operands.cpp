#include "sweep/operands.hpp"

#include <suri/kernel/random.hpp>

namespace bench::sweep {

struct MakeInput {
  SURI_FN void operator()(Index i, View<Value> in, View<int> places, View<int> offsets) const {
    suri::Philox random{1, static_cast<std::uint64_t>(i)};
    in[i] = random();
    places[i] = static_cast<int>(random() % cell_count);
    if (i < offsets.size())
      offsets[i] =
          static_cast<int>(suri::max(Index{0}, i * mean_row_length - Index{random()} % mean_row_length));
  }
};

OperandStore::OperandStore(Index most)
    : in_{stream_, most},
      out_{stream_, most},
      second_out_{stream_, most},
      places_{stream_, most},
      offsets_{stream_, most / mean_row_length + 1},
      cells_{stream_, cell_count + 1},
      result_{stream_, 1} {
  suri::for_each(stream_, most, MakeInput{}, in_, places_, offsets_);
  for (auto* const output : {&out_, &second_out_, &cells_}) suri::fill(stream_, *output, 0);
  stream_.synchronize();
}

Operands OperandStore::first(Index size) {
  return {.stream = stream_,
          .size = size,
          .in = in_.subview(0, size),
          .out = out_.subview(0, size),
          .second_out = second_out_.subview(0, size),
          .places = places_.subview(0, size),
          .offsets = offsets_.subview(0, size / mean_row_length + 1),
          .cells = cells_,
          .result = result_};
}

}  // namespace bench::sweep
