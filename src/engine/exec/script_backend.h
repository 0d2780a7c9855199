// The back end whose kernels meet on the GPU, for a communicator on one node. It takes the calls
// that the host would have to drive through several steps: those through scratch, rings and trees.
#pragma once

#include "engine/exec/backend.h"

namespace rondo::engine {

class ScriptBackend final : public Backend {
 public:
  Interest interest(const Situation& situation) const override;
  Proposal propose(const Situation& situation) const override;
  bool stays_on_node() const override { return true; }
  bool launches(const Survey& survey, int rank) const override {
    return survey.gpus.topology.gpu_of(rank) != plan::kNoGpu;
  }
};

}  // namespace rondo::engine
