// The module suri_example. Arrays in host memory go to the CPU backend, and others to the build's GPU.
#include <map>
#include <suri/memory/copy.hpp>

#include "axpy.hpp"
#include "capsules.hpp"

namespace {

/// One for each device. The GIL guards them.
template <class Api>
std::map<int, suri::Stream<Api>> streams;

/// A suri buffer, which any library takes with its from_dlpack.
template <class Api>
struct Result {
  [[nodiscard]] IntPair device() const {
    const DLDevice own = suri::dlpack_device(stream, buffer);
    return {own.device_type, own.device_id};
  }

  nb::object dlpack(suri::DlpackStream consumer, std::optional<IntPair> max_version,
                    const nb::object& dl_device, std::optional<bool> copy) {
    if (!dl_device.is_none() && dl_device.not_equal(nb::cast(device())))
      throw nb::buffer_error("the result cannot move to another device");
    if (max_version.value_or(IntPair{}).first < 1)
      return to_capsule(tensor<DLManagedTensor>(consumer, copy == true));
    auto* versioned = tensor<DLManagedTensorVersioned>(consumer, copy == true);
    if (copy == true) versioned->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
    return to_capsule(versioned);
  }

  template <class Managed>
  Managed* tensor(suri::DlpackStream consumer, bool copies) {
    const nb::gil_scoped_release may_wait;
    if (!copies) return suri::to_dlpack<Managed>(stream, buffer, consumer);
    suri::Buffer<float, 2, Api> duplicate{stream, buffer.extents()};
    suri::copy(stream, buffer, duplicate);
    return suri::to_dlpack<Managed>(stream, duplicate, consumer);
  }

  suri::StreamRef<Api> stream;
  suri::Buffer<float, 2, Api> buffer;
};

template <class Api>
nb::object axpy_on(int device, float a, nb::handle x, nb::handle y, nb::handle out,
                   suri::DlpackStream caller) {
  const suri::StreamRef<Api> stream =
      streams<Api>.try_emplace(device, suri::Device<Api>{device}).first->second;
  // These are dropped while the kernel is pending. suri keeps the arrays until it is done.
  const auto in_x = from_python<const float, 2>(stream, x);
  const auto in_y = from_python<const float, 2>(stream, y);
  const auto run = [&](Matrix<float> target) {
    const nb::gil_scoped_release may_wait;
    axpy(stream, a, in_x, in_y, target);
    // The caller may go on to change an input, or to read `out`.
    suri::dlpack_hand_over(stream, caller);
  };
  if (!out.is_none()) {
    run(from_python<float, 2>(stream, out).view());
    return nb::borrow(out);
  }
  Result<Api> result{stream, {stream, in_x.extents()}};
  run(result.buffer.view());
  return nb::cast(std::move(result));
}

template <class Api>
void bind_result(nb::module_& python, const char* name) {
  nb::class_<Result<Api>>(python, name)
      .def("__dlpack_device__", &Result<Api>::device)
      .def("__dlpack__", &Result<Api>::dlpack, nb::kw_only(), nb::arg("stream") = nb::none(),
           nb::arg("max_version") = nb::none(), nb::arg("dl_device") = nb::none(),
           nb::arg("copy") = nb::none());
}

}  // namespace

NB_MODULE(suri_example, python) {  // NOLINT(performance-unnecessary-value-param)
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const suri::Error& error) {
      const bool is_bad_input = error.kind() == suri::ErrorKind::invalid_argument;
      PyErr_SetString(is_bad_input ? PyExc_ValueError : PyExc_RuntimeError, error.what());
    }
  });

  bind_result<suri::CpuApi>(python, "CpuResult");
  if constexpr (suri::BackendApi::is_gpu) bind_result<suri::BackendApi>(python, "GpuResult");
  python.attr("has_gpu_backend") = suri::BackendApi::is_gpu;

  python.def(
      "axpy",
      [](float a, nb::handle x, nb::handle y, nb::handle out, suri::DlpackStream stream) {
        return is_on_host(x) ? axpy_on<suri::CpuApi>(0, a, x, y, out, stream)
                             : axpy_on<suri::BackendApi>(device_of(x).second, a, x, y, out, stream);
      },
      nb::arg("a"), nb::arg("x"), nb::arg("y"), nb::kw_only(), nb::arg("out") = nb::none(),
      nb::arg("stream") = nb::none(),
      "a * x + y, for matrices of float32. Later work on `stream`, a number as __dlpack__ takes, follows "
      "it.");

  python.def("drain", suri::drain_dlpack_imports, nb::call_guard<nb::gil_scoped_release>(),
             "Waits until suri has let go of all arrays.");
  // Their deleters need the interpreter.
  nb::module_::import_("atexit").attr("register")(python.attr("drain"));
}
