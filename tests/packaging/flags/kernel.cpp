#include <suri/kernel/for_each.hpp>

#include "settings.hpp"

std::string settings_of_kernel_file() { return settings_here(); }

// Never called: it gives the flags device code to meet, and the sanitizer a shift to check.
void shift(suri::StreamRef<> stream, suri::View<int> values, int bits) {
  suri::for_each(stream, 1 << bits, [] SURI_FN(suri::Index i, suri::View<int> v) { v[i] = 1; }, values);
}
