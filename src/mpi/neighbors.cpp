#include "mpi/neighbors.h"

#include <map>

namespace rondo::mpi {
namespace {

// In a graph, the k-th block that one rank sends to another is the k-th that this one receives.
std::vector<Edge> numbered(const std::vector<int>& peers, int count) {
  std::map<int, int> seen;
  std::vector<Edge> edges;
  for (size_t i = 0; i < static_cast<size_t>(count); ++i)
    edges.push_back({peers[i], seen[peers[i]]++});
  return edges;
}

// Never empty, as Open MPI refuses a null array.
std::vector<int> room_for(int count) { return std::vector<int>(static_cast<size_t>(count) + 1); }

}  // namespace

Neighbors::Neighbors(MPI_Comm communicator) {
  int kind = MPI_UNDEFINED;
  PMPI_Topo_test(communicator, &kind);
  cartesian = kind == MPI_CART;
  if (kind == MPI_CART) {
    int dimensions = 0;
    PMPI_Cartdim_get(communicator, &dimensions);
    for (int dimension = 0; dimension < dimensions; ++dimension) {
      int below = MPI_PROC_NULL;
      int above = MPI_PROC_NULL;
      PMPI_Cart_shift(communicator, dimension, 1, &below, &above);
      // What is sent downwards arrives from above, even when both neighbours are one rank.
      const int downwards = 2 * dimension;
      const int upwards = downwards + 1;
      destinations.insert(destinations.end(), {{below, downwards}, {above, upwards}});
      sources.insert(sources.end(), {{below, upwards}, {above, downwards}});
    }
  } else if (kind == MPI_GRAPH) {
    int rank = 0;
    int count = 0;
    PMPI_Comm_rank(communicator, &rank);
    PMPI_Graph_neighbors_count(communicator, rank, &count);
    std::vector<int> peers = room_for(count);
    PMPI_Graph_neighbors(communicator, rank, count, peers.data());
    sources = destinations = numbered(peers, count);
  } else if (kind == MPI_DIST_GRAPH) {
    int in = 0;
    int out = 0;
    int weighted = 0;
    PMPI_Dist_graph_neighbors_count(communicator, &in, &out, &weighted);
    std::vector<int> from = room_for(in);
    std::vector<int> to = room_for(out);
    std::vector<int> weights = room_for(in + out);
    PMPI_Dist_graph_neighbors(communicator, in, from.data(), weights.data(), out, to.data(),
                              weights.data());
    sources = numbered(from, in);
    destinations = numbered(to, out);
  }
}

}  // namespace rondo::mpi
