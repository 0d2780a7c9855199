// Gives a plan's operands their addresses in this process, mapping what it must. It sees only the
// survey, and not the call, so that the result can be cached under the survey.
#pragma once

#include "base/algorithm.h"
#include "cuda/mappings.h"
#include "engine/agree/survey.h"
#include "plan/plan.h"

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
  // Weak, so that the cache keeps no peer's freed memory alive.
  std::vector<cuda::Mapping::weak_type> mappings;
};

// Whether running the two would do the same.
bool operator==(const BoundPlan& a, const BoundPlan& b);

// It keeps the plan's addresses valid.
struct Binding {
  std::shared_ptr<const BoundPlan> bound;
  std::vector<cuda::Mapping> mappings;
};

// `rank` is this one's in the team. Throws NeedsFallback or Error.
Binding bind(BoundPlan unbound, const Survey& survey, int rank, cuda::Context* context);
// Nothing if one of its mappings has since been given up.
std::optional<Binding> bind_again(const std::shared_ptr<const BoundPlan>& bound);

}  // namespace rondo::engine
