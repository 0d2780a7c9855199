#include "coll/communicator.h"

#include "coll/status.h"

using rondo::Fallback;

RondoCommunicator::RondoCommunicator(RondoModule* module, const RondoCommunicatorInfo& info)
    : module_(module), info_(info) {
  whole_.peers = this;
  whole_.rank = info.rank;
  whole_.size = info.size;
  if (!info.local) whole_.obstacle = info.inter ? Fallback::k_intercommunicator : Fallback::k_nodes;
}

rondo::coll::Island* RondoCommunicator::island() {
  // A grid is always connected, and ranks on several nodes never meet.
  if (!island_known_ && info_.local && !neighbors().cartesian) {
    island_ = std::make_unique<rondo::coll::Island>(info_, neighbors());
    if (island_->size() == info_.size) island_.reset();
  }
  island_known_ = true;
  return island_.get();
}

void RondoCommunicator::start_or(rondo::Span<uint64_t> words, bool blocking) {
  RondoArguments arguments{};
  arguments.collective = kRondoAllreduce;
  arguments.form = blocking ? kRondoBlocking : kRondoNonblocking;
  arguments.send.base = MPI_IN_PLACE;
  arguments.receive.base = words.data();
  arguments.receive.count = static_cast<int>(words.size());
  arguments.receive.type = MPI_UINT64_T;
  arguments.op = MPI_BOR;
  rondo::coll::check(rondo_call_previous(module_, &arguments, &pending_or_));
}

bool RondoCommunicator::test_or() {
  int error = MPI_SUCCESS;
  if (pending_or_ != MPI_REQUEST_NULL && !rondo_request_finish(&pending_or_, &error)) return false;
  rondo::coll::check(error);
  return true;
}
