// Plugins of one source for different backends, in one process. SURI_TEST_PLUGINS has their paths.
#include <dlfcn.h>

#include <numeric>
#include <set>
#include <sstream>

#include "../support/suite.hpp"
#include "../support/threads.hpp"
#include "plugin.hpp"

using suri::MemoryKind;

namespace {

std::vector<const TestPlugin*> plugins() {
  const char* list = std::getenv("SURI_TEST_PLUGINS");
  REQUIRE(list != nullptr);
  const int scope = std::getenv("SURI_TEST_GLOBAL") != nullptr ? RTLD_GLOBAL : RTLD_LOCAL;
  std::vector<const TestPlugin*> loaded;
  std::istringstream paths{list};
  for (std::string path; std::getline(paths, path, ':');) {
    void* library = dlopen(path.c_str(), RTLD_NOW | scope);
    if (library == nullptr) FAIL(dlerror());
    loaded.push_back(reinterpret_cast<decltype(&get_test_plugin)>(dlsym(library, "get_test_plugin"))());
  }
  return loaded;
}

std::vector<const TestPlugin*> plugins_with_devices() {
  std::vector<const TestPlugin*> usable = plugins();
  std::erase_if(usable, [](const TestPlugin* plugin) { return plugin->device_count() == 0; });
  return usable;
}

/// Calls `test(owner, user)` for each two different backends.
template <class F>
void for_each_pair(F test) {
  const std::vector<const TestPlugin*> usable = plugins_with_devices();
  if (usable.size() < 2) SKIP("only one backend has a device");
  for (const TestPlugin* owner : usable) {
    for (const TestPlugin* user : usable) {
      INFO(owner->backend << " memory given to " << user->backend);
      if (owner != user) test(*owner, *user);
    }
  }
}

std::vector<int> indices(Index size) {
  std::vector<int> values(size);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

View<int> view_of(std::vector<int>& values) { return {values.data(), std::ssize(values)}; }
View<int> raw_view_of(const Memory& memory) { return {memory.view.data(), memory.view.size()}; }

std::vector<int> read(const TestPlugin& plugin, View<const int> view) {
  std::vector<int> values(view.size());
  plugin.copy(view, view_of(values));
  return values;
}

}  // namespace

TEST_CASE("each plugin keeps its own backend") {
  std::set<std::string> backends;
  for (const TestPlugin* plugin : plugins()) {
    CHECK(backends.insert(plugin->backend).second);
    if (plugin->device_count() > 0) {
      CHECK(std::string{plugin->backend_of_static_stream()} == plugin->backend);
    } else {
      CHECK_ERROR(no_device, "there is no " + std::string{plugin->backend},
                  plugin->backend_of_static_stream());
      CHECK_ERROR(no_device, "there is no " + std::string{plugin->backend}, plugin->fill({}, 0));
    }
  }
  CHECK(backends.size() > 1);
}

TEST_CASE("plugins that are opened locally share no statics") {
  if (std::getenv("SURI_TEST_LOCAL") == nullptr) SKIP("the plugins are linked, or opened globally");
  for (const TestPlugin* plugin : plugins())
    CHECK(std::string{plugin->backend_of_first_caller()} == plugin->backend);
}

TEST_CASE("a kernel and algorithms of one name run in every plugin") {
  for (const TestPlugin* plugin : plugins_with_devices()) {
    INFO(plugin->backend);
    const Memory memory = plugin->allocate(MemoryKind::device, 10'000);
    plugin->set_to_index(memory.view);
    std::vector<int> values = read(*plugin, memory.view);
    CHECK(values == indices(10'000));
    std::ranges::reverse(values);
    plugin->copy(view_of(values), memory.view);
    CHECK(plugin->sort_and_sum(memory.view) == 49'995'000);
    CHECK(read(*plugin, memory.view) == indices(10'000));
  }
}

TEST_CASE("all plugins share the CPU's threads and pool") {
  const std::vector<const TestPlugin*> all = plugins();
  const suri::Stream<suri::CpuApi> stream;
  const int compute_threads = stream.device().properties().compute_units;
  std::atomic<int> arrived = 0;
  suri::for_each(stream, compute_threads, [&](Index) {
    for (++arrived; arrived < compute_threads;) std::this_thread::yield();
  });
  stream.synchronize();
  const auto threads = thread_count();

  const auto in_use = [] { return suri::device_pool<suri::CpuApi>().statistics().in_use; };
  std::vector<Memory> kept;
  for (const TestPlugin* plugin : all) {
    INFO(plugin->backend);
    const auto before = in_use();
    const View<int> values = kept.emplace_back(plugin->indices_on_cpu(100'000)).view;
    CHECK(std::vector<int>(values.data(), values.data() + values.size()) == indices(100'000));
    CHECK(in_use() > before);
    CHECK(thread_count() <= threads);
  }
}

TEST_CASE("a GPU backend's device memory is refused by the others") {
  for_each_pair([](const TestPlugin& owner, const TestPlugin& user) {
    if (!owner.is_gpu) return;
    const Memory foreign = owner.allocate(MemoryKind::device, 1000);
    owner.set_to_index(foreign.view);
    const Memory own = user.allocate(MemoryKind::device, 1000);
    std::vector<int> host(1000);
    for (const View<int> view : {foreign.view, raw_view_of(foreign)}) {
      CHECK_ERROR(invalid_argument, owner.backend, user.copy(view, own.view));
      CHECK_ERROR(invalid_argument, owner.backend, user.copy(own.view, view));
      CHECK_ERROR(invalid_argument, owner.backend, user.copy(view, view_of(host)));
      CHECK_ERROR(invalid_argument, owner.backend, user.copy(view_of(host), view));
      CHECK_ERROR(invalid_argument, owner.backend, user.fill(view, 7));
      CHECK_ERROR(invalid_argument, owner.backend, user.set_to_index(view));
    }
    CHECK(read(owner, foreign.view) == indices(1000));
  });
}

TEST_CASE("a backend's memory that the host can touch is copied by the others") {
  for_each_pair([](const TestPlugin& owner, const TestPlugin& user) {
    for (const MemoryKind kind : {MemoryKind::pinned, MemoryKind::managed, MemoryKind::device}) {
      if (kind == MemoryKind::device && owner.is_gpu) continue;
      for (const Index size : {Index{100}, scaled(1 << 20, 1 << 16)}) {
        INFO("kind " << static_cast<int>(kind) << ", size " << size);
        const Memory foreign = owner.allocate(kind, size);
        const Memory own = user.allocate(MemoryKind::device, size);
        for (const View<int> view : {foreign.view, raw_view_of(foreign)}) {
          owner.set_to_index(foreign.view);
          if (user.is_gpu) CHECK_ERROR(invalid_argument, owner.backend, user.set_to_index(view));
          user.copy(view, own.view);
          CHECK((read(user, own.view) == indices(size)));
          user.fill(own.view, 7);
          user.copy(own.view, view);
          CHECK((read(owner, foreign.view) == std::vector<int>(size, 7)));
        }
      }
    }
  });
}
