// The compiled library is written once for all traits structs. It reaches one through this table.
#pragma once

#include <suri/default_api.hpp>

// After the other headers.
#include <suri/base/hide_macros.inc>

namespace suri::detail {

/// The types that stand for a backend's own in the table.
struct UntypedApi {
  using Status = int;
  using NativeStream = void*;
  using NativeEvent = void*;
  using NativeGraph = void*;
};

template <class T>
using Untyped = members::Native<T, UntypedApi>;

/// The data of every callback that the library adds. `failure` is null unless the device has failed.
struct StreamCallback {
  void (*run)(StreamCallback* self, const FailedCall* failure) noexcept;
};

template <class TApi>
void call_back(typename TApi::NativeStream /*stream*/, typename TApi::Status status, void* data) {
  auto* callback = static_cast<StreamCallback*>(data);
  if (status == TApi::success) return callback->run(callback, nullptr);
  const FailedCall failure = detail::describe(status, "work before a callback", Site::here(), -1);
  callback->run(callback, &failure);
}

template <class T, class TApi>
members::Native<T, TApi> to_native([[maybe_unused]] Untyped<T> argument) {
  if constexpr (Same<T, members::Callback>) {
    return detail::call_back<TApi>;
  } else if constexpr (Same<Untyped<T>, void**>) {
    return reinterpret_cast<members::Native<T, TApi>>(argument);
  } else {
    return static_cast<members::Native<T, TApi>>(argument);
  }
}

template <class Signature>
struct UntypedMember;

template <class Result, class... Parameters>
struct UntypedMember<members::Signature<Result, Parameters...>> {
  using Value = Untyped<Result>;
  using Pointer = Untyped<Result> (*)(Untyped<Parameters>...);

  template <class Member, class TApi>
  static Untyped<Result> call(Untyped<Parameters>... arguments) {
    return static_cast<Untyped<Result>>(
        Member::template use<TApi>(detail::to_native<Parameters, TApi>(arguments)...));
  }

  template <class Member, class TApi>
  static constexpr Pointer of() {
    if constexpr (members::Has<TApi, Member>) {
      return call<Member, TApi>;
    } else {
      return nullptr;
    }
  }
};

/// The members of a traits struct, on untyped handles. A function that it lacks is null.
struct MemberTable {
  /// Throws the Error of a status that is not success.
  void (*raise)(int status, const char* call, Site site);

#define SURI_VALUE(need, type, member) UntypedMember<members::member::Type>::Value member;
#define SURI_CALL(need, member, ...) UntypedMember<members::member::Type>::Pointer member;
#define SURI_QUERY(need, result, ...) SURI_CALL(need, __VA_ARGS__)
#include <suri/base/members.inc>
};

template <class TApi>
MemberTable member_table() {
  return {[](int status, const char* call, Site site) {
    detail::on_failure<true>(static_cast<typename TApi::Status>(status), call, site);
  }
#define SURI_VALUE(need, type, member) \
  , members::constant<members::member, TApi, UntypedApi>(members::member::Type{})
#define SURI_CALL(need, member, ...) , UntypedMember<members::member::Type>::of<members::member, TApi>()
#define SURI_QUERY(need, result, ...) SURI_CALL(need, __VA_ARGS__)
#include <suri/base/members.inc>
  };
}

/// The pools and other state of one traits struct. It is never destroyed, so handles outlive main.
class Runtime;

/// Makes the runtime in `slot` unless another thread has.
Runtime& start_runtime(Runtime*& slot, MemberTable (*make_table)());

// Unconstrained, as GCC and Clang mangle a constrained template's name differently.
template <class TApi>
Runtime& runtime() {
  static Runtime* slot = nullptr;
  if (Runtime* started = __atomic_load_n(&slot, __ATOMIC_ACQUIRE)) return *started;
  return detail::start_runtime(slot, detail::member_table<TApi>);
}

// The backends' libraries hold these, so that all of a process's libraries share one runtime for each.
extern template Runtime& runtime<CpuApi>();
extern template Runtime& runtime<BackendApi>();
#if defined(SURI_CHECKED)
extern template Runtime& runtime<Checked<CpuApi>>();
extern template Runtime& runtime<Checked<BackendApi>>();
#endif

}  // namespace suri::detail

#include <suri/base/restore_macros.inc>
