// Who takes part in a call, as plain data.
#pragma once

#include <set>
#include <vector>

namespace rondo::test {

// The far end of an incoming edge: a rank, or MPI_PROC_NULL, and which of its blocks it sends.
struct Source {
  int rank;
  int block;
};

struct Neighborhood {
  std::vector<Source> sources;
  std::vector<int> destinations;
};

using Topology = std::vector<Neighborhood>;  // by rank

struct Edge {
  int from;
  int to;
};

struct Dimension {
  int size;
  bool periodic;
};

Topology cartesian_topology(const std::vector<Dimension>& dimensions);

// Repeated edges match in the order of the list.
Topology graph_topology(int ranks, const std::vector<Edge>& edges);

// The ranks that edges in either direction connect with `rank`, and itself.
std::set<int> reachable(const Topology& topology, int rank);

struct Group {
  std::vector<int> members;  // ranks in MPI_COMM_WORLD
  std::vector<int> remote;   // likewise; empty unless this is an intercommunicator
  bool is_first = true;      // of an intercommunicator's two groups
  Topology topology;

  [[nodiscard]] int size() const { return static_cast<int>(members.size()); }
  [[nodiscard]] bool is_inter() const { return !remote.empty(); }
  [[nodiscard]] const std::vector<int>& peers() const { return is_inter() ? remote : members; }
};

}  // namespace rondo::test
