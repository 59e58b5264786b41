#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <suri/base/error.hpp>
#include <suri/base/instruction_set.hpp>

namespace suri::detail {
namespace {

InstructionSet widest_of_machine() {
#if defined(__x86_64__)
  // A static constructor may get here before the one that reads the processor's features.
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
      __builtin_cpu_supports("bmi2")) {
    const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                            __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                            __builtin_cpu_supports("avx512cd");
    return has_avx512 ? InstructionSet::avx512 : InstructionSet::avx2;
  }
#endif
  return InstructionSet::baseline;
}

const char* vectors_setting() {
  const char* text = std::getenv("SURI_CPU_VECTORS");  // NOLINT(concurrency-mt-unsafe)
  return text == nullptr ? "" : text;
}

std::optional<InstructionSet> widest_allowed_by(std::string_view setting) {
  if (setting.empty() || setting == "avx512") return InstructionSet::avx512;
  if (setting == "avx2") return InstructionSet::avx2;
  if (setting == "baseline") return InstructionSet::baseline;
  return std::nullopt;
}

}  // namespace

InstructionSet instruction_set() noexcept {
  static const InstructionSet widest =
      std::min(widest_of_machine(), widest_allowed_by(vectors_setting()).value_or(InstructionSet::baseline));
  return widest;
}

void require_valid_instruction_set() {
  if (!widest_allowed_by(vectors_setting())) {
    fail(ErrorKind::invalid_argument, "SURI_CPU_VECTORS is \"%s\", but must be baseline, avx2 or avx512",
         vectors_setting());
  }
}

}  // namespace suri::detail
