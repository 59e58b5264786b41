#include "filters.hpp"

SURI_FN int smooth(suri::View<const int> row, suri::Index x) {
  int sum = 0;
  for (int k = 0; k < 5; ++k) sum += binomial[k] * row[(x + k - 2 + row_size) % row_size];
  return sum;
}

SURI_FN void reverse(suri::Block<>& block, suri::View<int> row) {
  block.shared<int[row_size]>([&](int* copy) {
    block.each(row_size, [&](int x) { copy[x] = row[x]; });
    block.each(row_size, [&](int x) { row[x] = copy[row_size - 1 - x]; });
  });
}
