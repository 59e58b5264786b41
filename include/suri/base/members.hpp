// A type for each entry of members.inc, by which templates find and call that member of any traits struct.
#pragma once

#include <suri/base/box.hpp>
#include <suri/base/concepts.hpp>
#include <suri/base/error.hpp>
#include <suri/base/launch.hpp>
#include <suri/base/types.hpp>

// After the other headers.
#include <suri/base/hide_macros.inc>

namespace suri {
class Observer;
}

namespace suri::detail::members {

/// Which traits structs must have a member.
enum class Need {
  always,
  on_gpu,
  on_host,
  /// Those whose events do not outlive streams, since flags in pinned memory then do their job.
  for_flags,
  /// Where it is missing, a call does nothing, and a constant or a query gives zero.
  optional,
};

template <class TApi>
constexpr bool is_needed(Need need) {
  return need == Need::always || need == (TApi::is_gpu ? Need::on_gpu : Need::on_host) ||
         (need == Need::for_flags && !TApi::events_outlive_streams);
}

// These stand for types of the traits struct.
struct Status;
struct Stream;
struct Event;
struct Graph;
/// `void (*)(Stream, Status, void* data)`
struct Callback;
/// A `T*`, as the first parameter, through which a call gives its result.
template <class T>
struct Out;
/// A `T*` that the call may read too.
template <class T>
struct InOut;
using HostFunction = void (*)(void* data);

template <class T, class TApi>
struct NativeOf {
  using Type = T;
};
template <class T, class TApi>
using Native = typename NativeOf<T, TApi>::Type;

template <class TApi>
struct NativeOf<Status, TApi> {
  using Type = typename TApi::Status;
};
template <class TApi>
struct NativeOf<Stream, TApi> {
  using Type = typename TApi::NativeStream;
};
template <class TApi>
struct NativeOf<Event, TApi> {
  using Type = typename TApi::NativeEvent;
};
template <class TApi>
struct NativeOf<Graph, TApi> {
  using Type = typename TApi::NativeGraph;
};
template <class TApi>
struct NativeOf<Callback, TApi> {
  using Type = void (*)(Native<Stream, TApi>, Native<Status, TApi>, void*);
};
template <class T, class TApi>
struct NativeOf<Out<T>, TApi> {
  using Type = Native<T, TApi>*;
};
template <class T, class TApi>
struct NativeOf<InOut<T>, TApi> {
  using Type = Native<T, TApi>*;
};

template <class Result, class... Parameters>
struct Signature {};

#define SURI_DETAIL_MEMBER(needed, member, expression, ...)                           \
  struct member {                                                                     \
    using Type = Signature<__VA_ARGS__>;                                              \
    static constexpr Need need = Need::needed;                                        \
    template <class TApi, class Result, class... Arguments>                           \
    static constexpr bool exists =                                                    \
        requires(const Arguments&... arguments) { static_cast<Result>(expression); }; \
    template <class TApi, class... Arguments>                                         \
    static constexpr auto use([[maybe_unused]] const Arguments&... arguments) {       \
      return expression;                                                              \
    }                                                                                 \
  };
#define SURI_CONSTANT(need, type, member) SURI_DETAIL_MEMBER(need, member, TApi::member, type)
#define SURI_QUERY(need, result, member, ...) \
  SURI_DETAIL_MEMBER(need, member, TApi::member(arguments...), result __VA_OPT__(, ) __VA_ARGS__)
#define SURI_CALL(need, ...) SURI_QUERY(need, Status, __VA_ARGS__)
#include <suri/base/members.inc>
#undef SURI_DETAIL_MEMBER

template <class Member, class TApi, class Result, class... Parameters>
constexpr bool is_in(Signature<Result, Parameters...> /*of_member*/) {
  return Member::template exists<TApi, Native<Result, TApi>, Native<Parameters, TApi>...>;
}

template <class TApi, class Member>
concept Has = members::is_in<Member, TApi>(typename Member::Type{});

template <class TApi, class Member>
concept HasIfNeeded = Has<TApi, Member> || !members::is_needed<TApi>(Member::need);

/// A constant of `TApi`, or zero if it has none, in the types of `Target`.
template <class Member, class TApi, class Target, class T>
constexpr Native<T, Target> constant(Signature<T> /*of_member*/) {
  if constexpr (Has<TApi, Member>) {
    return static_cast<Native<T, Target>>(Member::template use<TApi>());
  } else {
    return {};
  }
}

}  // namespace suri::detail::members

#include <suri/base/restore_macros.inc>
