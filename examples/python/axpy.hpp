#pragma once

#include <suri/memory/view.hpp>
#include <suri/stream.hpp>

template <class T>
using Matrix = suri::View<T, 2, suri::Strided>;

/// out = a * x + y. It is compiled for the CPU and for the build's GPU.
template <class Api>
void axpy(suri::StreamRef<Api> stream, float a, Matrix<const float> x, Matrix<const float> y,
          Matrix<float> out);
