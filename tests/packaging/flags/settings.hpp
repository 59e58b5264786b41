#pragma once

#include <string>

#define QUOTE(...) #__VA_ARGS__
#define VALUE_OF(macro) #macro "=" QUOTE(macro) "\n"

/// What the flags did to the file that includes this.
static std::string settings_here() {
  int threads = 0;
#pragma omp parallel num_threads(3) reduction(+ : threads)
  threads += 1;
  return VALUE_OF(FROM_FLAGS) VALUE_OF(FROM_CONFIGURATION) VALUE_OF(FROM_OPTIONS) VALUE_OF(FROM_DEFINITIONS)
             VALUE_OF(NDEBUG) VALUE_OF(__OPTIMIZE_SIZE__) VALUE_OF(__CHAR_UNSIGNED__) VALUE_OF(__SSE4_2__)
                 VALUE_OF(__STRICT_ANSI__) "after C++20=" +
         std::to_string(static_cast<int>(__cplusplus > 202002L)) + "\nthreads=" + std::to_string(threads) +
         "\n";
}

std::string settings_of_kernel_file();
