// Lets the lanes of a node work on memory that they cannot map. Its owner copies what a lane will
// read into its scratch one beat before, and what a lane has written out of it one beat after. The
// ranks keep in step for that, so only algorithms that plan in beats can be relayed.
#pragma once

#include "plan/network/site.h"
#include "plan/plan.h"

namespace rondo::plan {

// The scratch that a rank needs for those of its sides that peers cannot map.
uint64_t relay_bytes(const Job& job, bool inputs, bool outputs);

// `plans` are those of the node's ranks, without their ends, as if all memory could be mapped.
void relay(const Site& site, const std::vector<Plan>& plans, Plan& plan);

}  // namespace rondo::plan
