#include "plan/network/layout.h"

#include "plan/network/relay.h"

namespace rondo::plan {
namespace {

// These are for large calls, which are bound by the links.
bool plans_in_beats(const Job& job, Algorithm algorithm) {
  return algorithm == Algorithm::kNodeRing ||
         (has_root(job.family()) &&
          (algorithm == Algorithm::kChain || algorithm == Algorithm::kDoubleTree));
}

// Every lane reads and writes every rank of its group. On PCIe that also slows its NIC, and a
// root's link would carry the message nearly twice.
bool is_fit_for_lanes(Link link, const Job& job, const Topology& gpus) {
  return is_fast(link) ||
         (link == Link::kPcie && !gpus.has_link(Link::kNvlink) && !has_root(job.family()));
}

bool has_room_to_relay(const RankShape& rank, const Job& job) {
  // In place, its result would land on input that another lane has yet to read.
  if (rank.in_place && job.family() == Family::kReduceScatter) return false;
  return rank.scratch_bytes >= relay_bytes(job, rank.inputs_in_scratch, rank.outputs_in_scratch);
}

}  // namespace

bool needs_flat_layout(Collective collective, const NodeMap& nodes, bool ordered) {
  return family_of(collective) == Family::kScan || nodes.most_on_a_node() > kMostRanksPerNode ||
         (ordered && !nodes.is_in_rank_order());
}

bool can_be_relayed(const Job& job, Algorithm algorithm) { return plans_in_beats(job, algorithm); }

bool suits(const Job& job, Algorithm algorithm, size_t group, Span<const RankShape> ranks,
           const Topology& gpus) {
  if (needs_flat_layout(job.collective, job.nodes, job.ordered)) return false;
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    if (ranks[rank].uses_scratch() &&
        !(can_be_relayed(job, algorithm) && has_room_to_relay(ranks[rank], job))) {
      return false;
    }
    const int gpu = gpus.gpu_of(static_cast<int>(rank));
    for (size_t other = rank - rank % group; other < rank && gpu != kNoGpu; ++other) {
      const int peer = gpus.gpu_of(static_cast<int>(other));
      if (peer == kNoGpu) continue;
      if (!gpus.reaches(gpu, peer) || !gpus.reaches(peer, gpu)) return false;
      if (plans_in_beats(job, algorithm) && !is_fit_for_lanes(gpus.link(gpu, peer), job, gpus))
        return false;
    }
  }
  return true;
}

Site site_of(const Job& job, int rank, Span<const RankShape> ranks, size_t index,
             Span<const BlockShape> destinations) {
  const size_t first = index - job.nodes.index_of(rank);
  return {job,
          rank,
          {&ranks[first], job.nodes.ranks_on(job.nodes.node_of(rank)).size()},
          static_cast<int>(first),
          destinations};
}

}  // namespace rondo::plan
