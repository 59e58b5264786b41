#include "runtime/observation.hpp"

#include <cstring>

#include "runtime/runtime.hpp"
#include "runtime/untyped_view.hpp"

namespace suri::detail {

Observation::Observation(const Operation& observed_operation)
    : operation{observed_operation}, observers{operation.stream().runtime->own_observer} {}

ObservedOperation Observation::describe() noexcept {
  const CurrentCall& call = operation.current_call();
  return {.name = call.name,
          .label = {call.stream.label, static_cast<std::size_t>(call.stream.label_size)},
          .site = call.site,
          .stream = observed(call.stream),
          .operands = operands_,
          .capture = operation.capture(),
          .graph = graph,
          .host_function = host_function,
          .is_refused = is_refused_,
          .internal = *this};
}

void Observation::add_operand(const ViewHeader& view, bool may_write, bool is_for_kernel) {
  ObservedOperand& operand = operands_.emplace_back(
      ObservedOperand{data_of(view), box_of(view).size(), view.element_bytes, may_write, is_for_kernel, {}});
  std::memcpy(static_cast<void*>(&operand.internal), &view, view_bytes(view));
}

void Observation::add_argument(const KernelPart& part) {
  const ObservedArgument argument{{static_cast<const std::byte*>(part.object), part.bytes}, part};
  observers.ask([&](Observer& observer) { observer.on_kernel_argument(describe(), argument); });
}

void Observation::begin() {
  observers.ask([&](Observer& observer) {
    observer.on_begin(describe());
    ++begun_;
  });
}

void Observation::end() noexcept {
  is_refused_ = begun_ < observers.size();
  observers.tell([&](Observer& observer) { observer.on_end(describe()); }, begun_);
}

}  // namespace suri::detail
