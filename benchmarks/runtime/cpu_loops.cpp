#include "runtime/loops.hpp"
#include "runtime/open_mp.hpp"

namespace bench {
namespace {

const Suite suite{[] {
  Loops<OpenMp>::compare_triad("small+synchronize", time_at_most(2), small_size, true);
  Loops<OpenMp>::compare_triad("triad", rate_at_least(0.95), Index{1} << 26);
  Loops<OpenMp>::compare_stencil(rate_at_least(0.95), 8192);
  Loops<OpenMp>::compare_shapes(time_at_most(2), rate_at_least(0.95));
}};

}  // namespace
}  // namespace bench
