// A type for each entry of members.inc, by which templates find and call that member of any traits struct.
#pragma once

#include <suri/base/box.hpp>
#include <suri/base/concepts.hpp>
#include <suri/base/error.hpp>
#include <suri/base/launch.hpp>
#include <suri/base/types.hpp>
#include <utility>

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

template <class... Parameters>
using ParameterList = Signature<void, std::remove_cvref_t<Parameters>...>;
template <class Result, class... Parameters>
ParameterList<Parameters...> parameters_of(Result (*function)(Parameters...));

// A function's parameters must be the very types. Those of a template or of overloads cannot be compared.
#define SURI_DETAIL_MEMBER(needed, member, expression, ...)                                    \
  struct member {                                                                              \
    using Type = Signature<__VA_ARGS__>;                                                       \
    static constexpr Need need = Need::needed;                                                 \
    template <class TApi, class... Arguments>                                                  \
    static constexpr bool is_usable = requires(const Arguments&... arguments) { expression; }; \
    template <class TApi, class Wanted>                                                        \
    static constexpr bool has_other_parameters =                                               \
        requires { requires !Same<decltype(members::parameters_of(&TApi::member)), Wanted>; }; \
    template <class TApi, class... Arguments>                                                  \
    static constexpr auto use([[maybe_unused]] const Arguments&... arguments) {                \
      return expression;                                                                       \
    }                                                                                          \
  };
#define SURI_VALUE(need, type, member) SURI_DETAIL_MEMBER(need, member, TApi::member, type)
#define SURI_QUERY(need, result, member, ...) \
  SURI_DETAIL_MEMBER(need, member, TApi::member(arguments...), result __VA_OPT__(, ) __VA_ARGS__)
#define SURI_CALL(need, ...) SURI_QUERY(need, Status, __VA_ARGS__)
#include <suri/base/members.inc>
#undef SURI_DETAIL_MEMBER

enum class Match { missing, wrong_types, right };

template <class Member, class TApi, class Result, class... Parameters>
constexpr Match match(Signature<Result, Parameters...> /*of_member*/) {
  if constexpr (Member::template has_other_parameters<TApi, ParameterList<Native<Parameters, TApi>...>>) {
    return Match::wrong_types;
  } else if constexpr (Member::template is_usable<TApi, Native<Parameters, TApi>...>) {
    using Given = decltype(Member::template use<TApi>(std::declval<Native<Parameters, TApi>>()...));
    return std::is_convertible_v<Given, Native<Result, TApi>> ? Match::right : Match::wrong_types;
  } else {
    return Match::missing;
  }
}

template <class TApi, class Member>
concept Has = members::match<Member, TApi>(typename Member::Type{}) == Match::right;

/// A member with the wrong types is a mistake even where it is not needed.
template <class TApi, class Member>
concept HasIfNeeded =
    Has<TApi, Member> || (!members::is_needed<TApi>(Member::need) &&
                          members::match<Member, TApi>(typename Member::Type{}) == Match::missing);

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
