// Direct: one stage, in which each GPU reads the inputs that it needs where they lie and writes the
// results where they belong. With one GPU this is the fused kernel.
//
// Reductions read every input once, in rank order, and write every output once: the GPUs split the
// work by slice, or by the owner of the result. In an exchange each GPU fetches the blocks that its
// ranks receive, reading once a block that several of them want.
#include "plan/algorithms.h"
#include "plan/matching.h"

namespace rondo::plan {
namespace {

// The root's link is the bottleneck, and carries the message just once each way if the other GPUs
// take all slices. A small message is quicker in one hop, with the root's GPU reading all inputs.
void reduce_to_root(Round& round, int gpu) {
  constexpr uint64_t kMostBytesInOneHop = 1536 << 10;
  const CallShape& call = round.call();
  const int root = round.topology().gpu_of(call.root);
  const auto others = static_cast<uint64_t>(round.topology().gpus() - 1);
  const bool is_for_root = others < 2 || call[0].inputs[0].bytes * others <= kMostBytesInOneHop;
  if (is_for_root != (gpu == root)) return;
  const Range message = round.window_of(call[0].inputs[0]);
  round.move(is_for_root ? message
                         : message.part(static_cast<uint64_t>(gpu - (gpu > root ? 1 : 0)), others));
  round.from_all_inputs();
  round.to_output(call.root);
}

// Slices take no hand-over between GPUs, and one thread both reads and writes each element, so they
// are safe in place.
void reduce_slice(Round& round, int gpu) {
  const CallShape& call = round.call();
  const Range slice =
      round.window_of(call[0].inputs[0])
          .part(static_cast<uint64_t>(gpu), static_cast<uint64_t>(round.topology().gpus()));
  const int shift = call.pattern == Pattern::kExscan ? 1 : 0;
  if (call.size() == shift) return;
  round.move(slice, call.pattern == Pattern::kAllreduce ? Combine::kAll : Combine::kPrefix);
  for (int rank = shift; rank < call.size(); ++rank) round.from_input(rank - shift);
  for (int rank = shift; rank < call.size(); ++rank) round.to_output(rank);
}

void reduce_own_blocks(Round& round, int gpu) {
  for (const int rank : round.topology().ranks_on(gpu)) {
    round.move(round.window_of(round.call()[rank].outputs[0]));
    round.from_all_inputs(static_cast<size_t>(rank));
    round.to_output(rank);
  }
}

// MPI_Reduce_local, whose one rank has both operands as its inputs.
void reduce_locally(Round& round) {
  round.move(round.window_of(round.call()[0].outputs[0]));
  round.from_input(0, 0);
  round.from_input(0, 1);
  round.to_output(0);
}

bool sends_one_block_to_all(const RankShape& rank) {
  return rank.inputs.size() == 1 && rank.inputs[0].peer == kEveryPeer;
}

// One move for all the outputs on this GPU that want the single input of `sender`.
void fan_out(Round& round, int gpu, int sender) {
  const CallShape& call = round.call();
  unsigned destinations = 0;
  for (const int rank : round.topology().ranks_on(gpu)) {
    const Span<const BlockShape> outputs = call[rank].outputs;
    for (size_t block = 0; block < outputs.size(); ++block) {
      if (outputs[block].peer != sender || outputs[block].bytes == 0) continue;
      if (destinations++ % (kMaxOperands - 1) == 0) {
        round.move(round.window_of(outputs[block]));
        round.from_input(sender);
      }
      round.to_output(rank, block);
    }
  }
}

void exchange(Round& round, int gpu) {
  const CallShape& call = round.call();
  for (const int rank : round.topology().ranks_on(gpu)) {
    const Span<const BlockShape> outputs = call[rank].outputs;
    for (size_t block = 0; block < outputs.size(); ++block) {
      const BlockShape& output = outputs[block];
      if (output.bytes == 0) continue;
      const bool has_sender = output.peer >= 0 && output.peer < call.size();
      const size_t source = matching_input(
          has_sender ? call[output.peer].inputs : Span<const BlockShape>(), rank, output);
      if (sends_one_block_to_all(call[output.peer])) continue;
      round.move(round.window_of(output));
      round.from_input(output.peer, source);
      round.to_output(rank, block);
    }
  }
  for (int sender = 0; sender < call.size(); ++sender) {
    if (sends_one_block_to_all(call[sender])) fan_out(round, gpu, sender);
  }
}

}  // namespace

void plan_direct(Round& round, const Assignment& work) {
  round.stage(1);
  switch (round.call().pattern) {
    case Pattern::kExchange: return exchange(round, work.gpu);
    case Pattern::kLocal: return reduce_locally(round);
    case Pattern::kReduceScatter: return reduce_own_blocks(round, work.gpu);
    case Pattern::kReduce: return reduce_to_root(round, work.gpu);
    default: return reduce_slice(round, work.gpu);
  }
}

}  // namespace rondo::plan
