// What RuntimeApi asks of a traits struct, what a wrapper passes on, and what keeps backends apart.
#include <numeric>
#include <suri/faulty.hpp>

#include "support/suite.hpp"

namespace traits_test {

using suri::CpuApi;

struct CannotLaunchLoops : CpuApi {
  static Status launch_loop() = delete;
};
struct CannotLaunchKernels : CpuApi {
  static constexpr bool is_gpu = true;
};
struct LacksFlags : CpuApi {
  static constexpr bool events_outlive_streams = false;
  static Status stream_wait_value() = delete;
};
struct LacksAnOptionalCall : CpuApi {
  static Status stream_device(int* device, NativeStream stream) = delete;
};
static_assert(!suri::RuntimeApi<CannotLaunchLoops> && !suri::RuntimeApi<CannotLaunchKernels> &&
              !suri::RuntimeApi<LacksFlags> && !suri::RuntimeApi<int> &&
              suri::RuntimeApi<LacksAnOptionalCall>);

struct WrongOptionalCall : CpuApi {
  static Status stream_device(long* device, NativeStream stream);
};
struct WrongResult : CpuApi {
  static bool stream_query(NativeStream stream);
};
struct WrongParameter : CpuApi {
  static Status get_device(bool device);
};
struct TakesByReference : CpuApi {
  static Status stream_query(const NativeStream& stream);
};
static_assert(!suri::RuntimeApi<WrongOptionalCall> && !suri::RuntimeApi<WrongResult> &&
              !suri::RuntimeApi<WrongParameter> && suri::RuntimeApi<TakesByReference>);
static_assert(std::string_view{suri::name_of(suri::ApiCall::graph_destroy)} == "graph_destroy");

struct WithUnlisted : CpuApi {
  static Status unlisted() { return success; }
};
template <class TApi>
concept HasUnlisted = requires { TApi::unlisted(); };
static_assert(HasUnlisted<WithUnlisted> && !HasUnlisted<suri::Faulty<WithUnlisted>>);

static_assert(suri::Faulty<suri::Checked<CpuApi>>::backend == CpuApi::backend &&
              suri::CheckedApi<suri::Faulty<suri::Checked<CpuApi>>> &&
              !suri::CheckedApi<suri::Faulty<CpuApi>>);
static_assert((suri::BackendApi::backend == CpuApi::backend) != suri::BackendApi::is_gpu);

/// As far as the library can tell, another vendor's GPU. It runs no kernels.
struct OtherGpu : CpuApi {
  static constexpr suri::BackendId backend{"other"};
  static constexpr const char* name = "Other";
  static constexpr bool is_gpu = true;
  static constexpr suri::GridLimits grid_limits{};

  static Status launch_kernel(NativeStream /*stream*/, const suri::KernelLaunch& /*launch*/) {
    return error_invalid_value;
  }
  static Status kernel_limits(suri::KernelLimits* /*limits*/, const void* /*kernel*/) {
    return error_invalid_value;
  }
  static Status kernel_allow_shared(const void* /*kernel*/, std::size_t /*bytes*/) {
    return error_invalid_value;
  }
};

}  // namespace traits_test

using traits_test::OtherGpu;

DEVICE_TEST("the device memory of another backend's GPU is refused, and left as it was") {
  const Stream stream;
  const suri::Stream<OtherGpu> other;
  suri::Buffer<int, 1, OtherGpu> theirs{other, 100};
  suri::fill(other, theirs, 7);
  other.synchronize();
  Buffer<int> ours{stream, 100};
  const View<int> raw{theirs.data() + 10, 50};

  CHECK_MISUSE(invalid_argument, "Other buffer", suri::copy(stream, theirs, ours));
  CHECK_MISUSE(invalid_argument, "Other buffer", suri::copy(stream, ours, theirs));
  CHECK_MISUSE(invalid_argument, "Other buffer", suri::fill(stream, theirs, 0));
  CHECK_MISUSE(invalid_argument, "Other buffer", suri::fill(stream, raw, 0));
  CHECK_MISUSE(invalid_argument, "Other buffer", suri::copy(stream, std::span{raw}, ours.subview(0, 50)));

  std::vector<int> values(100);
  suri::copy(other, theirs, values);
  CHECK(all_equal(values, 7));
}

DEVICE_TEST("the pinned and managed memory of another backend is copied") {
  const Stream stream;
  suri::HostBuffer<int, 1, OtherGpu> pinned{1000};
  suri::ManagedBuffer<int, 1, OtherGpu> managed{1000};
  std::iota(pinned.begin(), pinned.end(), 0);
  Buffer<int> ours{stream, 1000};
  suri::copy(stream, pinned, ours);
  suri::copy(stream, ours, managed);
  stream.synchronize();
  CHECK(std::equal(pinned.begin(), pinned.end(), managed.begin()));
}

DEVICE_TEST("a host function may call another backend, but not its own under another traits struct") {
  const Stream stream;
  std::optional<suri::Error> own;
  std::optional<suri::Error> other;
  static_cast<void>(suri::Device<suri::Faulty<Api>>::count());
  stream.enqueue([&] {
    own = error_of([] { const suri::Stream<suri::Faulty<Api>> wrapped; });
    other = error_of([] { const suri::Stream<OtherGpu> foreign; });
  });
  stream.synchronize();
  check_error(own, ErrorKind::invalid_state, "a host function must not");
  CHECK(!other.has_value());
}
