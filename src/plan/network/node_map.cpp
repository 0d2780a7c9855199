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
  in_rank_order_ = std::is_sorted(order_.begin(), order_.end());
}

NodeMap NodeMap::flattened(bool in_rank_order) const {
  if (in_rank_order) {
    std::vector<int> labels(order_.size());
    std::iota(labels.begin(), labels.end(), 0);
    return NodeMap(labels);
  }
  NodeMap flat = *this;
  flat.first_.resize(order_.size() + 1);
  std::iota(flat.first_.begin(), flat.first_.end(), size_t{0});
  std::transform(position_.begin(), position_.end(), flat.node_of_.begin(),
                 [](size_t position) { return static_cast<int>(position); });
  flat.fewest_ = flat.most_ = 1;
  return flat;
}

}  // namespace rondo::plan
