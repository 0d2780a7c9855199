// An MPI communicator with the engine's state for it.
#pragma once

#include "coll/glue.h"
#include "coll/peers.h"
#include "coll/subgraph.h"
#include "engine/communicator.h"
#include "mpi/communicator.h"

struct RondoCommunicator final : rondo::mpi::Communicator {
 public:
  RondoCommunicator(RondoModule* module, const RondoCommunicatorInfo& info);
  ~RondoCommunicator();
  RondoCommunicator(const RondoCommunicator&) = delete;
  RondoCommunicator& operator=(const RondoCommunicator&) = delete;

  // Null if Rondo has no module on it.
  static RondoCommunicator* of(MPI_Comm handle);

  // The ranks that meet for a call.
  struct Meeting {
    rondo::engine::Communicator& communicator;
    rondo::Span<const int> members = {};  // empty for all
  };

  RondoModule* module() const { return module_; }
  rondo::engine::Communicator& whole() { return whole_; }
  // It may block.
  Meeting meeting_for(const RondoArguments& arguments) {
    const bool may_be_skipped =
        arguments.form == kRondoBlocking && (arguments.collective == kRondoNeighborAllgather ||
                                             arguments.collective == kRondoNeighborAlltoall);
    return may_be_skipped ? connected_ranks() : Meeting{whole_};
  }
  // MPI_Reduce_local comes through MPI_COMM_SELF, from any thread and at any time, so it must not
  // share the state of that communicator's collectives. Needs the engine's lock.
  Meeting meeting_for_local_calls();

 private:
  Meeting connected_ranks();

  RondoModule* module_;
  rondo::coll::Group everyone_;
  rondo::engine::Communicator whole_;
  std::unique_ptr<rondo::engine::Communicator> local_;
  bool subgraph_known_ = false;
  std::unique_ptr<rondo::coll::Subgraph> subgraph_;
};
