// What the host knows of a plugin. It names no backend.
#pragma once

#include <cstdint>
#include <span>

struct Plugin {
  const char* backend;
  int (*device_count)();
  std::int64_t (*sum_of_squares)(std::span<const int> values);
};

extern "C" const Plugin* get_plugin();
