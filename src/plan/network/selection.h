// Chooses an algorithm between nodes from a table of rules. It uses only what every rank knows.
#pragma once

#include "base/algorithm.h"
#include "plan/network/site.h"

namespace rondo::plan {

struct NetworkRule {
  static constexpr uint64_t kAny = UINT64_MAX;

  Family family;
  uint64_t up_to_volume;
  uint64_t up_to_volume_per_node;
  Algorithm algorithm;
};

// The first that fits, and whose algorithm applies, wins.
Span<const NetworkRule> network_rules();
const char* name_of(Family family);

// Whether a call cannot use the nested layout, wherever its buffers are.
bool needs_flat_layout(Collective collective, const NodeMap& nodes, bool ordered = false);

// `forced` is tried before the rules.
Algorithm select(const Job& job, Algorithm forced);

}  // namespace rondo::plan
