// Compiled to assembly, in which the tests look for atomics that fail on pinned or managed memory.
#include <suri/kernel/atomic.hpp>

template <class T, suri::Scope S>
__device__ void update(T& cell, T value) {
  const suri::AtomicRef<T, S> atomic{cell};
  atomic.fetch_add(value);
  atomic.fetch_min(value);
  atomic.fetch_max(value);
  if constexpr (std::is_integral_v<T>) atomic &= value, atomic |= value, atomic ^= value;
}

template <class T>
__global__ void update_in_each_scope(T* cells, T value) {
  update<T, suri::Scope::block>(cells[0], value);
  update<T, suri::Scope::device>(cells[1], value);
  update<T, suri::Scope::system>(cells[2], value);
}

template __global__ void update_in_each_scope(short*, short);
template __global__ void update_in_each_scope(int*, int);
template __global__ void update_in_each_scope(unsigned long*, unsigned long);
template __global__ void update_in_each_scope(float*, float);
template __global__ void update_in_each_scope(double*, double);
