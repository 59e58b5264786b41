// How the runtime tells its observers what happens.
#pragma once

#include <atomic>
#include <suri/observer.hpp>
#include <vector>

namespace suri::detail {

/// Adds those that the environment asks for, the first time. The observers' layer defines it.
void add_observers_from_environment();

/// The observers of one moment. Whatever has a beginning and an end keeps them, so that both reach the same.
class Observers {
 public:
  /// Whether there may be any. This is all that a program without observers pays.
  static bool may_exist(const Observer* own) noexcept {
    return own != nullptr || any_added_.load(std::memory_order_relaxed);
  }

  /// While it lives, the thread's work is reported to nobody. It is that of an observer or of the library, so
  /// it must neither set off the observers again nor give the checker an order that the program lacks.
  class Unreported {
   public:
    Unreported() noexcept;
    Unreported(const Unreported&) = delete;
    Unreported& operator=(const Unreported&) = delete;
    ~Unreported();

    static bool applies() noexcept;

   private:
    bool applied_before_;
  };

  /// The making and dropping of things reaches a traits struct's own observer even where work is unreported,
  /// as the checker must know which buffers and streams exist.
  enum class Topic { work, lifetime };

  Observers() = default;
  /// The added observers, and then a traits struct's `own`, which may be null. That one comes last so that
  /// the checker takes no note of work that a tool refuses.
  explicit Observers(Observer* own, Topic topic = Topic::work) noexcept;

  static void add(std::shared_ptr<Observer> observer);
  static void remove(const std::shared_ptr<Observer>& observer);

  [[nodiscard]] std::size_t size() const noexcept {
    return (own_ != nullptr ? 1 : 0) + (added_ != nullptr ? added_->size() : 0);
  }

  /// Calls `report(observer)` for each, until one throws.
  template <class F>
  void ask(F report) const {
    for (std::size_t number = 0; number < size(); ++number) ask(number, report);
  }

  /// Calls it for the first `count`, and hands what they throw to the error handler.
  template <class F>
  void tell(F report, std::size_t count = SIZE_MAX) const noexcept {
    for (std::size_t number = 0; number < size() && number < count; ++number) {
      try {
        ask(number, report);
      } catch (...) {
        report_current_exception();
      }
    }
  }

 private:
  using List = std::vector<std::shared_ptr<Observer>>;
  struct Registry;

  template <class F>
  void ask(std::size_t number, F& report) const {
    const Unreported scope;
    // NOLINTNEXTLINE(*.NonNullParamChecker): size() counts `own_` only if there is one.
    report(added_ != nullptr && number < added_->size() ? *(*added_)[number] : *own_);
  }

  static std::atomic<bool> any_added_;

  Observer* own_ = nullptr;
  std::shared_ptr<const List> added_;
};

ObservedDevice observed(const Runtime& runtime, int device) noexcept;
ObservedStream observed(const StreamHandle& stream) noexcept;
ObservedEvent observed(const EventHandle& event) noexcept;

/// Throws an Error of that kind for a misuse of memory, unless an observer has a better one.
[[noreturn, gnu::cold]] void refuse_misuse(const Runtime& runtime, ErrorKind kind, const char* message,
                                           const ViewHeader* dead_view = nullptr);

}  // namespace suri::detail
