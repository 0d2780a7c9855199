#include "model/group.h"

#include <mpi.h>

namespace rondo::test {

// In each dimension block 0 goes down and block 1 goes up, and each arrives in the opposite one.
// MPI 4 spells this out for periodic dimensions of size 1 and 2, where both neighbours are one
// rank.
Topology cartesian_topology(const std::vector<Dimension>& dimensions) {
  int ranks = 1;
  for (const Dimension& dimension : dimensions) ranks *= dimension.size;
  Topology topology(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    Neighborhood& around = topology[rank];
    int stride = ranks;
    for (const Dimension& dimension : dimensions) {
      stride /= dimension.size;
      const int here = rank / stride % dimension.size;
      for (const int step : {-1, 1}) {
        const int there = (here + step + dimension.size) % dimension.size;
        const bool exists = dimension.periodic || there == here + step;
        const int neighbor = exists ? rank + ((there - here) * stride) : MPI_PROC_NULL;
        around.sources.push_back({neighbor, static_cast<int>(around.destinations.size()) - step});
        around.destinations.push_back(neighbor);
      }
    }
  }
  return topology;
}

Topology graph_topology(int ranks, const std::vector<Edge>& edges) {
  Topology topology(ranks);
  for (const Edge& edge : edges) {
    std::vector<int>& destinations = topology[edge.from].destinations;
    topology[edge.to].sources.push_back({edge.from, static_cast<int>(destinations.size())});
    destinations.push_back(edge.to);
  }
  return topology;
}

std::set<int> reachable(const Topology& topology, int rank) {
  std::set<int> found;
  std::vector<int> pending{rank};
  while (!pending.empty()) {
    const int next = pending.back();
    pending.pop_back();
    if (next == MPI_PROC_NULL || !found.insert(next).second) continue;
    for (const Source& source : topology[next].sources) pending.push_back(source.rank);
    for (const int destination : topology[next].destinations) pending.push_back(destination);
  }
  return found;
}

}  // namespace rondo::test
