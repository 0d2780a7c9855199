// How long a schedule would take on a modelled cluster.
#pragma once

#include "model/schedule.h"
#include "model/tasks.h"

namespace rondo::model {

struct Estimate {
  double time = 0;  // in microseconds
  // The link that is busy for longest, if any is used.
  std::string busiest = {};
  double busiest_bytes = 0;
  double busiest_time = 0;
};

Estimate estimate_of(const Schedule& schedule, const Machine& machine, int nodes,
                     const Overheads& overheads = {});

}  // namespace rondo::model
