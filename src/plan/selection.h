// Chooses an algorithm from a table of rules. It uses only what every rank knows.
#pragma once

#include "base/algorithm.h"
#include "base/error.h"
#include "plan/shape.h"
#include "plan/topology.h"

namespace rondo::plan {

struct Rule {
  static constexpr uint64_t kAnySize = UINT64_MAX;

  bool allreduce;
  uint64_t up_to_bytes;
  Algorithm algorithm;
};

// The first that fits and is not declined wins.
Span<const Rule> rules();

struct Selection {
  Algorithm algorithm = Algorithm::kAuto;
  Fallback declined = Fallback::kNone;  // why no rule applies
};

// `forced` is tried before the rules, for Allreduce.
Selection select(const CallShape& call, const Topology& topology, Algorithm forced);

}  // namespace rondo::plan
