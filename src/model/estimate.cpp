#include "model/estimate.h"

namespace rondo::model {

Estimate estimate_of(const Schedule& schedule, const Machine& machine, int nodes,
                     const Overheads& overheads) {
  const Links links(machine, nodes, overheads.memory_rate);
  Timeline timeline(links.capacities());
  if (schedule.scripts) {
    add_tasks(*schedule.scripts, links, overheads, timeline);
  } else {
    add_tasks(schedule.plans, links, overheads, timeline);
  }
  Estimate estimate{timeline.run()};
  for (LinkId link = 0; link < links.capacities().size(); ++link) {
    const double bytes = timeline.bytes()[link];
    const double time = bytes / links.capacities()[link];
    if (time > estimate.busiest_time) estimate = {estimate.time, links.name_of(link), bytes, time};
  }
  return estimate;
}

}  // namespace rondo::model
