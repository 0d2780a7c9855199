// A model of the time that a call across nodes takes. It knows no congestion, and takes the work
// inside a node to hide behind the network.
#pragma once

#include "base/algorithm.h"
#include "plan/network/site.h"

namespace rondo::plan {

struct Fabric {
  double latency_us;  // of a small message
  double gb_per_s;    // of one node, in each direction
  double launch_us;   // from a message's arrival to its reduction's departure
};

struct Cost {
  uint64_t steps;       // messages that follow from one another
  uint64_t node_bytes;  // the most that one node sends or receives
  double time_us;       // with the ranks' agreement
};

// For calls with a volume, on the largest node's number of ranks.
Cost cost_of(const Job& job, Algorithm algorithm, const Fabric& fabric);

}  // namespace rondo::plan
