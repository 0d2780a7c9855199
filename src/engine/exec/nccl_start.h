// Gives a communicator its NCCL communicator: the one that its group of ranks has already, or a new
// one. Either all ranks get it or none does.
//
// A rank whose start fails leaves the others waiting for it inside NCCL. So while they start, the
// ranks keep telling each other how they fare, and all abort when one has failed or run out of
// time.
#pragma once

#include "cuda/nccl_pool.h"
#include "engine/exec/nccl_set_up.h"

namespace rondo::engine {

class NcclStart final : public SetUp {
 public:
  // The pool must not be claimed.
  NcclStart(CallState& state, cuda::NcclPool& pool);
  bool advance() override;

  // The communicator of this group, or null.
  static std::shared_ptr<cuda::NcclCommunicator> find(const cuda::NcclPool& pool, uint64_t group);

 private:
  // Each runs when the last exchange is over, and returns whether it moved on.
  using Step = bool (NcclStart::*)();

  bool await_idle();
  bool say_if_able();
  bool share_id();
  bool begin();
  bool report();
  bool hear_reports();
  bool await_release();

  void load();
  bool exchange(uint64_t flags, Step next);
  bool adopt();
  bool give_up();
  template <class Attempt>
  void attempt(const Attempt& step);

  CallState& state_;
  NcclState& nccl_;
  cuda::NcclPool& pool_;
  const cuda::NcclPool::Claim claim_;
  IdleWait idle_wait_;
  Step step_ = &NcclStart::await_idle;  // null when it is over
  std::vector<uint64_t> words_;
  nccl::UniqueId id_{};
  std::shared_ptr<cuda::NcclCommunicator> communicator_;
  std::string trouble_;
  Clock::time_point next_report_;
  Clock::time_point deadline_;
};

}  // namespace rondo::engine
