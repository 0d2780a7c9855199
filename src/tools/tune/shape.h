// The job as Rondo's rules see it. That is not always as the launcher placed it: nodes and GPUs may
// be pretended, and ranks that cannot map each other's memory each count as a node.
#pragma once

#include "plan/rules.h"
#include "tools/bench/world.h"

namespace rondo::tune {

struct JobShape {
  plan::Rule conditions;  // that every rule of this run has
  uint64_t hosts = 1;
  uint64_t most_on_a_node = 1;
  std::string origin;  // a comment for the file

  bool over_network() const { return conditions.nodes != 0; }
  // "8 ranks on 2 nodes"
  std::string describe() const;
};

// Collective. It makes calls on a fresh world.measured(), and leaves no call to be staged for its
// size.
JobShape find_shape(bench::World& world, const bench::Gpu& gpu);

}  // namespace rondo::tune
