#include <cstdio>

#include "settings.hpp"

int main() {
  const std::string expected = settings_here();
  const std::string found = settings_of_kernel_file();
  std::printf("A C++ file has:\n%s\nThe kernel file has:\n%s", expected.c_str(), found.c_str());
  return found == expected && found.ends_with("threads=3\n") ? 0 : 1;
}
