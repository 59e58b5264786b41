// Offsets that are checked and cut into tiles once, for many segmented calls.
#pragma once

#include <suri/algorithm/detail/segment_tiles.hpp>
#include <suri/kernel/submission.hpp>

namespace suri {

/// Owns a copy of the offsets that nothing can change, so the analysis cannot go stale. Every segmented
/// algorithm takes it in place of offsets.
template <detail::Integer Offset = int, RuntimeApi TApi = DefaultApi>
class PreparedOffsets {
 public:
  using Element = const Offset;

  explicit PreparedOffsets(NoInit /*tag*/) noexcept {}

  /// For segments among that many `elements`. It waits for the stream, and throws if an offset is bad.
  template <detail::Elements Offsets>
    requires detail::Same<detail::ValueOf<Offsets>, Offset>
  PreparedOffsets(const StreamBase<TApi>& stream, Offsets&& offsets, Index elements, Site site = Site::here())
      : offsets_{stream, detail::view_of(offsets).size(), site}, elements_{elements} {
    suri::copy(stream, offsets, offsets_, site);
    analyse(stream, site);
    stream.synchronize(Wait::spin, site);
  }

  [[nodiscard]] View<const Offset> view() const { return offsets_.view(); }
  /// The number of offsets, which is one more than that of the segments.
  [[nodiscard]] Index size() const noexcept { return offsets_.size(); }
  /// False after a move, or with no_init.
  explicit operator bool() const noexcept { return static_cast<bool>(offsets_); }

  [[nodiscard]] detail::TileTable tile_table(detail::TileTable::Key /*only_for_suri*/) const {
    return table_ ? detail::TileTable{table_.view(), elements_, span_} : detail::TileTable{};
  }

 private:
  /// No call on values of up to 16 bytes wants shorter tiles.
  static constexpr Index most_span = 512;

  void analyse(const StreamBase<TApi>& stream, Site site) {
    using Tiles = detail::SegmentTiles<Offset>;
    {
      const detail::CurrentCall call{detail::Access::handle(stream), "PreparedOffsets", site};
      detail::require_segment_elements(elements_);
    }
    if (offsets_.empty()) return;
    span_ = detail::balanced_span<TApi>(stream.device().properties().compute_units, view(), elements_, 1,
                                        most_span);
    table_ = {stream, Tiles::table_words(view(), elements_, span_), site};
    const Tiles tiles{view(), elements_, span_, table_.data()};
    detail::Submission{stream, "PreparedOffsets", site}.submit(
        detail::JobOf{[&](auto& enqueuer) { tiles.enqueue(enqueuer); }}, view(), table_.view());
  }

  Buffer<Offset, 1, TApi> offsets_{no_init};
  Buffer<Index, 1, TApi> table_{no_init};
  Index elements_ = 0;
  Index span_ = 0;
};

template <RuntimeApi TApi, detail::Elements Offsets>
PreparedOffsets(const StreamBase<TApi>&, Offsets&&, Index) -> PreparedOffsets<detail::ValueOf<Offsets>, TApi>;

}  // namespace suri
