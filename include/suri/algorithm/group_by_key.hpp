#pragma once

#include <suri/algorithm/detail/grouping_on_cpu.hpp>
#include <suri/algorithm/detail/grouping_on_gpu.hpp>
#include <suri/algorithm/detail/operands.hpp>
#include <suri/kernel/options.hpp>
#include <suri/kernel/submission.hpp>

namespace suri {
namespace detail {

template <class Keys, class Offsets, class Members>
void require_groupable(const Keys& keys, const Offsets& offsets, const Members& members) {
  if (offsets.size() < (keys.empty() ? 1 : 2)) {
    detail::fail(ErrorKind::invalid_argument,
                 "%ld offsets cannot group %ld keys: there must be one more offset than groups",
                 offsets.size(), keys.size());
  }
  if (members.size() != keys.size())
    detail::fail(ErrorKind::invalid_argument, "%ld keys need as many members, not %ld", keys.size(),
                 members.size());
  detail::require_wide_enough<typename Offsets::value_type>("offsets", keys.size());
  detail::require_wide_enough<typename Members::value_type>("members", keys.size() - 1);
  detail::require_apart(Access::handle(keys), Access::handle(offsets), false);
  detail::require_apart(Access::handle(keys), Access::handle(members), false);
  detail::require_apart(Access::handle(offsets), Access::handle(members), false);
}

template <class TApi, class Keys, class Offsets, class Members>
void run_group_by_key(const StreamBase<TApi>& stream, Site site, Schedule schedule, const Keys& keys,
                      const Offsets& offsets, const Members& members) {
  using Offset = typename Offsets::value_type;
  using Job = Grouping<typename Keys::value_type, Offset, typename Members::value_type>;
  if constexpr (can_launch<TApi, Job>()) {
    const auto check = [&] { detail::require_groupable(keys, offsets, members); };
    detail::check_operands(stream, "group_by_key", site, check, keys, offsets, members);
    if (keys.empty()) return suri::fill(stream, offsets, Offset{0}, site);
    Packed packed_keys{stream, keys, site};
    Packed packed_offsets{stream, offsets, site, Contents::overwritten};
    Packed packed_members{stream, members, site, Contents::overwritten};
    const auto flat_keys = packed_keys.flat();
    const auto flat_offsets = packed_offsets.flat();
    const auto flat_members = packed_members.flat();
    const Job job{flat_keys.data(), flat_offsets.data(), flat_members.data(), keys.size(),
                  offsets.size() - 1};
    Submission{stream, "group_by_key", site, schedule}.submit(job, flat_keys, flat_offsets, flat_members);
    packed_offsets.write_back();
    packed_members.write_back();
  }
}

template <class T>
concept GroupingInteger = Integer<T> && sizeof(T) <= sizeof(Index);

}  // namespace detail

/// Lists the items of each group: `members[offsets[g]]` up to `members[offsets[g + 1]]` are the positions of
/// the keys that equal `g`, ascending. `offsets` has one more element than there are groups. A key that is no
/// group's is an error at the next wait, and its item joins group 0.
template <RuntimeApi TApi, detail::Input Keys, detail::Output Offsets, detail::Output Members,
          detail::AnyOptions O = detail::NoOptions>
  requires detail::GroupingInteger<detail::ValueOf<Keys>> &&
           detail::GroupingInteger<detail::ValueOf<Offsets>> &&
           detail::GroupingInteger<detail::ValueOf<Members>>
void group_by_key(const StreamBase<TApi>& stream, Keys&& keys, Offsets&& offsets, Members&& members,
                  const O& options = {}, Site site = Site::here()) {
  detail::run_group_by_key(stream, site, options.run.schedule, detail::input_view(keys),
                           detail::view_of(offsets), detail::view_of(members));
}

}  // namespace suri
