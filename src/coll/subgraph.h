// The ranks that a graph topology connects to this one.
//
// Open MPI's blocking Neighbor_allgather and Neighbor_alltoall return before they reach Rondo on a
// rank whose counts are zero, so the whole communicator cannot meet in them. But counts match along
// every edge, so of the ranks that edges connect either all arrive or none does, and they can meet.
#pragma once

#include "coll/glue.h"
#include "coll/peers.h"
#include "engine/communicator.h"
#include "mpi/neighbors.h"

namespace rondo::coll {

class Subgraph {
 public:
  // Blocking, and collective over the subgraph.
  Subgraph(RondoModule* module, const RondoCommunicatorInfo& info, const mpi::Neighbors& neighbors);

  // In ascending order.
  Span<const int> members() const { return group_.members(); }
  engine::Communicator& communicator() { return *communicator_; }

 private:
  // Returns a row of words from each peer.
  std::vector<uint64_t> swap_with(const std::vector<int>& peers, Span<const uint64_t> words);

  Group group_;
  std::optional<engine::Communicator> communicator_;
};

}  // namespace rondo::coll
