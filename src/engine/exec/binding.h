// Gives a plan's operands their addresses in this process.
#pragma once

#include "base/algorithm.h"
#include "engine/exec/addresses.h"

namespace rondo::engine {

struct Place {
  static constexpr uint32_t kContiguous = UINT32_MAX;

  uint64_t origin;  // for a wire slot, from the start of the call's bounce buffer
  uint32_t layout = kContiguous;
};

struct BoundPlan {
  Algorithm algorithm = Algorithm::kAuto;
  plan::Plan plan;
  std::vector<int> peers;     // over UCX
  std::vector<Place> places;  // one for each operand
  std::vector<Layout> layouts;
  std::vector<cuda::Mapping::weak_type> mappings;

  bool is_worth_caching() const { return plan.operands.size() <= 1024; }
};

// Whether running the two would do the same.
bool operator==(const BoundPlan& a, const BoundPlan& b);

// `rank` is this one's in the team. Throws NeedsFallback or Error.
Binding<BoundPlan> bind(BoundPlan unbound, const Survey& survey, int rank, cuda::Context* context);

}  // namespace rondo::engine
