// Tree Allreduce: the GPUs form a binary tree. On the way up each adds its children's partial
// results to its own inputs, in its launcher's output; a leaf's inputs are read where they lie. On
// the way down each copies its parent's result.
//
// 2 log2(gpus) steps, and each link carries the message once each way. Chunks let the levels work
// at the same time.
#include "plan/algorithms.h"

namespace rondo::plan {
namespace {

int parent_of(int gpu) { return (gpu - 1) / 2; }
bool is_leaf(int gpu, int gpus) { return 2 * gpu + 1 >= gpus; }

void reduce_up(Round& round, int gpu, Range chunk, Tick tick) {
  const Topology& topology = round.topology();
  round.stage(tick);
  round.move(chunk);
  round.from_inputs_on(gpu);
  for (int child = 2 * gpu + 1; child <= 2 * gpu + 2 && child < topology.gpus(); ++child) {
    if (is_leaf(child, topology.gpus())) {
      round.from_inputs_on(child);
    } else {
      round.wait(child, tick);
      round.from_output(topology.launcher_of(child));
    }
  }
  if (gpu == 0) {
    round.to_outputs_on(gpu);
  } else {
    round.to_output(topology.launcher_of(gpu));
  }
}

}  // namespace

bool tree_links(int gpu, int other, int /*gpus*/) {
  return std::min(gpu, other) == parent_of(std::max(gpu, other));
}

void plan_tree(Round& round, const Assignment& work) {
  const Topology& topology = round.topology();
  const Range message = round.window_of(round.call()[0].inputs[0]);
  const uint64_t chunks = chunks_for(message.bytes(), work, 8);

  for (uint64_t chunk = 0; !is_leaf(work.gpu, topology.gpus()) && chunk < chunks; ++chunk) {
    reduce_up(round, work.gpu, message.part(chunk, chunks), chunk + 1);
  }
  const int parent = parent_of(work.gpu);
  for (uint64_t chunk = 0; work.gpu != 0 && chunk < chunks; ++chunk) {
    const Tick tick = chunks + chunk + 1;
    round.stage(tick);
    // The root has the result at the end of its way up.
    round.wait(parent, parent == 0 ? tick - chunks : tick);
    round.move(message.part(chunk, chunks));
    round.from_output(topology.launcher_of(parent));
    round.to_outputs_on(work.gpu);
  }
}

}  // namespace rondo::plan
