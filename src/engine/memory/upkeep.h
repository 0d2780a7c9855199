// When stale and unused mappings are looked for, and contexts' backlogs cleared.
#pragma once

#include "base/clock.h"

namespace rondo::engine {

// These two need the lock. The first is due in every call on device buffers, and may close
// mappings. The second never does: it only tells importers which allocations have been freed.
void do_upkeep();
void sweep_exports_if_due(Clock::time_point now);

void stop_mapping_timer();

}  // namespace rondo::engine
