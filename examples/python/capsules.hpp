// Python's side of DLPack: tensors travel in capsules, whose names say who must call the deleter.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include <suri/memory/dlpack.hpp>

namespace nb = nanobind;

template <class Managed>
inline constexpr const char* capsule_name = "dltensor_versioned";
template <>
inline constexpr const char* capsule_name<DLManagedTensor> = "dltensor";

template <class Managed>
inline constexpr const char* used_capsule_name = "used_dltensor_versioned";
template <>
inline constexpr const char* used_capsule_name<DLManagedTensor> = "used_dltensor";

using IntPair = std::pair<int, int>;

inline IntPair device_of(nb::handle array) {
  if (!nb::hasattr(array, "__dlpack_device__")) throw nb::type_error("the array does not support DLPack");
  const nb::object device = array.attr("__dlpack_device__")();
  return {nb::cast<int>(device[0]), nb::cast<int>(device[1])};
}

inline bool is_on_host(nb::handle array) {
  const int type = device_of(array).first;
  return type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost;
}

/// The caller must then call the tensor's deleter.
template <class Managed>
Managed* take_from(nb::handle capsule) {
  void* tensor = PyCapsule_GetPointer(capsule.ptr(), capsule_name<Managed>);
  if (tensor == nullptr || PyCapsule_SetName(capsule.ptr(), used_capsule_name<Managed>) != 0)
    throw nb::python_error{};
  return static_cast<Managed*>(tensor);
}

/// The capsule calls the tensor's deleter, unless a consumer takes the tensor from it.
template <class Managed>
nb::object to_capsule(Managed* tensor) {
  PyObject* capsule = PyCapsule_New(tensor, capsule_name<Managed>, [](PyObject* self) {
    if (PyCapsule_IsValid(self, capsule_name<Managed>) == 0) return;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(self, capsule_name<Managed>));
    unused->deleter(unused);
  });
  if (capsule != nullptr) return nb::steal(capsule);
  tensor->deleter(tensor);
  throw nb::python_error{};
}

inline nb::object ask_for_capsule(nb::handle array, suri::DlpackStream stream) {
  try {
    return array.attr("__dlpack__")(nb::arg("stream") = stream, nb::arg("max_version") = IntPair{1, 0});
  } catch (const nb::python_error& error) {
    // Producers from before DLPack 1.0 do not know max_version.
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return array.attr("__dlpack__")(nb::arg("stream") = stream);
}

/// Any Python array, for the stream's work from now on.
template <class T, int Rank, class Api>
suri::ImportedTensor<T, Rank> from_python(const suri::StreamBase<Api>& stream, nb::handle array) {
  const nb::object capsule =
      ask_for_capsule(array, is_on_host(array) ? std::nullopt : suri::dlpack_stream(stream));
  if (PyCapsule_IsValid(capsule.ptr(), capsule_name<DLManagedTensor>) != 0)
    return suri::from_dlpack<T, Rank>(stream, take_from<DLManagedTensor>(capsule));
  return suri::from_dlpack<T, Rank>(stream, take_from<DLManagedTensorVersioned>(capsule));
}
