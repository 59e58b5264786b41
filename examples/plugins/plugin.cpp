// Compiled once for each backend.
#include "plugin.hpp"

#include <suri/suri.hpp>

// Each plugin's copy of this code gets names of its own, so the dynamic linker cannot mix them up.
namespace SURI_BACKEND_NAMESPACE {

struct Square {
  SURI_FN void operator()(suri::Index i, suri::View<const int> in, suri::View<std::int64_t> out) const {
    out[i] = std::int64_t{in[i]} * in[i];
  }
};

std::int64_t sum_of_squares(std::span<const int> values) {
  const suri::Stream stream;
  suri::Buffer<int> in{stream, std::ssize(values)};
  suri::Buffer<std::int64_t> squares{stream, in.size()};
  suri::copy(stream, values, in);
  suri::for_each(stream, in.size(), Square{}, in, squares);
  return suri::reduce(stream, squares, std::int64_t{0}).get();
}

}  // namespace SURI_BACKEND_NAMESPACE

const Plugin* get_plugin() {
  static const Plugin plugin{suri::DefaultApi::name, &suri::Device<>::count,
                             &SURI_BACKEND_NAMESPACE::sum_of_squares};
  return &plugin;
}
