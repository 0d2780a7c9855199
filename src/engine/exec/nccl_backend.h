// The back end that hands blocking calls to NCCL. It steps aside, which is no fall-back, wherever
// NCCL is not wanted, would not give MPI's result, or cannot be had.
#pragma once

#include "engine/exec/backend.h"

namespace rondo::engine {

class NcclBackend final : public Backend {
 public:
  // One serves communicators inside a node, whose ranks agree in shared memory, and one the others.
  explicit NcclBackend(bool inside_a_node) : inside_a_node_(inside_a_node) {}

  Interest interest(const Situation& situation) const override;
  Proposal propose(const Situation& situation) const override;
  bool stays_on_node() const override { return inside_a_node_; }
  bool launches(const Survey& /*survey*/, int /*rank*/) const override { return true; }

 private:
  bool inside_a_node_;
};

}  // namespace rondo::engine
