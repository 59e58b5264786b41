// A buffer or view as a DLPack tensor.
#pragma once

#include <suri/memory/buffer.hpp>
#include <suri/memory/dlpack/streams.hpp>
#include <suri/memory/dlpack/types.hpp>

namespace suri {
namespace detail {

template <class Memory>
concept Exportable = HasView<Memory> && DlpackElement<typename ViewOf<Memory>::Element>;

/// A tensor with all that it points to. Its deleter deletes this.
template <class Managed>
struct ExportedTensor {
  ExportedTensor(const StreamHandle& stream, const ViewHeader& view, const StreamHandle& consumer)
      : memory{stream, view, consumer} {
    managed.manager_ctx = this;
    managed.deleter = [](Managed* self) { delete static_cast<ExportedTensor*>(self->manager_ctx); };
    managed.dl_tensor.shape = shape;
    managed.dl_tensor.strides = strides;
    if constexpr (Same<Managed, DLManagedTensorVersioned>) {
      managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
      if (view.writes == 0) managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
    }
  }

  ExportedMemory memory;
  Managed managed{};  // NOLINT(*-enum-default-initialization)
  std::int64_t shape[max_view_rank]{};
  std::int64_t strides[max_view_rank]{};
};

inline DLDevice device_of_memory(const DlpackPlatform& platform, MemoryKind kind, int device) noexcept {
  const DLDeviceType type = kind == MemoryKind::pinned    ? platform.pinned
                            : kind == MemoryKind::managed ? platform.managed
                                                          : platform.device;
  return {type, type == platform.device ? device : 0};
}

}  // namespace detail

/// The device that `to_dlpack` would name, for Python's `__dlpack_device__`.
template <RuntimeApi TApi, detail::HasView Memory>
DLDevice dlpack_device(const StreamBase<TApi>& stream, Memory&& memory) {
  const auto view = memory.view();
  detail::require_exportable(detail::Access::handle(stream), detail::Access::handle(view));
  if constexpr (TApi::is_gpu) {
    return detail::device_of_memory(gpu::dlpack_platform, view.kind(), stream.device().get());
  } else {
    return {kDLCPU, 0};
  }
}

/// A tensor that shares the memory of a buffer, of an imported tensor or of a view of one, and keeps it until
/// its deleter is called. The consumer's stream follows the work so far on `stream`. Const elements give a
/// read-only tensor.
template <DlpackManaged Managed = DLManagedTensorVersioned, RuntimeApi TApi, detail::Exportable Memory>
[[nodiscard]] Managed* to_dlpack(const StreamBase<TApi>& stream, Memory&& memory, DlpackStream consumer = {},
                                 Site site = Site::here()) {
  using detail::Access;
  using Source = detail::ViewOf<Memory>;
  const Source view = memory.view();
  if (detail::Same<Managed, DLManagedTensor> && std::is_const_v<typename Source::Element>) {
    detail::fail(
        ErrorKind::invalid_argument,
        "a DLManagedTensor cannot be read-only; export const elements as a DLManagedTensorVersioned");
  }
  const DLDevice device = suri::dlpack_device(stream, view);
  const StreamRef<TApi> reader = detail::consumer_stream(stream, consumer);
  suri::declare_use(stream, view, site);
  // A consumer that names no stream may read pinned or managed memory on the host, as NumPy does.
  const bool is_on_host = view.kind() == MemoryKind::pinned || view.kind() == MemoryKind::managed;
  detail::hand_over(stream, reader, !TApi::is_gpu || (is_on_host && !consumer), site);

  auto* exported = new detail::ExportedTensor<Managed>{Access::handle(stream), Access::handle(view),
                                                       Access::handle(reader)};
  DLTensor& tensor = exported->managed.dl_tensor;
  tensor.data = view.empty() ? nullptr : const_cast<typename Source::value_type*>(view.data());
  tensor.device = device;
  tensor.ndim = Source::rank;
  tensor.dtype = dlpack_type<typename Source::value_type>;
  for (int d = 0; d < Source::rank; ++d) {
    tensor.shape[d] = view.extent(d);
    tensor.strides[d] = view.stride(d);
  }
  return &exported->managed;
}

}  // namespace suri
