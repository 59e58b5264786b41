// What checked mode makes of columns, typed views and resizing.
#include <suri/memory/columns.hpp>

#include "checked/checked_suite.hpp"

namespace {

template <class M>
struct Pairs {
  suri::Scalar<M, int> count;
  suri::Column<M, int> key, value;
};

using HostPairs = suri::HostColumns<Pairs, checked::Api>;

}  // namespace

DEVICE_TEST("streams may share columns by column and by row, but not their elements") {
  const checked::Stream first;
  const checked::Stream second;
  suri::Columns<Pairs, checked::Api> pairs{first, 64};
  HostPairs host{64};
  suri::fill(first, pairs.columns().key, 1);
  suri::fill(second, pairs.columns().value, 2);
  suri::fill(second, pairs.columns().count, 3);
  CHECK_ERROR(hazard, "two streams", suri::copy(first, pairs, host));
  CHECK_ERROR(hazard, "second: resize", pairs.resize(first, 65));
  CHECK(pairs.size() == 64);

  first.synchronize();
  second.synchronize();
  suri::copy_rows(first, pairs, 0, host, 0, 10);
  suri::copy_rows(second, pairs, 10, host, 10, 10);
  CHECK_ERROR(hazard, "two streams", suri::copy_rows(first, pairs, 19, host, 19, 2));
  CHECK_ERROR(hazard, "the host touches", host[19]);
  host[20].key = host.scalars().count = 0;
  suri::fill(first, host.columns().count, 0);
  CHECK_ERROR(hazard, "the host touches", host.scalars());
#if defined(SURI_CHECKED)
  CHECK_ERROR(hazard, "out of bounds", host[64]);
  CHECK_ERROR(hazard, "out of bounds", host.columns().key[64]);
  CHECK_ERROR(hazard, "device memory", pairs.view()[0]);
  const suri::ColumnsView<Pairs> old = host;
  host = HostPairs{1};
  CHECK_ERROR(hazard, "after its buffer was dropped", old[30]);
#endif
}

DEVICE_TEST("a fill of columns that is refused writes none of them") {
  const checked::Stream first;
  const checked::Stream second;
  HostPairs host{1};
  host[0].key = 1;
  suri::fill(second, host.columns().value, 2);
  CHECK_ERROR(hazard, "two streams", suri::fill(first, host, {.count = {}, .key = 8, .value = 9}));
  first.synchronize();
  second.synchronize();
  CHECK(host[0].key == 1);
}

DEVICE_TEST("typed views collide by their bytes, also in a buffer's spare capacity") {
  const checked::Stream first;
  const checked::Stream second;
  checked::Buffer<char> bytes{first, 0};
  bytes.reserve(first, 100);
  bytes.resize(first, 64);
  suri::fill(first, suri::view_as<int>(bytes, 0, 8), 1);
  suri::fill(second, suri::view_as<double>(bytes, 32, 4), 1.0);
  CHECK_ERROR(hazard, "two streams", suri::fill(second, suri::view_as<short>(bytes, 30, 1), 0));
}
