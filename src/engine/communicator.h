// The engine's state for one communicator: only what outlives its calls.
#pragma once

#include "base/log.h"
#include "engine/admit/ask_schedule.h"
#include "engine/admit/call_order.h"
#include "engine/team/cluster.h"
#include "engine/team/team.h"
#include "plan/network/site.h"
#include "plan/rules.h"

namespace rondo::engine {

// Those of the tuning file; set before any communicator is made.
inline Span<const plan::Rule> tuned_rules;

struct Communicator {
  Communicator(Peers& its_peers, int own_rank, int ranks)
      : peers(its_peers), rank(own_rank), size(ranks) {
    const std::string complaint = read_overrides(parameters, overrides);
    if (!complaint.empty()) say("ignoring what MPI_T has set: " + complaint);
  }

  Peers& peers;
  const int rank;
  const int size;
  Overrides overrides;
  // Why no call on it can use kernels; the same on every rank.
  Fallback fallback = Fallback::kNone;
  CallOrder order;
  AskSchedules schedules;
  std::unique_ptr<Cluster> cluster;  // made with the first team
  std::shared_ptr<Team> team;

  plan::Preferences preferences(bool over_network) const {
    return {over_network ? overrides.network_algorithm : overrides.algorithm, overrides.chunk_size,
            tuned_rules};
  }

  // Why a call goes to Open MPI without asking, whatever its buffers. The ranks find their nodes
  // while one call is being admitted, so the answer changes at the same call on all of them.
  // `Described` is a Call, or the summary of one.
  template <class Described>
  std::optional<Fallback> never_asks(const Described& call) const {
    if (fallback != Fallback::kNone) return fallback;
    if (!call.negotiable) return call.fallback;
    const Signature& signature = call.signature;
    const bool too_small =
        cluster && cluster->spans_nodes() && !parameters.ask_always && !call.open_mpi_errs &&
        cluster->finds_too_small(plan::volume_of(signature.collective, signature.bytes, size));
    return too_small ? std::optional(Fallback::k_nodes) : std::nullopt;
  }
};

}  // namespace rondo::engine
