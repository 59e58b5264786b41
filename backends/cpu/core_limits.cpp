#include "backends/cpu/core_limits.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <fstream>

namespace suri::cpu {
namespace {

/// How Open MPI, MPICH and Intel MPI, MVAPICH, Cray's launchers, torchrun and Slurm tell the number of ranks
/// on a node. Slurm is last, since the others may run inside one of its steps.
constexpr std::array rank_count_variables{"OMPI_COMM_WORLD_LOCAL_SIZE",
                                          "MPI_LOCALNRANKS",
                                          "MV2_COMM_WORLD_LOCAL_SIZE",
                                          "PALS_LOCAL_SIZE",
                                          "PMI_LOCAL_SIZE",
                                          "LOCAL_WORLD_SIZE",
                                          "SLURM_STEP_TASKS_PER_NODE"};

std::optional<int> quota_in(const std::string& folder, bool is_version_2) {
  long time = 0;
  long period = 0;
  if (is_version_2) {
    std::ifstream{folder + "/cpu.max"} >> time >> period;
  } else {
    std::ifstream{folder + "/cpu.cfs_quota_us"} >> time;
    std::ifstream{folder + "/cpu.cfs_period_us"} >> period;
  }
  if (time <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<long>((time - 1) / period + 1, INT_MAX));
}

/// The first of a file's records that starts with the prefix, less the prefix.
std::optional<std::string> find_record(const std::string& path, const std::string& prefix, char separator) {
  std::ifstream file{path};
  for (std::string record; std::getline(file, record, separator);) {
    if (record.starts_with(prefix)) return record.substr(prefix.size());
  }
  return std::nullopt;
}

/// The nearest ancestor that lacks the variable, or 0 if that is outside the container. Scripts in between
/// are bound as the rank is.
pid_t launcher_that_set(const std::string& variable) {
  for (pid_t process = getppid();;) {
    const std::string folder = "/proc/" + std::to_string(process);
    const std::optional<std::string> parent = find_record(folder + "/status", "PPid:", '\n');
    if (!parent || !find_record(folder + "/environ", variable + '=', '\0')) return process;
    process = std::stoi(*parent);
  }
}

}  // namespace

std::optional<int> cgroup_quota(const std::string& membership_file, const std::string& mount) {
  std::optional<int> tightest;
  std::ifstream file{membership_file};
  for (std::string id, controllers, path;
       std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && (',' + controllers + ',').find(",cpu,") == std::string::npos) continue;
    // In a container, the mount may be the process's own group, whatever the path says.
    for (path += '/'; path.starts_with('/');) {
      path.erase(path.rfind('/'));
      const std::optional<int> quota =
          quota_in((mount + (is_version_2 ? "" : "/cpu")).append(path), is_version_2);
      if (quota) tightest = std::min(*quota, tightest.value_or(INT_MAX));
    }
  }
  return tightest;
}

int fair_share_of(const CoreSet& cores) {
  const int quota = cgroup_quota().value_or(INT_MAX);
  for (const char* variable : rank_count_variables) {
    const char* text = std::getenv(variable);
    const long ranks = text != nullptr ? std::strtol(text, nullptr, 10) : 0;
    if (ranks <= 0) continue;
    // Whether they are bound to cores, to sockets or not at all, the ranks divide their launcher's cores.
    const pid_t launcher = launcher_that_set(variable);
    CoreSet shared = CoreSet::of(launcher);
    shared.add(cores);
    const long of_node = launcher != 0 ? shared.count() : sysconf(_SC_NPROCESSORS_ONLN);
    return static_cast<int>(
        std::max(std::min<long>(std::min<long>(of_node, quota) / ranks, cores.count()), 1L));
  }
  return std::clamp(cores.count(), 1, quota);
}

}  // namespace suri::cpu
