// An MPI communicator with the engine's state for it.
#pragma once

#include <optional>

#include "coll/glue.h"
#include "coll/island.h"
#include "coll/neighbors.h"
#include "coll/peers.h"
#include "engine/communicator.h"

struct RondoCommunicator final {
 public:
  RondoCommunicator(RondoModule* module, const RondoCommunicatorInfo& info);

  RondoModule* module() const { return module_; }
  const RondoCommunicatorInfo& info() const { return info_; }
  rondo::engine::Communicator& whole() { return whole_; }

  // A topology is attached after the module is enabled, so this waits for its first use.
  const rondo::coll::Neighbors& neighbors() {
    if (!neighbors_) neighbors_.emplace(info_.handle);
    return *neighbors_;
  }
  // The island on which this call meets, or null for the whole communicator. May block.
  rondo::coll::Island* island_for(const RondoArguments& arguments) {
    const bool may_be_skipped =
        arguments.form == kRondoBlocking && (arguments.collective == kRondoNeighborAllgather ||
                                             arguments.collective == kRondoNeighborAlltoall);
    return may_be_skipped ? island() : nullptr;
  }

 private:
  rondo::coll::Island* island();

  RondoModule* module_;
  RondoCommunicatorInfo info_;
  rondo::coll::Group everyone_;
  rondo::engine::Communicator whole_;
  std::optional<rondo::coll::Neighbors> neighbors_;
  bool island_known_ = false;
  std::unique_ptr<rondo::coll::Island> island_;
};
