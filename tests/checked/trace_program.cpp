// Work of a known shape, whose timeline check_trace.py reads.
#include <future>
#include <iostream>
#include <string>
#include <suri/suri.hpp>
#include <thread>

#include "checked/amd_like.hpp"

namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;

void sleep_a_while() { std::this_thread::sleep_for(20ms); }

void two_streams() {
  const suri::Range outer{"outer"};
  const suri::Stream first;
  const suri::Stream second;
  suri::Buffer<int> data{first, 1024};
  first.labelled("sleep").enqueue(sleep_a_while);
  suri::fill(first, data, 1);
  second.wait_event(first.record_event());
  suri::fill(second.labelled("after the wait"), data, 2);
  const auto graph = suri::capture(second, [&] { suri::fill(second.labelled("recorded"), data, 3); });
  graph.launch(second);
  const suri::Range inner{"inner"};
  second.synchronize();
}

void odd_labels() {
  const suri::Stream stream;
  suri::Buffer<int> data{stream, 1};
  std::string every_byte;
  for (int byte = 0; byte < 256; ++byte) every_byte += static_cast<char>(byte);
  const std::string cut_in_a_character = std::string(suri::Label::max_size - 1, 'x') + "\xc3\xa9";
  for (const std::string_view label :
       {"\"q\" \\ %s\n\t\0 \xc3\xa9 \xf0\x9f\x98\x80"sv, "\xc0\x80 \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82"sv,
        std::string_view{every_byte}, std::string_view{cut_in_a_character}}) {
    const suri::Range range{label};
    suri::fill(stream.labelled(label), data, 1);
  }
}

/// Enqueues 20,000 fills, perhaps all behind a host function that holds the stream.
void many(bool is_held) {
  const suri::Stream stream;
  suri::Buffer<int> data{stream, 1};
  std::promise<void> release;
  if (is_held) stream.enqueue([released = release.get_future()] { released.wait(); });
  for (int i = 0; i < 20'000; ++i) suri::fill(stream, data, i);
  release.set_value();
  stream.synchronize();
}

void vanishing_stream() {
  AmdLike::NativeStream native{};
  SURI_CHECK(AmdLike::stream_create(&native, suri::Priority::normal));
  suri::StreamRef<AmdLike>{native}.labelled("sleep").enqueue(sleep_a_while);
  SURI_CHECK(AmdLike::stream_destroy(native));
}

}  // namespace

int main(int count, char** arguments) try {
  const std::string_view scene = count > 1 ? arguments[1] : "";
  if (scene == "two_streams") two_streams();
  if (scene == "odd_labels") odd_labels();
  if (scene == "many") many(false);
  if (scene == "vanishing_stream") vanishing_stream();
  if (scene == "crash") many(false), std::_Exit(0);
  // A GPU's queue is too short for this: the host would wait for room.
  if (scene == "held") many(!suri::DefaultApi::is_gpu);
} catch (const suri::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
