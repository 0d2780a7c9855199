// A send whose data the PML beneath carries as one message: from the program's buffer or a copy.
#pragma once

#include "pml/buffer.h"
#include "pml/transfer.h"

namespace rondo::pml {

class PlainSend : public Transfer {
 public:
  using Transfer::Transfer;

  bool advance(const Turn& turn) override {
    if (!turn.is_in_mpi || !carrier.is_done()) return false;
    outcome.error = carrier.outcome().error;
    return true;
  }
  bool needs_driving() const override { return false; }

  Request carrier;
  std::optional<HostMemory> host_copy;
  cuda::ScratchPool::Lease device_copy;
};

}  // namespace rondo::pml
