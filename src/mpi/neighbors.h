// A communicator's virtual topology, as the edges that the blocks of its collectives travel along.
#pragma once

#include <mpi.h>

#include <vector>

namespace rondo::mpi {

// The two ends of an edge have the same tag, which tells apart several edges between two ranks.
struct Edge {
  int peer;  // or MPI_PROC_NULL
  int tag;
};

struct Neighbors {
  explicit Neighbors(MPI_Comm communicator);

  bool cartesian = false;
  std::vector<Edge> sources;
  std::vector<Edge> destinations;
};

}  // namespace rondo::mpi
