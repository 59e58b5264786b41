#include "backends/cpu/settings.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>

#include <algorithm>
#include <cstdlib>
#include <suri/base/error.hpp>
#include <suri/base/instruction_set.hpp>
#include <utility>

#include "backends/cpu/core_limits.hpp"
#include "base/process.hpp"

namespace suri::cpu {
namespace {

int default_threads() {
  int cores = fair_share_of(process_cores());
  // oneTBB's own default may come from a mask that OpenMP has narrowed. Any other limit is the program's.
  const auto allowed = tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  if (std::cmp_not_equal(allowed, tbb::info::default_concurrency()))
    cores = static_cast<int>(std::min<std::size_t>(cores, allowed));
  // Batch systems give a job its share of a node through this variable, which may be a list.
  const char* share = std::getenv("OMP_NUM_THREADS");
  const long threads = share != nullptr ? std::strtol(share, nullptr, 10) : 0;
  return threads > 0 && threads < cores ? static_cast<int>(threads) : cores;
}

Settings read_settings() {
  detail::require_valid_instruction_set();
  const Settings read{.devices = detail::integer_setting("SURI_CPU_DEVICES", 1, 0, 64),
                      .threads = detail::integer_setting("SURI_CPU_THREADS", default_threads(), 1, 65536),
                      .warp_size = detail::integer_setting("SURI_CPU_WARP_SIZE", 32, 32, 64)};
  if (read.warp_size % 32 != 0) {
    detail::fail(ErrorKind::invalid_argument, "SURI_CPU_WARP_SIZE is %d, but must be 32 or 64",
                 read.warp_size);
  }
  return read;
}

}  // namespace

const Settings& settings() {
  detail::watch_for_fork();
  static const Settings read = read_settings();
  return read;
}

}  // namespace suri::cpu
