// What the small examples share: input that is the same on every run, and a verdict.
#pragma once

#include <cstdio>
#include <exception>
#include <suri/kernel/random.hpp>
#include <suri/suri.hpp>
#include <vector>

inline std::vector<float> random_floats(suri::Index count) {
  std::vector<float> values(count);
  suri::Philox random{2011};
  for (float& value : values) value = random.uniform();
  return values;
}

/// Runs an example that says whether its result matches a plain reference.
inline int run_example(const char* name, bool (*example)(suri::StreamRef<>)) try {
  const suri::Stream stream;
  const bool is_right = example(stream);
  std::printf("%s on %s: %s\n", name, stream.device().properties().name, is_right ? "right" : "WRONG");
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", name, error.what());
  return 1;
}
