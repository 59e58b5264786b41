// suri-info lists the backends of this build of suri and their devices.
#include <dlfcn.h>

#include <filesystem>
#include <sstream>
#include <string>
#include <type_traits>

#include "print_backend.hpp"

namespace {

/// In a build folder the modules lie beside the program.
std::filesystem::path module_of(const std::string& backend) {
  const std::filesystem::path folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const std::string name = "suri-info-" + backend + ".so";
  return std::filesystem::exists(folder / name) ? folder / name : folder / SURI_INSTALLED_MODULES / name;
}

/// A missing vendor's runtime is no more a failure than a missing device.
bool print_gpu_backend(const std::string& backend) {
  const bool is_default = backend == SURI_DEFAULT_BACKEND;
  void* module = dlopen(module_of(backend).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module != nullptr ? dlsym(module, "suri_print_backend") : nullptr;
  if (entry != nullptr) return reinterpret_cast<decltype(&suri_print_backend)>(entry)(is_default);
  std::printf("%s%s: does not load\n  %s\n", backend.c_str(), is_default ? " (default)" : "", dlerror());
  return true;
}

}  // namespace

int main(int argc, char** /*argv*/) try {
  if (argc > 1) {
    std::fputs("usage: suri-info\nLists suri's backends and their devices.\n", stderr);
    return 2;
  }
  std::printf("suri %s%s\n", SURI_VERSION,
              std::is_same_v<suri::DefaultApi, suri::BackendApi> ? "" : ", checked");
  bool is_listed = true;
  std::istringstream gpu_backends{SURI_GPU_BACKENDS};
  for (std::string backend; gpu_backends >> backend;) is_listed &= print_gpu_backend(backend);
  is_listed &= print_backend<suri::CpuApi>(std::string{SURI_DEFAULT_BACKEND} == "cpu");
  return is_listed ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "suri-info: %s\n", error.what());
  return 1;
}
