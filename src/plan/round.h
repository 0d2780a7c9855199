// The vocabulary in which algorithms write plans.
//
// A call whose blocks do not fit a rank's scratch runs in rounds, each on the same window of every
// block. An algorithm plans one round for one GPU, in terms of the users' blocks and of ticks that
// start from 1; this class redirects to scratch and keeps the rounds' ticks apart.
#pragma once

#include "plan/plan.h"
#include "plan/range.h"
#include "plan/shape.h"
#include "plan/topology.h"

namespace rondo::plan {

class Round {
 public:
  // More than any algorithm uses in one round.
  static constexpr Tick kTicks = Tick{1} << 20;

  Round(const CallShape& call, const Topology& gpus, uint64_t window, uint64_t index, Plan& plan)
      : call_(call), topology_(gpus), window_(window), index_(index), plan_(plan) {}

  const CallShape& call() const { return call_; }
  const Topology& topology() const { return topology_; }
  // This round's part of a block.
  Range window_of(const BlockShape& block) const {
    return Range{0, block.bytes}.chunk(index_, window_);
  }

  // Starts a stage, which raises `tick` when it is complete.
  void stage(Tick tick);
  void wait(int gpu, Tick tick) { wait_for_rank(topology_.launcher_of(gpu), base() + tick); }
  // Starts a move; its sources follow, then its destinations. An empty range plans nothing.
  void move(Range range, Combine combine = Combine::kAll);
  void from_input(int rank, size_t block = 0) { source(locate(rank, Space::kInput, block)); }
  void from_output(int rank) { source(locate(rank, Space::kOutput, 0)); }
  void to_output(int rank, size_t block = 0) { destination(locate(rank, Space::kOutput, block)); }
  // Only in plans for scripts.
  void from_partial(int rank, size_t block) { source(locate(rank, Space::kPartial, block)); }
  void to_partial(int rank, size_t block) { destination(locate(rank, Space::kPartial, block)); }

  void from_inputs_on(int gpu);
  void from_all_inputs(size_t block = 0);
  void to_outputs_on(int gpu);

  // The steps around an algorithm, for build(). A round copies in the next round's window, so that
  // this overlaps the launchers' work.
  void copy_into_scratch(int rank);
  void await_scratch();
  void finish_launching();
  void copy_out_of_scratch(int rank);
  void finish(int rank);

 private:
  // The ticks of round i: i * kTicks + 1 (its window is in scratch, raised during round i - 1),
  // then the algorithm's, counted from base(), then finish_launching's and copy_out_of_scratch's.
  Tick copied_in() const { return index_ * kTicks + 1; }
  Tick base() const { return (index_ + 1) * kTicks + 1; }
  Tick launched() const { return (index_ + 2) * kTicks - 2; }

  void raw_stage(Tick tick);
  void wait_for_rank(int rank, Tick tick);
  void source(const Operand& operand);
  void destination(const Operand& operand);
  Operand locate(int rank, Space space, size_t block) const;
  Operand in_scratch(int rank, Space space, size_t block) const;

  const CallShape& call_;
  const Topology& topology_;
  uint64_t window_;
  uint64_t index_;
  Plan& plan_;
  Range range_{};
};

}  // namespace rondo::plan
