// Device memory by CUDA's virtual memory calls. cudaFree waits for every stream of the device, and stalls
// all other threads' calls meanwhile. Unmapping waits for nothing.
#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

#include "backends/cuda/driver_entry.hpp"

namespace suri {
namespace {

bool has_attribute(CUdevice_attribute attribute, int device) noexcept {
  int value = 0;
  return cuda_driver::DeviceGetAttribute(&value, attribute, device) == cudaSuccess && value != 0;
}

/// The devices that every allocation is mapped into. Empty if memory must come from cudaMalloc, which is the
/// only kind that cudaMemcpyAsync can copy between devices that are not peers.
const std::vector<CUmemAccessDesc>& mapping_devices() {
  static const auto& devices = *new std::vector<CUmemAccessDesc>{[] {
    std::vector<CUmemAccessDesc> all;
    const char* setting = std::getenv("SURI_CUDA_MALLOC");
    int count = 0;
    if ((setting != nullptr && std::string_view{setting} == "1") || cudaGetDeviceCount(&count) != cudaSuccess)
      return all;
    for (int device = 0; device < count; ++device) {
      bool can_map = has_attribute(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, device);
      for (int peer = 0, is_peer = 0; peer < count && can_map; ++peer)
        can_map = peer == device ||
                  (cudaDeviceCanAccessPeer(&is_peer, device, peer) == cudaSuccess && is_peer != 0);
      if (!can_map) return decltype(all){};
      CUmemAccessDesc& access = all.emplace_back();
      access.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
      access.location.id = device;
      access.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    }
    return all;
  }()};
  return devices;
}

struct Mappings {
  std::mutex mutex;
  std::map<void*, std::size_t> bytes;
};

Mappings& mappings() {
  static Mappings& never_destroyed = *new Mappings;
  return never_destroyed;
}

cudaError_t map_new_memory(CUdeviceptr address, std::size_t bytes, const CUmemAllocationProp& properties) {
  CUmemGenericAllocationHandle memory{};
  SURI_TRY(cuda_driver::MemCreate.in_context(&memory, bytes, &properties, 0ULL));
  const cudaError_t mapped = cuda_driver::MemMap.in_context(address, bytes, std::size_t{0}, memory, 0ULL);
  // The mapping holds its own reference, so cuMemUnmap frees the memory.
  static_cast<void>(cuda_driver::MemRelease.in_context(memory));
  SURI_TRY(mapped);
  const cudaError_t status = cuda_driver::MemSetAccess.in_context(address, bytes, mapping_devices().data(),
                                                                  mapping_devices().size());
  if (status != cudaSuccess) static_cast<void>(cuda_driver::MemUnmap.in_context(address, bytes));
  return status;
}

}  // namespace

bool CudaVendor::deallocate_waits(MemoryKind kind) noexcept {
  return kind != MemoryKind::device || mapping_devices().empty();
}

cudaError_t CudaVendor::allocate_on_device(void** pointer, std::size_t bytes) noexcept {
  if (mapping_devices().empty()) return cudaMalloc(pointer, bytes);
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  SURI_TRY(cudaGetDevice(&properties.location.id));
  properties.allocFlags.gpuDirectRDMACapable =
      has_attribute(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED, properties.location.id) ? 1
                                                                                                         : 0;
  std::size_t granule = 0;
  SURI_TRY(cuda_driver::MemGetAllocationGranularity.in_context(&granule, &properties,
                                                               CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  bytes = (bytes + granule - 1) / granule * granule;
  CUdeviceptr address = 0;
  if (const cudaError_t status =
          cuda_driver::MemAddressReserve.in_context(&address, bytes, std::size_t{0}, CUdeviceptr{0}, 0ULL);
      status != cudaSuccess) {
    // More than the address space holds.
    return status == cudaErrorInvalidValue && bytes > 0 ? cudaErrorMemoryAllocation : status;
  }
  if (const cudaError_t status = map_new_memory(address, bytes, properties); status != cudaSuccess) {
    static_cast<void>(cuda_driver::MemAddressFree.in_context(address, bytes));
    // The driver caches memory of destroyed streams, and only cudaMalloc makes it release that.
    return status == cudaErrorMemoryAllocation ? cudaMalloc(pointer, bytes) : status;
  }
  *pointer = reinterpret_cast<void*>(address);  // NOLINT(*-int-to-ptr)
  const std::scoped_lock lock{mappings().mutex};
  mappings().bytes[*pointer] = bytes;
  return cudaSuccess;
}

cudaError_t CudaVendor::deallocate_on_device(void* pointer) noexcept {
  std::unique_lock lock{mappings().mutex};
  const auto mapping = mappings().bytes.extract(pointer);
  lock.unlock();
  if (!mapping) return cudaFree(pointer);
  SURI_TRY(cuda_driver::MemUnmap.in_context(reinterpret_cast<CUdeviceptr>(pointer), mapping.mapped()));
  return cuda_driver::MemAddressFree.in_context(reinterpret_cast<CUdeviceptr>(pointer), mapping.mapped());
}

}  // namespace suri
