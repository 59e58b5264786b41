// Uses the three plugins. In a program that is linked to them, dlopen finds them already loaded.
#include <dlfcn.h>

#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "plugin.hpp"

namespace {

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error{otherwise};
}

void use_plugins(const std::vector<std::string>& names) {
  std::vector<void*> libraries;
  std::vector<const Plugin*> plugins;
  for (const std::string& name : names) {
    void* library = dlopen(("lib" + name + ".so").c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) throw std::runtime_error{dlerror()};
    libraries.push_back(library);
    plugins.push_back(static_cast<const Plugin*>(dlsym(library, name.c_str())));
    require(plugins.back() != nullptr, "a plugin has no entry");
    require(plugins.back()->sum_below(1000) == 499500, "a sum is wrong");
  }
  for (const Plugin* maker : plugins) {
    for (const Plugin* taker : plugins) {
      void* buffer = maker->allocate();
      require(maker->live_bytes() > 0, "a buffer is not counted");
      taker->free(buffer);
      require(maker->live_bytes() == 0 && taker->live_bytes() == 0, "bytes are left alive");
    }
  }
  for (void* library : libraries) require(dlclose(library) == 0, "dlclose failed");
}

}  // namespace

int main() try {
  use_plugins({"plugin_cpu", "plugin_a", "plugin_b"});
  // Now with suri's threads running, after a dlclose.
  use_plugins({"plugin_b", "plugin_a", "plugin_cpu"});
  std::puts("each library sums to 499500, and no bytes are alive");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
