// All the algorithms.
#pragma once

#include <suri/algorithm/accumulate.hpp>
#include <suri/algorithm/axis_reduce.hpp>
#include <suri/algorithm/binary_search.hpp>
#include <suri/algorithm/copy_if.hpp>
#include <suri/algorithm/extrema.hpp>
#include <suri/algorithm/gather.hpp>
#include <suri/algorithm/group_by_key.hpp>
#include <suri/algorithm/histogram.hpp>
#include <suri/algorithm/iota.hpp>
#include <suri/algorithm/partition.hpp>
#include <suri/algorithm/prepared_offsets.hpp>
#include <suri/algorithm/reduce.hpp>
#include <suri/algorithm/reduce_by_key.hpp>
#include <suri/algorithm/scan.hpp>
#include <suri/algorithm/scatter_add.hpp>
#include <suri/algorithm/segmented_for_each.hpp>
#include <suri/algorithm/segmented_reduce.hpp>
#include <suri/algorithm/segmented_scan.hpp>
#include <suri/algorithm/segmented_sort.hpp>
#include <suri/algorithm/sort.hpp>
#include <suri/algorithm/transform.hpp>
#include <suri/algorithm/tuple.hpp>
#include <suri/algorithm/unique.hpp>
#include <suri/kernel/append_list.hpp>
