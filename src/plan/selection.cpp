#include "plan/selection.h"

#include <algorithm>

#include "plan/algorithms.h"

namespace rondo::plan {
namespace {

constexpr uint64_t kAnySize = Rule::kAnySize;

// Ring and tree need few links, so they serve where not every GPU reaches every other.
constexpr Rule kRules[] = {
    {true, kAnySize, Algorithm::kFused},   {true, 32 << 10, Algorithm::kOneShot},
    {true, kAnySize, Algorithm::kTwoShot}, {true, 1 << 20, Algorithm::kTree},
    {true, kAnySize, Algorithm::kRing},    {true, kAnySize, Algorithm::kTree},
    {false, kAnySize, Algorithm::kFused},  {false, kAnySize, Algorithm::kDirect},
};

bool applies(Algorithm algorithm, const CallShape& call, const Topology& topology) {
  if ((algorithm == Algorithm::kFused) != (topology.gpus() == 1)) return false;
  if (call.ordered && (algorithm == Algorithm::kRing || algorithm == Algorithm::kTree))
    return false;
  return algorithm != Algorithm::kOneShot ||
         std::none_of(call.ranks.begin(), call.ranks.end(),
                      [](const RankShape& rank) { return rank.in_place; });
}

bool has_links(Algorithm algorithm, const Topology& topology) {
  const int gpus = topology.gpus();
  for (int gpu = 0; topology.has_cuts() && gpu < gpus; ++gpu) {
    for (int other = 0; other < gpus; ++other) {
      const bool needed =
          gpu == other || (algorithm == Algorithm::kRing   ? ring_links(gpu, other, gpus)
                           : algorithm == Algorithm::kTree ? tree_links(gpu, other, gpus)
                                                           : true);
      if (needed && !topology.reaches(gpu, other)) return false;
    }
  }
  return true;
}

// A bound on the sources plus destinations of the widest move.
size_t widest_move(Algorithm algorithm, const CallShape& call, const Topology& topology) {
  if (call.pattern == Pattern::kExchange) return kMaxOperands;
  size_t per_gpu = 0;
  for (int gpu = 0; gpu < topology.gpus(); ++gpu) {
    per_gpu = std::max(per_gpu, topology.ranks_on(gpu).size());
  }
  switch (algorithm) {
    case Algorithm::kRing: return 3 * per_gpu;
    case Algorithm::kTree: return 4 * per_gpu;
    case Algorithm::kTwoShot:
      if (call.ordered) return 2 * call.ranks.size();
      return std::max(per_gpu + 1, 2 * static_cast<size_t>(topology.gpus()));
    case Algorithm::kOneShot: return call.ranks.size() + per_gpu;
    default: return 2 * call.ranks.size();
  }
}

}  // namespace

Span<const Rule> rules() { return {kRules, std::size(kRules)}; }

Selection select(const CallShape& call, const Topology& topology, Algorithm forced) {
  const bool allreduce = call.pattern == Pattern::kAllreduce;
  Selection selection;
  const auto accepts = [&](const Rule& rule) {
    if (rule.allreduce != allreduce || call[0].largest_block > rule.up_to_bytes) return false;
    if (!applies(rule.algorithm, call, topology)) return false;
    if (!has_links(rule.algorithm, topology)) {
      selection.declined = Fallback::k_ipc;
    } else if (widest_move(rule.algorithm, call, topology) > kMaxOperands) {
      selection.declined = Fallback::k_limit;
    } else {
      selection = {rule.algorithm, Fallback::kNone};
    }
    return selection.declined == Fallback::kNone;
  };
  if (forced != Algorithm::kAuto && accepts({true, kAnySize, forced})) return selection;
  for (const Rule& rule : kRules) {
    if (accepts(rule)) break;
  }
  return selection;
}

}  // namespace rondo::plan
