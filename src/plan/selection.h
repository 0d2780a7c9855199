// Chooses an algorithm inside a node. It uses only what every rank knows.
#pragma once

#include "plan/rules.h"
#include "plan/shape.h"
#include "plan/topology.h"

namespace rondo::plan {

Selection select(const CallShape& call, const Topology& topology, const Preferences& preferences);

}  // namespace rondo::plan
