// The tests build this with each MISUSE, and read the compiler's message.
#include <string>
#include <suri/suri.hpp>

struct Nothing {
  int argument = 0;
  char payload[1]{};
};
struct StringArgument {
  std::string argument;
  char payload[1]{};
};
struct HugeFunctor {
  int argument = 0;
  char payload[40'000]{};
};

struct Kernel {
  decltype(MISUSE::payload) payload;
  SURI_FN void operator()(suri::Index /*i*/, const decltype(MISUSE::argument)& /*argument*/) const {}
};

void launch(suri::StreamRef<> stream) { suri::for_each(stream, 1, Kernel{}, MISUSE{}.argument); }
