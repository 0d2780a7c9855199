// The time that the links' capacities set for a call, whatever its algorithm. docs/model.md
// derives it.
#pragma once

#include "model/schedule.h"

namespace rondo::model {

struct Bound {
  double time = 0;        // in microseconds
  const char* part = "";  // of the cluster, whose links set it: "GPU", "island", "socket" or "node"
};

Bound bound_of(const Call& call, const Machine& machine);

}  // namespace rondo::model
