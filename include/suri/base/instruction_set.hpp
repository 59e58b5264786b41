#pragma once

#include <suri/base/config.hpp>

namespace suri::detail {

/// The vector instructions of x86-64. Other processors have only their baseline.
enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };

/// The widest that the machine has and SURI_CPU_VECTORS allows. It never changes.
InstructionSet instruction_set() noexcept;

/// Throws if SURI_CPU_VECTORS names none.
void require_valid_instruction_set();

}  // namespace suri::detail
