// The engine's state for one communicator.
#pragma once

#include <atomic>

#include "base/parameters.h"
#include "engine/cluster.h"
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
  bool spans_nodes = false;
  // Why no call on it can use kernels; the same on every rank.
  Fallback obstacle = Fallback::kNone;
  Turns turns;
  Keys keys;
  std::unique_ptr<Cluster> cluster;  // made with the first team
  std::unique_ptr<Team> team;

  void seat(Peers& among, int own_rank, int ranks) {
    peers = &among;
    rank = own_rank;
    size = ranks;
    for (int other = 0; other < size && !spans_nodes; ++other)
      spans_nodes = !among.shares_node(other);
  }

  // Null for a call that never asks.
  Key* key_of(const Signature& call, bool negotiable) {
    return negotiable && obstacle == Fallback::kNone ? &keys.of(call) : nullptr;
  }
};

}  // namespace rondo::engine
