// When idle and stale mappings are looked for: at calls, in progress and, if asked, by a timer.
#pragma once

#include "base/clock.h"

namespace rondo::engine {

// These two need the lock. The first is for every call on device buffers.
void tend_mappings();
void sweep_mappings_if_due(Clock::time_point now);

void stop_mapping_timer();

}  // namespace rondo::engine
