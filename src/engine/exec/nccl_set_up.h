// The two small steps that may come before a call through NCCL.
#pragma once

#include "engine/exec/backend.h"

namespace rondo::engine {

// The ranks of a communicator tell each other about their hardware, once.
class NcclIntroduction final : public SetUp {
 public:
  explicit NcclIntroduction(CallState& state) : state_(state) {}
  bool advance() override;

 private:
  CallState& state_;
  std::vector<uint64_t> words_;
};

// This rank gives its context a moment to fall idle, once the work before the call has finished.
// A kernel there may be waiting for the call, so the waits are short and take little of the time.
class IdleWait final : public SetUp {
 public:
  static bool is_idle(CallState& state);
  // False in a call that has waited already, and soon after one that waited in vain.
  static bool is_allowed(const CallState& state);

  explicit IdleWait(CallState& state) : state_(state) {}
  bool advance() override;
  bool saw_idle() const { return saw_idle_; }

 private:
  CallState& state_;
  std::optional<Clock::time_point> deadline_;
  bool saw_idle_ = false;
};

}  // namespace rondo::engine
