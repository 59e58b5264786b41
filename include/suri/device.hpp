#pragma once

#include <suri/detail/handles.hpp>

namespace suri {

/// A device that exists: making one from a bad number throws.
template <RuntimeApi TApi = DefaultApi>
class Device {
 public:
  Device(int number) : number_{detail::require_device(runtime(), number)} {}  // NOLINT(*-explicit-*)

  /// Zero where there is no driver or no GPU.
  static int count() { return detail::device_count(runtime()); }
  static Device current() { return Device{detail::current_device(runtime()), no_init}; }

  [[nodiscard]] int get() const noexcept { return number_; }

  [[nodiscard]] const DeviceProperties& properties() const {
    return detail::device_properties(runtime(), number_);
  }

  [[nodiscard]] MemoryInfo memory() const {
    const detail::DeviceScope scope{runtime(), number_};
    MemoryInfo info{};
    SURI_CHECK(TApi::memory_info(&info));
    return info;
  }

  /// Waits for all streams of the device.
  void synchronize() const { detail::synchronize_device(runtime(), number_); }

  friend bool operator==(Device, Device) = default;
  friend bool operator==(Device device, int number) noexcept { return device.number_ == number; }

 private:
  friend detail::Access;
  Device(int number, NoInit /*unchecked*/) noexcept : number_{number} {}
  static detail::Runtime& runtime() { return detail::runtime<TApi>(); }

  int number_;
};

/// All devices, as a range.
template <RuntimeApi TApi = DefaultApi>
class Devices {
 public:
  struct Iterator {
    using value_type = Device<TApi>;
    using difference_type = int;

    int number = 0;

    Device<TApi> operator*() const { return number; }
    Iterator& operator++() noexcept { return ++number, *this; }
    Iterator operator++(int) noexcept { return {number++}; }
    friend bool operator==(Iterator, Iterator) = default;
  };

  [[nodiscard]] Iterator begin() const noexcept { return {0}; }
  [[nodiscard]] Iterator end() const noexcept { return {size_}; }
  [[nodiscard]] int size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  Device<TApi> operator[](int number) const { return number; }

 private:
  int size_ = Device<TApi>::count();
};

template <RuntimeApi TApi = DefaultApi>
Devices<TApi> devices() {
  return {};
}

/// Makes a device the thread's current one until the end of the scope.
template <RuntimeApi TApi = DefaultApi>
class [[nodiscard]] DeviceGuard {
 public:
  explicit DeviceGuard(Device<TApi> device)
      : saved_{detail::enter_device(detail::runtime<TApi>(), device.get(), Device<TApi>::current().get())} {}
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard() { detail::leave_device(detail::runtime<TApi>(), saved_); }

 private:
  std::intptr_t saved_;
};

DeviceGuard(int) -> DeviceGuard<>;

}  // namespace suri
