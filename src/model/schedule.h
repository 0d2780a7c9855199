// What all ranks would do for a call on a modelled cluster: the product's own choices and plans.
#pragma once

#include <optional>

#include "model/machine.h"
#include "plan/network/layout.h"
#include "plan/rules.h"
#include "plan/script.h"

namespace rondo::model {

// It has equal blocks, and a rank on each GPU.
struct Call {
  Collective collective = Collective::kAllreduce;
  uint64_t bytes = 0;  // of its largest buffer
  int nodes = 1;
  int root = 0;
  bool mappable = true;
  bool flat = false;  // no rank can use CUDA IPC
  bool ordered = false;
  plan::Preferences preferences = {};
};

struct Schedule {
  Algorithm algorithm = Algorithm::kAuto;
  Fallback fallback = Fallback::kNone;  // if there is none
  size_t group = 0;                     // of the layout, if it uses UCX
  // One or the other. Operands and waits name ranks by their place on the node.
  std::optional<plan::Scripts> scripts = {};
  std::vector<plan::Plan> plans = {};
};

Schedule schedule_of(const Call& call, const Machine& machine);

}  // namespace rondo::model
