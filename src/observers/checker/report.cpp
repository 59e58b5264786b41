#include "observers/checker/report.hpp"

#include <algorithm>
#include <span>

#include "base/message.hpp"

namespace suri::detail::checked {
namespace {

class Report {
 public:
  explicit Report(const char* headline) { text.append("hazard: %s", headline); }

  Report& buffer(const BufferFacts& buffer) {
    const char* type = buffer.kind == MemoryKind::device   ? "Buffer"
                       : buffer.kind == MemoryKind::pinned ? "HostBuffer"
                                                           : "ManagedBuffer";
    text.append("\n  buffer: %s of %s, made at %s:%d", type, extents_of(buffer.whole).c_str(),
                buffer.site.file, buffer.site.line);
    return *this;
  }

  Report& access(const char* heading, const CheckedBuffer& buffer, const Access& access) {
    const Origin& origin = access.use->origin;
    text.append("\n  %-7s %s", heading, origin.name);
    if (!origin.label.empty()) text.append(" \"%s\"", origin.label.c_str());
    if (origin.site.file != nullptr) text.append(" at %s:%d", origin.site.file, origin.site.line);
    if (access.launch.file != nullptr) {
      text.append(", in the graph launched at %s:%d,", access.launch.file, access.launch.line);
    }
    text.append(" %s %s", access.writes ? "writes" : "reads", part_of(buffer.whole, *access.use).c_str());
    if (access.track != nullptr) {
      text.append(" on %s (device %d)", name_of(access).c_str(), access.track->device);
    }
    return *this;
  }

  static std::string name_of(const Access& access) { return "stream" + std::to_string(access.track->number); }

  [[nodiscard]] Error error() const { return {ErrorKind::hazard, text.c_str()}; }

  Message text;

 private:
  static std::string extents_of(const Box& box) { return shape_text(box); }

  /// Such as "{2, 3} at {0, 4}". A part that is no window of the buffer has its strides named too.
  static std::string part_of(const Box& whole, const BoxUse& use) {
    if (use.bytes.rank == 0 && use.bytes.element_bytes == whole.bytes()) return "all of it";
    const Box& part = use.box;
    Box::Indices offsets;
    for (int d = 0; d < whole.rank; ++d)
      offsets[d] = (part.data - whole.data) / whole.strides[d] % whole.extents[d];
    Box::Indices strides;
    bool is_window = true;
    for (int d = 0; d < part.rank; ++d) {
      strides[d] = part.strides[d] / part.element_bytes;
      const Index own = part.rank == whole.rank ? whole.strides[d] : 0;
      is_window = is_window && (part.extents[d] == 1 || (part.strides[d] == own && own != 0));
    }
    std::string text = part.size() == 1 ? "the element" : extents_of(part);
    text.append(" at ").append(shape_text(&offsets[0], whole.rank));
    if (!is_window && !part.is_dense())
      text.append(" with the strides ").append(shape_text(&strides[0], part.rank));
    return text;
  }
};

}  // namespace

Error unordered_accesses(const CheckedBuffer& buffer, const Access& first, const Access& second) {
  Report report{"two streams use the same elements, and neither waits for the other"};
  report.buffer(buffer).access("first:", buffer, first).access("second:", buffer, second);
  report.text.append("\n  mend:   between the two, call %s.wait_event(%s.record_event())",
                     Report::name_of(second).c_str(), Report::name_of(first).c_str());
  return report.error();
}

Error host_access_too_early(const CheckedBuffer& buffer, const Access& pending, const Access& host) {
  Report report{"the host touches elements that work may still be using"};
  report.buffer(buffer).access("first:", buffer, pending).access("second:", buffer, host);
  report.text.append("\n  mend:   between the two, call %s.synchronize(), or wait() for an event of it",
                     Report::name_of(pending).c_str());
  if (!pending.writes) report.text.append("\n          (to only read, use a const buffer or view)");
  return report.error();
}

Error host_access_to_device(const CheckedBuffer& buffer, const Access& host) {
  Report report{"the host touches device memory, which it cannot reach on a GPU"};
  report.buffer(buffer).access("use:", buffer, host);
  report.text.append("\n  mend:   copy the elements to the host, or use a HostBuffer or ManagedBuffer");
  return report.error();
}

void fail_dead_view(const BufferFacts* buffer) {
  Report report{"a view is used after its buffer was dropped"};
  if (buffer != nullptr) report.buffer(*buffer);
  fail(ErrorKind::hazard, "%s\n  mend:   keep the buffer until its last use has been enqueued",
       report.text.c_str());
}

Error alive_at_exit(const std::vector<const CheckedBuffer*>& buffers) {
  constexpr std::size_t most_named = 16;
  Report report{"buffers are alive at exit"};
  report.text.append(", %zu in all", buffers.size());
  for (const CheckedBuffer* buffer : std::span{buffers}.first(std::min(buffers.size(), most_named))) {
    report.buffer(*buffer);
  }
  return report.error();
}

}  // namespace suri::detail::checked
