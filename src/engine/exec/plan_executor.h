// Runs a plan from the host: it launches each stage once the peers' ticks and the messages that it
// needs are there, and raises this rank's tick when the stage's kernel has finished.
#pragma once

#include "cuda/launcher.h"
#include "engine/exec/backend.h"
#include "engine/exec/binding.h"
#include "engine/transport/transfers.h"

namespace rondo::engine {

class PlanExecutor final : public Executor {
 public:
  // `transfers` is null if the plan has none.
  PlanExecutor(const Situation& situation, Binding<BoundPlan> binding,
               std::unique_ptr<Transfers> transfers);

  void start() override;
  bool advance(Caller caller) override;
  void abandon(const std::exception& error) override;

 private:
  struct Run {
    std::vector<cuda::Ticket> tickets;  // for each stage so far, the last that it needs
    size_t stages_complete = 0;
  };

  bool may_begin(const plan::Stage& stage) const;
  cuda::Ticket launch(const plan::Stage& stage);
  void enqueue(const plan::Move& move);
  kernels::Cursor cursor_at(size_t operand) const;
  void raise_tick();

  CallState& state_;
  Binding<BoundPlan> binding_;
  const plan::Plan& plan_;
  std::unique_ptr<Transfers> transfers_;
  LaunchingBehind behind_;
  cuda::Launcher* launcher_;  // null if the plan has no move
  uint32_t most_blocks_ = UINT32_MAX;
  Run run_;
};

}  // namespace rondo::engine
