// This process's use of UCX: one worker for all communicators. It comes
// into being with the first call that sends. Everything but exists() needs the engine's lock.
#pragma once

#include <atomic>
#include <deque>

#include "base/clock.h"
#include "cuda/bounce_pool.h"

namespace rondo::engine {

class Network {
 public:
  // The first context decides the NIC. Throws NeedsFallback.
  static Network& open(cuda::Context& context);
  static bool exists() { return instance_.load(std::memory_order_relaxed) != nullptr; }
  // Lets UCX, if it is in use, finish what it owes to peers.
  static void linger();
  static void shut_down();

  net::Worker& worker() { return *worker_; }
  bool gpudirect() const { return gpudirect_; }

  // A buffer that is registered with UCX. Throws NeedsFallback.
  cuda::Bounce take(cuda::Context& context, uint64_t bytes);
  // For a buffer that UCX may use until these requests have ended.
  void quarantine(cuda::Bounce buffer, std::vector<net::Request> requests) {
    quarantined_.push_back({std::move(buffer), std::move(requests)});
  }
  // For tags of a failed call. A peer keeps its buffer until what it sends with them is dropped.
  void disown(const std::vector<net::Tag>& tags);

 private:
  struct Quarantined {
    cuda::Bounce buffer;
    std::vector<net::Request> requests;
  };

  Network(cuda::Context& context, const std::string& nic);
  std::optional<cuda::Scope> scope_for_ucx() const;
  void release_quiet_buffers();
  void discard_disowned();

  static inline std::atomic<Network*> instance_{nullptr};

  std::shared_ptr<net::Worker> worker_;
  bool gpudirect_;
  std::weak_ptr<cuda::Context> last_context_;
  std::vector<Quarantined> quarantined_;
  std::deque<net::Tag> disowned_;  // oldest first
  Clock::time_point next_discard_;
};

}  // namespace rondo::engine
