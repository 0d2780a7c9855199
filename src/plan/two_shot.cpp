// Two-shot Allreduce: each GPU reduces one slice of the message and writes it to everybody. Both
// shots are one kernel, and each GPU's links carry about twice the message.
//
// Ranks that share a GPU would multiply that traffic, so for large messages each GPU first folds
// its ranks' inputs into its launcher's output, and afterwards copies the result to the others.
//
// In a Bcast, each GPU but the root's fetches one slice and writes it to everybody.
#include "plan/algorithms.h"
#include "plan/matching.h"

namespace rondo::plan {
namespace {

// Below this, two more launches cost more than the traffic that folding saves.
constexpr uint64_t kFoldFromBytes = uint64_t{4} << 20;

enum : Tick { kFolded = 1, kReduced, kUnfolded };

bool is_shared(const Topology& topology, int gpu) { return topology.ranks_on(gpu).size() > 1; }

void reduce_folded_slice(Round& round, Range slice) {
  const Topology& topology = round.topology();
  round.stage(kReduced);
  for (int gpu = 0; gpu < topology.gpus(); ++gpu) round.wait(gpu, kFolded);
  round.move(slice);
  for (int gpu = 0; gpu < topology.gpus(); ++gpu) {
    if (is_shared(topology, gpu)) {
      round.from_output(topology.launcher_of(gpu));
    } else {
      round.from_inputs_on(gpu);
    }
  }
  for (int gpu = 0; gpu < topology.gpus(); ++gpu) round.to_output(topology.launcher_of(gpu));
}

void spread_slice(Round& round, int gpu) {
  const CallShape& call = round.call();
  const int root = round.topology().gpu_of(call.root);
  round.stage(1);
  if (gpu == root) return;
  round.move(round.window_of(call[call.root].inputs[0])
                 .part(static_cast<uint64_t>(gpu - (gpu > root ? 1 : 0)),
                       static_cast<uint64_t>(round.topology().gpus() - 1)));
  round.from_input(call.root);
  for (int rank = 0; rank < call.size(); ++rank) {
    if (rank == call.root) continue;
    matching_input(call[call.root].inputs, rank, call[rank].outputs[0]);
    round.to_output(rank);
  }
}

}  // namespace

void plan_two_shot(Round& round, const Assignment& work) {
  if (round.call().pattern == Pattern::kExchange) return spread_slice(round, work.gpu);
  const Topology& topology = round.topology();
  const CallShape& call = round.call();
  const Range message = round.window_of(call[0].inputs[0]);
  const bool fits_one_move = 2 * call.ranks.size() <= kMaxOperands;
  if (call.ordered || topology.gpus() == call.size() ||
      (message.bytes() < kFoldFromBytes && fits_one_move)) {
    return plan_direct(round, work);
  }

  const Span<const int> ranks = topology.ranks_on(work.gpu);
  round.stage(kFolded);
  if (ranks.size() > 1) {
    round.move(message);
    round.from_inputs_on(work.gpu);
    round.to_output(ranks[0]);
  }
  reduce_folded_slice(
      round, message.part(static_cast<uint64_t>(work.gpu), static_cast<uint64_t>(topology.gpus())));
  if (ranks.size() == 1) return;
  round.stage(kUnfolded);
  for (int gpu = 0; gpu < topology.gpus(); ++gpu) round.wait(gpu, kReduced);
  round.move(message);
  round.from_output(ranks[0]);
  for (size_t i = 1; i < ranks.size(); ++i) round.to_output(ranks[i]);
}

}  // namespace rondo::plan
