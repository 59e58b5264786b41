#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <suri/detail/handles.hpp>
#include <suri/detail/input_fault.hpp>
#include <tuple>
#include <vector>

namespace suri::detail {

/// The pinned words in which kernels note bad input, and what their contents mean.
class InputRecords {
 public:
  using Word = std::shared_ptr<std::uint64_t>;

  explicit InputRecords(Runtime& runtime) : runtime_{runtime} {}

  /// It holds 0.
  Word new_word();
  std::uint64_t number_of(const CurrentCall& call);
  Error error_of(std::uint64_t record);

 private:
  Runtime& runtime_;
  std::mutex mutex_;
  /// By a call's line, the addresses of its name and file, and its label.
  std::map<std::tuple<int, const void*, const void*, std::string>, std::uint64_t, std::less<>> numbers_;
  /// What errors say of each. Number 1 stands for any call past the limit.
  std::vector<std::string> calls_{"", "\n  in an earlier call"};
  std::vector<std::uint64_t*> spare_words_;
};

}  // namespace suri::detail
