// A plan, with where in this process's address space each of its operands lies.
#pragma once

#include "base/layout.h"
#include "cuda/replays.h"
#include "plan/plan.h"

namespace rondo::engine {

struct Place {
  static constexpr uint32_t kContiguous = UINT32_MAX;

  uint64_t origin;
  uint32_t layout;
};

struct BoundPlan {
  plan::Plan plan;
  std::vector<Place> places;  // one for each operand
  std::vector<Layout> layouts;
  // If only one stage launches. Copies of the plan share it, so that the cache learns it too.
  std::shared_ptr<cuda::Recording> recording;
};

// Whether running the two would do the same.
bool operator==(const BoundPlan& a, const BoundPlan& b);

}  // namespace rondo::engine
