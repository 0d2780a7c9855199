#include "engine/exec/nccl_executor.h"

#include "engine/progress.h"

namespace rondo::engine {
namespace {

constexpr std::chrono::milliseconds kTimeBeforeAbort(1000);
// For Open MPI to deliver a signal that was sent long ago.
constexpr std::chrono::milliseconds kTimeToHear(20);
constexpr std::chrono::milliseconds kListeningPeriod(2);

}  // namespace

NcclExecutor::NcclExecutor(CallState& state, cuda::NcclPool& pool,
                           std::shared_ptr<cuda::NcclCommunicator> communicator,
                           const nccl::Call& call)
    : state_(state), claim_(pool), communicator_(std::move(communicator)), call_(call) {
  communicator_->prepare();
}

void NcclExecutor::start() {
  communicator_->run(call_);
  next_listening_ = Clock::now() + kListeningPeriod;
}

bool NcclExecutor::advance(Caller /*caller*/) {
  if (!finished_ && communicator_->has_finished()) finished_ = Clock::now();
  const Clock::time_point now = Clock::now();
  const bool is_sure = finished_ && *finished_ - proposed_ < kTimeBeforeAbort / 2;
  if (!is_sure && (finished_ || now >= next_listening_)) {
    listen();
    next_listening_ = now + kListeningPeriod;
  }
  // Counted in polls too, since this process may have been off its core for all of that time.
  constexpr unsigned kFewestPolls = 256;
  if (is_sure || (finished_ && ++polls_ >= kFewestPolls && now - *finished_ >= kTimeToHear)) {
    state_.slot->raise(plan::kFinished);
    return true;
  }
  // The threads that launch NCCL's kernel and move its data may have only this core.
  sched_yield();
  return false;
}

void NcclExecutor::listen() {
  Peers& peers = state_.communicator.peers;
  const int failed = peers.take_signal(Signal::kFailure);
  if (failed < 0) return;
  was_told_ = true;
  throw Error(ErrorKind::kNetwork,
              "NCCL's call failed on rank " + std::to_string(peers.mpi_rank(failed)));
}

// Only blocking calls come here, so the caller is the one that drives Open MPI's progress.
void NcclExecutor::abandon(const std::exception& /*error*/) {
  Communicator& ranks = state_.communicator;
  for (int rank = 0; rank < ranks.size && !was_told_; ++rank) {
    if (rank != ranks.rank) ranks.peers.signal(rank, Signal::kFailure);
  }
  const Clock::time_point time_to_abort = Clock::now() + kTimeBeforeAbort;
  wait_until([&] { return Clock::now() >= time_to_abort; });
  communicator_->abort();
  wait_until([&] { return communicator_->has_stopped(); });
  // Others may have failed by themselves too. No later call on this communicator listens.
  while (ranks.peers.take_signal(Signal::kFailure) >= 0) {
  }
}

}  // namespace rondo::engine
