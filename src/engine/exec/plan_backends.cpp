#include "engine/exec/plan_backends.h"

#include "engine/agree/network_job.h"
#include "engine/exec/plan_executor.h"
#include "engine/transport/connection.h"
#include "plan/build.h"
#include "plan/network/build.h"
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

// Over UCX. A rank works on the buffers of its group: its whole host, or a part of that. In the
// flat layout it touches only its own, which needs neither IPC nor scratch.
class NetworkBackend final : public Backend {
 public:
  explicit NetworkBackend(size_t group) : group_(group) {}

  Fallback rule_out(const Situation& situation) const override {
    const CallState& state = situation.state;
    Team& team = state.slot->team();
    Cluster& cluster = *state.communicator.cluster;
    const bool flat = group_ == plan::kFlat;
    // Inside one node, UCX only stands in for IPC that does not work.
    if (team.is_whole() && (!flat || situation.fallback != Fallback::k_ipc)) return Fallback::k_ipc;
    if (cluster.finds_too_small(volume_of(state))) return Fallback::k_nodes;
    if (flat) return Fallback::kNone;
    const Survey& survey = *situation.survey;
    if (survey.gpus.topology.has_cuts()) tell_of_failed_links(team);
    if (team.roster().solitary || cluster.calls_without_ipc != 0 ||
        !plan::is_worth_trying(group_, cluster.nodes())) {
      return Fallback::k_ipc;
    }
    const NetworkJob call(state, group_);
    return plan::suits(call.job, call.algorithm, group_, survey.shape.ranks, survey.gpus.topology)
               ? Fallback::kNone
               : Fallback::k_ipc;
  }

  Proposal propose(const Situation& situation) const override {
    CallState& state = situation.state;
    const std::string& breakdown = state.communicator.cluster->breakdown;
    if (!breakdown.empty()) throw NeedsFallback(Fallback::k_network, breakdown);
    const NetworkJob call(state, group_);
    const plan::Site site =
        plan::site_of(call.job, state.communicator.rank, situation.survey->shape.ranks,
                      static_cast<size_t>(state.slot->team().rank()), state.call.destinations);
    auto binding = plan_for(this, situation, [&](plan::Plan& plan) {
      plan::build(site, call.algorithm, plan);
      return call.algorithm;
    });
    const Path path{call.algorithm, Fallback::kNone, site.is_relayed()};
    const std::vector<int>& peers = binding.bound->peers;
    if (auto connection = Connection::to_strangers(state, peers))
      return {path, nullptr, std::move(connection)};
    auto transfers =
        peers.empty() ? nullptr : std::make_unique<Transfers>(state, binding.bound->plan, peers);
    return {path,
            std::make_unique<PlanExecutor>(situation, std::move(binding), std::move(transfers))};
  }

 private:
  size_t group_;
};

}  // namespace

const Backend* new_node_backend() { return new NodeBackend; }

const Backend* new_network_backend(size_t group) { return new NetworkBackend(group); }

}  // namespace rondo::engine
