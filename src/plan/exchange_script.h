// Scripts for an exchange on a stream, where a rank knows the sizes of only its own blocks.
//
// Each block travels along a route that was fixed when the communicator was made. The sender copies
// a window into the route's slot, and the receiver copies it out. Both know the block's size, and
// so for how many windows they wait for each other.
#pragma once

#include "plan/script.h"

namespace rondo::plan {

class Routes {
 public:
  // With more routes to or from a rank, its script might not fit a kernel's argument. So a call may
  // take several launches, and both ends of a route must have it in the same one.
  static constexpr uint32_t kMostInALaunch = 10;

  // As in BlockShape, `tag` tells apart several routes between two ranks.
  struct Route {
    int32_t peer;
    int32_t tag;
    uint32_t launch = 0;
    uint32_t slot = 0;  // among the sender's
  };

  // One route from each rank to each. Two ranks swap blocks in one launch, as they must in place.
  static Routes between_all(int ranks, int rank);
  // `outgoing` has the peers and tags of every rank's routes.
  static Routes along(std::vector<std::vector<Route>> outgoing, int rank);

  uint32_t launches() const { return launches_; }
  // Of the result, only this rank's script has steps. All ranks must give the same `blocks` and
  // `slot_bytes`. Throws Error if a block that the rank sends to itself differs at the two ends.
  Scripts script_for(uint32_t launch, const RankShape& own, uint32_t blocks,
                     uint64_t slot_bytes) const;

 private:
  Routes(std::vector<std::vector<Route>> outgoing, int rank);

  int rank_;
  size_t ranks_;
  std::vector<Route> outgoing_;
  std::vector<Route> incoming_;
  uint32_t launches_ = 1;
  uint32_t slots_ = 1;  // the most that a rank fills in one launch
};

}  // namespace rondo::plan
