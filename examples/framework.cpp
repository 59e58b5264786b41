// suri as a guest: it works on a stream and pitched memory that a framework owns, between two of the
// framework's own operations, and never waits.
#include <cstdio>
#include <numeric>
#include <suri/suri.hpp>
#include <vector>

using suri::Index;

/// Stands for cudaStreamCreate, hipMalloc and the like, so that the example runs on every backend.
using Native = suri::BackendApi;

constexpr Index rows = 300;
constexpr Index columns = 500;
constexpr Index pitch = 512;

/// The guest's code. It borrows both the stream and the memory.
void double_image(suri::StreamRef<> stream, float* pixels) {
  const suri::View<float, 2> image{pixels, {rows, columns}, {pitch, 1}};
  suri::for_each(
      stream, image.extents(), [] SURI_FN(Index y, Index x, suri::View<float, 2> v) { v(y, x) *= 2; }, image);
}

int main() try {
  const char* device = suri::Device<>::current().properties().name;
  std::vector<float> host(rows * pitch);
  std::iota(host.begin(), host.end(), 0.0F);
  const std::size_t bytes = host.size() * sizeof(float);

  Native::NativeStream stream = nullptr;
  void* memory = nullptr;
  SURI_CHECK(Native::stream_create(&stream, suri::Priority::normal));
  SURI_CHECK(Native::allocate(&memory, bytes, suri::MemoryKind::device));
  SURI_CHECK(Native::copy(stream, host.data(), memory, bytes));
  {
    // A framework keeps the loan beside its stream, and ends it first. For a single call, the native handle
    // alone will do.
    const suri::LentStream lent{stream};
    double_image(lent, static_cast<float*>(memory));
  }
  SURI_CHECK(Native::copy(stream, memory, host.data(), bytes));
  SURI_CHECK(Native::stream_synchronize(stream));
  SURI_CHECK(Native::deallocate(memory, suri::MemoryKind::device));
  SURI_CHECK(Native::stream_destroy(stream));

  bool is_right = true;
  for (Index i = 0; i < rows * pitch; ++i) {
    is_right &= host[i] == static_cast<float>(i % pitch < columns ? 2 * i : i);
  }
  std::printf("framework on %s: %s\n", device, is_right ? "right" : "WRONG");
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "framework: %s\n", error.what());
  return 1;
}
