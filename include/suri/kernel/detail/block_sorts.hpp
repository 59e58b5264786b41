// The members of a block that sort.
#pragma once

namespace suri::detail {

template <class TBlock>
class BlockSorts {};

}  // namespace suri::detail
