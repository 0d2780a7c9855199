#include "engine/exec/nccl_backend.h"

#include "cuda/resources.h"
#include "engine/exec/nccl_arguments.h"
#include "engine/exec/nccl_executor.h"
#include "engine/exec/nccl_start.h"

namespace rondo::engine {

Backend::Interest NcclBackend::interest(const Situation& situation) const {
  const CallState& state = situation.state;
  if (!parameters.nccl || parameters.reproducible || !state.call.blocking()) return Interest::kNone;
  const Communicator& communicator = state.communicator;
  Cluster& cluster = *communicator.cluster;
  const bool is_its_kind = inside_a_node_ ? state.slot->team().is_whole() : cluster.spans_nodes();
  if (!is_its_kind || communicator.size == 1 || cluster.nccl.given_up ||
      cluster.nccl.put_off_in == state.serial || !nccl_can_compute(state.call.signature)) {
    return Interest::kNone;
  }
  // Across nodes the surveys differ, so only what all ranks know may count.
  if (inside_a_node_ && situation.survey->time_sliced) return Interest::kNone;
  const int gpus = inside_a_node_ ? situation.survey->gpus.topology.gpus() : 0;
  const plan::NodeMap& nodes = cluster.nodes();
  const NcclJob job{static_cast<uint64_t>(communicator.size), static_cast<uint64_t>(nodes.nodes()),
                    nodes.fewest_on_a_node(), static_cast<uint64_t>(gpus)};
  return wants_nccl(state.call.signature, job, cluster.nccl.site.value_or(NcclSite{}),
                    communicator.preferences(!inside_a_node_))
             ? Interest::kServes
             : Interest::kNone;
}

// Any rank may decline. Otherwise the communicator's state, which is the same on all, says which
// step they take together.
Proposal NcclBackend::propose(const Situation& situation) const {
  const auto decline = [] { return Proposal{{}, nullptr, nullptr, true}; };
  const auto first = [](std::unique_ptr<SetUp> step) {
    return Proposal{{}, nullptr, std::move(step)};
  };
  CallState& state = situation.state;
  const std::optional<nccl::Call> call = arguments_for_nccl(state);
  if (!call) return decline();
  cuda::Context& context = *state.residency.context();
  if (context.is_time_sliced()) return decline();
  cuda::NcclPool& pool = context.resources().nccl;
  const NcclState& nccl = state.communicator.cluster->nccl;
  if (!nccl.site) return first(std::make_unique<NcclIntroduction>(state));
  if (nccl.context != context.id() || pool.is_claimed) return decline();

  if (!nccl.communicator) {
    const bool can_start = NcclStart::find(pool, nccl.group) || IdleWait::is_allowed(state) ||
                           IdleWait::is_idle(state);
    return can_start ? first(std::make_unique<NcclStart>(state, pool)) : decline();
  }
  std::shared_ptr<cuda::NcclCommunicator> communicator = nccl.communicator->lock();
  if (!communicator || !communicator->works()) return decline();
  if (!communicator->has_run(*call) && !IdleWait::is_idle(state))
    return IdleWait::is_allowed(state) ? first(std::make_unique<IdleWait>(state)) : decline();
  return {{Algorithm::kNccl},
          std::make_unique<NcclExecutor>(state, pool, std::move(communicator), *call)};
}

}  // namespace rondo::engine
