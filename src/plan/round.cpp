#include "plan/round.h"

namespace rondo::plan {

void Round::stage(Tick tick) { raw_stage(base() + tick); }

void Round::raw_stage(Tick tick) {
  plan_.stages.push_back({static_cast<uint32_t>(plan_.waits.size()), 0,
                          static_cast<uint32_t>(plan_.moves.size()), 0, tick});
}

void Round::wait_for_rank(int rank, Tick tick) {
  plan_.waits.push_back({rank, tick});
  ++plan_.stages.back().waits;
}

void Round::move(Range range, Combine combine) {
  range_ = range;
  if (range.bytes() == 0) return;
  plan_.moves.push_back(
      {range.bytes(), static_cast<uint32_t>(plan_.operands.size()), 0, 0, combine});
  ++plan_.stages.back().moves;
}

void Round::source(const Operand& operand) {
  if (range_.bytes() == 0) return;
  plan_.operands.push_back(operand);
  ++plan_.moves.back().sources;
}

void Round::destination(const Operand& operand) {
  if (range_.bytes() == 0) return;
  plan_.operands.push_back(operand);
  ++plan_.moves.back().destinations;
}

void Round::from_inputs_on(int gpu) {
  for (const int rank : topology_.ranks_on(gpu)) from_input(rank);
}

void Round::from_all_inputs(size_t block) {
  for (int rank = 0; rank < call_.size(); ++rank) from_input(rank, block);
}

void Round::to_outputs_on(int gpu) {
  for (const int rank : topology_.ranks_on(gpu)) to_output(rank);
}

Operand Round::locate(int rank, Space space, size_t block) const {
  const RankShape& shape = call_[rank];
  if (space == Space::kInput ? shape.inputs_in_scratch : shape.outputs_in_scratch) {
    return in_scratch(rank, space, block);
  }
  return {rank, space, static_cast<uint32_t>(block), range_.begin};
}

// Inputs come first. Each block has two windows, which the rounds use in turn.
Operand Round::in_scratch(int rank, Space space, size_t block) const {
  const RankShape& shape = call_[rank];
  if (space == Space::kOutput && shape.inputs_in_scratch) block += shape.inputs.size();
  return {rank, Space::kScratch, 0, block * shape.scratch_stride + range_.begin % (2 * window_)};
}

void Round::copy_into_scratch(int rank) {
  raw_stage(copied_in());
  const RankShape& shape = call_[rank];
  for (uint32_t block = 0; shape.inputs_in_scratch && block < shape.inputs.size(); ++block) {
    move(window_of(shape.inputs[block]));
    source({rank, Space::kInput, block, range_.begin});
    destination(in_scratch(rank, Space::kInput, block));
  }
}

// A rank that has copied this window in has also emptied the place of its output.
void Round::await_scratch() {
  raw_stage(base());
  for (int rank = 0; rank < call_.size(); ++rank) {
    if (call_[rank].uses_scratch()) wait_for_rank(rank, copied_in());
  }
}

void Round::finish_launching() { raw_stage(launched()); }

void Round::copy_out_of_scratch(int rank) {
  raw_stage(launched() + 1);
  for (int gpu = 0; gpu < topology_.gpus(); ++gpu) {
    wait_for_rank(topology_.launcher_of(gpu), launched());
  }
  const RankShape& shape = call_[rank];
  for (uint32_t block = 0; shape.outputs_in_scratch && block < shape.outputs.size(); ++block) {
    move(window_of(shape.outputs[block]));
    source(in_scratch(rank, Space::kOutput, block));
    destination({rank, Space::kOutput, block, range_.begin});
  }
}

void Round::finish(int rank) {
  raw_stage(kFinished);
  // A stage of its own: were the tick raised after the waits, launchers would wait for each other.
  raw_stage(kFinished);
  for (int gpu = 0; gpu < topology_.gpus(); ++gpu) {
    if (topology_.launcher_of(gpu) != rank) wait_for_rank(topology_.launcher_of(gpu), kFinished);
  }
}

}  // namespace rondo::plan
