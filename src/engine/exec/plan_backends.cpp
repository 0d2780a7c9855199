#include "engine/exec/plan_backends.h"

#include "engine/exec/plan_executor.h"
#include "engine/transport/connection.h"
#include "plan/build.h"
#include "plan/network/build.h"
#include "plan/network/selection.h"
#include "plan/selection.h"

namespace rondo::engine {
namespace {

// `build` makes the plan, and returns its algorithm.
template <class Build>
Binding<BoundPlan> plan_for(const Backend* backend, const Situation& situation,
                            const Build& build) {
  return find_or_bind(situation.survey->plans[backend], [&] {
    BoundPlan bound;
    bound.algorithm = build(bound.plan);
    return bind(std::move(bound), *situation.survey, situation.state.slot->team().rank(),
                situation.state.residency.context());
  });
}

void tell_of_failed_links(Team& team) {
  const std::optional<std::string>& trouble = team.links().first_trouble;
  if (trouble && !trouble->empty()) notice(Fallback::k_ipc, *trouble);
}

// For a communicator on one node: each GPU's launcher works on all ranks' buffers through CUDA IPC.
class NodeBackend final : public Backend {
 public:
  bool stays_on_node() const override { return true; }

  Fallback rule_out(const Situation& situation) const override {
    Team& team = situation.state.slot->team();
    const Cluster& cluster = *situation.state.communicator.cluster;
    if (!team.is_whole())
      return cluster.spans_nodes() ? Fallback::k_nodes : Fallback::k_shared_memory;
    if (cluster.calls_without_ipc != 0) return Fallback::k_ipc;
    const Fallback fallback = select(situation).fallback;
    if (fallback == Fallback::k_ipc) tell_of_failed_links(team);
    return fallback;
  }

  Proposal propose(const Situation& situation) const override {
    const Survey& survey = *situation.survey;
    auto binding = plan_for(this, situation, [&](plan::Plan& plan) {
      const plan::Selection selection = select(situation);
      plan::build(survey.shape, survey.gpus.topology, selection.algorithm, selection.chunk_size,
                  situation.state.slot->team().rank(), plan);
      return selection.algorithm;
    });
    const Path path{binding.bound->algorithm, Fallback::kNone, survey.through_scratch};
    return {path, std::make_unique<PlanExecutor>(situation, std::move(binding), nullptr)};
  }

 private:
  static plan::Selection select(const Situation& situation) {
    return plan::select(situation.survey->shape, situation.survey->gpus.topology,
                        situation.state.communicator.preferences(false));
  }
};

// Over UCX. In the nested layout a rank works on the buffers of its whole node. In the flat one it
// touches only its own, which needs neither IPC nor scratch.
class NetworkBackend final : public Backend {
 public:
  explicit NetworkBackend(bool flat) : flat_(flat) {}

  Fallback rule_out(const Situation& situation) const override {
    const CallState& state = situation.state;
    Team& team = state.slot->team();
    Cluster& cluster = *state.communicator.cluster;
    // Inside one node, UCX only stands in for IPC that does not work.
    if (team.is_whole() && (!flat_ || situation.fallback != Fallback::k_ipc))
      return Fallback::k_ipc;
    if (cluster.finds_too_small(volume_of(state))) return Fallback::k_nodes;
    if (flat_) return Fallback::kNone;
    if (situation.survey->gpus.topology.has_cuts()) tell_of_failed_links(team);
    const bool needs_flat = team.roster().solitary || cluster.calls_without_ipc != 0 ||
                            situation.survey->gpus.topology.has_cuts() ||
                            situation.survey->through_scratch ||
                            plan::needs_flat_layout(state.call.signature.collective,
                                                    cluster.nodes(false), state.call.ordered);
    return needs_flat ? Fallback::k_ipc : Fallback::kNone;
  }

  Proposal propose(const Situation& situation) const override {
    CallState& state = situation.state;
    const std::string& breakdown = state.communicator.cluster->breakdown;
    if (!breakdown.empty()) throw NeedsFallback(Fallback::k_network, breakdown);
    auto binding =
        plan_for(this, situation, [&](plan::Plan& plan) { return build(situation, plan); });
    const Path path{binding.bound->algorithm};
    const std::vector<int>& peers = binding.bound->peers;
    if (auto connection = Connection::to_strangers(state, peers))
      return {path, nullptr, std::move(connection)};
    auto transfers =
        peers.empty() ? nullptr : std::make_unique<Transfers>(state, binding.bound->plan, peers);
    return {path,
            std::make_unique<PlanExecutor>(situation, std::move(binding), std::move(transfers))};
  }

 private:
  static uint64_t volume_of(const CallState& state) {
    const Signature& call = state.call.signature;
    return plan::volume_of(call.collective, call.bytes, state.communicator.size);
  }

  Algorithm build(const Situation& situation, plan::Plan& plan) const {
    const CallState& state = situation.state;
    const Signature& call = state.call.signature;
    plan::Job job{state.communicator.cluster->nodes(flat_),
                  call.collective,
                  volume_of(state),
                  call.root,
                  flat_,
                  0,
                  state.call.ordered};
    const plan::Selection selection = plan::select(job, state.communicator.preferences(true));
    job.chunk_bytes = selection.chunk_size;
    const std::vector<plan::RankShape>& shapes = situation.survey->shape.ranks;
    const int first = flat_ ? state.slot->team().rank() : 0;
    const plan::Site site{job,
                          state.communicator.rank,
                          {&shapes[static_cast<size_t>(first)], flat_ ? 1 : shapes.size()},
                          first,
                          state.call.destinations};
    plan::build(site, selection.algorithm, plan);
    return selection.algorithm;
  }

  bool flat_;
};

}  // namespace

const Backend* new_node_backend() { return new NodeBackend; }

const Backend* new_network_backend(bool flat) { return new NetworkBackend(flat); }

}  // namespace rondo::engine
