// Evaluates a function in a kernel.
#pragma once

#include "support/suite.hpp"

template <class F>
struct Tabulate {
  F function;
  template <class T>
  SURI_FN void operator()(Index i, View<T> out) const {
    out[i] = function(i);
  }
  template <class In, class T>
  SURI_FN void operator()(Index i, View<In> in, View<T> out) const {
    out[i] = function(in[i]);
  }
};

/// `function(i)` for each i below `count`.
template <class F>
auto on_device(Index count, F function) {
  const Stream stream;
  Buffer<decltype(function(0))> out{stream, count};
  suri::for_each(stream, count, Tabulate<F>{function}, out);
  return download(stream, out);
}

/// `function(x)` for each x of `inputs`, which the compiler cannot fold.
template <class In, class F>
auto on_device(const std::vector<In>& inputs, F function) {
  const Stream stream;
  Buffer<In> in = upload(stream, inputs);
  Buffer<decltype(function(inputs[0]))> out{stream, in.size()};
  suri::for_each(stream, in.size(), Tabulate<F>{function}, in, out);
  return download(stream, out);
}
