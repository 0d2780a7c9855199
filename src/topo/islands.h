// Groups and orders the GPUs of a node by their links.
#pragma once

#include <cstdint>
#include <vector>

namespace rondo::topo {

// reach[a][b]: GPU a can use b's memory. The diagonal is not read.
using Reach = std::vector<std::vector<bool>>;

// An island number for each GPU, such that all GPUs of an island reach each other both ways.
// Islands are numbered from 0, in the order of their first GPUs.
std::vector<int> islands_of(const Reach& reach);

// The GPUs in ring order: islands kept together, by position within and between them. If in that
// order some GPU does not reach the one before it (cyclically), a bounded search looks for one in
// which all do, and splits islands only where it must.
std::vector<int> ring_order(const std::vector<uint64_t>& positions, const Reach& reach);
// Where all GPUs reach each other, the ring follows NVLink instead.
std::vector<int> ring_order(const std::vector<uint64_t>& positions, const Reach& reach,
                            const Reach& nvlink);

}  // namespace rondo::topo
