// Compiled once for each backend.
#include "plugin.hpp"

#include <suri/algorithm/sort.hpp>

// These two have one name in all plugins, with no namespace to tell them apart.
struct SetToIndex {
  SURI_FN void operator()(suri::Index i, suri::View<int> values) const { values[i] = static_cast<int>(i); }
};

inline const char*& first_caller() {
  static const char* name = nullptr;
  return name;
}

namespace SURI_BACKEND_NAMESPACE {

inline suri::Stream<>& static_stream() {
  static suri::Stream<> stream;
  return stream;
}

inline const char* backend_of_static_stream() {
  static_stream().synchronize();
  return suri::DefaultApi::name;
}

const char* backend_of_first_caller() {
  if (first_caller() == nullptr) first_caller() = suri::DefaultApi::name;
  return first_caller();
}

template <class Buffer>
Memory share(Buffer buffer) {
  const auto owner = std::make_shared<Buffer>(std::move(buffer));
  return {owner, *owner};
}

Memory allocate(suri::MemoryKind kind, suri::Index size) {
  if (kind == suri::MemoryKind::pinned) return share(suri::HostBuffer<int>{size});
  if (kind == suri::MemoryKind::managed) return share(suri::ManagedBuffer<int>{size});
  return share(suri::Buffer<int>{static_stream(), size});
}

void copy(suri::View<const int> from, suri::View<int> to) {
  suri::copy(static_stream(), from, to);
  static_stream().synchronize();
}

void fill(suri::View<int> values, int value) {
  suri::fill(static_stream(), values, value);
  static_stream().synchronize();
}

void set_to_index(suri::View<int> values) {
  suri::for_each(static_stream(), values.size(), SetToIndex{}, values);
  static_stream().synchronize();
}

suri::Index sort_and_sum(suri::View<int> values) {
  suri::sort(static_stream(), values);
  return suri::reduce(static_stream(), values, 0).get();
}

Memory indices_on_cpu(suri::Index size) {
  const suri::Stream<suri::CpuApi> stream;
  suri::Buffer<int, 1, suri::CpuApi> values{stream, size};
  suri::for_each(stream, size, SetToIndex{}, values);
  stream.synchronize();
  return share(std::move(values));
}

const TestPlugin* plugin() {
  static const TestPlugin calls{suri::DefaultApi::name,
                                suri::DefaultApi::is_gpu,
                                &suri::Device<>::count,
                                backend_of_static_stream,
                                backend_of_first_caller,
                                allocate,
                                copy,
                                fill,
                                set_to_index,
                                sort_and_sum,
                                indices_on_cpu};
  return &calls;
}

}  // namespace SURI_BACKEND_NAMESPACE

const TestPlugin* get_test_plugin() { return SURI_BACKEND_NAMESPACE::plugin(); }
