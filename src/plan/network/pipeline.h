// Passes the chunks of a Bcast down from the root's node, or those of a Reduce up to it. The chunks
// take turns among several routes, each a tree of all nodes.
#pragma once

#include "plan/network/lane.h"

namespace rondo::plan {

// This node's place in one of those trees.
struct Route {
  int parent;
  Nodes children;
  int delay;  // the root deals out so many chunks in the time that one takes to get here
};

// It aims at so many `chunks`.
void plan_pipeline(Lane& lane, const std::vector<Route>& routes, uint64_t chunks);

}  // namespace rondo::plan
