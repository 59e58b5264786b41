// Functions that kernels call, defined in filters.cpp, and a table that every file reads.
#pragma once

#include <suri/suri.hpp>

constexpr int row_size = 1000;
SURI_CONSTANT int binomial[5] = {1, 4, 6, 4, 1};

/// The weighted sum around `x`, on a periodic row.
SURI_FN int smooth(suri::View<const int> row, suri::Index x);

/// Reverses a row in place, through shared memory.
SURI_FN void reverse(suri::Block<>& block, suri::View<int> row);
