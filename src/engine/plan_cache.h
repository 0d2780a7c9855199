// Programs repeat their calls. If every rank posts a message that it has posted before, all that
// follows from those messages is known: there is no need to read them, plan or find addresses.
//
// A rank numbers its distinct messages, and posts that edition with each. The cache is private to a
// rank, and holds only what the rank would work out again, so ranks need not agree on hits. A plan
// also depends on what is known of the links, so the team clears the cache when that changes.
#pragma once

#include "base/algorithm.h"
#include "cuda/mappings.h"
#include "engine/bound_plan.h"
#include "net/channel.h"

namespace rondo::engine {

struct CachedPlan {
  std::vector<uint64_t> editions;  // by rank
  Algorithm algorithm = Algorithm::kAuto;
  std::vector<int> launchers;
  bool through_scratch = false;
  BoundPlan bound;
  // Weak, so that the cache keeps no peer's freed memory alive.
  std::vector<cuda::Mapping::weak_type> mappings;
};

class PlanCache {
 public:
  uint64_t edition_of(Span<const std::byte> message);

  // Null if these messages are new.
  const CachedPlan* find(const net::Channel& channel, net::Sequence call);
  // An entry for the caller to fill.
  CachedPlan& add(const net::Channel& channel, net::Sequence call);
  void clear();

 private:
  static constexpr size_t kEntries = 64;

  struct Edition {
    std::vector<std::byte> message;
    uint64_t number = 0;
  };

  std::vector<Edition> editions_;
  size_t edition_last_found_ = 0;
  uint64_t last_edition_ = 0;
  std::vector<CachedPlan> plans_;
  size_t plan_last_found_ = 0;
  size_t plans_added_ = 0;
};

}  // namespace rondo::engine
