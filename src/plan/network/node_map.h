// Which ranks share a node. Nodes are numbered by their lowest ranks.
#pragma once

#include <utility>
#include <vector>

#include "base/span.h"

namespace rondo::plan {

class NodeMap {
 public:
  // Ranks with the same label, which is below their number, share a node.
  explicit NodeMap(const std::vector<int>& label_of_rank);
  // So many nodes, each with so many consecutive ranks.
  static NodeMap even(int nodes, int ranks_each);
  // The same ranks, with each group of so many counted as a node. The real node is then their host.
  NodeMap split(size_t group) const;
  // Each rank counted as a node. Those of a host stay neighbours, unless they must keep their
  // order.
  NodeMap flattened(bool in_rank_order = false) const;
  // Whether each node has consecutive ranks.
  bool is_in_rank_order() const { return in_rank_order_; }

  int nodes() const { return static_cast<int>(first_.size()) - 1; }
  int ranks() const { return static_cast<int>(order_.size()); }
  int node_of(int rank) const { return node_of_[static_cast<size_t>(rank)]; }
  Span<const int> ranks_on(int node) const {
    return {order_.data() + first_on(node), first_on(node + 1) - first_on(node)};
  }
  // A rank's place among those of its node.
  size_t index_of(int rank) const {
    return position_[static_cast<size_t>(rank)] - first_on(node_of(rank));
  }
  // All ranks, node by node, and where in that order a node begins.
  Span<const int> order() const { return order_; }
  size_t first_on(int node) const { return first_[static_cast<size_t>(node)]; }

  // The nodes of one host are consecutive.
  struct Host {
    int first;
    int nodes;
  };
  Host host_of(int node) const {
    return hosts_.empty() ? Host{node, 1} : hosts_[static_cast<size_t>(node)];
  }
  // 1 if there is only one host.
  int most_nodes_on_a_host() const { return most_nodes_on_a_host_; }
  int hosts() const { return host_count_; }
  int most_ranks_on_a_host() const { return most_ranks_on_a_host_; }
  // A rank's host, and its place there.
  std::pair<int, int> place_on_host(int rank) const;

  size_t fewest_on_a_node() const { return fewest_; }
  size_t most_on_a_node() const { return most_; }

 private:
  std::vector<int> node_of_;
  std::vector<int> order_;
  std::vector<size_t> position_;
  std::vector<size_t> first_;
  std::vector<Host> hosts_;  // by node, once split
  std::vector<int> host_number_;
  int most_nodes_on_a_host_ = 1;
  int host_count_ = 0;
  int most_ranks_on_a_host_ = 0;
  size_t fewest_ = SIZE_MAX;
  size_t most_ = 0;
  bool in_rank_order_ = true;
};

}  // namespace rondo::plan
