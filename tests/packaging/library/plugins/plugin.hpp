#pragma once

#include <cstddef>
#include <cstdint>

struct Plugin {
  std::int64_t (*sum_below)(std::int64_t count);
  void* (*allocate)();
  void (*free)(void* buffer);
  std::size_t (*live_bytes)();
};
