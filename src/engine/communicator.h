// The engine's state for one communicator.
#pragma once

#include <atomic>

#include "base/log.h"
#include "engine/cluster.h"
#include "engine/keys.h"
#include "engine/team.h"
#include "plan/network/site.h"
#include "plan/rules.h"

namespace rondo::engine {

// Open MPI matches nonblocking collectives by the order in which they reach it, and the ranks learn
// a call's path at different times. So each nonblocking call, and each initialisation of a
// persistent one, takes a turn. It is admitted, in turn,
// when it knows whether it asks, and settled, in turn, when it is either with Open MPI or sure to
// run on kernels. Blocking calls start when all earlier turns are settled.
class Turns {
 public:
  using Turn = uint64_t;

  Turn take() {
    unsettled_.fetch_add(1, std::memory_order_relaxed);
    return next_++;
  }
  // Needs no lock while turns are idle.
  bool any_taken() const { return next_ != 0; }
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

// Those of the tuning file; set before any communicator is made.
inline Span<const plan::Rule> tuned_rules;

struct Communicator {
  Communicator() {
    const std::string complaint = read_overrides(parameters, overrides);
    if (!complaint.empty()) say("ignoring what MPI_T has set: " + complaint);
  }

  Overrides overrides;
  Peers* peers = nullptr;
  int rank = 0;
  int size = 0;
  // Why no call on it can use kernels; the same on every rank.
  Fallback obstacle = Fallback::kNone;
  Turns turns;
  Keys keys;
  std::unique_ptr<Cluster> cluster;  // made with the first team
  std::unique_ptr<Team> team;

  plan::Preferences preferences(bool over_network) const {
    return {over_network ? overrides.network_algorithm : overrides.algorithm, overrides.chunk_size,
            tuned_rules};
  }

  // False until the ranks have met. It changes in turn, and so at the same call on all of them.
  bool known_to_span_nodes() const { return cluster && cluster->spans_nodes(); }
  bool too_small_to_ask(const Signature& call) const {
    return known_to_span_nodes() && !parameters.ask_always &&
           cluster->finds_too_small(plan::volume_of(call.collective, call.bytes, size));
  }

  // Null for a call that never asks.
  Key* key_of(const Signature& call, bool negotiable) {
    const bool asks = negotiable && obstacle == Fallback::kNone && !too_small_to_ask(call);
    return asks ? &keys.of(call) : nullptr;
  }
};

}  // namespace rondo::engine
