#include "runtime/observers.hpp"

#include <algorithm>
#include <utility>

#include "runtime/runtime.hpp"

namespace suri {
namespace detail {
namespace {

thread_local bool is_unreported = false;

}  // namespace

/// A list is replaced and never changed, so that readers need no lock while they use it.
struct Observers::Registry {
  static Registry& instance() noexcept {
    static Registry& never_destroyed = *new Registry;  // NOLINT(*-unhandled-exception-at-new)
    return never_destroyed;
  }

  template <class F>
  void change(F edit) {
    watch_for_fork();
    require_not_forked();
    // It may hold the last owner of an observer, whose destructor must not run under the lock.
    std::shared_ptr<const List> before;
    const std::scoped_lock guard{lock};
    auto after = std::make_shared<List>(list != nullptr ? *list : List{});
    edit(*after);
    any_added_ = !after->empty();
    before = std::exchange(list, std::move(after));
  }

  SpinLock lock;
  std::shared_ptr<const List> list;
};

constinit std::atomic<bool> Observers::any_added_{false};

Observers::Unreported::Unreported() noexcept : applied_before_{std::exchange(is_unreported, true)} {}
Observers::Unreported::~Unreported() { is_unreported = applied_before_; }
bool Observers::Unreported::applies() noexcept { return is_unreported; }

Observers::Observers(Observer* own, Topic topic) noexcept {
  if (is_forked_child) return;
  if (!is_unreported || topic == Topic::lifetime) own_ = own;
  if (is_unreported || !any_added_) return;
  const std::scoped_lock guard{Registry::instance().lock};
  added_ = Registry::instance().list;
}

void Observers::add(std::shared_ptr<Observer> observer) {
  if (observer == nullptr) fail(ErrorKind::invalid_argument, "the observer is null");
  Registry::instance().change([&](List& list) {
    if (std::ranges::count(list, observer) == 0) list.push_back(std::move(observer));
  });
}

void Observers::remove(const std::shared_ptr<Observer>& observer) {
  // A forked child tells no observer, and must take no lock.
  if (is_forked_child) return;
  Registry::instance().change([&](List& list) { std::erase(list, observer); });
}

ObservedDevice observed(const Runtime& runtime, int device) noexcept {
  return {runtime.api.traits.backend, runtime.api.traits.name, device};
}

ObservedStream observed(const StreamHandle& stream) noexcept {
  return {observed(*stream.runtime, stream.device), stream.native, stream};
}

ObservedEvent observed(const EventHandle& event) noexcept {
  return {event.state != nullptr ? event.state->native.load() : event.foreign, is_exposed(event)};
}

void refuse_misuse(const Runtime& runtime, ErrorKind kind, const char* message, const ViewHeader* dead_view) {
  Observers{runtime.own_observer}.ask([&](Observer& observer) { observer.on_misuse({message, dead_view}); });
  fail(kind, "%s", message);
}

}  // namespace detail

void add_observer(std::shared_ptr<Observer> observer) { detail::Observers::add(std::move(observer)); }

void remove_observer(const std::shared_ptr<Observer>& observer) { detail::Observers::remove(observer); }

}  // namespace suri
