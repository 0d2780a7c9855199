#include "plan/selection.h"

#include <algorithm>

#include "plan/algorithms.h"

namespace rondo::plan {
namespace {

bool applies(Algorithm algorithm, const CallShape& call, const Topology& topology) {
  if ((algorithm == Algorithm::kFused) != (topology.gpus() == 1)) return false;
  const bool keeps_order = algorithm != Algorithm::kRing && algorithm != Algorithm::kTree;
  if (call.ordered && call.pattern != Pattern::kExchange && !keeps_order) return false;
  if (call.pattern != Pattern::kAllreduce) {
    // Its partial results have no place but a script's slots.
    if (algorithm == Algorithm::kRing) return call.by_script && topology.gpus() == call.size();
    // Every rank's copy crosses a link, so with many ranks on each GPU it gains nothing.
    if (algorithm == Algorithm::kTwoShot)
      return call.size() < topology.gpus() * (topology.gpus() - 1);
  }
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
  if (call.pattern == Pattern::kExchange)
    return algorithm == Algorithm::kTwoShot ? call.ranks.size() : kMaxOperands;
  size_t per_gpu = 0;
  for (int gpu = 0; gpu < topology.gpus(); ++gpu) {
    per_gpu = std::max(per_gpu, topology.ranks_on(gpu).size());
  }
  switch (algorithm) {
    case Algorithm::kRing:
      return topology.interconnect() == Interconnect::kUneven ? 2 * call.ranks.size() + 1
                                                              : 3 * per_gpu;
    case Algorithm::kTree: return 4 * per_gpu;
    case Algorithm::kTwoShot:
      if (call.ordered) return 2 * call.ranks.size();
      return std::max(per_gpu + 1, 2 * static_cast<size_t>(topology.gpus()));
    case Algorithm::kOneShot: return call.ranks.size() + per_gpu;
    default: return 2 * call.ranks.size();
  }
}

uint64_t largest_buffer_of(const RankShape& rank) {
  const auto bytes_of = [](Span<const BlockShape> blocks) {
    uint64_t sum = 0;
    for (const BlockShape& block : blocks) sum += block.bytes;
    return sum;
  };
  return std::max(bytes_of(rank.inputs), bytes_of(rank.outputs));
}

}  // namespace

Selection select(const CallShape& call, const Topology& topology, const Preferences& preferences) {
  const Demand demand{call.pattern == Pattern::kAllreduce ? Family::kAllreduce : call.family,
                      false,
                      largest_buffer_of(call[0]),
                      call.ranks.size(),
                      static_cast<uint64_t>(topology.gpus()),
                      1,
                      call.by_script,
                      false,
                      topology.interconnect()};
  Fallback fallback = Fallback::kNone;
  Selection selection = choose(demand, preferences, [&](Algorithm algorithm) {
    if (!applies(algorithm, call, topology)) return false;
    fallback = !has_links(algorithm, topology)                         ? Fallback::k_ipc
               : widest_move(algorithm, call, topology) > kMaxOperands ? Fallback::k_limit
                                                                       : Fallback::kNone;
    return fallback == Fallback::kNone;
  });
  selection.fallback = fallback;
  return selection;
}

}  // namespace rondo::plan
