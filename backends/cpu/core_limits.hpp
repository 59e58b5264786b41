// What limits a process to fewer threads than it has cores.
#pragma once

#include <optional>
#include <string>

#include "backends/cpu/cores.hpp"

namespace suri::cpu {

/// The tightest CPU quota of the process's cgroup and those above it, in cores and rounded up.
std::optional<int> cgroup_quota(const std::string& membership_file = "/proc/self/cgroup",
                                const std::string& mount = "/sys/fs/cgroup");

/// The process's part of its cores and its quota, which the other ranks of an MPI job may share.
int fair_share_of(const CoreSet& cores);

}  // namespace suri::cpu
