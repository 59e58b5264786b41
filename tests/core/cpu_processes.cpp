// How many threads the CPU backend takes, and on which cores. cpu_child.cpp has the scenes.
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "backends/cpu/core_limits.hpp"
#include "support/suite.hpp"

namespace cpu_processes {
namespace {

/// `launcher` goes before the program, in an otherwise empty environment.
std::string output_of(const std::string& scene, const std::string& launcher = "") {
  const auto program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("cpu_child");
  setenv("SURI_TEST_CHILD", program.c_str(), 1);
  const std::string command = R"(timeout 60 env -i PATH="$PATH" LD_LIBRARY_PATH="$LD_LIBRARY_PATH" )" +
                              launcher + " \"$SURI_TEST_CHILD\" " + scene + " 2>&1 || echo failed";
  std::FILE* output = popen(command.c_str(), "r");  // NOLINT(*-command-processor)
  REQUIRE(output != nullptr);
  std::string text;
  for (int c = 0; (c = std::fgetc(output)) != EOF;) text += static_cast<char>(c);
  pclose(output);
  return text;
}

int cores() { return suri::cpu::process_cores().count(); }
int usable_cores() { return std::min(cores(), suri::cpu::cgroup_quota().value_or(cores())); }
std::string one_core() { return std::to_string(sched_getcpu()); }

void check_threads(const std::string& launcher, int threads, int on_cores) {
  INFO(launcher);
  CHECK(output_of("threads", launcher) ==
        std::to_string(threads) + " threads on " + std::to_string(on_cores) + " cores\n");
}

TEST_CASE("OpenMP's binding narrows neither the number of threads nor their cores", "[processes]") {
  for (const char* binding : {"", "OMP_PROC_BIND=true", "OMP_PROC_BIND=spread OMP_PLACES=cores"})
    check_threads(binding, usable_cores(), cores());
}

TEST_CASE("an affinity mask and OMP_NUM_THREADS limit the threads", "[processes]") {
  check_threads("taskset -c " + one_core(), 1, 1);
  check_threads("OMP_PROC_BIND=true taskset -c " + one_core(), 1, 1);
  check_threads("OMP_NUM_THREADS=1,4", 1, cores());
}

TEST_CASE("SURI_CPU_THREADS is obeyed, above the number of cores too", "[processes]") {
  check_threads("SURI_CPU_THREADS=" + std::to_string(cores() + 3), cores() + 3, cores());
  check_threads("SURI_CPU_THREADS=3 OMP_NUM_THREADS=1 MPI_LOCALNRANKS=64 OMP_PROC_BIND=true", 3, cores());
  check_threads("SURI_CPU_THREADS=3 taskset -c " + one_core(), 3, 1);
  for (const std::string bad : {"0", "-2", "4x", "2.5", "99999999999"})
    CHECK(contains(output_of("threads", "SURI_CPU_THREADS=" + bad),
                   "is \"" + bad + "\", but must be a number"));
}

TEST_CASE("the ranks on a node divide its cores", "[processes]") {
  const int half = std::max(usable_cores() / 2, 1);
  check_threads("OMPI_COMM_WORLD_LOCAL_SIZE=2", half, cores());
  check_threads("SLURM_STEP_TASKS_PER_NODE='2(x3),1'", half, cores());
  check_threads("SLURM_STEP_TASKS_PER_NODE=2 MPI_LOCALNRANKS=1", usable_cores(), cores());
  check_threads("MPI_LOCALNRANKS=100000", 1, cores());
  check_threads("MPI_LOCALNRANKS=2 taskset -c " + one_core(), 1, 1);
}

TEST_CASE("the tightest quota of a cgroup and its ancestors counts") {
  namespace fs = std::filesystem;
  const fs::path root = fs::temp_directory_path() / ("suri_cgroups_" + std::to_string(getpid()));
  const auto write = [&](const std::string& path, const std::string& text) {
    fs::create_directories((root / path).parent_path());
    std::ofstream{root / path} << text;
  };
  const auto quota_of = [&](const std::string& membership) {
    write("membership", membership);
    return suri::cpu::cgroup_quota(root / "membership", root).value_or(-1);
  };
  write("job/step/cpu.max", "max 100000\n");
  CHECK(quota_of("0::/job/step\n") == -1);
  write("job/cpu.max", "250000 100000\n");
  write("cpu.max", "800000 100000\n");
  CHECK(quota_of("0::/job/step\n") == 3);
  CHECK(quota_of("0::/\n") == 8);
  CHECK(quota_of("0::/outside/the/container\n") == 8);

  write("cpu/cpu.cfs_quota_us", "-1\n");
  write("cpu/cpu.cfs_period_us", "100000\n");
  write("cpu/job/cpu.cfs_quota_us", "20000\n");
  write("cpu/job/cpu.cfs_period_us", "100000\n");
  CHECK(quota_of("4:cpuset:/job\n3:cpu,cpuacct:/\n") == -1);
  CHECK(quota_of("4:cpuset:/\n3:cpu,cpuacct:/job\n") == 1);
  fs::remove_all(root);
}

TEST_CASE("an on_caller stream starts no thread, and reports a fault at the wait", "[processes]") {
  CHECK(output_of("on_caller") == "0 threads started\nsticky fault\n");
}

TEST_CASE("loops run on an OpenMP team only while the program uses it", "[processes]") {
  if (usable_cores() < 2) SKIP("OpenMP's threads do not spin on one core");
#if defined(__SANITIZE_THREAD__)
  SKIP("ThreadSanitizer's own thread could pass for OpenMP's");
#endif
  CHECK(output_of("team", "OMP_NUM_THREADS=2") == "borrowed\ngiven back\n");
  CHECK(output_of("forked_after_team", "OMP_NUM_THREADS=2") == "ended\n");
}

TEST_CASE("all of the backend's threads come to rest", "[processes]") {
#if defined(__SANITIZE_THREAD__)
  SKIP("ThreadSanitizer's own thread never rests");
#endif
  CHECK(output_of("rest") == "at rest\n");
}

}  // namespace
}  // namespace cpu_processes
