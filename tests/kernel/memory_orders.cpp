// A kernel for each atomic operation, order and scope. check_memory_orders.py reads their code.
#include <suri/kernel/atomic.hpp>

#define KERNEL(operation, order, scope, ...)                                                         \
  extern "C" __global__ void operation##__##order##__##scope(int* cell, [[maybe_unused]] int* out) { \
    [[maybe_unused]] const suri::AtomicRef<int, suri::Scope::scope> atomic{*cell};                   \
    __VA_ARGS__;                                                                                     \
  }
#define OPERATIONS(order, scope)                                                  \
  KERNEL(load, order, scope, *out = atomic.load(suri::order))                     \
  KERNEL(store, order, scope, atomic.store(1, suri::order))                       \
  KERNEL(add, order, scope, *out = atomic.fetch_add(1, suri::order))              \
  KERNEL(cas, order, scope, atomic.compare_exchange_strong(*out, 1, suri::order)) \
  KERNEL(fence, order, scope, suri::fence<suri::Scope::scope>(suri::order))
#define SCOPES(order) OPERATIONS(order, block) OPERATIONS(order, device) OPERATIONS(order, system)

SCOPES(relaxed)
SCOPES(acquire)
SCOPES(release)
SCOPES(acq_rel)
SCOPES(seq_cst)

extern "C" __global__ void count_in_global(int* counter) {
  suri::AtomicRef{*counter}.fetch_add(1, suri::relaxed);
}

extern "C" __global__ void count_in_shared(int* bins) {
  __shared__ int counters[32];
  counters[threadIdx.x] = 0;
  __syncthreads();
  suri::BlockAtomicRef<int>{counters[bins[threadIdx.x]]}.fetch_add(1, suri::relaxed);
  __syncthreads();
  bins[threadIdx.x] = counters[threadIdx.x];
}
