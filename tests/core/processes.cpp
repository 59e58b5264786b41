// What needs a process of its own. child.cpp has the scenes.
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "support/suite.hpp"

namespace {

class Child {
 public:
  explicit Child(const std::string& scene, const std::string& environment = "") {
    const auto program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("core_child");
    setenv("SURI_TEST_CHILD", program.c_str(), 1);
    const std::string command = environment + " timeout 120 $SURI_TEST_LAUNCHER \"$SURI_TEST_CHILD\" " +
                                scene + " 2>&1; echo exit $?";
    output_ = popen(command.c_str(), "r");  // NOLINT(*-command-processor)
    REQUIRE(output_ != nullptr);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { pclose(output_); }

  /// All that it wrote to stdout and stderr, then its exit status.
  std::string output() {
    std::string text;
    for (int c = 0; (c = std::fgetc(output_)) != EOF;) text += static_cast<char>(c);
    // Debian's ROCm says this of any program that ends with a stream alive.
    for (std::size_t at = 0; (at = text.find("Warning: Resource leak detected")) != std::string::npos;)
      text.erase(at, text.find('\n', at) + 1 - at);
    return text;
  }

 private:
  std::FILE* output_;
};

void check_ends_with(const std::string& output, std::string_view end) {
  INFO(output);
  CHECK(output.ends_with(end));
}

}  // namespace

DEVICE_TEST("handles and a full cache outlive main", "[processes]") {
  // The CPU's threads race with exit, which takes many tries to show. A GPU's process is slow to start, and
  // takes half a gigabyte of the device.
  for (int batch = 0; batch < scaled(Api::is_gpu ? 2 : 5, 1); ++batch) {
    std::optional<Child> children[Api::is_gpu ? 2 : 10];
    for (std::optional<Child>& child : children) child.emplace("exit");
    for (std::optional<Child>& child : children) CHECK(child->output() == "exit 0\n");
  }
}

DEVICE_TEST("a device fault is a sticky error that unwinds", "[processes][errors]") {
  const std::string output = Child{"fault"}.output();
  CHECK(contains(output, "before: works\n"));
#if defined(__HIP_PLATFORM_AMD__) && HIP_VERSION_MAJOR < 7
  // These versions abort the process.
  return check_ends_with(output, "exit 134\n");
#endif
  check_ends_with(output, "callback: sticky\nsynchronize: sticky\nafterwards: sticky\nexit 0\n");
}

DEVICE_TEST("a forked child works or gets an error", "[processes]") {
  CHECK(Child{"fork"}.output() == "before first use: works\nafter: 6 errors\nparent: works\nexit 0\n");
}

DEVICE_TEST("with its devices hidden, a backend has none and says what to do", "[processes]") {
  const std::string output =
      Child{"no_device", "SURI_CPU_DEVICES=0 CUDA_VISIBLE_DEVICES=-1 HIP_VISIBLE_DEVICES=-1"}.output();
  check_ends_with(output, std::string{Api::setup_advice} + "\n0 devices, 5 errors\nexit 0\n");
}

DEVICE_TEST("copies start only the CPU workers that they have chunks for", "[processes]") {
  const int workers = suri::Device<suri::CpuApi>{0}.properties().compute_units - 1;
  std::istringstream counts{Child{"threads"}.output()};
  INFO(counts.str());
  int small = -1;
  int three_chunks = -1;
  int large = -1;
  counts >> small >> three_chunks >> large;
  CHECK(small == 0);
  CHECK((three_chunks >= 0 && three_chunks <= std::min(workers, 2)));
  CHECK((large >= std::min(workers, 1) && large <= workers));
}

DEVICE_TEST("the environment can ask for a break at an error", "[processes]") {
  CHECK(Child{"break", "SURI_BREAK_ON_ERROR=1"}.output() == "1 traps\nexit 0\n");
  CHECK(Child{"break", "SURI_BREAK_ON_ERROR=0"}.output() == "0 traps\nexit 0\n");
}

DEVICE_TEST("a bad setting of the CPU backend is named", "[processes]") {
  check_ends_with(Child{"cpu", "SURI_CPU_THREADS=many"}.output(),
                  "SURI_CPU_THREADS is \"many\", but must be a number from 1 to 65536\nexit 1\n");
}
