// The steps that every kernel launch and algorithm takes, in their order.
#pragma once

#include <suri/kernel/enqueue.hpp>

namespace suri::detail {

/// An algorithm's start value as an operand, since it may hold addresses.
template <class T>
struct StartValue {
  void declare(Operation& operation) const { operation.starts_from(value); }

  const T& value;
};

/// A job that is one function of the Enqueuer, on every backend.
template <class F>
struct JobOf {
  void enqueue_on_cpu(auto& enqueuer) const { enqueue(enqueuer); }
  void enqueue_on_gpu(auto& enqueuer) const { enqueue(enqueuer); }

  F enqueue;
};

template <class F>
JobOf(F) -> JobOf<F>;

/// One call that enqueues kernels. Make it first, so that the errors of the caller's own checks name the
/// call. Then submit a job, unless there is nothing to do.
///
/// A job has the members `enqueue_on_cpu` and `enqueue_on_gpu`, which take an `Enqueuer<TApi>&`. Only the one
/// that the backend needs is instantiated, so the second is defined for device compilers alone.
template <class TApi>
class Submission {
 public:
  Submission(const StreamBase<TApi>& stream, const char* name, Site site,
             Schedule schedule = Schedule::stealing)
      : operation_{Access::handle(stream), name, site}, schedule_{schedule} {}

  [[nodiscard]] const Operation& operation() const noexcept { return operation_; }

  /// The operands are all that the job's kernels touch: views, the parts of a Call, and objects that have
  /// `declare(Operation&)`.
  template <class Job, class... Operands>
    requires(sizeof...(Operands) > 0)
  void submit(const Job& job, const Operands&... operands) {
    (declare(operands), ...);
    Enqueuer<TApi> enqueuer{operation_, schedule_};
    if constexpr (TApi::is_gpu) {
      job.enqueue_on_gpu(enqueuer);
    } else {
      job.enqueue_on_cpu(enqueuer);
    }
  }

 private:
  template <class Operand>
  void declare(const Operand& operand) {
    if constexpr (is_view<Operand>) {
      operation_.uses(Access::handle(operand));
    } else if constexpr (requires { operand.declare(operation_); }) {
      operand.declare(operation_);
    } else {
      operation_.runs(operand);
    }
  }

  Operation operation_;
  Schedule schedule_;
};

}  // namespace suri::detail
