// The links of a cluster of equal nodes, one for each direction, and the routes over them. The
// network between the NICs never blocks. Ranks are numbered node by node, with one on each GPU.
#pragma once

#include <cstdint>

#include "model/machine.h"

namespace rondo::model {

using LinkId = uint32_t;

class Links {
 public:
  // With a rate for it, a GPU's memory counts as a link too.
  Links(const Machine& machine, int nodes, double memory_rate);

  int ranks_per_node() const { return machine_.size(); }
  // In bytes a microsecond.
  const std::vector<double>& capacities() const { return capacities_; }
  std::string name_of(LinkId link) const;

  // Calls visit(link) for each that carries data from one rank's memory to another's.
  template <class Visit>
  void for_route(int from, int to, const Visit& visit) const {
    const int gpus = machine_.size();
    const auto follow = [&](const std::vector<LinkId>& route, int rank) {
      for (const LinkId link : route) visit(link + static_cast<LinkId>(rank / gpus) * per_node());
    };
    const auto source = static_cast<size_t>(from % gpus);
    const auto target = static_cast<size_t>(to % gpus);
    if (from / gpus == to / gpus) return follow(inside_[source][target], from);
    follow(leaving_[source], from);
    follow(arriving_[target], to);
  }
  template <class Visit>
  void for_memory(int rank, const Visit& visit) const {
    if (memories_.empty()) return;
    visit(memories_[static_cast<size_t>(rank % machine_.size())] +
          static_cast<LinkId>(rank / machine_.size()) * per_node());
  }

 private:
  using Route = std::vector<LinkId>;

  LinkId per_node() const { return static_cast<LinkId>(names_.size()); }
  LinkId link(const std::string& name, double rate);
  Route route_between(int from, int to);
  Route route_to_nic(int gpu, bool leaving);
  void cross_sockets(int from, int to, Route& route);

  const Machine& machine_;
  int nodes_;
  std::vector<std::string> names_;  // of one node's links
  std::vector<double> capacities_;
  std::vector<std::vector<Route>> inside_;
  std::vector<Route> leaving_;
  std::vector<Route> arriving_;
  std::vector<LinkId> memories_;
};

}  // namespace rondo::model
