// Loads plugins into one process, as a framework would, and runs each that has a device.
// usage: plugin_host libplugin_cpu.so libplugin_cuda.so ...
#include <dlfcn.h>

#include <cstdio>
#include <exception>
#include <numeric>
#include <vector>

#include "plugin.hpp"

namespace {

/// Null if the plugin does not load, as when its vendor's runtime is not installed.
const Plugin* load(const char* path) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "get_plugin") : nullptr;
  if (entry != nullptr) return reinterpret_cast<decltype(&get_plugin)>(entry)();
  std::printf("%s does not load: %s\n", path, dlerror());
  return nullptr;
}

}  // namespace

int main(int count, char** arguments) try {
  std::vector<const Plugin*> plugins;
  for (const char* path : std::span{arguments + 1, arguments + count}) {
    if (const Plugin* plugin = load(path)) plugins.push_back(plugin);
  }

  constexpr std::int64_t size = 100'000;
  std::vector<int> values(size);
  std::iota(values.begin(), values.end(), 1);
  int right = 0;
  int wrong = 0;
  for (const Plugin* plugin : plugins) {
    if (plugin->device_count() == 0) {
      std::printf("%s: no device\n", plugin->backend);
      continue;
    }
    const bool is_right = plugin->sum_of_squares(values) == size * (size + 1) * (2 * size + 1) / 6;
    std::printf("%s: %s\n", plugin->backend, is_right ? "right" : "WRONG");
    ++(is_right ? right : wrong);
  }
  if (right + wrong == 0) std::puts("No plugin ran. Name the paths of some.");
  return right > 0 && wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "plugin_host: %s\n", error.what());
  return 1;
}
