// The bytes that a collective must at least move between nodes, whatever its algorithm.
#pragma once

#include <cstddef>
#include <vector>

namespace rondo::bench {

// One call as the network sees it.
struct Spread {
  std::vector<size_t> ranks_on;  // For each node.
  size_t root_node = 0;
  size_t block = 0;  // Bytes for one peer, or the whole message if it has no blocks.
};

// Each function gives the bytes from one node to another in a bandwidth-optimal schedule.
namespace traffic {

size_t allreduce(const Spread& spread, size_t from, size_t to);
size_t reduce(const Spread& spread, size_t from, size_t to);
size_t reduce_scatter(const Spread& spread, size_t from, size_t to);
size_t bcast(const Spread& spread, size_t from, size_t to);
size_t allgather(const Spread& spread, size_t from, size_t to);
size_t gather(const Spread& spread, size_t from, size_t to);
size_t scatter(const Spread& spread, size_t from, size_t to);
size_t alltoall(const Spread& spread, size_t from, size_t to);

}  // namespace traffic
}  // namespace rondo::bench
