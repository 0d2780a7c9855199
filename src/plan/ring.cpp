// Ring Allreduce: each GPU reads only from the one before it. The message has one slice per GPU. In
// the first gpus - 1 steps a slice travels round the ring gathering inputs, with its partial result
// in each launcher's output; in as many more, the finished slice is copied round.
//
// Each link carries 2 (gpus - 1) / gpus times the message. Slices are cut into chunks, so that a
// GPU works on one chunk while the signal for another is on its way.
#include "plan/algorithms.h"

namespace rondo::plan {

bool ring_links(int gpu, int other, int gpus) { return (other + 1) % gpus == gpu; }

void plan_ring(Round& round, const Assignment& work) {
  const Topology& topology = round.topology();
  const auto gpus = static_cast<uint64_t>(topology.gpus());
  const int previous = (work.gpu + topology.gpus() - 1) % topology.gpus();
  const Range message = round.window_of(round.call()[0].inputs[0]);
  const uint64_t chunks = chunks_for(message.part(0, gpus).bytes(), work, 2);
  const uint64_t reducing_steps = gpus - 1;

  for (uint64_t step = 0; step < 2 * reducing_steps; ++step) {
    const Range slice =
        message.part((static_cast<uint64_t>(previous) + 2 * gpus - step) % gpus, gpus);
    for (uint64_t chunk = 0; chunk < chunks; ++chunk) {
      const Tick tick = step * chunks + chunk + 1;
      round.stage(tick);
      if (step > 0) round.wait(previous, tick - chunks);
      round.move(slice.part(chunk, chunks));
      if (step == 0) {
        round.from_inputs_on(previous);
      } else {
        round.from_output(topology.launcher_of(previous));
      }
      if (step < reducing_steps) round.from_inputs_on(work.gpu);
      if (step + 1 < reducing_steps) {
        round.to_output(topology.launcher_of(work.gpu));
      } else {
        round.to_outputs_on(work.gpu);
      }
    }
  }
}

}  // namespace rondo::plan
