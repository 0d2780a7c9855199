#include "engine/exec/nccl_set_up.h"

#include "cuda/resources.h"
#include "engine/exec/nccl_hardware.h"

namespace rondo::engine {

// Each rank fills its own row: its token, and then its hardware.
bool NcclIntroduction::advance() {
  constexpr size_t kRow = 4;
  Communicator& communicator = state_.communicator;
  Cluster& cluster = *communicator.cluster;
  cuda::Context& context = *state_.residency.context();
  if (words_.empty()) {
    const NcclHardware own = hardware_of(context, cluster.spans_nodes());
    const uint64_t row[kRow] = {context.resources().nccl.token(), own.gpu, own.nvlink_domain,
                                own.flags};
    words_.resize(kRow * static_cast<size_t>(communicator.size));
    std::copy_n(row, kRow, &words_[kRow * static_cast<size_t>(communicator.rank)]);
    communicator.peers.start_or(words_);
  }
  if (!communicator.peers.test()) return false;
  std::vector<NcclHardware> ranks;
  for (size_t at = 0; at < words_.size(); at += kRow) {
    cluster.nccl.group = rondo::digest_of({cluster.nccl.group, words_[at]});
    ranks.push_back({words_[at + 1], words_[at + 2], words_[at + 3]});
  }
  cluster.nccl.site = site_of(ranks, cluster.nodes());
  cluster.nccl.context = context.id();
  return true;
}

bool IdleWait::is_idle(CallState& state) {
  return state.stream_is_ready() && state.residency.context()->idle();
}

bool IdleWait::is_allowed(const CallState& state) {
  const cuda::NcclPool& pool = state.residency.context()->resources().nccl;
  return pool.last_to_wait != state.serial && Clock::now() >= pool.next_wait;
}

bool IdleWait::advance() {
  constexpr std::chrono::milliseconds kLongestWait(5);
  constexpr int kTimeBetweenWaits = 20;
  if (!state_.stream_is_ready()) return false;
  cuda::NcclPool& pool = state_.residency.context()->resources().nccl;
  pool.last_to_wait = state_.serial;
  const Clock::time_point now = Clock::now();
  if (!deadline_) deadline_ = now + kLongestWait;
  saw_idle_ = is_idle(state_);
  if (saw_idle_ || now < *deadline_) return saw_idle_;
  pool.next_wait = now + kTimeBetweenWaits * kLongestWait;
  return true;
}

}  // namespace rondo::engine
