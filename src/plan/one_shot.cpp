// One-shot Allreduce: every GPU reads all inputs, in rank order, and writes only its own ranks'
// outputs. One stage and no remote write, for `ranks` times the message in reads on each GPU, so it
// suits small messages. It cannot work in place: a GPU would overwrite what another still reads.
#include "plan/algorithms.h"

namespace rondo::plan {

void plan_one_shot(Round& round, const Assignment& work) {
  round.stage(1);
  round.move(round.window_of(round.call()[0].inputs[0]));
  round.from_all_inputs();
  round.to_outputs_on(work.gpu);
}

}  // namespace rondo::plan
