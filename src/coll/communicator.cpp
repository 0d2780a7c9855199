#include "coll/communicator.h"

#include "engine/progress.h"

RondoCommunicator::RondoCommunicator(RondoModule* module, const RondoCommunicatorInfo& info)
    : Communicator(info),
      module_(module),
      everyone_(module, info),
      whole_(everyone_, info.rank, info.size) {
  if (info.inter) whole_.fallback = rondo::Fallback::k_intercommunicator;
}

RondoCommunicator::Meeting RondoCommunicator::meeting_for_local_calls() {
  if (!local_) local_ = std::make_unique<rondo::engine::Communicator>(everyone_, 0, 1);
  return {*local_};
}

RondoCommunicator::Meeting RondoCommunicator::connected_ranks() {
  // A grid is always connected.
  if (!std::exchange(subgraph_known_, true) && !neighbors().cartesian) {
    // Its messages must not cross those of a nonblocking call.
    {
      const rondo::engine::Locked locked;
      rondo::engine::wait_until([&] { return whole_.order.all_settled(); });
    }
    subgraph_ = std::make_unique<rondo::coll::Subgraph>(module_, info(), neighbors());
    if (subgraph_->communicator().size == whole_.size) subgraph_.reset();
  }
  return subgraph_ ? Meeting{subgraph_->communicator(), subgraph_->members()} : Meeting{whole_};
}
