// The part of the executor that starts a plan's sends and receives, and watches them end.
#pragma once

#include "engine/cluster.h"
#include "engine/network.h"
#include "plan/network/wiring.h"

namespace rondo::engine {

class Transfers {
 public:
  explicit Transfers(const plan::Plan& plan) : plan_(plan) {}

  // Takes the plan's slots. The cluster must know all of `peers`. Throws Declined.
  void attach(Cluster& cluster, const std::vector<int>& peers, cuda::Context& context);
  bool attached() const { return cluster_ != nullptr; }
  uint64_t slot_address(uint32_t slot) const {
    return buffer_->kernel_address() + slot * plan_.slot_bytes;
  }

  void rewind() { receives_ = sends_ = {}; }
  // `call` names the run on all ranks. Throws Error.
  void advance(net::Tag call, size_t stages_complete);
  bool allow(const plan::Stage& stage) const {
    return stage.receives <= receives_.complete && stage.sends <= sends_.complete;
  }
  // After an error. The peers would wait for ever, so they are told, and they tell theirs.
  void abort(net::Tag call);
  void release();

 private:
  struct Queue {
    uint32_t started = 0;
    uint32_t complete = 0;
    std::array<net::Request, plan::Wiring::kWindow> requests{};

    net::Request& request(uint32_t number) { return requests[number % requests.size()]; }
  };

  void start(net::Tag call, size_t stages_complete);
  void reap();
  void check_peers(net::Tag call) const;

  const plan::Plan& plan_;
  Cluster* cluster_ = nullptr;
  Network* network_ = nullptr;
  std::vector<int> peers_;
  std::unique_ptr<WireBuffer> buffer_;  // null after an abort
  Queue receives_;
  Queue sends_;
  unsigned polls_ = 0;
};

}  // namespace rondo::engine
