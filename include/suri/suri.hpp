// Everything but sort, columns, half, complex, random numbers, mdspan and Faulty, which have their own
// headers.
#pragma once

#include <suri/algorithm/copy_if.hpp>
#include <suri/algorithm/reduce.hpp>
#include <suri/algorithm/scan.hpp>
#include <suri/algorithm/transform.hpp>
#include <suri/device.hpp>
#include <suri/event.hpp>
#include <suri/graph.hpp>
#include <suri/kernel/for_each.hpp>
#include <suri/kernel/launch.hpp>
#include <suri/kernel/launch_native.hpp>
#include <suri/memory/buffer.hpp>
#include <suri/memory/copy.hpp>
#include <suri/memory/pinned_allocator.hpp>
#include <suri/memory/view_as.hpp>
#include <suri/pool.hpp>
#include <suri/range.hpp>
#include <suri/stopwatch.hpp>
#include <suri/stream.hpp>
