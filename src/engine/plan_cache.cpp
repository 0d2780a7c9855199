#include "engine/plan_cache.h"

#include <cstring>

namespace rondo::engine {
namespace {

// Grows to its limit, and from then on reuses the entries in turn, with their storage.
template <class Entry>
Entry& next_entry(std::vector<Entry>& entries, size_t limit, size_t added) {
  return entries.size() < limit ? entries.emplace_back() : entries[added % limit];
}

}  // namespace

uint64_t PlanCache::edition_of(Span<const std::byte> message) {
  for (const Edition& edition : editions_) {
    if (edition.message.size() == message.size() &&
        std::memcmp(edition.message.data(), message.data(), message.size()) == 0) {
      return edition.number;
    }
  }
  Edition& edition = next_entry(editions_, kEntries, last_edition_);
  edition.message.assign(message.begin(), message.end());
  return edition.number = ++last_edition_;
}

const CachedPlan* PlanCache::find(const net::Channel& channel, net::Sequence call) const {
  for (const CachedPlan& plan : plans_) {
    int rank = 0;
    while (rank < channel.ranks() &&
           plan.editions[static_cast<size_t>(rank)] == channel.edition(rank, call)) {
      ++rank;
    }
    if (rank == channel.ranks()) return &plan;
  }
  return nullptr;
}

CachedPlan& PlanCache::add(const net::Channel& channel, net::Sequence call) {
  if (const CachedPlan* stale = find(channel, call)) {
    return plans_[static_cast<size_t>(stale - plans_.data())];
  }
  CachedPlan& plan = next_entry(plans_, kEntries, plans_added_++);
  plan.editions.clear();
  for (int rank = 0; rank < channel.ranks(); ++rank) {
    plan.editions.push_back(channel.edition(rank, call));
  }
  return plan;
}

void PlanCache::clear() {
  plans_.clear();
  plans_added_ = 0;
}

}  // namespace rondo::engine
