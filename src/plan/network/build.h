// Puts together one rank's whole plan for a call across nodes.
#pragma once

#include "base/algorithm.h"
#include "plan/network/site.h"
#include "plan/plan.h"

namespace rondo::plan {

// Throws Error if blocks that pair up on this node differ in size.
void build(const Site& site, Algorithm algorithm, Plan& plan);

// The ranks that a plan sends to or receives from, in order.
std::vector<int> peers_of(const Plan& plan);

}  // namespace rondo::plan
