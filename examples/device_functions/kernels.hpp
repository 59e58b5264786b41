#pragma once

#include <suri/suri.hpp>

void smooth_and_reverse(suri::StreamRef<> stream, suri::View<const int, 2> in, suri::View<int, 2> out);
