// A view of another type on some of the bytes of a buffer or view.
#pragma once

#include <suri/memory/buffer.hpp>

namespace suri {
namespace detail {

[[noreturn, gnu::cold]] void fail_view_as_gaps(const ViewHeader& source);
[[noreturn, gnu::cold]] void fail_view_as_bounds(Index source_bytes, Index byte_offset, const Index* extents,
                                                 int rank, std::size_t element_bytes);
[[noreturn, gnu::cold]] void fail_view_as_alignment(const void* source, Index byte_offset,
                                                    std::size_t alignment);
[[noreturn, gnu::cold]] void fail_view_as_remainder(Index source_bytes, std::size_t element_bytes);

template <class T, class Source>
using ConstAsSource = std::conditional_t<std::is_const_v<typename ViewOf<Source>::Element>, const T, T>;

/// Whether the extents are valid, and have at most `room` elements.
template <int Rank>
SURI_FN constexpr bool extents_fit(const Extents<Rank>& extents, Index room) noexcept {
  bool is_empty = false;
  for (int d = 0; d < Rank; ++d) {
    if (extents[d] < 0) return false;
    is_empty = is_empty || extents[d] == 0;
  }
  if (is_empty) return true;
  for (int d = 1; d < Rank; ++d) room /= extents[d];
  return extents[0] <= room;
}

}  // namespace detail

/// The source's bytes from `byte_offset` on, as dense elements of type `T`. The view is const if the source
/// is, and belongs to the same buffer. Throws if the source has gaps, or if the part is misaligned or not
/// within it. In a kernel, that is a device fault.
SURI_CALLS_ANY
template <DeviceCopyable T, ViewLayout Layout = RowMajor, detail::HasView Source, int Rank>
[[nodiscard]] SURI_FN View<detail::ConstAsSource<T, Source>, Rank, Layout> view_as(Source&& source,
                                                                                   Index byte_offset,
                                                                                   Extents<Rank> extents) {
  using Element = detail::ConstAsSource<T, Source>;
  const auto view = source.view();
  if (!view.is_contiguous()) SURI_THROW_OR_TRAP(detail::fail_view_as_gaps(detail::Access::handle(view)));
  const auto flat = view.flat();
  const Index bytes = flat.size() * Index{sizeof *flat.data()};
  if (byte_offset < 0 || byte_offset > bytes ||
      !detail::extents_fit(extents, (bytes - byte_offset) / Index{sizeof(T)})) {
    SURI_THROW_OR_TRAP(detail::fail_view_as_bounds(bytes, byte_offset, &extents[0], Rank, sizeof(T)));
  }
  auto* start = reinterpret_cast<detail::ConstAsSource<std::byte, Source>*>(flat.data());
  if (reinterpret_cast<std::uintptr_t>(start + byte_offset) % alignof(T) != 0)
    SURI_THROW_OR_TRAP(detail::fail_view_as_alignment(start, byte_offset, alignof(T)));
  // Type-based alias analysis could otherwise swap accesses by the old type with later ones by the new.
  asm volatile("" ::: "memory");
  return detail::Access::make<View<Element, Rank, Layout>>(
      detail::Access::handle(flat), reinterpret_cast<Element*>(start + byte_offset), extents);
}

template <DeviceCopyable T, ViewLayout Layout = RowMajor, detail::HasView Source>
[[nodiscard]] SURI_FN auto view_as(Source&& source, Index byte_offset, detail::Integer auto count) {
  return suri::view_as<T, Layout>(source, byte_offset, Extents<1>{count});
}

template <DeviceCopyable T, ViewLayout Layout = RowMajor, detail::HasView Source, std::size_t Rank>
[[nodiscard]] SURI_FN auto view_as(Source&& source, Index byte_offset,
                                   const detail::AnyInteger (&sizes)[Rank]) {
  return suri::view_as<T, Layout>(source, byte_offset, detail::to_extents(sizes));
}

/// All of the source, which must be a whole number of elements.
SURI_CALLS_ANY
template <DeviceCopyable T, detail::HasView Source>
[[nodiscard]] SURI_FN auto view_as(Source&& source) {
  const auto view = source.view();
  const Index bytes = view.size() * Index{sizeof *view.data()};
  if (bytes % Index{sizeof(T)} != 0) SURI_THROW_OR_TRAP(detail::fail_view_as_remainder(bytes, sizeof(T)));
  return suri::view_as<T>(view, 0, bytes / Index{sizeof(T)});
}

}  // namespace suri
