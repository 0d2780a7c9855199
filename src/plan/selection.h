// Chooses an algorithm from a table of rules. It uses only what every rank knows.
#pragma once

#include "base/algorithm.h"
#include "base/error.h"
#include "plan/shape.h"
#include "plan/topology.h"

namespace rondo::plan {

struct Selection {
  Algorithm algorithm = Algorithm::kAuto;
  Fallback declined = Fallback::kNone;  // why no rule applies
};

// `forced` is tried before the rules, for Allreduce.
Selection select(const CallShape& call, const Topology& topology, Algorithm forced);

}  // namespace rondo::plan
