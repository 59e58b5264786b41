// The same program as plain.cu.
#include <cstdio>
#include <suri/suri.hpp>

int main() {
  constexpr int size = 1000;
  const suri::Stream stream;
  suri::Buffer<int> squares{stream, size};
  suri::for_each(
      stream, size, [] SURI_FN(suri::Index i, suri::View<int> to) { to[i] = static_cast<int>(i * i); },
      squares);
  int results[size];
  suri::copy(stream, squares, results);
  std::printf("%d\n", results[size - 1]);
}
