// Events and streams against the raw calls.
#include "runtime/streams.hpp"

namespace bench {
namespace {

/// An event for each side, recorded and done.
struct Events {
  explicit Events(const Streams& streams) : ours{streams.ours().record_event()} {
    NATIVE(EventRecord, raw.get(), streams.raw.get());
  }

  native::Event raw = native::make_event();
  suri::Event<> ours;
};

void record(Trial& trial, const Streams& streams) {
  const Events events{streams};
  streams.run(trial, {.baseline = [&] { NATIVE(EventRecord, events.raw.get(), streams.raw.get()); },
                      .suri = [&, &stream = streams.ours()] { events.ours.record(stream); },
                      .timed = Timed::enqueue});
}

void query(Trial& trial, const Streams& streams) {
  const Events events{streams};
  streams.run(trial, {.baseline = [&] { NATIVE(EventQuery, events.raw.get()); },
                      .suri = [&] { keep(events.ours.is_done()); }});
}

void wait(Trial& trial, const Streams& streams) {
  const Events events{streams};
  streams.run(trial, {.baseline = [&] { NATIVE(EventSynchronize, events.raw.get()); },
                      .suri = [&] { events.ours.wait(); }});
}

void record_and_wait(Trial& trial, const Streams& streams) {
  const Events events{streams};
  const auto raw = [&] {
    NATIVE(EventRecord, events.raw.get(), streams.raw.get());
    NATIVE(EventSynchronize, events.raw.get());
  };
  const auto ours = [&] {
    events.ours.record(streams.ours());
    events.ours.wait();
  };
  streams.run(trial, {raw, ours});
}

/// One stream records and another waits, with a new event each time or with the same.
template <bool IsNew>
void hand_over(Trial& trial, const Streams& streams) {
  const Streams others;
  const Events events{streams};
  const auto raw = [&] {
    const native::Event fresh = IsNew ? native::make_event() : nullptr;
    const native::EventHandle event = IsNew ? fresh.get() : events.raw.get();
    NATIVE(EventRecord, event, streams.raw.get());
    NATIVE(StreamWaitEvent, others.raw.get(), event, 0);
  };
  const auto ours = [&, &stream = streams.ours(), &other = others.ours()] {
    if constexpr (IsNew) {
      other.wait_event(stream.record_event());
    } else {
      events.ours.record(stream);
      other.wait_event(events.ours);
    }
  };
  trial.run({raw, ours, [&] { streams.synchronize(), others.synchronize(); }, Timed::enqueue});
}

void create_event(Trial& trial) {
  trial.run({.baseline = [] { keep(native::make_event()); }, .suri = [] { keep(suri::Event<>{}); }});
}

void replace_among_many_events(Trial& trial, const Streams& streams) {
  constexpr std::size_t count = 10'000;
  const auto make_raw = [&] {
    native::Event event = native::make_event();
    NATIVE(EventRecord, event.get(), streams.raw.get());
    return event;
  };
  const auto make_ours = [&] { return streams.ours().record_event(); };
  Ring<native::Event> raw{count, make_raw};
  Ring<suri::Event<>> ours{count, make_ours};
  streams.run(trial, {.baseline = [&] { raw.next() = make_raw(); },
                      .suri = [&] { ours.next() = make_ours(); },
                      .timed = Timed::enqueue});
}

void create_stream(Trial& trial) {
  trial.run({.baseline = [] { keep(native::make_stream()); }, .suri = [] { keep(suri::Stream<>{}); }});
}

void replace_among_many_streams(Trial& trial) {
  Ring<native::Stream> raw{many_streams, native::make_stream};
  Ring<suri::Stream<>> ours{many_streams, [] { return suri::Stream<>{}; }};
  trial.run({.baseline = [&] { raw.next() = native::make_stream(); },
             .suri = [&] { ours.next() = suri::Stream<>{}; }});
}

void synchronize_idle(Trial& trial, const Streams& streams) {
  streams.run(trial, {.baseline = [&] { NATIVE(StreamSynchronize, streams.raw.get()); },
                      .suri = [&stream = streams.ours()] { stream.synchronize(); }});
}

const Suite suite{[] {
  compare_through_each_handle("event/record", no_slower, record);
  compare_on_streams("event/query", no_slower, query);
  compare_on_streams("event/wait", no_slower, wait);
  compare_on_streams("event/record+wait", no_slower, record_and_wait);
  compare_on_streams("event/record+stream_wait", no_slower, hand_over<false>);
  compare("event/create", time_at_most(0.1), create_event);
  compare_through_each_handle("event/new+record+stream_wait", time_at_most(0.65), hand_over<true>);
  compare_on_streams("event/new+record/10000_live", no_slower, replace_among_many_events);
  compare("stream/create", time_at_most(0.1), create_stream);
  compare("stream/create/160_live", time_at_most(0.1), replace_among_many_streams);
  compare_on_streams("stream/synchronize_idle", no_slower, synchronize_idle);
}};

}  // namespace
}  // namespace bench
