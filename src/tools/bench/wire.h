// The wire limit: the time that plain messages between host buffers take to move what a collective
// must move between nodes. No message waits for another's data, so no algorithm has less to do.
#pragma once

#include <cstdint>

#include "tools/bench/point.h"
#include "tools/bench/sampler.h"

namespace rondo::bench {

// The same on every rank, and zero where there is no limit.
struct WireLimit {
  double seconds = 0;
  uint64_t bytes = 0;  // That arrived in one exchange, over all ranks.
};

// Collective.
WireLimit measure_wire_limit(const Point& point, const Options& options, const World& world,
                             const Sampler& sampler);

}  // namespace rondo::bench
