// A communicator's ranks by node, and those of them that this one has met over UCX.
#pragma once

#include <optional>
#include <unordered_map>

#include "base/parameters.h"
#include "net/worker.h"
#include "plan/network/node_map.h"

namespace rondo::engine {

class Cluster {
 public:
  explicit Cluster(const std::vector<int>& node_of_rank) : nested_(node_of_rank) {}

  const plan::NodeMap& nodes(bool flat) {
    if (flat && !flat_) flat_ = nested_.flattened(parameters.reproducible);
    return flat ? *flat_ : nested_;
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

 private:
  plan::NodeMap nested_;
  std::optional<plan::NodeMap> flat_;
};

}  // namespace rondo::engine
