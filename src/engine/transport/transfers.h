// Starts a plan's sends and receives, and watches them end. They use only the slots of a bounce
// buffer, never a program's memory. So registrations are few and never stale, any allocator and
// datatype works, and a transfer that cannot be cancelled harms nobody.
#pragma once

#include "engine/call_state.h"
#include "engine/transport/network.h"
#include "plan/network/wiring.h"

namespace rondo::engine {

// It is the same on all nodes, and differs for each run. A call's transfers have the tags above it,
// and its probe those below.
net::Tag tag_of_call(const CallState& state);

class Transfers {
 public:
  // The cluster must know all of `peers`. Throws NeedsFallback.
  Transfers(const CallState& state, const plan::Plan& plan, const std::vector<int>& peers);

  uint64_t kernel_address() const { return buffer_->kernel_address; }

  // Both throw Error.
  void start();
  void advance(size_t stages_complete);
  bool allow(const plan::Stage& stage) const {
    return stage.receives <= receives_.complete && stage.sends <= sends_.complete;
  }
  // After an error. The peers would wait for ever, so they are told, and they tell theirs.
  void abort();

 private:
  struct Queue {
    uint32_t started = 0;
    uint32_t complete = 0;
    std::array<net::Request, plan::Wiring::kWindow> requests{};

    net::Request& request(uint32_t number) { return requests[number % requests.size()]; }
  };

  net::Tag abort_tag() const { return tag_of_call(state_); }
  net::Tag tag_of(int sender) const { return abort_tag() + 1 + static_cast<net::Tag>(sender); }
  void start_due(size_t stages_complete);
  void reap();
  void check_peers() const;

  const CallState& state_;
  Cluster& cluster_;
  const plan::Plan& plan_;
  const std::vector<int>& peers_;
  Network& network_;
  cuda::Bounce buffer_;  // null after an abort
  Queue receives_;
  Queue sends_;
  unsigned polls_ = 0;
};

}  // namespace rondo::engine
