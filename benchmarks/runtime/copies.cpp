// Copies and fills against the raw calls.
#include "runtime/streams.hpp"

namespace bench {
namespace {

constexpr Index mebibyte = 1 << 20;
constexpr Index large = 256 * mebibyte;

enum class Place { device, pinned, vector };
enum class Mode { enqueue, round_trip, throughput };

struct Route {
  const char* name;
  Place from;
  Place to;

  [[nodiscard]] SURI_GPU(MemcpyKind) kind() const {
    if (from != Place::device) return SURI_GPU(MemcpyHostToDevice);
    return to == Place::device ? SURI_GPU(MemcpyDeviceToDevice) : SURI_GPU(MemcpyDeviceToHost);
  }
};

constexpr Route from_pinned{"from_pinned", Place::pinned, Place::device};
constexpr Route to_pinned{"to_pinned", Place::device, Place::pinned};
constexpr Route from_vector{"from_vector", Place::vector, Place::device};
constexpr Route to_vector{"to_vector", Place::device, Place::vector};
constexpr Route on_device{"on_device", Place::device, Place::device};

/// Rows of bytes that both sides use. On the device, they lie `pitch` apart.
class Memory {
 public:
  Memory(const Streams& streams, Place place, suri::Extents<2> shape, Index pitch) {
    if (place == Place::device) {
      view = (device_ = {streams.ours(), {shape[0], pitch}}).subview({0, 0}, shape);
    } else if (place == Place::pinned) {
      view = pinned_ = suri::HostBuffer<std::byte, 2>{shape};
    } else {
      vector_.resize(shape.product());
      view = {vector_.data(), shape};
    }
  }

  suri::View<std::byte, 2> view;

 private:
  suri::Buffer<std::byte, 2> device_{suri::no_init};
  suri::HostBuffer<std::byte, 2> pinned_{suri::no_init};
  std::vector<std::byte> vector_;
};

template <class Raw, class Ours>
void run_in_mode(Trial& trial, const Streams& streams, Mode mode, Index bytes, Raw raw, Ours ours) {
  if (mode == Mode::round_trip) {
    streams.run(trial, {.baseline = [&] { raw(), NATIVE(StreamSynchronize, streams.raw.get()); },
                        .suri = [&] { ours(), streams.ours().synchronize(); }});
  } else if (mode == Mode::enqueue) {
    streams.run(trial, {.baseline = raw, .suri = ours, .timed = Timed::enqueue});
  } else {
    streams.run(trial, {.baseline = raw, .suri = ours, .bytes = bytes});
  }
}

std::string name_of(const std::string& what, Index bytes, Mode mode) {
  return what + '/' + size_name(bytes) +
         (mode == Mode::enqueue      ? "/enqueue"
          : mode == Mode::round_trip ? "/round_trip"
                                     : "");
}

StreamSetUp dense_copy(Route route, Index bytes, Mode mode) {
  return [=](Trial& trial, const Streams& streams) {
    const Memory source{streams, route.from, {1, bytes}, bytes};
    const Memory target{streams, route.to, {1, bytes}, bytes};
    const suri::View<std::byte> from = source.view[0];
    const suri::View<std::byte> to = target.view[0];
    run_in_mode(
        trial, streams, mode, bytes,
        [&, kind = route.kind()] {
          NATIVE(MemcpyAsync, to.data(), from.data(), bytes, kind, streams.raw.get());
        },
        [&, &stream = streams.ours()] { suri::copy(stream, from, to); });
  };
}

void compare_dense(Route route, Index bytes, Mode mode, Target target = no_slower) {
  compare_on_streams(name_of(std::string{"copy/"} + route.name, bytes, mode), target,
                     dense_copy(route, bytes, mode));
}

/// A vector's upload or download and the wait for it, beside the call that does both.
void compare_blocking(Route route, Index bytes, const std::string& size, Target target) {
  compare_on_streams(std::string{"copy_and_wait/"} + route.name + '/' + size, target,
                     [=](Trial& trial, const Streams& streams) {
                       std::vector<std::uint8_t> pattern(bytes);
                       for (Index i = 0; i < bytes; ++i) pattern[i] = static_cast<std::uint8_t>(i % 251);
                       std::vector<std::uint8_t> back(bytes);
                       suri::Buffer<std::uint8_t> device{streams.ours(), bytes};
                       const auto raw_device = native::device_array<std::uint8_t>(bytes);
                       const bool uploads = route.to == Place::device;
                       const auto raw = [&] {
                         NATIVE(Memcpy, uploads ? raw_device.get() : back.data(),
                                uploads ? pattern.data() : raw_device.get(), bytes, route.kind());
                         // It may return while the last of an upload is still under way.
                         if (uploads) NATIVE(StreamSynchronize, nullptr);
                       };
                       const auto ours = [&, &stream = streams.ours()] {
                         if (!uploads) return suri::copy(stream, device, back);
                         suri::copy(stream, pattern, device);
                         stream.synchronize();
                       };
                       if (!uploads) suri::copy(streams.ours(), pattern, device);
                       streams.run(trial,
                                   {.baseline = raw, .suri = ours, .bytes = bytes, .total_seconds = 0.03});
                       suri::copy(streams.ours(), device, back);
                       require(back == pattern, "the copy is wrong");
                     });
}

void compare_pitched(Route route, Index rows, Index width) {
  const std::string name =
      std::string{"copy_2d/"} + route.name + '/' + std::to_string(rows) + 'x' + size_name(width);
  compare_on_streams(name, no_slower, [=](Trial& trial, const Streams& streams) {
    const Index pitch = (width / 512 + 1) * 512;
    const Memory source{streams, route.from, {rows, width}, pitch};
    const Memory target{streams, route.to, {rows, width}, pitch};
    const auto raw = [&, &from = source.view, &to = target.view] {
      NATIVE(Memcpy2DAsync, to.data(), to.stride(0), from.data(), from.stride(0), width, rows, route.kind(),
             streams.raw.get());
    };
    run_in_mode(trial, streams, Mode::throughput, rows * width, raw,
                [&] { suri::copy(streams.ours(), source.view, target.view); });
  });
}

/// The raw call can only repeat a byte, whatever the value.
template <class T>
void compare_fill(const std::string& what, T value, Index bytes, Mode mode) {
  compare_on_streams(name_of("fill/" + what, bytes, mode), no_slower,
                     [=](Trial& trial, const Streams& streams) {
                       suri::Buffer<T> buffer{streams.ours(), bytes / sizeof(T)};
                       run_in_mode(
                           trial, streams, mode, bytes,
                           [&] { NATIVE(MemsetAsync, buffer.data(), 0, bytes, streams.raw.get()); },
                           [&] { suri::fill(streams.ours(), buffer, value); });
                     });
}

const Suite suite{[] {
  for (const Route route : {from_vector, to_vector})
    compare_dense(route, large, Mode::throughput, rate_at_least(3));
  for (const Route route : {from_pinned, to_pinned, from_vector, to_vector}) {
    for (const Index bytes : {Index{64}, Index{4} << 10, Index{64} << 10, mebibyte}) {
      // A copy to a vector always waits.
      if (route.to != Place::vector) compare_dense(route, bytes, Mode::enqueue);
      compare_dense(route, bytes, Mode::round_trip);
    }
  }
  compare_blocking(from_vector, 300'000, "300kB", rate_at_least(1.3));
  compare_blocking(from_vector, 3'000'000, "3MB", rate_at_least(2));
  for (const Route route : {from_vector, to_vector}) {
    for (const Index kibibytes : {1, 20, 30, 130, 700, 800, 2300, 9000, 60'000, 70'000})
      compare_blocking(route, kibibytes << 10, size_name(kibibytes << 10), rate_at_least(0.97));
  }
  compare_through_each_handle("copy/on_device/4KiB/enqueue", no_slower,
                              dense_copy(on_device, 4096, Mode::enqueue));
  compare_dense(on_device, 4 * mebibyte, Mode::throughput);
  compare_dense(on_device, large, Mode::throughput);

  for (const Route route : {on_device, from_pinned, to_vector}) {
    compare_pitched(route, 64, 256);
    compare_pitched(route, 16384, 16);
    compare_pitched(route, 4096, 4000);
  }

  for (const auto& [what, value] : {std::pair{"zero", 0.F}, std::pair{"float", 1.5F}}) {
    compare_fill(what, value, 64, Mode::enqueue);
    compare_fill(what, value, mebibyte, Mode::round_trip);
    compare_fill(what, value, large, Mode::throughput);
  }
}};

}  // namespace
}  // namespace bench
