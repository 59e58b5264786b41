#pragma once

#include <suri/memory/view.hpp>
#include <suri/stream.hpp>

namespace suri {
namespace detail {

struct Memory {
  ViewHeader header;
  void* data = nullptr;
};

struct MemoryRequest {
  const Index* extents;
  int rank;
  std::size_t element_bytes;
  std::size_t alignment;
  Site site;
  bool is_column_major = false;
};

/// Device memory that work enqueued on the stream from now on may use.
Memory allocate_on_stream(const StreamHandle& stream, const MemoryRequest& request);
/// Pinned or managed memory that is free at once.
Memory allocate_for_host(Runtime& runtime, MemoryKind kind, const MemoryRequest& request);
/// The memory is used again once the work that suri knows to use it is done.
void drop_memory(Allocation* allocation) noexcept;
/// For a caller that has seen the last access of all pending work, so the pool need not ask.
void forget_uses(const ViewHeader& view) noexcept;
void declare_use(const StreamHandle& stream, const ViewHeader& view, Site site);

struct Storage {
  Memory memory;
  Index capacity;
};

struct UntypedBuffer {
  const ViewHeader& view;
  Index capacity;
  MemoryKind kind;
  bool first_is_fastest;
  std::size_t alignment;
};

// Each gives the buffer's storage from now on, and has dropped the old if that is another. One that throws
// leaves the buffer as it was.
Storage resize(const StreamHandle& stream, const UntypedBuffer& buffer, const Index* extents,
               const void* value, Site site);
Storage reserve(const StreamHandle& stream, const UntypedBuffer& buffer, Index capacity, Site site);
Storage shrink_to_fit(const StreamHandle& stream, const UntypedBuffer& buffer, Site site);

/// A buffer's type names its layout, its traits struct, or both, in either order.
template <class T>
concept LayoutOrApi = ViewLayout<T> || RuntimeApi<T>;
template <class First>
using OtherDefault = std::conditional_t<ViewLayout<First>, DefaultApi, RowMajor>;
template <class First, class Second>
struct LayoutOf {
  static_assert(ViewLayout<First> != ViewLayout<Second>, "a buffer has one layout and one traits struct");
  using Type =
      std::conditional_t<ViewLayout<First>, First, std::conditional_t<ViewLayout<Second>, Second, RowMajor>>;
};
template <class First, class Second>
using LayoutAmong = typename LayoutOf<First, Second>::Type;
template <class First, class Second>
using ApiAmong = std::conditional_t<ViewLayout<First>, Second, First>;

}  // namespace detail

/// A type whose values stay valid when their bytes are copied to a device. Specialise it to admit
/// a type that is so without being trivially copyable.
template <class T>
inline constexpr bool is_device_copyable = std::is_trivially_copyable_v<T>;

template <class T>
concept DeviceCopyable = is_device_copyable<std::remove_cv_t<T>>;

/// What all buffers can do. The elements are dense and start with no value.
template <class T, int Rank, ViewLayout TLayout = RowMajor>
class BufferBase {
  static_assert(!detail::Same<TLayout, Strided>,
                "a buffer is dense, so it is not Strided; its view converts to that");
  static_assert(DeviceCopyable<T>,
                "a buffer's elements must be trivially copyable, or opt in with suri::is_device_copyable");

 public:
  using Element = T;
  using value_type = T;
  using Layout = TLayout;
  static constexpr int rank = Rank;

  [[nodiscard]] T* data() noexcept { return view_.data(); }
  [[nodiscard]] const T* data() const noexcept { return view_.data(); }
  [[nodiscard]] Index size() const noexcept { return view_.size(); }
  [[nodiscard]] bool empty() const noexcept { return view_.empty(); }
  /// How many elements its memory has room for.
  [[nodiscard]] Index capacity() const noexcept { return capacity_; }
  [[nodiscard]] Extents<Rank> extents() const noexcept { return view_.extents(); }
  [[nodiscard]] Index extent(int dimension) const noexcept { return view_.extent(dimension); }

  [[nodiscard]] View<T, Rank, Layout> view() { return checked_view(); }
  [[nodiscard]] View<const T, Rank, Layout> view() const { return checked_view(); }
  template <class U, class To>
    requires std::is_convertible_v<View<T, Rank, Layout>, View<U, Rank, To>>
  operator View<U, Rank, To>() & {  // NOLINT(*-explicit-*)
    return view();
  }
  template <class To>
    requires detail::always_converts<Layout, To, Rank>
  operator View<const T, Rank, To>() const& {  // NOLINT(*-explicit-*)
    return view();
  }

  [[nodiscard]] auto subview(Extents<Rank> offsets, Extents<Rank> extents) {
    return view().subview(offsets, extents);
  }
  [[nodiscard]] auto subview(Extents<Rank> offsets, Extents<Rank> extents) const {
    return view().subview(offsets, extents);
  }
  [[nodiscard]] auto subview(const Bounds<Rank>& bounds) { return view().subview(bounds); }
  [[nodiscard]] auto subview(const Bounds<Rank>& bounds) const { return view().subview(bounds); }

  /// False after a move, or with no_init. A buffer of no elements is true.
  explicit operator bool() const noexcept { return view_.kind() != MemoryKind::unknown; }

 protected:
  BufferBase() = default;
  BufferBase(const detail::Memory& memory, const Extents<Rank>& extents) noexcept {
    hold({memory, extents.product()}, extents);
  }
  BufferBase(BufferBase&& other) noexcept
      : view_{detail::take(other.view_)}, capacity_{detail::take(other.capacity_)} {}
  BufferBase& operator=(BufferBase&& other) noexcept {
    const View<T, Rank, Layout> taken = detail::take(other.view_);
    drop();
    view_ = taken;
    capacity_ = detail::take(other.capacity_);
    return *this;
  }
  ~BufferBase() { drop(); }

  static detail::MemoryRequest request(const Extents<Rank>& extents, Site site) noexcept {
    return {&extents[0], Rank, sizeof(T), alignof(T), site, detail::is_column_major<Layout>};
  }

  void hold(const detail::Storage& storage, const Extents<Rank>& extents) noexcept {
    view_ = detail::Access::make<View<T, Rank, Layout>>(storage.memory.header,
                                                        static_cast<T*>(storage.memory.data), extents);
    capacity_ = storage.capacity;
  }

  View<T, Rank, Layout> view_;

 private:
  [[nodiscard]] View<T, Rank, Layout> checked_view() const {
    if (!*this) detail::fail(ErrorKind::invalid_state, "the buffer holds nothing or was moved from");
    return view_;
  }

  void drop() noexcept { detail::drop_memory(detail::Access::handle(view_).allocation); }

  Index capacity_ = 0;
};

/// Resizing, which keeps the contents. Where the elements have to move, that is a copy in stream order, and
/// the old memory is dropped. A call that throws leaves the buffer as it was.
template <class T, int Rank, ViewLayout TLayout, RuntimeApi TApi, MemoryKind Kind>
class ResizableBuffer : public BufferBase<T, Rank, TLayout> {
 public:
  /// Each element whose index is in both the old and the new extents keeps its value.
  template <class = void>  // So that `{}` is a value, and not a Site.
  void resize(const StreamBase<TApi>& stream, Extents<Rank> extents, Site site = Site::here()) {
    this->hold(detail::resize(detail::Access::handle(stream), untyped(), &extents[0], nullptr, site),
               extents);
  }
  /// The other elements get `value`.
  void resize(const StreamBase<TApi>& stream, Extents<Rank> extents, const T& value,
              Site site = Site::here()) {
    this->hold(detail::resize(detail::Access::handle(stream), untyped(), &extents[0], &value, site), extents);
  }

  void reserve(const StreamBase<TApi>& stream, Index elements, Site site = Site::here()) {
    this->hold(detail::reserve(detail::Access::handle(stream), untyped(), elements, site), this->extents());
  }
  void shrink_to_fit(const StreamBase<TApi>& stream, Site site = Site::here()) {
    this->hold(detail::shrink_to_fit(detail::Access::handle(stream), untyped(), site), this->extents());
  }

 protected:
  ResizableBuffer() = default;
  ResizableBuffer(const detail::Memory& memory, const Extents<Rank>& extents) noexcept
      : BufferBase<T, Rank, TLayout>{memory, extents} {}

 private:
  [[nodiscard]] detail::UntypedBuffer untyped() const noexcept {
    return {detail::Access::handle(this->view_), this->capacity(), Kind, detail::is_column_major<TLayout>,
            alignof(T)};
  }
};

/// Memory on the stream's device. It may be dropped while work on that stream, or work that was given
/// an address in it, is pending.
template <class T, int Rank = 1, detail::LayoutOrApi First = DefaultApi,
          detail::LayoutOrApi Second = detail::OtherDefault<First>>
class Buffer : public ResizableBuffer<T, Rank, detail::LayoutAmong<First, Second>,
                                      detail::ApiAmong<First, Second>, MemoryKind::device> {
  using Base = typename Buffer::ResizableBuffer;

 public:
  using Api = detail::ApiAmong<First, Second>;

  Buffer(const StreamBase<Api>& stream, Extents<Rank> extents, Site site = Site::here())
      : Base{detail::allocate_on_stream(detail::Access::handle(stream), this->request(extents, site)),
             extents} {}
  explicit Buffer(NoInit /*empty*/) noexcept {}
  /// From the type's other spelling.
  Buffer(Buffer<T, Rank, Second, First>&& other) noexcept : Base{std::move(other)} {}  // NOLINT(*-explicit-*)
};

/// Memory that both the host and kernels can use.
template <class T, int Rank, detail::LayoutOrApi First, MemoryKind Kind,
          detail::LayoutOrApi Second = detail::OtherDefault<First>>
class HostAccessibleBuffer : public ResizableBuffer<T, Rank, detail::LayoutAmong<First, Second>,
                                                    detail::ApiAmong<First, Second>, Kind> {
  using Base = typename HostAccessibleBuffer::ResizableBuffer;
  static constexpr bool has_fixed_order = Rank == 1 || !detail::is_backend_layout<typename Base::Layout>;

 public:
  using Api = detail::ApiAmong<First, Second>;
  using typename Base::Layout;

  explicit HostAccessibleBuffer(Extents<Rank> extents, Site site = Site::here())
      : Base{detail::allocate_for_host(detail::runtime<Api>(), Kind, this->request(extents, site)), extents} {
  }
  explicit HostAccessibleBuffer(NoInit /*empty*/) noexcept {}
  /// From the type's other spelling.
  HostAccessibleBuffer(
      HostAccessibleBuffer<T, Rank, Second, Kind, First>&& other) noexcept  // NOLINT(*-explicit-*)
      : Base{std::move(other)} {}

  template <detail::Integer... Indices>
  T& operator()(Indices... indices) {
    return *touch(this->view_, &this->view_(indices...), 1);
  }
  template <detail::Integer... Indices>
  const T& operator()(Indices... indices) const {
    return *touch(const_view(), &const_view()(indices...), 1);
  }
  decltype(auto) operator[](Index i) {
    if constexpr (Rank == 1)
      return (*this)(i);
    else
      return this->view_[i];
  }
  decltype(auto) operator[](Index i) const {
    if constexpr (Rank == 1)
      return (*this)(i);
    else
      return const_view()[i];
  }

  /// The elements as they lie in memory.
  [[nodiscard]] T* begin() noexcept(!CheckedApi<Api>)
    requires(has_fixed_order)
  {
    return touch(this->view_, this->data(), this->size());
  }
  [[nodiscard]] T* end() noexcept { return this->data() + this->size(); }
  [[nodiscard]] const T* begin() const noexcept(!CheckedApi<Api>)
    requires(has_fixed_order)
  {
    return touch(const_view(), this->data(), this->size());
  }
  [[nodiscard]] const T* end() const noexcept { return this->data() + this->size(); }

 private:
  [[nodiscard]] View<const T, Rank, Layout> const_view() const noexcept { return this->view_; }

  template <class U>
  static U* touch([[maybe_unused]] const View<U, Rank, Layout>& view, U* first,
                  [[maybe_unused]] Index count) {
    if constexpr (CheckedApi<Api>) detail::check_host_access(detail::Access::handle(view), first, count);
    return first;
  }
};

/// Pinned host memory, mapped into every device.
template <class T, int Rank = 1, detail::LayoutOrApi First = DefaultApi,
          detail::LayoutOrApi Second = detail::OtherDefault<First>>
using HostBuffer = HostAccessibleBuffer<T, Rank, First, MemoryKind::pinned, Second>;

/// Memory that the driver moves to whoever touches it.
template <class T, int Rank = 1, detail::LayoutOrApi First = DefaultApi,
          detail::LayoutOrApi Second = detail::OtherDefault<First>>
using ManagedBuffer = HostAccessibleBuffer<T, Rank, First, MemoryKind::managed, Second>;

/// Declares that the work just enqueued on the stream uses a buffer in a way that suri cannot see:
/// by a native call, or by a pointer that lies in device memory. The buffer may then be dropped.
/// Called before such work too, it makes the stream follow the memory's last owner.
template <RuntimeApi TApi, detail::HasView Memory>
void declare_use(const StreamBase<TApi>& stream, Memory&& memory, Site site = Site::here()) {
  detail::declare_use(detail::Access::handle(stream), detail::Access::handle(memory.view()), site);
}

}  // namespace suri
