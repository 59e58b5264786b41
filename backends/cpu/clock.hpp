#pragma once

#include <chrono>

namespace suri::cpu {

using Clock = std::chrono::steady_clock;
using Duration = Clock::duration;
using Time = Clock::time_point;

}  // namespace suri::cpu
