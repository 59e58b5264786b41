// How the library calls a backend: `api.name(arguments...)` for each function of base/members.inc.
#pragma once

#include <algorithm>
#include <suri/detail/member_table.hpp>

namespace suri::detail {

template <class Signature>
class DynamicCall;

/// A function that returns a status. It throws an Error on a failure, and does nothing if the backend lacks
/// it.
template <class... Parameters>
class DynamicCall<members::Signature<members::Status, Parameters...>> {
 public:
  DynamicCall(const MemberTable& table, const char* name, int (*function)(Untyped<Parameters>...))
      : table_{table}, name_{name}, function_{function} {}

  void operator()(Untyped<Parameters>... arguments, Site site = Site::here()) const {
    succeeds_or_gives(table_.success, arguments..., site);
  }

  /// Returns false for the `expected` status, and does not throw it.
  bool succeeds_or_gives(int expected, Untyped<Parameters>... arguments, Site site = Site::here()) const {
    const int status = function_ != nullptr ? function_(arguments...) : table_.success;
    if (status == table_.success) [[likely]]
      return true;
    status == expected ? table_.clear_last_error() : table_.raise(status, name_, site);
    return false;
  }

 protected:
  [[nodiscard]] int success() const noexcept { return table_.success; }

 private:
  const MemberTable& table_;
  const char* name_;
  int (*function_)(Untyped<Parameters>...);
};

/// The result of an `Out` parameter is returned.
template <class T, class... Parameters>
class DynamicCall<members::Signature<members::Status, members::Out<T>, Parameters...>>
    : public DynamicCall<members::Signature<members::Status, members::InOut<T>, Parameters...>> {
 public:
  using DynamicCall<members::Signature<members::Status, members::InOut<T>, Parameters...>>::DynamicCall;

  Untyped<T> operator()(Untyped<Parameters>... arguments, Site site = Site::here()) const {
    Untyped<T> result{};
    this->succeeds_or_gives(this->success(), &result, arguments..., site);
    return result;
  }
};

template <class Signature>
struct DynamicQuery;

/// A function that cannot fail. It gives zero if the backend lacks it.
template <class Result, class... Parameters>
struct DynamicQuery<members::Signature<Result, Parameters...>> {
  Untyped<Result> operator()(Untyped<Parameters>... arguments) const {
    return function != nullptr ? function(arguments...) : Untyped<Result>();
  }

  Untyped<Result> (*function)(Untyped<Parameters>...);
};

class DynamicApi {
 public:
  explicit DynamicApi(const MemberTable& table) : traits{table} {}
  DynamicApi(const DynamicApi&) = delete;
  DynamicApi& operator=(const DynamicApi&) = delete;

  const MemberTable traits;

#define SURI_VALUE(...)
#define SURI_CALL(need, member, ...) \
  const DynamicCall<members::member::Type> member{traits, #member, traits.member};
#define SURI_QUERY(need, result, member, ...) const DynamicQuery<members::member::Type> member{traits.member};
#include <suri/base/members.inc>

  [[nodiscard]] bool stream_is_done(void* stream) const {
    return stream_query.succeeds_or_gives(traits.error_not_ready, stream);
  }
  bool event_is_done(void* event) const {
    return event_query.succeeds_or_gives(traits.error_not_ready, event);
  }

  /// Pinned words that hold zeros, outside any pool, and for good.
  [[nodiscard]] std::uint64_t* allocate_flags(std::size_t count) const {
    auto* flags =
        static_cast<std::uint64_t*>(try_allocate(count * sizeof(std::uint64_t), MemoryKind::pinned));
    if (flags == nullptr)
      fail(ErrorKind::out_of_memory, "out of pinned memory: %zu bytes asked for", count * sizeof *flags);
    std::fill_n(flags, count, 0);
    return flags;
  }

  /// Null when memory has run out.
  [[nodiscard]] void* try_allocate(std::size_t bytes, MemoryKind kind) const {
    void* pointer = nullptr;
    return allocate.succeeds_or_gives(traits.error_out_of_memory, &pointer, bytes, kind) ? pointer : nullptr;
  }

  [[nodiscard]] bool free_waits(MemoryKind kind) const {
    return traits.deallocate_waits != nullptr ? deallocate_waits(kind) : traits.is_gpu;
  }

  /// The table supplies the function, which must have the backend's own types.
  void add_callback(void* stream, StreamCallback* callback) const {
    stream_add_callback(stream, nullptr, callback);
  }

  void abandon_capture(void* stream) const noexcept {
    if (traits.capture_end(nullptr, stream) != traits.success) clear_last_error();
  }
};

}  // namespace suri::detail
