// Where an algorithm's one result goes: to a future, or into memory that kernels can read.
#pragma once

#include <new>
#include <suri/algorithm/detail/operands.hpp>
#include <suri/algorithm/detail/running_type.hpp>
#include <suri/algorithm/detail/tagged_slot.hpp>
#include <suri/detail/operation.hpp>
#include <suri/memory/buffer.hpp>

namespace suri {

namespace detail {

/// Pinned memory in which a kernel leaves a future's value. It starts as zeros.
template <class T>
struct ResultSlot {
  /// A host that sees the value acts as if the kernel had ended, so all earlier writes must be visible first.
  SURI_FN void post(const T& value) {
    // Acquires too, to pass on the writes of the blocks whose results this thread has polled for.
    fence<Scope::system>(acq_rel);
    slot.post(1, value);
  }

  /// Says whether the value has arrived.
  bool read(Slot<T>& value) {
    const auto reading = slot.read();
    value = reading.content;
    return reading.tag != 0;
  }

  TaggedSlot<T, Scope::system> slot;
};

template <class T, class TApi, class Place = ResultSlot<T>>
class FutureResult;

struct NoStart {};

/// When a kernel posts its result.
enum class Arrival { at_the_end, before_the_end };

}  // namespace detail

/// A value that a stream is working out. It may be dropped at any time.
template <class T, RuntimeApi TApi = DefaultApi>
class [[nodiscard]] Future {
 public:
  explicit Future(NoInit /*empty*/) noexcept {}

  /// Waits for the value, and so for the stream's earlier work. Throws if the device has failed.
  [[nodiscard]] T get(Wait how = Wait::spin) const {
    const detail::HostWaitsForEvent wait{detail::Access::handle(done_)};
    // A GPU's write arrives microseconds before its event is seen to be done. A fault shows only in
    // the event, so the polling is bounded.
    constexpr int most_polls = 1 << 16;
    const bool may_poll = TApi::is_gpu && how == Wait::spin && arrival_ == detail::Arrival::at_the_end;
    detail::Slot<T> result;
    for (int polls = 0; may_poll && polls < most_polls; ++polls) {
      if (read_(place_, result)) {
        fence<Scope::system>(acquire);
        wait.observed();
        __atomic_store_n(&has_arrived_, true, __ATOMIC_RELEASE);
        detail::forget_uses(detail::Access::handle(memory_.view()));
        detail::throw_input_error(detail::Access::handle(done_));
        return result.value;
      }
    }
    done_.wait(how);
    read_(place_, result);
    return result.value;
  }

  [[nodiscard]] bool is_done() const {
    return (done_ && __atomic_load_n(&has_arrived_, __ATOMIC_ACQUIRE)) || done_.is_done();
  }

  /// Done when the value is.
  [[nodiscard]] EventRef<TApi> event() const noexcept { return done_; }

  explicit operator bool() const noexcept { return static_cast<bool>(done_); }

 private:
  template <class, class, class>
  friend class detail::FutureResult;

  template <class Place>
  Future(std::type_identity<Place> /*place*/, Device<TApi> device, Site site, detail::Arrival arrival)
      : memory_{sizeof(Place), site},
        place_{new(memory_.data()) Place{}},
        read_{[](void* place, detail::Slot<T>& value) { return static_cast<Place*>(place)->read(value); }},
        done_{device},
        arrival_{arrival} {}

  HostBuffer<std::byte, 1, TApi> memory_{no_init};
  void* place_ = nullptr;
  bool (*read_)(void* place, detail::Slot<T>& value) = nullptr;
  Event<TApi> done_{no_init};
  detail::Arrival arrival_{};
  mutable bool has_arrived_ = false;
};

template <class Out, class Init>
struct Into {
  View<Out> out;
  Init init;
};

/// Stands in the place of `init`, and sends the result to the one element of `out`. Without an `init`
/// of its own, a reduction starts from its operator's identity.
template <detail::Output Out, class Init = detail::NoStart>
auto into(Out&& out, Init init = {}) {
  const auto place = detail::view_of(out);
  if (place.size() != 1)
    detail::fail(ErrorKind::invalid_argument, "a result is one element, but its place has %ld", place.size());
  return Into<detail::ValueOf<Out>, Init>{detail::memory_of(place), init};
}

namespace detail {

template <class T>
inline constexpr bool is_into = false;
template <class Out, class Init>
inline constexpr bool is_into<Into<Out, Init>> = true;

/// What may stand where a function is optional: the function, or the options.
template <class F>
concept FunctionOrOptions = std::copy_constructible<F> && !is_into<F> && !Input<F>;

// A result class is made before the submission and is one of its operands. The kernel calls its `Sink` with
// the value.

template <class T, class TApi, class Place>
class FutureResult {
 public:
  struct Sink {
    static constexpr bool is_polled = true;
    template <class Total>
    SURI_FN void operator()(const Total& value) const {
      place->post(static_cast<T>(value));
    }
    Place* place;
  };

  FutureResult(const StreamBase<TApi>& stream, Site site, Arrival arrival = Arrival::at_the_end)
      : future_{std::type_identity<Place>{}, stream.device(), site, arrival} {}

  [[nodiscard]] Sink sink() const { return {static_cast<Place*>(future_.place_)}; }

  void declare(Operation& operation) const {
    if (operation.capture() != nullptr) {
      fail(ErrorKind::invalid_state,
           "a graph cannot give a future; send the result to a buffer with suri::into");
    }
    operation.keeps(*Access::handle(future_.memory_.view()).allocation);
  }

  Future<T, TApi> finish(const StreamBase<TApi>& stream) {
    future_.done_.record(stream);
    return static_cast<Future<T, TApi>&&>(future_);
  }

 private:
  Future<T, TApi> future_;
};

template <class Out>
class PlacedResult {
 public:
  struct Sink {
    static constexpr bool is_polled = false;
    template <class T>
    SURI_FN void operator()(const T& value) const {
      *place = detail::result_as<Out>(value);
    }
    Out* place;
  };

  explicit PlacedResult(const View<Out>& out) : out_{out} {}

  [[nodiscard]] const View<Out>& place() const { return out_; }
  [[nodiscard]] Sink sink() const { return {out_.data()}; }
  void declare(Operation& operation) const { operation.uses(Access::handle(out_)); }
  void finish(const auto& /*stream*/) {}

 private:
  View<Out> out_;
};

}  // namespace detail
}  // namespace suri
