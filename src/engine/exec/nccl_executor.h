// Runs one call through NCCL.
//
// NCCL does not tell a rank that a peer has failed, so one that fails signals to all the others. It
// then lets some time pass before it aborts, since an aborted kernel stops waiting for its input
// and may pass wrong data on. A rank whose call has lasted long enough to have got such data
// listens for the signal before it believes its result. A call that goes well sends nothing.
#pragma once

#include "cuda/nccl_pool.h"
#include "engine/exec/backend.h"

namespace rondo::engine {

class NcclExecutor final : public Executor {
 public:
  // The pool must not be claimed.
  NcclExecutor(CallState& state, cuda::NcclPool& pool,
               std::shared_ptr<cuda::NcclCommunicator> communicator, const nccl::Call& call);

  void start() override;
  bool advance(Caller caller) override;
  void abandon(const std::exception& error) override;

 private:
  void listen();

  CallState& state_;
  const cuda::NcclPool::Claim claim_;
  std::shared_ptr<cuda::NcclCommunicator> communicator_;
  nccl::Call call_;
  // No rank can have begun the call, or failed in it, before this one proposed it.
  Clock::time_point proposed_ = Clock::now();
  Clock::time_point next_listening_;
  std::optional<Clock::time_point> finished_;
  unsigned polls_ = 0;  // since then
  bool was_told_ = false;
};

}  // namespace rondo::engine
