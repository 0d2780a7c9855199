// Runs a script: one launch, in which this rank's kernel meets those of its peers on the GPU. The
// host only launches it again if it has paused, and tells the peers when it is over.
#pragma once

#include "cuda/resources.h"
#include "engine/exec/backend.h"
#include "engine/exec/script_binding.h"

namespace rondo::engine {

class ScriptExecutor final : public Executor {
 public:
  ScriptExecutor(CallState& state, Binding<BoundScript> binding);

  void start() override;
  bool advance(Caller caller) override;
  void abandon(const std::exception& error) override;
  void recover() override;

 private:
  void drive_kernel();
  void launch();
  bool all_have_reached(plan::Tick tick) const;

  CallState& state_;
  Binding<BoundScript> binding_;
  cuda::Resources* resources_;                        // null if the rank has nothing to move
  std::optional<cuda::ScriptLauncher::Queue> queue_;  // while its kernel runs
  LaunchingBehind behind_;
  bool has_launched_ = false;
  bool has_come_ = false;  // the peers know that its kernel has started
  bool has_finished_ = false;
};

}  // namespace rondo::engine
