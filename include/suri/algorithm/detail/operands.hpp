// What algorithms take as inputs and outputs.
#pragma once

#include <initializer_list>
#include <suri/detail/operation.hpp>
#include <suri/memory/copy.hpp>

namespace suri::detail {

/// A buffer, a view or a span. A container is none, since it lies in ordinary memory and may go while the
/// work is pending.
template <class T>
concept Input = HasView<T> || (ContiguousRange<T> && std::ranges::borrowed_range<std::remove_cvref_t<T>>);

template <class T>
concept Output = Input<T> && !std::is_const_v<ElementOf<T>>;

template <class T>
using ValueOf = std::remove_cv_t<ElementOf<T>>;

template <class T>
auto input_view(T& input) {
  return detail::read_only(detail::view_of(input));
}

/// Throws unless the two have one shape.
void require_same_shape(const ViewHeader& a, const ViewHeader& b);
/// Throws if the output overlaps the input, unless they are the same elements and that is allowed.
void require_apart(const ViewHeader& input, const ViewHeader& output, bool may_be_in_place);

/// Whether views of one shape lie alike, with no gaps and no negative stride, in any order of their
/// dimensions.
bool are_dense_alike(std::initializer_list<const ViewHeader*> views);

/// Whether the elements lie in the order of their indices, with no gaps.
template <class T, int Rank, class Layout>
bool is_in_index_order(const View<T, Rank, Layout>& view) {
  return View<T, Rank, Strided>{view}.is_contiguous();
}

/// The memory of a view that has no gaps and no negative stride.
template <class T, int Rank, class Layout>
View<T> memory_of(const View<T, Rank, Layout>& view) {
  return Access::make<View<T>>(Access::handle(view), view.data(), Extents<1>{view.size()});
}

/// Stands for an element that is only moved. A view's elements, unlike a buffer's, may be of any type.
template <std::size_t Bytes, std::size_t Alignment>
struct alignas(Alignment) RawElement {
  std::byte bytes[Bytes];
};

enum class Contents { kept, overwritten };

/// A view's elements in the order of their indices, with no gaps, for an algorithm that needs them so. They
/// are the view's own if possible, and otherwise a copy.
template <class TApi, class T, int Rank, class Layout>
class Packed {
 public:
  Packed(const StreamBase<TApi>& stream, const View<T, Rank, Layout>& view, Site site,
         Contents contents = Contents::kept)
      : stream_{stream}, view_{view}, site_{site} {
    if constexpr (may_copy) {
      if (detail::is_in_index_order(view)) return;
      copy_ = Copy{stream, view.extents(), site};
      if (contents == Contents::kept)
        detail::copy(Access::handle(stream), {Access::handle(detail::read_only(view)), false},
                     {Access::handle(copy_.view()), false}, site);
    }
  }

  [[nodiscard]] View<T> flat() {
    if (!copy_) return detail::memory_of(view_);
    return Access::make<View<T>>(Access::handle(copy_.view()), reinterpret_cast<T*>(copy_.data()),
                                 Extents<1>{copy_.size()});
  }

  void write_back() const {
    if (copy_)
      detail::copy(Access::handle(stream_), {Access::handle(copy_.view()), false},
                   {Access::handle(view_), false}, site_);
  }

 private:
  static constexpr bool may_copy = Rank > 1 || Same<Layout, Strided>;
  using Copy = Buffer<RawElement<sizeof(T), alignof(T)>, Rank, TApi>;

  const StreamBase<TApi>& stream_;
  View<T, Rank, Layout> view_;
  Site site_;
  Copy copy_{no_init};
};

/// Runs `check()` in the call's name. If a view must be packed, it also throws what a kernel on the views
/// would, so that a refused call writes nothing.
template <class TApi, class Check, class... Views>
void check_operands(const StreamBase<TApi>& stream, const char* name, Site site, const Check& check,
                    const Views&... views) {
  const CurrentCall call{Access::handle(stream), name, site};
  check();
  if ((... && detail::is_in_index_order(views))) return;
  Operation operation{Access::handle(stream), name, site};
  (operation.uses(Access::handle(views)), ...);
}

}  // namespace suri::detail
