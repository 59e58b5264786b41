// DLPack's names for element types, and its two kinds of tensor.
#pragma once

#include <array>
#include <complex>
#include <concepts>
#include <suri/base/concepts.hpp>
#include <suri/base/is_float16.hpp>
#include <suri/gpu/dlpack.hpp>

namespace suri {

template <std::floating_point T>
class Complex;

/// DLPack's name for a type, or all zeros if it has none. Specialise it for a type of your own.
template <class T>
inline constexpr DLDataType dlpack_type{};

template <std::integral T>
  requires(sizeof(T) <= 8)
inline constexpr DLDataType dlpack_type<T>{detail::Same<T, bool> ? kDLBool
                                           : std::is_signed_v<T> ? kDLInt
                                                                 : kDLUInt,
                                           8 * sizeof(T), 1};
template <std::floating_point T>
  requires(detail::Same<T, float> || detail::Same<T, double>)
inline constexpr DLDataType dlpack_type<T>{kDLFloat, 8 * sizeof(T), 1};
template <int FractionBits>
inline constexpr DLDataType dlpack_type<Float16<FractionBits>>{FractionBits == 10 ? kDLFloat : kDLBfloat, 16,
                                                               1};
template <std::floating_point T>
inline constexpr DLDataType dlpack_type<Complex<T>>{kDLComplex, 2 * dlpack_type<T>.bits, 1};
template <std::floating_point T>
inline constexpr DLDataType dlpack_type<std::complex<T>> = dlpack_type<Complex<T>>;
template <class T, std::size_t Lanes>
inline constexpr DLDataType dlpack_type<std::array<T, Lanes>>{
    dlpack_type<T>.code, dlpack_type<T>.bits, static_cast<std::uint16_t>(dlpack_type<T>.lanes* Lanes)};

template <class T>
concept DlpackElement =
    std::size_t{dlpack_type<std::remove_const_t<T>>.bits} * dlpack_type<std::remove_const_t<T>>.lanes ==
    8 * sizeof(T);

template <class T>
concept DlpackManaged = detail::Same<T, DLManagedTensorVersioned> || detail::Same<T, DLManagedTensor>;

/// Whether the tensor's elements are of type `T`.
template <DlpackElement T>
bool dlpack_holds(const DLTensor& tensor) noexcept {
  constexpr DLDataType type = dlpack_type<std::remove_const_t<T>>;
  return tensor.dtype.code == type.code && tensor.dtype.bits == type.bits && tensor.dtype.lanes == type.lanes;
}

}  // namespace suri
