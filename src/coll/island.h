// The ranks that a graph topology connects to this one.
//
// Open MPI's blocking Neighbor_allgather and Neighbor_alltoall return before they reach Rondo on a
// rank whose counts are zero, so the whole communicator cannot meet in them. But counts match along
// every edge, so of the ranks that edges connect either all arrive or none does, and they can meet.
#pragma once

#include "coll/glue.h"
#include "coll/neighbors.h"
#include "engine/communicator.h"

namespace rondo::coll {

class Island : public engine::Peers {
 public:
  // Blocking, and collective over the island.
  Island(const RondoCommunicatorInfo& info, const Neighbors& neighbors);

  int size() const { return static_cast<int>(members_.size()); }
  // A member's rank on the island.
  int index_of(int rank) const;
  engine::Communicator& communicator() { return communicator_; }

  void start_or(Span<uint64_t> words, bool blocking) override;
  bool test_or() override { return true; }

 private:
  void merge_with(const std::vector<int>& peers, Span<uint64_t> words) const;

  MPI_Comm handle_;
  std::vector<int> members_;
  engine::Communicator communicator_;
};

}  // namespace rondo::coll
