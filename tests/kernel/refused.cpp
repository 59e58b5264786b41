// The tests build this once for each misuse, and read the compiler's message.
#include <complex>
#include <string>
#include <suri/suri.hpp>

using suri::Index;

struct Ignore {
  SURI_FN void operator()(Index /*i*/, const auto&... /*arguments*/) const {}
};

struct Huge : Ignore {
  char payload[40'000];
};

int on_host_only(int value);

struct CallsHost {
  SURI_FN void operator()(Index i, suri::View<int> values) const { values[i] = on_host_only(values[i]); }
};

struct TakesFixedBlock {
  SURI_FN void operator()(suri::Block<>& /*block*/) const {}
};

#if defined(HUGE_PER_THREAD)
struct KeepsMuch {
  SURI_FN void operator()(suri::Block<>& block) const { static_cast<void>(block.per_thread<int[30'000]>()); }
};
#elif defined(MISSING_PER_THREAD)
struct ForgetsValues {
  SURI_FN void operator()(suri::Block<>& block) const {
    block.each(9, [](int i, int& sum) { sum += i; });
  }
};
#endif

struct First {
  SURI_FN int operator()(int a, int /*b*/) const { return a; }
};

void misuse(suri::StreamRef<> stream, [[maybe_unused]] suri::View<int> values) {
#if defined(STRING_ARGUMENT)
  suri::for_each(stream, 1, Ignore{}, std::string{});
#elif defined(HUGE_FUNCTOR)
  suri::for_each(stream, 1, Huge{});
#elif defined(HOST_FUNCTION)
  suri::for_each(stream, 1, CallsHost{}, values);
#elif defined(STD_COMPLEX_SUM)
  static_cast<void>(suri::reduce(stream, suri::View<std::complex<double> >{}, std::complex<double>{}));
#elif defined(LAMBDA_ON_CPU)
  suri::for_each(suri::Stream<suri::CpuApi>{}, 1, [] SURI_FN(Index /*i*/) {});
#elif defined(WRONG_BLOCK)
  suri::launch(stream, suri::Grid{4, 128}, TakesFixedBlock{});
#elif defined(HUGE_PER_THREAD)
  suri::launch(stream, suri::Grid{1}, KeepsMuch{});
#elif defined(MISSING_PER_THREAD)
  suri::launch(stream, suri::Grid{1}, ForgetsValues{});
#elif defined(NO_IDENTITY)
  suri::reduce(stream, values, suri::into(values), First{});
#else
  suri::for_each(stream, 1, Ignore{});
#endif
}
