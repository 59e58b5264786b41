#pragma once

#include <cmath>
#include <random>
#include <suri/base/config.hpp>

namespace bench {

/// A request that takes the place of one of the live buffers.
struct Replacement {
  std::size_t slot;
  suri::Index bytes;
};

/// The same requests in every run. Each power of two from 1 byte to `most` is as likely.
class RandomReplacements {
 public:
  RandomReplacements(std::size_t slots, suri::Index most) : slots_{slots}, log_bytes_{0, std::log(most)} {}

  Replacement operator()() {
    return {random_() % slots_, static_cast<suri::Index>(std::exp(log_bytes_(random_)))};
  }

 private:
  std::size_t slots_;
  std::mt19937_64 random_{1};
  std::uniform_real_distribution<double> log_bytes_;
};

}  // namespace bench
