// Chooses which ranks of a host work together through CUDA IPC, and so count as one node.
#pragma once

#include "base/algorithm.h"
#include "plan/network/site.h"
#include "plan/topology.h"

namespace rondo::plan {

constexpr size_t kWholeHost = SIZE_MAX;
constexpr size_t kFlat = 1;
// The sizes of those groups, in the order in which they are tried. All hosts take the same one.
constexpr size_t kGroups[] = {kWholeHost, 4, 2, kFlat};

// Whether such groups differ from those that are tried before them.
inline bool is_worth_trying(size_t group, const NodeMap& hosts) {
  return group == kWholeHost || group < hosts.most_on_a_node();
}

// Whether a call cannot use the nested layout, wherever its buffers are.
bool needs_flat_layout(Collective collective, const NodeMap& nodes, bool ordered = false);
// Whether the algorithm can reach buffers through scratch: see relay.h.
bool can_be_relayed(const Job& job, Algorithm algorithm);

// Whether a host can run the job in groups of that size, for which its map is split, and whether
// they spare its slow links. `ranks` and `gpus` describe the whole host.
bool suits(const Job& job, Algorithm algorithm, size_t group, Span<const RankShape> ranks,
           const Topology& gpus);

// The call as one rank sees it, which is the `index`-th of its host's `ranks`.
Site site_of(const Job& job, int rank, Span<const RankShape> ranks, size_t index,
             Span<const BlockShape> destinations);

}  // namespace rondo::plan
