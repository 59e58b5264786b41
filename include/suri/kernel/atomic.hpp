#pragma once

#include <suri/cpu/atomics.hpp>
#include <suri/gpu/atomics.hpp>
#include <suri/kernel/operators.hpp>
#include <suri/memory/access_checks.hpp>

namespace suri {
namespace detail {

#if SURI_DEVICE_PASS
template <Scope S>
using Atomics = gpu::Atomics<S>;
#else
template <Scope S>
using Atomics = cpu::Atomics<S>;
#endif

template <class T>
using AtomicBits = std::conditional_t<sizeof(T) == 2, unsigned short,
                                      std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>>;

}  // namespace detail

template <class T>
concept AtomicValue = (std::is_arithmetic_v<T> || std::is_pointer_v<T> || detail::is_float16<T>) &&
                      !std::is_const_v<T> && (sizeof(T) == 2 || sizeof(T) == 4 || sizeof(T) == 8);

/// Orders this thread's accesses, as std::atomic_thread_fence does, for the threads of a scope.
template <Scope S = Scope::device>
SURI_FN SURI_INLINE void fence(MemoryOrder order = seq_cst) {
  detail::Atomics<S>::fence(order);
}

/// std::atomic_ref for kernels. Pass `relaxed` where an operation orders nothing else: on a GPU the
/// default, seq_cst, costs a full fence.
template <class T, Scope S = Scope::device>
class AtomicRef {
  static_assert(AtomicValue<T>, "an AtomicRef takes a number or pointer of 16, 32 or 64 bits");

  using Atomics = detail::Atomics<S>;
  using Update = detail::Update;
  using Use = detail::AtomicUse;
  using Bits = detail::AtomicBits<T>;
  static constexpr bool is_integer = std::is_integral_v<T>;
  static constexpr bool is_float = std::is_floating_point_v<T> || detail::is_float16<T>;

 public:
  using value_type = T;
  using difference_type = std::conditional_t<std::is_pointer_v<T>, std::ptrdiff_t, T>;
  static constexpr bool is_always_lock_free = true;
  static constexpr std::size_t required_alignment = sizeof(T);

  SURI_FN explicit AtomicRef(T& object) noexcept : object_{&object} { detail::watch_address(object_); }
  AtomicRef(const AtomicRef&) = default;
  AtomicRef& operator=(const AtomicRef&) = delete;

  [[nodiscard]] SURI_FN constexpr bool is_lock_free() const noexcept { return true; }

  [[nodiscard]] SURI_FN T load(MemoryOrder order = seq_cst) const noexcept {
    return suri::bit_cast<T>(Atomics::load(access(Use::load), order));
  }
  SURI_FN void store(T value, MemoryOrder order = seq_cst) const noexcept {
    Atomics::store(access(Use::store), suri::bit_cast<Bits>(value), order);
  }
  SURI_FN T exchange(T value, MemoryOrder order = seq_cst) const noexcept {
    return on_bits<Update::exchange>(value, order);
  }
  SURI_FN operator T() const noexcept { return load(); }                       // NOLINT(*-explicit-*)
  SURI_FN T operator=(T value) const noexcept { return store(value), value; }  // NOLINT(*-assign-*)

  /// Compares bits, so a NaN can match and -0 is not +0.
  SURI_FN bool compare_exchange_strong(T& expected, T value, MemoryOrder order = seq_cst) const noexcept {
    const auto wanted = suri::bit_cast<Bits>(expected);
    const Bits found =
        Atomics::compare_exchange(access(Use::update), wanted, suri::bit_cast<Bits>(value), order);
    if (found != wanted) expected = suri::bit_cast<T>(found);
    return found == wanted;
  }
  SURI_FN bool compare_exchange_strong(T& expected, T value, MemoryOrder success,
                                       MemoryOrder failure) const noexcept {
    if (success.for_load() >= failure.value) return compare_exchange_strong(expected, value, success);
    return compare_exchange_strong(expected, value,
                                   failure.value == seq_cst ? seq_cst
                                   : success.releases()     ? acq_rel
                                                            : acquire);
  }
  template <class... Orders>
  SURI_FN bool compare_exchange_weak(T& expected, T value, Orders... orders) const noexcept {
    return compare_exchange_strong(expected, value, orders...);
  }

  /// Integers wrap around.
  SURI_FN T fetch_add(difference_type value, MemoryOrder order = seq_cst) const noexcept {
    if constexpr (std::is_floating_point_v<T>) {
#if SURI_DEVICE_PASS
      if (gpu::can_add_atomically(value)) return Atomics::template update<Update::add>(object_, value, order);
#endif
      return by_exchange<Update::add>(value, order);
    } else if constexpr (is_float) {
      return by_exchange<Update::add>(value, order);
    } else {
      return on_bits<Update::add>(suri::bit_cast<T>(step(value)), order);
    }
  }
  SURI_FN T fetch_sub(difference_type value, MemoryOrder order = seq_cst) const noexcept {
    return fetch_add(negated(value), order);
  }

  /// Stores `value` if it compares less, or greater. A NaN is neither stored nor replaced.
  SURI_FN T fetch_min(T value, MemoryOrder order = seq_cst) const noexcept {
    return extreme<Update::min>(value, order);
  }
  SURI_FN T fetch_max(T value, MemoryOrder order = seq_cst) const noexcept {
    return extreme<Update::max>(value, order);
  }

  SURI_FN T fetch_and(T value, MemoryOrder order = seq_cst) const noexcept
    requires is_integer
  {
    return on_bits<Update::bit_and>(value, order);
  }
  SURI_FN T fetch_or(T value, MemoryOrder order = seq_cst) const noexcept
    requires is_integer
  {
    return on_bits<Update::bit_or>(value, order);
  }
  SURI_FN T fetch_xor(T value, MemoryOrder order = seq_cst) const noexcept
    requires is_integer
  {
    return on_bits<Update::bit_xor>(value, order);
  }

  SURI_FN T operator+=(difference_type value) const noexcept {
    if constexpr (is_float) {
      return fetch_add(value) + value;
    } else {
      return suri::bit_cast<T>(static_cast<Bits>(suri::bit_cast<Bits>(fetch_add(value)) + step(value)));
    }
  }
  SURI_FN T operator-=(difference_type value) const noexcept { return *this += negated(value); }
  SURI_FN T operator&=(T value) const noexcept
    requires is_integer
  {
    return static_cast<T>(fetch_and(value) & value);
  }
  SURI_FN T operator|=(T value) const noexcept
    requires is_integer
  {
    return static_cast<T>(fetch_or(value) | value);
  }
  SURI_FN T operator^=(T value) const noexcept
    requires is_integer
  {
    return static_cast<T>(fetch_xor(value) ^ value);
  }
  SURI_FN T operator++() const noexcept { return *this += difference_type(1); }
  SURI_FN T operator--() const noexcept { return *this -= difference_type(1); }
  SURI_FN T operator++(int) const noexcept { return fetch_add(difference_type(1)); }
  SURI_FN T operator--(int) const noexcept { return fetch_sub(difference_type(1)); }

 private:
  /// The object's bits, for one operation, of which a checked build takes note.
  [[nodiscard]] SURI_FN SURI_INLINE Bits* access(Use use) const noexcept {
    auto* bits = reinterpret_cast<Bits*>(object_);
    detail::watch_atomic(bits, use);
    return bits;
  }

  SURI_FN static Bits step(difference_type value) noexcept {
    if constexpr (std::is_pointer_v<T>) {
      return static_cast<Bits>(value) * sizeof(std::remove_pointer_t<T>);
    } else {
      return static_cast<Bits>(value);
    }
  }

  SURI_FN static difference_type negated(difference_type value) noexcept {
    if constexpr (is_float) {
      return -value;
    } else {
      return static_cast<difference_type>(Bits{0} - static_cast<Bits>(value));
    }
  }

  template <Update U>
  SURI_FN T on_bits(T value, MemoryOrder order) const noexcept {
    if constexpr (SURI_DEVICE_PASS && sizeof(T) == 2) {
      return by_exchange<U>(value, order);
    } else {
      return suri::bit_cast<T>(
          Atomics::template update<U>(access(Use::update), suri::bit_cast<Bits>(value), order));
    }
  }

  template <Update U>
  SURI_FN T by_exchange(T value, MemoryOrder order) const noexcept {
    for (T old = load(relaxed);;) {
      const T result = detail::updated<U>(old, value);
      if (order.value == relaxed && suri::bit_cast<Bits>(result) == suri::bit_cast<Bits>(old)) return old;
      if (compare_exchange_strong(old, result, order)) return old;
    }
  }

  template <Update U>
  SURI_FN T extreme(T value, MemoryOrder order) const noexcept {
    if constexpr (is_integer && sizeof(T) > 2) {
      using Native = std::conditional_t<std::is_signed_v<T>, std::make_signed_t<Bits>, Bits>;
      return static_cast<T>(Atomics::template update<U>(reinterpret_cast<Native*>(access(Use::update)),
                                                        static_cast<Native>(value), order));
    } else {
      return by_exchange<U>(value, order);
    }
  }

  T* object_;
};

/// Loads what other threads change atomically.
template <class T, Scope S>
class AtomicRef<const T, S> {
 public:
  using value_type = T;
  static constexpr bool is_always_lock_free = true;
  static constexpr std::size_t required_alignment = sizeof(T);

  SURI_FN explicit AtomicRef(const T& object) noexcept : atomic_{const_cast<T&>(object)} {}
  explicit AtomicRef(const T&& temporary) = delete;

  [[nodiscard]] SURI_FN constexpr bool is_lock_free() const noexcept { return true; }
  [[nodiscard]] SURI_FN T load(MemoryOrder order = seq_cst) const noexcept { return atomic_.load(order); }
  SURI_FN operator T() const noexcept { return load(); }  // NOLINT(*-explicit-*)

 private:
  AtomicRef<T, S> atomic_;
};

/// For memory that only one block uses, such as its shared memory.
template <class T>
using BlockAtomicRef = AtomicRef<T, Scope::block>;

}  // namespace suri
