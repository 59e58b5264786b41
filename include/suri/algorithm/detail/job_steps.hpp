// Steps of a job that is written once for every backend.
#pragma once

#include <suri/kernel/for_each.hpp>

namespace suri::detail {

/// Runs another job as a step of this one.
template <class TApi, class Job>
void enqueue_job(Enqueuer<TApi>& enqueuer, const Job& job) {
  if constexpr (TApi::is_gpu) {
    job.enqueue_on_gpu(enqueuer);
  } else {
    job.enqueue_on_cpu(enqueuer);
  }
}

/// A step that calls `function(i)` for `count` indices, of which there must be one.
template <class TApi, class F>
void enqueue_each(Enqueuer<TApi>& enqueuer, Index count, const F& function) {
  using Nest = LoopNest<1, NestOrder::forward>;
  const Call<F> call{function};
  detail::enqueue_job(enqueuer, ForEach<Nest, Call<F>, LoopCode<Options<0, 1>, false, true>>{
                                    Nest{Bounds<1>{0, count}}, call, nullptr});
}

}  // namespace suri::detail
