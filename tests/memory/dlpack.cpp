// DLPack in both directions, against a producer and a consumer that use only the traits struct.
#include <numeric>
#include <suri/kernel/complex.hpp>
#include <suri/kernel/half.hpp>
#include <suri/memory/dlpack.hpp>

#include "support/gate.hpp"
#include "support/random_box.hpp"

namespace {

using suri::MemoryKind;
using suri::Strided;
using Shape = std::vector<std::int64_t>;
using Tensor = suri::ImportedTensor<int, 2>;
using ManagedTensor = DLManagedTensorVersioned;

template <class T>
constexpr bool is_named(int code, int bits, int lanes = 1) {
  constexpr DLDataType type = suri::dlpack_type<T>;
  return suri::DlpackElement<const T> && type.code == code && type.bits == bits && type.lanes == lanes;
}

static_assert(is_named<bool>(kDLBool, 8) && is_named<std::int8_t>(kDLInt, 8) &&
              is_named<std::uint16_t>(kDLUInt, 16) && is_named<long long>(kDLInt, 64) &&
              is_named<float>(kDLFloat, 32) && is_named<double>(kDLFloat, 64) &&
              is_named<suri::Half>(kDLFloat, 16) && is_named<suri::Bfloat16>(kDLBfloat, 16) &&
              is_named<suri::Complex<float>>(kDLComplex, 64) &&
              is_named<std::complex<double>>(kDLComplex, 128) &&
              is_named<std::array<float, 4>>(kDLFloat, 32, 4));
static_assert(!suri::DlpackElement<long double> && !suri::DlpackElement<std::complex<long double>> &&
              !suri::DlpackElement<int*> && !suri::DlpackElement<std::array<int*, 2>>);

constexpr suri::detail::DlpackPlatform platform =
    Api::is_gpu ? suri::gpu::dlpack_platform : suri::detail::DlpackPlatform{kDLCPU, kDLCPU, kDLCPU, 0, 0};

/// Another library's 4096 integers, which count up. It lends them as tensors.
class Producer {
 public:
  static constexpr Index count = 4096;

  Producer() {
    // On the CPU, a producer's memory is ordinary.
    void* memory = host_.data();
    if (Api::is_gpu) SURI_CHECK(Api::allocate(&memory, sizeof(int) * count, MemoryKind::device));
    data = static_cast<int*>(memory);
    std::iota(host_.begin(), host_.end(), 0);
    if (Api::is_gpu) suri::copy(reader_, host_, View<int>{data, count});
    reader_.synchronize();
  }
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;
  ~Producer();

  template <class Managed = ManagedTensor>
  Managed* lend(Shape shape, Shape strides = {}, Index offset = 0) {
    struct Loan {
      Producer* producer;
      Shape shape;
      Shape strides;
      Managed managed{};  // NOLINT(*-enum-default-initialization)
    };
    auto* loan = new Loan{this, std::move(shape), std::move(strides)};
    ++lent;
    if constexpr (std::is_same_v<Managed, ManagedTensor>) loan->managed.version = {1, 99};
    loan->managed.dl_tensor = {data,
                               {platform.device, 0},
                               static_cast<int>(loan->shape.size()),
                               {kDLInt, 32, 1},
                               loan->shape.data(),
                               loan->strides.data(),
                               offset * sizeof(int)};
    loan->managed.manager_ctx = loan;
    loan->managed.deleter = [](Managed* self) {
      const std::unique_ptr<Loan> own{static_cast<Loan*>(self->manager_ctx)};
      ++own->producer->deleted;
      if (std::this_thread::get_id() != own->producer->thread_) own->producer->was_deleted_elsewhere_ = true;
    };
    return &loan->managed;
  }

  std::vector<int> values() { return download(reader_, View<int>{data, count}); }

  int* data = nullptr;
  int lent = 0;
  int deleted = 0;

 private:
  std::vector<int> host_ = std::vector<int>(count);
  Stream reader_;
  std::thread::id thread_ = std::this_thread::get_id();
  bool was_deleted_elsewhere_ = false;
};

// nvcc 13.0 hangs if this CHECK stands within the class.
Producer::~Producer() {
  suri::drain_dlpack_imports();
  CHECK(deleted == lent);
  CHECK_FALSE(was_deleted_elsewhere_);
  if (Api::is_gpu) SURI_CHECK_NOEXCEPT(Api::deallocate(data, MemoryKind::device));
}

/// It holds its view as a lambda's capture would, where suri sees only an address.
struct Negate {
  SURI_FN void operator()(Index y, Index x) const { cells(y, x) = -cells(y, x); }
  View<int, 2, Strided> cells;
};

void negate(const suri::StreamBase<Api>& stream, View<int, 2, Strided> cells) {
  suri::for_each(stream, cells.extents(), Negate{cells});
}

Tensor take(StreamRef stream, ManagedTensor* tensor) { return suri::from_dlpack<int, 2>(stream, tensor); }

void give_up(ManagedTensor* tensor) { tensor->deleter(tensor); }

/// Whether new buffers of that size come to lie at the address.
bool is_reused(StreamRef stream, const void* address, Index size) {
  std::vector<Buffer<int>> buffers;
  for (int i = 0; i < 20; ++i) {
    if (buffers.emplace_back(stream, size).data() == address) return true;
  }
  return false;
}

}  // namespace

DEVICE_TEST("a kernel works on a tensor of any strides, and its export names the same elements") {
  const Stream stream;
  Producer producer;
  RandomBoxes random{15};
  std::vector<int> expected = producer.values();
  for (Index round = 0; round < scaled(200, 10); ++round) {
    const suri::Box box = random.with_distinct_elements(
        {nullptr, 1, 2, {random.between(1, 6), random.between(1, 6), 0, 0, 0, 0}});
    const Index first = random.between(1000, 3000);
    Tensor tensor = take(
        stream, producer.lend({box.extents[0], box.extents[1]}, {box.strides[0], box.strides[1]}, first));
    negate(stream, tensor);
    for (const Index offset : byte_offsets(box)) expected[first + offset] *= -1;

    ManagedTensor* out = suri::to_dlpack(stream, tensor.view().transposed());
    const DLTensor& described = out->dl_tensor;
    CHECK((out->version.major == 1 && out->flags == 0 && described.ndim == 2));
    CHECK((suri::dlpack_holds<int>(described) && described.device.device_type == platform.device));
    CHECK((described.data == producer.data + first && described.byte_offset == 0));
    for (int d = 0; d < 2; ++d)
      CHECK((described.shape[d] == box.extents[1 - d] && described.strides[d] == box.strides[1 - d]));
    give_up(out);
  }
  stream.synchronize();
  CHECK(producer.values() == expected);
}

DEVICE_TEST("tensors may be legacy, dense, broadcast, of rank 0, empty, or without a deleter") {
  const Stream stream;
  Producer producer;
  const auto dense =
      suri::from_dlpack<int, 2, suri::RowMajor>(stream, producer.lend<DLManagedTensor>({2, 2}, {}, 5));
  CHECK(download(stream, dense) == std::vector{5, 6, 7, 8});
  CHECK(take(stream, producer.lend({2, 3}, {0, -1}, 9)).view().strides() == suri::Extents<2>{0, -1});
  constexpr std::int64_t as_in_cupy = static_cast<std::uint64_t>(-12) / 4;
  CHECK(take(stream, producer.lend({2, 3}, {as_in_cupy, 1}, 9)).view().stride(0) == -3);
  CHECK(download(stream, suri::from_dlpack<const int, 0>(stream, producer.lend({}, {}, 7))) ==
        std::vector{7});

  ManagedTensor* nothing = producer.lend({0, 3}, {-7, 0}, 1);
  nothing->dl_tensor.data = nullptr;
  Tensor empty = take(stream, nothing);
  CHECK((empty && empty.empty() && empty.extent(1) == 3));
  negate(stream, empty);
  ManagedTensor* out = suri::to_dlpack(stream, Buffer<int, 2>{stream, {3, 0}});
  CHECK((out->dl_tensor.data == nullptr && out->dl_tensor.shape[0] == 3 && out->dl_tensor.shape[1] == 0));
  CHECK(take(stream, out).empty());

  ManagedTensor* unowned = producer.lend({1, 1});
  const auto deleter = std::exchange(unowned->deleter, nullptr);
  CHECK(take(stream, unowned).size() == 1);
  stream.synchronize();
  deleter(unowned);
}

DEVICE_TEST("a tensor that does not fit is an error, and is deleted once") {
  const Stream stream;
  Producer producer;
  const auto refused = [&](ErrorKind kind, const char* words, void (*spoil)(ManagedTensor&)) {
    ManagedTensor* tensor = producer.lend({2, 3}, {3, 1});
    spoil(*tensor);
    CHECK_ERROR_OF_KIND(kind, words, take(stream, tensor));
    CHECK(producer.deleted == producer.lent);
  };
  constexpr ErrorKind invalid = ErrorKind::invalid_argument;
  refused(ErrorKind::unsupported, "version 2.0", [](ManagedTensor& t) { t.version = {2, 0}; });
  refused(invalid, "read-only", [](ManagedTensor& t) { t.flags = DLPACK_FLAG_BITMASK_READ_ONLY; });
  refused(invalid, "type uint32, not int32", [](ManagedTensor& t) { t.dl_tensor.dtype.code = kDLUInt; });
  refused(invalid, "type int64, not int32", [](ManagedTensor& t) { t.dl_tensor.dtype.bits = 64; });
  refused(invalid, "type int32x4, not int32", [](ManagedTensor& t) { t.dl_tensor.dtype.lanes = 4; });
  refused(invalid, "type code 200", [](ManagedTensor& t) { t.dl_tensor.dtype.code = 200; });
  refused(invalid, "rank 1, not 2", [](ManagedTensor& t) { t.dl_tensor.ndim = 1; });
  refused(invalid, "null shape", [](ManagedTensor& t) { t.dl_tensor.shape = nullptr; });
  refused(invalid, "null pointer", [](ManagedTensor& t) { t.dl_tensor.data = nullptr; });
  refused(invalid, "not aligned", [](ManagedTensor& t) { t.dl_tensor.byte_offset = 2; });
  refused(invalid, "negative", [](ManagedTensor& t) { t.dl_tensor.shape[0] = -1; });
  refused(invalid, "overflow", [](ManagedTensor& t) { t.dl_tensor.strides[0] = INT64_MAX; });
  refused(invalid, "device type 8", [](ManagedTensor& t) { t.dl_tensor.device.device_type = kDLMetal; });
  refused(invalid, Api::is_gpu ? "on CPU device" : "on CUDA device",
          [](ManagedTensor& t) { t.dl_tensor.device.device_type = Api::is_gpu ? kDLCPU : kDLCUDA; });
  if (Api::is_gpu) refused(invalid, "device 77", [](ManagedTensor& t) { t.dl_tensor.device.device_id = 77; });

  CHECK_ERROR(
      invalid_argument, "not row-major",
      suri::from_dlpack<int, 2, suri::RowMajor>(stream, producer.lend<DLManagedTensor>({2, 3}, {1, 2})));
  CHECK_ERROR(invalid_state, "stream is empty", take({}, producer.lend({2, 3})));
  CHECK_ERROR(invalid_argument, "null pointer", take(stream, nullptr));
  CHECK(producer.deleted == producer.lent);
}

DEVICE_TEST("two imports of one array are known to overlap, and a dropped one's view is refused") {
  const Stream stream;
  Producer producer;
  auto first = suri::from_dlpack<int>(stream, producer.lend({8}));
  auto second = suri::from_dlpack<int>(stream, producer.lend({8}, {}, 4));
  CHECK_ERROR(invalid_argument, "overlaps", suri::copy(stream, first, second));
  const auto view = first.view();
  first = std::move(second);
  CHECK(producer.deleted == 1);
  CHECK_ERROR(invalid_state, "moved from", second.view());  // NOLINT(*-use-after-move)
  CHECK(error_of([&] { suri::fill(stream, view, 0); }).has_value());
  CHECK(error_of([&] { give_up(suri::to_dlpack(stream, view)); }).has_value());
}

DEVICE_TEST("a deleter is called after the last work on its tensor, by a thread of the program", "[spins]") {
  const Stream stream;
  const Stream other;
  const NativeStream native;
  Producer producer;
  for (const StreamRef user : {StreamRef{stream}, StreamRef{other}, StreamRef{native.handle}}) {
    for (const StreamRef home : {StreamRef{stream}, StreamRef{native.handle}}) {
      const int before = producer.deleted;
      Gate gate{user};
      {
        Tensor tensor = take(home, producer.lend({3, 3}, {-10, 1}, 100));
        negate(user, tensor.view().subview({2, 0}, {1, 3}));
      }
      if (home != user) home.synchronize();
      CHECK(producer.deleted == before);
      gate.open();
      user.synchronize();
      CHECK(producer.deleted == before + 1);
    }
  }

  INFO("dropped by a host function");
  stream.enqueue([tensor = take(stream, producer.lend({1, 1}))] {});
  stream.synchronize();
  suri::drain_dlpack_imports();
  CHECK(producer.deleted == producer.lent);
}

DEVICE_TEST("many dropped tensors wait for a declared use on another stream", "[spins]") {
  const Stream stream;
  const Stream other;
  Producer producer;
  Gate gate{other};
  for (Index i = 0; i < scaled(200, 4); ++i) {
    Tensor tensor = take(stream, producer.lend({1, 1}, {}, i));
    suri::declare_use(other, tensor);
  }
  stream.synchronize();
  CHECK(producer.deleted == 0);
  gate.open();
  suri::drain_dlpack_imports();
  CHECK(producer.deleted == producer.lent);
}

DEVICE_TEST("a drain waits for a deleter that another thread is in") {
  const Stream stream;
  Producer producer;
  ManagedTensor* lent = producer.lend({1, 1});
  static std::atomic<bool> has_begun;
  static void (*deleter)(ManagedTensor*);
  has_begun = false;
  deleter = std::exchange(lent->deleter, [](ManagedTensor* self) {
    has_begun = true;
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
    deleter(self);
  });
  bool was_deleted = false;
  std::thread other{[&] {
    while (!has_begun) std::this_thread::yield();
    suri::drain_dlpack_imports();
    was_deleted = producer.deleted == 1;
  }};
  static_cast<void>(take(stream, lent));
  stream.synchronize();
  other.join();
  CHECK(was_deleted);
}

DEVICE_TEST("a graph and an export each keep an imported tensor") {
  const Stream stream;
  Producer producer;
  Tensor tensor = take(stream, producer.lend({1, 2}, {}, 3));
  std::optional graph = suri::capture(stream, [&] { negate(stream, tensor); });
  tensor = take(stream, producer.lend({1, 1}));
  ManagedTensor* out = suri::to_dlpack(stream, tensor, suri::dlpack_stream(stream));
  tensor = Tensor{suri::no_init};
  graph->launch(stream);
  stream.synchronize();
  CHECK(producer.values()[4] == -4);
  CHECK(producer.deleted == 0);
  graph.reset();
  stream.synchronize();
  CHECK(producer.deleted == 1);
  give_up(out);
  stream.synchronize();
  CHECK(producer.deleted == 2);
}

DEVICE_TEST("an exported buffer lives until each of its tensors is deleted") {
  const Stream stream;
  constexpr Index size = 1234;
  Buffer<int> buffer{stream, size};
  const int* address = buffer.data();
  suri::fill(stream, buffer, 7);
  auto* legacy = suri::to_dlpack<DLManagedTensor>(stream, buffer, suri::dlpack_stream(stream));
  ManagedTensor* constant = suri::to_dlpack(stream, std::as_const(buffer), suri::dlpack_stream(stream));
  CHECK(constant->flags == DLPACK_FLAG_BITMASK_READ_ONLY);
  CHECK_ERROR(invalid_argument, "read-only", suri::to_dlpack<DLManagedTensor>(stream, std::as_const(buffer)));
  CHECK_ERROR(invalid_argument, "no owner", suri::to_dlpack(stream, View<int>{buffer.data(), 1}));
  buffer = Buffer<int>{suri::no_init};
  std::thread{[=] { legacy->deleter(legacy); }}.join();
  CHECK_FALSE(is_reused(stream, address, size));
  CHECK(all_equal(download(stream, suri::from_dlpack<const int>(stream, constant)), 7));
  stream.synchronize();
  CHECK(is_reused(stream, address, size));
}

DEVICE_TEST("what the host may read is complete when it is exported") {
  const Stream stream;
  HostBuffer<int> pinned{100};
  suri::ManagedBuffer<int, 1, Api> managed{100};
  const auto check = [&](View<int> view, DLDeviceType type) {
    pause_for(stream, std::chrono::milliseconds{20});
    suri::fill(stream, view, 5);
    ManagedTensor* out = suri::to_dlpack(stream, view);
    CHECK(static_cast<int*>(out->dl_tensor.data)[99] == 5);
    CHECK(out->dl_tensor.device.device_type == type);
    const auto back = suri::from_dlpack<int>(stream, out);
    CHECK(back.view().kind() == (Api::is_gpu ? view.kind() : MemoryKind::pinned));
  };
  check(pinned, platform.pinned);
  check(managed, platform.managed);
  if (!Api::is_gpu) CHECK_ERROR(invalid_argument, "only None", suri::to_dlpack(stream, pinned, 1));
  stream.synchronize();
}

DEVICE_TEST("a consumer's stream follows the work so far, and the pool follows the consumer", "[spins]") {
  if (!Api::is_gpu) SKIP("DLPack has no streams on the CPU");
  const Stream stream;
  const NativeStream native;
  constexpr Index size = 2345;
  HostBuffer<int> seen{size};
  const auto check = [&](suri::DlpackStream number, Api::NativeStream consumer) {
    INFO("stream " << number.value_or(-2));
    Buffer<int> buffer{stream, size};
    const int* address = buffer.data();
    static int value = 0;
    Gate producing{stream};
    suri::fill(stream, buffer, ++value);
    ManagedTensor* out = suri::to_dlpack(stream, buffer, number);
    buffer = Buffer<int>{suri::no_init};
    CHECK((SURI_CHECK_IGNORE(Api::stream_query(consumer), Api::error_not_ready) == Api::success) ==
          (number == suri::dlpack_no_sync));
    producing.open();
    if (number == suri::dlpack_no_sync) stream.synchronize();

    Gate consuming{StreamRef{consumer}};
    SURI_CHECK(Api::copy(consumer, address, seen.data(), size * sizeof(int)));
    give_up(out);
    stream.synchronize();
    CHECK_FALSE(is_reused(stream, address, size));
    consuming.open();
    stream.device().synchronize();
    CHECK(all_equal(seen, value));
  };
  check(reinterpret_cast<std::intptr_t>(native.handle), native.handle);
  check(suri::dlpack_no_sync, native.handle);
  check(std::nullopt, nullptr);
  check(platform.default_stream, nullptr);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (platform.last_special_stream == 2) check(2, reinterpret_cast<Api::NativeStream>(2));

  CHECK(suri::dlpack_stream(StreamRef{native.handle}) == reinterpret_cast<std::intptr_t>(native.handle));
  const auto graph = suri::capture(stream, [&] {
    CHECK_ERROR(invalid_state, "outside the capture", suri::dlpack_hand_over(stream));
    suri::fill(stream, seen, 0);
  });
}

TEST_CASE("streams and devices have the numbers that DLPack gives them on each vendor's GPUs") {
  using namespace suri::detail;
  const auto handle = [](const DlpackPlatform& on, suri::DlpackStream number) {
    return reinterpret_cast<std::intptr_t>(stream_of_number(on, number));
  };
  CHECK((handle(dlpack_on_nvidia, {}) == 1 && handle(dlpack_on_nvidia, 2) == 2));
  CHECK((handle(dlpack_on_amd, {}) == 0 && handle(dlpack_on_amd, 0) == 0 && handle(dlpack_on_amd, 64) == 64));
  for (const int number : {0, -2}) CHECK_ERROR(invalid_argument, "on CUDA", handle(dlpack_on_nvidia, number));
  for (const int number : {1, 2, -2}) CHECK_ERROR(invalid_argument, "on ROCm", handle(dlpack_on_amd, number));
  CHECK((number_of_stream(dlpack_on_nvidia, nullptr) == 1 && number_of_stream(dlpack_on_amd, nullptr) == 0));
  const void* per_thread = stream_of_number(dlpack_on_nvidia, 2);
  CHECK(number_of_stream(dlpack_on_nvidia, per_thread) == 2);
  CHECK_ERROR(unsupported, "per-thread", number_of_stream(dlpack_on_amd, per_thread));

  CHECK(kind_on_gpu(dlpack_on_nvidia, {kDLCUDA, 1}, MemoryKind::device, 1) == MemoryKind::device);
  CHECK(kind_on_gpu(dlpack_on_nvidia, {kDLCUDA, 1}, MemoryKind::device, 0) == MemoryKind::ordinary);
  CHECK(kind_on_gpu(dlpack_on_nvidia, {kDLROCMHost, 0}, MemoryKind::ordinary, 0) == MemoryKind::ordinary);
  CHECK(kind_on_gpu(dlpack_on_nvidia, {kDLCPU, 0}, MemoryKind::pinned, 0) == MemoryKind::pinned);
  CHECK(kind_on_gpu(dlpack_on_amd, {kDLROCM, 0}, MemoryKind::managed, 0) == MemoryKind::managed);
  CHECK(device_of_memory(dlpack_on_nvidia, MemoryKind::device, 3).device_id == 3);
  CHECK(device_of_memory(dlpack_on_nvidia, MemoryKind::managed, 3).device_id == 0);
}
