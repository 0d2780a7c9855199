#include "coll/communicator.h"

#include "engine/progress.h"

RondoCommunicator::RondoCommunicator(RondoModule* module, const RondoCommunicatorInfo& info)
    : module_(module), info_(info), everyone_(module, info) {
  whole_.peers = &everyone_;
  whole_.rank = info.rank;
  whole_.size = info.size;
  if (info.inter) whole_.obstacle = rondo::Fallback::k_intercommunicator;
}

rondo::coll::Island* RondoCommunicator::island() {
  // A grid is always connected.
  if (!island_known_ && !neighbors().cartesian) {
    // Its messages must not cross those of a nonblocking call.
    {
      const rondo::engine::Locked locked;
      rondo::engine::wait_until([&] { return whole_.turns.idle(); });
    }
    island_ = std::make_unique<rondo::coll::Island>(module_, info_, neighbors());
    if (island_->size() == info_.size) island_.reset();
  }
  island_known_ = true;
  return island_.get();
}
