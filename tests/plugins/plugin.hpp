#pragma once

#include <memory>
#include <suri/suri.hpp>

/// Memory of one plugin, for use by another.
struct Memory {
  std::shared_ptr<void> owner;
  suri::View<int> view;
};

/// Each call uses the plugin's backend, and is done on return.
struct TestPlugin {
  const char* backend;
  bool is_gpu;
  int (*device_count)();
  /// The backend of the stream that an inline function keeps.
  const char* (*backend_of_static_stream)();
  /// The first backend to call this, as a static outside the backend's namespace keeps it.
  const char* (*backend_of_first_caller)();
  Memory (*allocate)(suri::MemoryKind kind, suri::Index size);
  void (*copy)(suri::View<const int> from, suri::View<int> to);
  void (*fill)(suri::View<int> values, int value);
  void (*set_to_index)(suri::View<int> values);
  /// Sorts, and returns the sum.
  suri::Index (*sort_and_sum)(suri::View<int> values);
  /// 0, 1, 2, ... from a kernel on the CPU backend.
  Memory (*indices_on_cpu)(suri::Index size);
};

extern "C" const TestPlugin* get_test_plugin();
