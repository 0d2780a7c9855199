// The ranks that a graph topology connects to this one.
//
// Open MPI's blocking Neighbor_allgather and Neighbor_alltoall return before they reach Rondo on a
// rank whose counts are zero, so the whole communicator cannot meet in them. But counts match along
// every edge, so of the ranks that edges connect either all arrive or none does, and they can meet.
#pragma once

#include "coll/glue.h"
#include "coll/neighbors.h"
#include "coll/peers.h"
#include "engine/communicator.h"

namespace rondo::coll {

class Island : public engine::Peers {
 public:
  // Blocking, and collective over the island.
  Island(RondoModule* module, const RondoCommunicatorInfo& info, const Neighbors& neighbors);

  int size() const { return static_cast<int>(members_.size()); }
  // A member's rank on the island.
  int index_of(int rank) const;
  engine::Communicator& communicator() { return communicator_; }

  void start_or(Span<uint64_t> words, bool blocking) override;
  void start_swap(Span<const int> ranks, Span<const uint64_t> mine, uint64_t* theirs,
                  size_t row) override;
  bool test() override { return everyone_.test(); }

 private:
  // Returns a row of words from each peer.
  std::vector<uint64_t> swap_with(const std::vector<int>& peers, Span<const uint64_t> words);

  Everyone everyone_;
  std::vector<int> members_;
  engine::Communicator communicator_;
};

}  // namespace rondo::coll
