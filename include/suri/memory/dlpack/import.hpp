// A DLPack tensor as the owner of a view.
#pragma once

#include <bit>
#include <cstdio>
#include <suri/memory/dlpack/streams.hpp>
#include <suri/memory/dlpack/types.hpp>
#include <suri/memory/view.hpp>

namespace suri {
namespace detail {

/// Such as "float32", or "int8x4" with lanes.
struct DlpackTypeName {
  explicit DlpackTypeName(DLDataType type) noexcept {
    constexpr const char* names[] = {"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
    const int length =
        type.code <= kDLBool
            ? std::snprintf(text, sizeof text, "%s%d", names[type.code], type.bits)
            : std::snprintf(text, sizeof text, "type code %d of %d bits", type.code, type.bits);
    if (type.lanes != 1)
      std::snprintf(text + length, sizeof text - static_cast<std::size_t>(length), "x%d", type.lanes);
  }

  char text[40];
};

template <class Managed>
void call_deleter(void* tensor) {
  auto* managed = static_cast<Managed*>(tensor);
  if (managed->deleter != nullptr) managed->deleter(managed);
}

/// Throws unless the tensor's fields can be read, and its elements written if `writes`.
inline void require_access(const DLManagedTensorVersioned& managed, bool writes) {
  if (managed.version.major != DLPACK_MAJOR_VERSION) {
    detail::fail(ErrorKind::unsupported, "the tensor is of DLPack version %u.%u, but suri reads version %d",
                 managed.version.major, managed.version.minor, DLPACK_MAJOR_VERSION);
  }
  if (writes && (managed.flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0)
    detail::fail(ErrorKind::invalid_argument, "the tensor is read-only, and can only have const elements");
}

/// The legacy struct has no version and no flags.
inline void require_access(const DLManagedTensor& /*managed*/, bool /*writes*/) {}

template <class T>
void require_type_and_rank(const DLTensor& tensor, int rank) {
  if (!suri::dlpack_holds<T>(tensor)) {
    detail::fail(ErrorKind::invalid_argument, "the tensor has elements of type %s, not %s",
                 DlpackTypeName{tensor.dtype}.text, DlpackTypeName{dlpack_type<std::remove_const_t<T>>}.text);
  }
  if (tensor.ndim != rank)
    detail::fail(ErrorKind::invalid_argument, "the tensor has rank %d, not %d", tensor.ndim, rank);
  if (rank > 0 && tensor.shape == nullptr)
    detail::fail(ErrorKind::invalid_argument, "the tensor has a null shape");
}

/// What the tensor's memory is to kernels on that GPU, or `ordinary` if they cannot use it. `found` is what
/// the runtime says of its address.
inline MemoryKind kind_on_gpu(const DlpackPlatform& platform, DLDevice claimed, MemoryKind found,
                              int device) noexcept {
  const DLDeviceType type = claimed.device_type;
  if (type == platform.device) {
    if (found == MemoryKind::managed || found == MemoryKind::pinned) return found;
    return claimed.device_id == device ? MemoryKind::device : MemoryKind::ordinary;
  }
  if (type == platform.pinned) return MemoryKind::pinned;
  if (type == platform.managed) return MemoryKind::managed;
  // PyTorch calls its pinned tensors the CPU's.
  return type == kDLCPU && found != MemoryKind::device ? found : MemoryKind::ordinary;
}

/// Throws unless the stream's kernels can use the tensor's memory.
template <class TApi>
MemoryKind kind_of_tensor(const StreamBase<TApi>& stream, DLDevice claimed,
                          [[maybe_unused]] const void* data) {
  const int device = stream.device().get();
  MemoryKind kind = MemoryKind::ordinary;
  if constexpr (TApi::is_gpu) {
    const DeviceScope scope{*Access::handle(stream).runtime, device};
    MemoryLocation found{MemoryKind::ordinary, 0};
    if (data != nullptr) SURI_CHECK(TApi::locate(&found, data));
    kind = detail::kind_on_gpu(gpu::dlpack_platform, claimed, found.kind, device);
  } else if (detail::is_reached_by_host(claimed.device_type)) {
    // As in the CPU's HostBuffer, both the host and kernels may use it, and copies are in stream order.
    kind = MemoryKind::pinned;
  }
  if (kind == MemoryKind::ordinary) {
    detail::fail(ErrorKind::invalid_argument,
                 "the tensor is on %s device %d (DLPack device type %d), but the stream is on %s device %d",
                 detail::dlpack_device_name(claimed.device_type), claimed.device_id,
                 static_cast<int>(claimed.device_type), TApi::name, device);
  }
  return kind;
}

/// CuPy 14 divides a negative stride in bytes as if it were unsigned. No true stride is that large.
inline Index signed_stride(std::int64_t stride, std::size_t element_bytes) noexcept {
  std::uint64_t bytes = 0;
  if (__builtin_mul_overflow(stride, element_bytes, &bytes) || !std::has_single_bit(element_bytes))
    return stride;
  return static_cast<Index>(bytes) / static_cast<Index>(element_bytes);
}

template <class T, int Rank, class TApi>
View<T, Rank, Strided> view_of_tensor(const StreamBase<TApi>& stream, const DLTensor& tensor) {
  void* first = tensor.data != nullptr ? static_cast<std::byte*>(tensor.data) + tensor.byte_offset : nullptr;
  const MemoryKind kind = detail::kind_of_tensor(stream, tensor.device, first);
  Extents<Rank> extents;
  Extents<Rank> strides;
  const bool has_strides = tensor.ndim > 0 && tensor.strides != nullptr;
  for (int d = 0; d < Rank; ++d) {
    extents[d] = tensor.ndim > 0 ? tensor.shape[d] : 1;
    strides[d] = has_strides ? detail::signed_stride(tensor.strides[d], sizeof(T)) : 0;
  }
  if (!has_strides) return View<T, Rank>{static_cast<T*>(first), extents, kind};
  return {static_cast<T*>(first), extents, strides, kind};
}

}  // namespace detail

/// Owns a tensor of another library. Like a buffer, it may be dropped while work on it is pending: the
/// tensor's deleter is called once that work is done.
template <class T, int Rank = 1, ViewLayout TLayout = Strided>
class ImportedTensor {
 public:
  using Element = T;
  using value_type = std::remove_const_t<T>;
  using Layout = TLayout;
  static constexpr int rank = Rank;

  explicit ImportedTensor(NoInit /*empty*/) noexcept {}
  ImportedTensor(ImportedTensor&& other) noexcept : view_{detail::take(other.view_)} {}
  ImportedTensor& operator=(ImportedTensor&& other) noexcept {
    const View<T, Rank, Layout> taken = detail::take(other.view_);
    detail::Allocation* dropped = record();
    view_ = taken;
    detail::drop_import(dropped);
    return *this;
  }
  ~ImportedTensor() { detail::drop_import(record()); }

  [[nodiscard]] T* data() noexcept { return view_.data(); }
  [[nodiscard]] const T* data() const noexcept { return view_.data(); }
  [[nodiscard]] Index size() const noexcept { return view_.size(); }
  [[nodiscard]] bool empty() const noexcept { return view_.empty(); }
  [[nodiscard]] Extents<Rank> extents() const noexcept { return view_.extents(); }
  [[nodiscard]] Index extent(int dimension) const noexcept { return view_.extent(dimension); }

  [[nodiscard]] View<T, Rank, Layout> view() { return checked_view(); }
  [[nodiscard]] View<const T, Rank, Layout> view() const { return checked_view(); }

  template <class U, class ToLayout>
    requires std::is_convertible_v<View<T, Rank, Layout>, View<U, Rank, ToLayout>>
  operator View<U, Rank, ToLayout>() & {  // NOLINT(*-explicit-*)
    return view();
  }
  template <class ToLayout>
    requires std::is_convertible_v<View<T, Rank, Layout>, View<const T, Rank, ToLayout>>
  operator View<const T, Rank, ToLayout>() const& {  // NOLINT(*-explicit-*)
    return view();
  }

  /// False after a move, or with no_init.
  explicit operator bool() const noexcept { return record() != nullptr; }

 private:
  friend detail::Access;

  ImportedTensor(const detail::StreamHandle& stream, const View<T, Rank, Layout>& unowned,
                 detail::ForeignDeleter deleter)
      : view_{detail::Access::make<View<T, Rank, Layout>>(
            detail::import_memory(stream, detail::Access::handle(unowned), deleter), unowned.data(),
            unowned.extents(), unowned.strides())} {}

  [[nodiscard]] detail::Allocation* record() const noexcept {
    return detail::Access::handle(view_).allocation;
  }

  [[nodiscard]] View<T, Rank, Layout> checked_view() const {
    if (!*this) detail::fail(ErrorKind::invalid_state, "the imported tensor holds nothing or was moved from");
    return view_;
  }

  View<T, Rank, Layout> view_;
};

/// Takes over a tensor that the stream's kernels can use. It does so even when it throws, and has then called
/// the deleter. A tensor of rank 0 gives one element of rank 1.
template <DlpackElement T, int Rank = 1, ViewLayout Layout = Strided, RuntimeApi TApi, DlpackManaged Managed>
  requires(Rank >= 0)
[[nodiscard]] ImportedTensor<T, (Rank > 0 ? Rank : 1), Layout> from_dlpack(const StreamBase<TApi>& stream,
                                                                           Managed* tensor) {
  constexpr int view_rank = Rank > 0 ? Rank : 1;
  if (tensor == nullptr) detail::fail(ErrorKind::invalid_argument, "the tensor is a null pointer");
  try {
    detail::require_access(*tensor, !std::is_const_v<T>);
    detail::require_type_and_rank<T>(tensor->dl_tensor, Rank);
    const View<T, view_rank, Layout> view{detail::view_of_tensor<T, view_rank>(stream, tensor->dl_tensor)};
    return detail::Access::make<ImportedTensor<T, view_rank, Layout>>(
        detail::Access::handle(stream), view, detail::ForeignDeleter{detail::call_deleter<Managed>, tensor});
  } catch (...) {
    detail::call_deleter<Managed>(tensor);
    throw;
  }
}

/// Waits for the work on all imported tensors that have been dropped, and calls their deleters. Call it
/// before their producer shuts down.
inline void drain_dlpack_imports() { detail::drain_imports(); }

}  // namespace suri
