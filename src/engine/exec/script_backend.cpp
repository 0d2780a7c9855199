#include "engine/exec/script_backend.h"

#include "engine/exec/script_executor.h"
#include "plan/selection.h"

namespace rondo::engine {

// What follows from a survey for this back end.
struct KnownScripts {
  Backend::Interest interest = Backend::Interest::kNone;
  Algorithm algorithm = Algorithm::kAuto;
  plan::Scripts scripts = {};
  std::shared_ptr<const BoundScript> bound = {};
};

namespace {

// Where ranks time-slice a GPU, a kernel would spin through its slice while its peer cannot run.
bool kernels_may_wait(const Survey& survey, const plan::Topology& ranks) {
  for (int gpu = 0; gpu < ranks.gpus(); ++gpu) {
    if (survey.descriptor(ranks.launcher_of(gpu)).header().room.blocks == 0) return false;
  }
  return ranks.gpus() > 1 && !survey.time_sliced;
}

// Nothing if some rank has not set its room aside.
std::optional<plan::Room> room_in(const Survey& survey) {
  plan::Room room{kernels::kMostScriptBlocks, {}, {}};
  for (int rank = 0; rank < survey.shape.size(); ++rank) {
    const ScriptRoom& own = survey.descriptor(rank).header().room;
    room.slot_bytes.push_back(own.slot_bytes);
    room.packet_bytes.push_back(own.packet_bytes);
    if (survey.gpus.topology.gpu_of(rank) == plan::kNoGpu) continue;
    if (own.flags.region == Location::kNone) return std::nullopt;
    room.blocks = std::min(room.blocks, static_cast<uint32_t>(own.blocks));
  }
  return room;
}

KnownScripts work_out_scripts(const Survey& survey, const plan::Preferences& preferences) {
  if (!plan::gains_by_script(survey.shape, survey.gpus.topology, preferences)) return {};
  const plan::Topology ranks = plan::each_rank_apart(survey.gpus.topology, survey.shape.size());
  if (!kernels_may_wait(survey, ranks)) return {};
  const plan::CallShape call = plan::for_scripts(survey.shape);
  const plan::Selection selection = plan::select(call, ranks, preferences);
  if (selection.fallback != Fallback::kNone) return {};
  const std::optional<plan::Room> room = room_in(survey);
  if (!room) return {Backend::Interest::kGivenScriptRoom};
  try {
    auto scripts = plan::write_scripts(call, ranks, selection.algorithm, *room);
    if (!scripts || !fit_their_kernels(*scripts, survey)) return {};
    return {Backend::Interest::kServes, selection.algorithm, std::move(*scripts)};
  } catch (const Error&) {
    // The ranks' counts do not match, which the next back end reports.
    return {};
  }
}

}  // namespace

Backend::Interest ScriptBackend::interest(const Situation& situation) const {
  const Communicator& communicator = situation.state.communicator;
  if (!situation.state.slot->team().is_whole() || communicator.cluster->calls_without_ipc != 0)
    return Interest::kNone;
  const Survey& survey = *situation.survey;
  const auto afresh = [&] { return work_out_scripts(survey, communicator.preferences(false)); };
  if (!survey.scripts) {
    survey.scripts = std::make_shared<KnownScripts>(afresh());
  } else {
    check_cache_hit("a script", [&] {
      const KnownScripts fresh = afresh();
      return fresh.interest == survey.scripts->interest &&
             fresh.algorithm == survey.scripts->algorithm;
    });
  }
  return survey.scripts->interest;
}

Proposal ScriptBackend::propose(const Situation& situation) const {
  CallState& state = situation.state;
  KnownScripts& known = *situation.survey->scripts;
  auto binding = find_or_bind(known.bound, [&] {
    return bind_script(known.scripts, *situation.survey, state.slot->team().rank(),
                       state.residency.context());
  });
  return {{known.algorithm, Fallback::kNone, true, true},
          std::make_unique<ScriptExecutor>(state, std::move(binding))};
}

}  // namespace rondo::engine
