// Chooses an algorithm between nodes. It uses only what every rank knows.
#pragma once

#include "plan/network/site.h"
#include "plan/rules.h"

namespace rondo::plan {

// Whether a call cannot use the nested layout, wherever its buffers are.
bool needs_flat_layout(Collective collective, const NodeMap& nodes, bool ordered = false);

// Never declines.
Selection select(const Job& job, const Preferences& preferences);

}  // namespace rondo::plan
