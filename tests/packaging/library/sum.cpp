#include "sum_below.hpp"

suri::Index sum_on_default(suri::StreamRef<> stream, suri::Index count) { return sum_below(stream, count); }
