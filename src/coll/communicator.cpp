#include "coll/communicator.h"

#include <map>
#include <mutex>

#include "engine/progress.h"

namespace {

std::mutex communicators_mutex;
// Never destroyed, as MPI_Finalize may run from an exit handler.
auto& communicators = *new std::map<MPI_Comm, RondoCommunicator*>;

}  // namespace

RondoCommunicator::RondoCommunicator(RondoModule* module, const RondoCommunicatorInfo& info)
    : Communicator(info),
      module_(module),
      everyone_(module, info),
      whole_(everyone_, info.rank, info.size) {
  if (info.inter) whole_.fallback = rondo::Fallback::k_intercommunicator;
  const std::lock_guard lock(communicators_mutex);
  communicators[info.handle] = this;
}

// A module may outlive its communicator, whose handle another may then have taken.
RondoCommunicator::~RondoCommunicator() {
  const std::lock_guard lock(communicators_mutex);
  const auto found = communicators.find(info().handle);
  if (found != communicators.end() && found->second == this) communicators.erase(found);
}

RondoCommunicator* RondoCommunicator::of(MPI_Comm handle) {
  const std::lock_guard lock(communicators_mutex);
  const auto found = communicators.find(handle);
  return found != communicators.end() ? found->second : nullptr;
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
