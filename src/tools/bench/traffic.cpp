#include "tools/bench/traffic.h"

#include <numeric>

namespace rondo::bench::traffic {
namespace {

bool is_ring_link(const Spread& spread, size_t from, size_t to) {
  return to == (from + 1) % spread.ranks_on.size();
}

size_t blocks_of_other_nodes(const Spread& spread, size_t node) {
  const size_t ranks = std::accumulate(spread.ranks_on.begin(), spread.ranks_on.end(), size_t{0});
  return (ranks - spread.ranks_on[node]) * spread.block;
}

}  // namespace

size_t allreduce(const Spread& spread, size_t from, size_t to) {
  const size_t nodes = spread.ranks_on.size();
  return is_ring_link(spread, from, to) ? 2 * (nodes - 1) * spread.block / nodes : 0;
}

size_t reduce(const Spread& spread, size_t from, size_t to) {
  return is_ring_link(spread, from, to) && from != spread.root_node ? spread.block : 0;
}

size_t reduce_scatter(const Spread& spread, size_t from, size_t to) {
  return is_ring_link(spread, from, to) ? blocks_of_other_nodes(spread, from) : 0;
}

size_t bcast(const Spread& spread, size_t from, size_t to) {
  return is_ring_link(spread, from, to) && to != spread.root_node ? spread.block : 0;
}

size_t allgather(const Spread& spread, size_t from, size_t to) {
  return is_ring_link(spread, from, to) ? blocks_of_other_nodes(spread, to) : 0;
}

size_t gather(const Spread& spread, size_t from, size_t to) {
  return to == spread.root_node ? spread.ranks_on[from] * spread.block : 0;
}

size_t scatter(const Spread& spread, size_t from, size_t to) {
  return from == spread.root_node ? spread.ranks_on[to] * spread.block : 0;
}

size_t alltoall(const Spread& spread, size_t from, size_t to) {
  return spread.ranks_on[from] * spread.ranks_on[to] * spread.block;
}

}  // namespace rondo::bench::traffic
