#include "engine/exec/nccl_rules.h"

#include "plan/network/site.h"

namespace rondo::engine {
namespace {

// With the switch adding, a GPU's link carries 1 + 1/n times the data and not 2 - 2/n times, at a
// lower rate. That pays only with many GPUs, and once the time to launch no longer counts.
bool gains_by_multicast(const Signature& call, const NcclJob& job, const NcclSite& site) {
  constexpr uint64_t kLeastBytes = uint64_t{64} << 20;
  constexpr uint64_t kFewestGpus = 5;
  return site.multicast && job.fewest_on_a_node >= kFewestGpus &&
         call.collective == Collective::kAllreduce && call.reduction.op == Operator::kSum &&
         extent_of(call.reduction.element) > 1 && call.bytes >= kLeastBytes;
}

}  // namespace

bool wants_nccl(const Signature& call, const NcclJob& job, const NcclSite& site,
                const plan::Preferences& preferences) {
  constexpr uint64_t kLeastBetweenNodes = uint64_t{1} << 20;
  // No rule names `ordered`, so choose() would pass over it.
  if (site.time_sliced || preferences.forced == Algorithm::kOrdered) return false;
  const bool spans_nodes = job.nodes > 1;
  const uint64_t volume = plan::volume_of(call.collective, call.bytes, static_cast<int>(job.ranks));
  plan::Demand demand{
      plan::family_of(call.collective), spans_nodes, volume, job.ranks, job.gpus, job.nodes};
  demand.with_nccl = true;
  const plan::Selection selection = choose(demand, preferences, [](Algorithm) { return true; });
  if (selection.is_preferred) return selection.algorithm == Algorithm::kNccl;

  if (site.shares_gpu_in_a_node || (!spans_nodes && job.gpus != job.ranks)) return false;
  return gains_by_multicast(call, job, site) ||
         (spans_nodes && site.outruns_ucx && volume >= kLeastBetweenNodes);
}

}  // namespace rondo::engine
