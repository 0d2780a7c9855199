// The last resort: device buffers are packed into host memory around Open MPI's own collective.
// It needs no agreement, since peers cannot tell it from a call on host buffers.
#pragma once

#include "engine/exec/backend.h"

namespace rondo::engine {

class StagingBackend final : public Backend {
 public:
  // It calls Open MPI. There is no executor if the call can go there as it is.
  Proposal propose(const Situation& situation) const override;
};

}  // namespace rondo::engine
