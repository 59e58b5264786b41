// A stream for each side of a GPU comparison.
#pragma once

#include <vector>

#include "support/compare.hpp"
#include "support/native.hpp"

namespace bench {

/// The kind of handle that suri's side works through.
enum class Via { stream, stream_ref, shared_stream, lent, borrowed };

class Streams {
 public:
  explicit Streams(Via via = Via::stream) : via_{via} {}

  [[nodiscard]] const suri::StreamBase<suri::DefaultApi>& ours() const {
    if (via_ == Via::stream) return owner_;
    if (via_ == Via::shared_stream) return shared_;
    if (via_ == Via::lent) return lent_;
    return ref_;
  }

  void run(Trial& trial, Comparison comparison) const {
    comparison.synchronize = [this] { synchronize(); };
    synchronize();
    trial.run(comparison);
  }

  void synchronize() const {
    native::synchronize(raw);
    ours().synchronize();
  }

  const native::Stream raw = native::make_stream();

 private:
  Via via_;
  suri::Stream<> owner_;
  suri::SharedStream<> shared_;
  native::Stream foreign_ = native::make_stream();
  suri::LentStream<> lent_ =
      via_ == Via::lent ? suri::LentStream<>{foreign_.get()} : suri::LentStream<>{suri::no_init};
  suri::StreamRef<> ref_ =
      via_ == Via::borrowed ? suri::StreamRef<>{foreign_.get()} : suri::StreamRef<>{owner_};
};

using StreamSetUp = std::function<void(Trial&, const Streams&)>;

inline void compare_on_streams(const std::string& name, Target target, const StreamSetUp& set_up,
                               Via via = Via::stream) {
  compare(name, target, [=](Trial& trial) { set_up(trial, Streams{via}); });
}

/// A borrowed stream has no target, since it may cost an event record for each use.
inline void compare_through_each_handle(const std::string& name, Target target, Target when_lent,
                                        const StreamSetUp& set_up) {
  compare_on_streams(name, target, set_up);
  compare_on_streams(name + "/StreamRef", target, set_up, Via::stream_ref);
  compare_on_streams(name + "/SharedStream", target, set_up, Via::shared_stream);
  compare_on_streams(name + "/lent", when_lent, set_up, Via::lent);
  compare_on_streams(name + "/borrowed", no_target, set_up, Via::borrowed);
}

inline void compare_through_each_handle(const std::string& name, Target target, const StreamSetUp& set_up) {
  compare_through_each_handle(name, target, target, set_up);
}

/// Goes round a set of things that are all alive at once.
template <class T>
class Ring {
 public:
  template <class F>
  Ring(std::size_t size, F make) {
    for (std::size_t i = 0; i < size; ++i) things_.push_back(make());
  }

  T& next() {
    if (++at_ == things_.size()) at_ = 0;
    return things_[at_];
  }

 private:
  std::vector<T> things_;
  std::size_t at_ = 0;
};

inline constexpr std::size_t many_streams = 160;

}  // namespace bench
