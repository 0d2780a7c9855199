// The engine's state for one communicator.
#pragma once

#include <atomic>

#include "base/parameters.h"
#include "engine/keys.h"
#include "engine/team.h"

namespace rondo::engine {

// Open MPI matches nonblocking collectives by the order in which they reach it, and the ranks learn
// a call's path at different times. So each nonblocking call takes a turn. It is admitted, in turn,
// when it knows whether it asks, and settled, in turn, when it is either with Open MPI or sure to
// run on kernels. Blocking calls start when all earlier turns are settled.
class Turns {
 public:
  using Turn = uint64_t;

  Turn take() {
    unsettled_.fetch_add(1, std::memory_order_relaxed);
    return next_++;
  }
  bool may_admit(Turn turn) const { return turn == admitted_; }
  bool may_settle(Turn turn) const { return turn == settled_; }
  void admit() { ++admitted_; }
  void settle() {
    ++settled_;
    unsettled_.fetch_sub(1, std::memory_order_release);
  }
  // Needs no lock. Acquire: the keys are then as the last turn left them, and nobody else has them.
  bool idle() const { return unsettled_.load(std::memory_order_acquire) == 0; }

 private:
  Turn next_ = 0;
  Turn admitted_ = 0;
  Turn settled_ = 0;
  std::atomic<uint64_t> unsettled_{0};
};

struct Communicator {
  Peers* peers = nullptr;
  int rank = 0;
  int size = 0;
  // Why no call on it can use kernels; the same on every rank.
  Fallback obstacle = Fallback::kNone;
  Turns turns;
  Keys keys;
  std::unique_ptr<Team> team;

  // For the path that host calls take without the lock, while turns are idle. If the next call need
  // not ask, and on_host() says that it has no device buffer, counts it and returns true.
  template <class OnHost>
  bool skip_ask(const Signature& call, bool negotiable, const OnHost& on_host) {
    if (!negotiable || obstacle != Fallback::kNone) return on_host();
    Key& key = keys.of(call);
    if (call.form == Form::kPersistent || !key.skips_next() || !on_host()) return false;
    key.skip();
    return true;
  }
};

}  // namespace rondo::engine
