#pragma once

#include <suri/detail/operation.hpp>

#include "runtime/observers.hpp"

namespace suri::detail {

/// Gathers what an operation is told, and reports it. An operation has one only if there are observers.
class Observation {
 public:
  explicit Observation(const Operation& observed_operation);

  /// The view's buffer must be alive.
  void add_operand(const ViewHeader& view, bool may_write, bool is_for_kernel);
  void add_argument(const KernelPart& part);
  void begin();
  void end() noexcept;

  const Operation& operation;
  const Observers observers;
  const void* graph = nullptr;
  const void* host_function = nullptr;

 private:
  ObservedOperation describe() noexcept;

  std::vector<ObservedOperand> operands_;
  /// How many observers have accepted the beginning.
  std::size_t begun_ = 0;
  bool is_refused_ = false;
};

}  // namespace suri::detail
