#include "plan/network/node_map.h"

#include <algorithm>
#include <numeric>

namespace rondo::plan {

NodeMap::NodeMap(const std::vector<int>& label_of_rank)
    : order_(label_of_rank.size()), position_(label_of_rank.size()), first_{0} {
  std::vector<int> node_of_label(label_of_rank.size(), -1);
  std::vector<size_t> counts;
  for (const int label : label_of_rank) {
    int& node = node_of_label.at(static_cast<size_t>(label));
    if (node < 0) {
      node = static_cast<int>(counts.size());
      counts.push_back(0);
    }
    position_[node_of_.size()] = counts[static_cast<size_t>(node)]++;
    node_of_.push_back(node);
  }
  for (const size_t count : counts) {
    first_.push_back(first_.back() + count);
    fewest_ = std::min(fewest_, count);
    most_ = std::max(most_, count);
  }
  for (size_t rank = 0; rank < node_of_.size(); ++rank) {
    position_[rank] += first_on(node_of_[rank]);
    order_[position_[rank]] = static_cast<int>(rank);
  }
  host_count_ = nodes();
  most_ranks_on_a_host_ = static_cast<int>(most_);
  in_rank_order_ = std::is_sorted(order_.begin(), order_.end());
}

NodeMap NodeMap::even(int nodes, int ranks_each) {
  std::vector<int> labels;
  for (int node = 0; node < nodes; ++node)
    labels.insert(labels.end(), static_cast<size_t>(ranks_each), node);
  return NodeMap(labels);
}

NodeMap NodeMap::flattened(bool in_rank_order) const {
  if (in_rank_order) {
    std::vector<int> labels(order_.size());
    std::iota(labels.begin(), labels.end(), 0);
    return NodeMap(labels);
  }
  return split(1);
}

NodeMap NodeMap::split(size_t group) const {
  NodeMap parts = *this;
  if (group >= most_) return parts;
  parts.first_.clear();
  parts.fewest_ = parts.most_ = group;
  for (int host = 0; host < nodes(); ++host) {
    const Span<const int> ranks = ranks_on(host);
    const Host own{static_cast<int>(parts.first_.size()),
                   static_cast<int>(divide_up(ranks.size(), group))};
    for (size_t index = 0; index < ranks.size(); ++index) {
      parts.node_of_[static_cast<size_t>(ranks[index])] =
          own.first + static_cast<int>(index / group);
      if (index % group != 0) continue;
      parts.first_.push_back(first_on(host) + index);
      parts.fewest_ = std::min(parts.fewest_, ranks.size() - index);
      parts.hosts_.push_back(own);
      parts.host_number_.push_back(host);
    }
    if (nodes() > 1) parts.most_nodes_on_a_host_ = std::max(parts.most_nodes_on_a_host_, own.nodes);
  }
  parts.first_.push_back(order_.size());
  return parts;
}

std::pair<int, int> NodeMap::place_on_host(int rank) const {
  const int node = node_of(rank);
  return {hosts_.empty() ? node : host_number_[static_cast<size_t>(node)],
          static_cast<int>(position_[static_cast<size_t>(rank)] - first_on(host_of(node).first))};
}

}  // namespace rondo::plan
