// A communicator's ranks by node, and those of them that this one has met over UCX.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "base/parameters.h"
#include "engine/exec/nccl_rules.h"
#include "net/worker.h"
#include "plan/network/layout.h"

namespace rondo::cuda {
class NcclCommunicator;
}

namespace rondo::engine {

// How a communicator stands with NCCL. It changes at the same call on every rank.
struct NcclState {
  // Known once a call has come that NCCL might run.
  std::optional<NcclSite> site;
  uint64_t context = 0;  // the id of this rank's in that call
  uint64_t group = 0;    // a digest of all ranks' processes and contexts, in order
  // Once it has started. It belongs to the context.
  std::optional<std::weak_ptr<cuda::NcclCommunicator>> communicator;
  uint64_t put_off_in = 0;  // the serial of a call in which a context was too busy to start it
  bool given_up = false;
};

class Cluster {
 public:
  explicit Cluster(const std::vector<int>& node_of_rank) : nested_(node_of_rank) {}

  // With each `group` ranks of a host counted as a node: see plan/network/layout.h.
  const plan::NodeMap& nodes(size_t group = plan::kWholeHost) {
    if (group == plan::kWholeHost) return nested_;
    std::optional<plan::NodeMap>& known = split_[group];
    if (!known)
      known =
          group == plan::kFlat ? nested_.flattened(parameters.reproducible) : nested_.split(group);
    return *known;
  }

  bool finds_too_small(uint64_t volume) const {
    return parameters.too_small_for_network(volume, nested_.most_on_a_node());
  }
  bool spans_nodes() const { return nested_.nodes() > 1; }

  // A rank is here exactly if this one is in its table, so both know when to swap addresses. Null
  // if they could not connect.
  std::unordered_map<int, net::Endpoint*> endpoints;
  // Why UCX is no longer tried. The next vote tells the other ranks.
  std::string breakdown;
  // After a mapping has failed, so many calls do without CUDA IPC. The same on every rank.
  unsigned calls_without_ipc = 0;
  NcclState nccl;

 private:
  plan::NodeMap nested_;
  std::map<size_t, std::optional<plan::NodeMap>> split_;
};

}  // namespace rondo::engine
