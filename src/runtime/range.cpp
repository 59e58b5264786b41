#include <algorithm>
#include <suri/range.hpp>

#include "base/process.hpp"
#include "runtime/observers.hpp"

namespace suri::detail {

Observers* open_range(void (*push)(const char*), Label label) {
  char text[Label::max_size + 1];
  *std::copy_n(label.data, label.size, text) = '\0';
  add_observers_from_environment();
  Observers* told = Observers::may_exist(nullptr) ? new Observers{nullptr} : nullptr;
  if (told != nullptr)
    told->tell(
        [&](Observer& observer) { observer.on_range_begin({text, static_cast<std::size_t>(label.size)}); });
  push(text);
  return told;
}

void close_range(Observers* told) noexcept {
  if (told != nullptr && !is_forked_child) told->tell([](Observer& observer) { observer.on_range_end(); });
  delete told;
}

}  // namespace suri::detail
