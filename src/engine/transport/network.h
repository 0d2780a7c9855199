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
  // The first context decides the ports. Throws NeedsFallback.
  static Network& open(cuda::Context& context);
  static bool exists() { return instance_.load(std::memory_order_relaxed) != nullptr; }
  // Lets UCX, if it is in use, finish what it owes to peers.
  static void linger();
  static void shut_down();

  net::Worker& worker() { return *worker_; }
  bool gpudirect() const { return gpudirect_; }
  // Between nodes. Throws NeedsFallback.
  void require_better_than_staging() const;
  // Due around calls to UCX that may touch a buffer.
  std::optional<cuda::Scope> scope_for_ucx() const;

  // A buffer that is registered with UCX. Throws NeedsFallback.
  cuda::Bounce take(cuda::Context& context, uint64_t bytes) {
    return take(context, bytes, gpudirect_);
  }
  // After a failure. Cancels the requests that are not null, and holds the buffer until they have
  // ended. Drops what comes with these tags, since its sender keeps a buffer until then.
  void abandon(cuda::Bounce buffer, const std::vector<net::Request>& requests,
               const std::vector<net::Tag>& tags);

 private:
  struct Quarantined {
    cuda::Bounce buffer;
    std::vector<net::Request> requests;
  };

  Network(cuda::Context& context, const std::string& ports);
  void decide_on_gpudirect(cuda::Context& context);
  cuda::Bounce take(cuda::Context& context, uint64_t bytes, bool on_device);
  void release_quiet_buffers();
  void discard_disowned();

  static inline std::atomic<Network*> instance_{nullptr};

  std::shared_ptr<net::Worker> worker_;
  bool gpudirect_ = false;
  std::weak_ptr<cuda::Context> last_context_;
  std::vector<Quarantined> quarantined_;
  std::deque<net::Tag> disowned_;  // oldest first
  Clock::time_point next_discard_;
};

}  // namespace rondo::engine
