// The phases of an operation in which the ranks come to agree on its path.
#include "base/counters.h"
#include "base/log.h"
#include "base/test_switches.h"
#include "engine/operation.h"
#include "engine/tally.h"
#include "plan/build.h"
#include "plan/selection.h"

namespace rondo::engine {

bool Operation::admit(Caller caller) {
  Communicator& communicator = *communicator_;
  if (takes_turn_ && !communicator.turns.may_admit(turn_)) return false;
  const auto without_asking = [&](Fallback reason) {
    pass_admission();
    return fall_back(on_device() ? reason : Fallback::kNone);
  };
  if (communicator.obstacle != Fallback::kNone) return without_asking(communicator.obstacle);
  if (!call_.negotiable) return without_asking(call_.obstacle);
  if (communicator.too_small_to_ask(call_.signature)) return without_asking(Fallback::k_nodes);

  const bool needs_founding = persistent() || !communicator.team;
  if (needs_founding && (caller != Caller::kProgram || !has_turn())) return false;
  if (!persistent() && !parameters.ask_always) {
    Key& key = communicator.keys.of(call_.signature);
    if (!key.decided()) return false;
    if (key.skips_next()) {
      key.skip();
      if (on_device()) key.remember_device();
      return without_asking(Fallback::k_dormant);
    }
    key_ = &key;
    remembers_device_ = key.ask();
  }
  counters.asks.add();
  if (needs_founding) {
    const bool saw_device = on_device() || remembers_device_ || error_ != ErrorKind::kNone;
    founding_.start(communicator, call_.signature, saw_device);
    return enter(Phase::kFound);
  }
  join(*communicator.team);
  return true;
}

bool Operation::found() {
  if (!founding_.advance()) return false;
  std::unique_ptr<Team>& team = persistent() ? own_team_ : communicator_->team;
  team = founding_.take_team();
  if (team) {
    join(*team);
    return true;
  }
  answer_key(false);
  pass_admission();
  return fall_back(Fallback::kNone);
}

void Operation::join(Team& team) {
  team_ = &team;
  sequence_ = team.channel().reserve();
  pass_admission();
  offer_.make(team, remembers_device_, error_);
  enter(Phase::kPost);
}

// Posting says that this rank's buffers are ready for others to use.
bool Operation::post() {
  const ErrorKind offered = error_;
  if (!team_->channel().can_post(sequence_) || !queued_work_finished()) return false;
  if (error_ != offered) offer_.make(*team_, remembers_device_, error_);
  team_->channel().post(sequence_, offer_.message(), team_->plans().edition_of(offer_.message()));
  posted_ = true;
  return enter(Phase::kAgree);
}

bool Operation::agree() {
  if (!has_turn() || !team_->channel().all_posted(sequence_)) return false;
  trace_.enter(Stage::kPlan);
  if (!team_->is_whole()) return agree_across_nodes();
  if (repeat_plan()) return enter(Phase::kAwaitLaunchers);
  census_ = team_->count(sequence_);
  answer_key(census_.device_lately);
  if (!census_.device_now) return fall_back(Fallback::kNone);
  if (census_.obstacle != Fallback::kNone) {
    if (census_.obstructing_rank == team_->rank() && deserves_notice(census_.obstacle)) {
      notice(census_.obstacle, offer_.trouble());
    }
    return fall_back(census_.obstacle);
  }
  survey();
  if (team_->links().all_probed()) return choose_plan();
  probe_.start(*team_, residency_.context());
  return enter(Phase::kProbe);
}

void Operation::survey() {
  team_->survey(sequence_);
  if (cuda::Context* const context = residency_.context()) {
    context->exports().note_elsewhere(team_->ranks_elsewhere(context->gpu(), sequence_));
  }
}

bool Operation::repeat_plan() {
  const CachedPlan* cached = team_->plans().find(team_->channel(), sequence_);
  if (cached == nullptr || !executor_.restore(*cached)) return false;
  check_cache_hit("a plan", [&] { return plans_the_same(*cached); });
  answer_key(true);
  algorithm_ = cached->algorithm;
  launchers_ = cached->launchers;
  through_scratch_ = cached->through_scratch;
  verdict_ = {true};
  return true;
}

bool Operation::plans_the_same(const CachedPlan& cached) {
  if (team_->count(sequence_).obstacle != Fallback::kNone) return false;
  survey();
  const plan::Selection selection =
      plan::select(team_->shape(), team_->topology(), communicator_->preferences(false));
  if (!team_->links().all_probed() || selection.algorithm != cached.algorithm) return false;
  Executor fresh(call_.signature, residency_);
  plan::build(team_->shape(), team_->topology(), selection.algorithm, selection.chunk_size,
              team_->rank(), fresh.plan());
  fresh.bind(*team_, sequence_);
  return fresh.bound() == cached.bound;
}

bool Operation::probe() {
  if (!probe_.advance(sequence_)) return false;
  census_.obstacle = probe_.obstacle();
  team_->survey(sequence_);
  if (!team_->is_whole()) return start_crossing(Fallback::k_nodes);
  return census_.obstacle != Fallback::kNone ? fall_back(census_.obstacle) : choose_plan();
}

bool Operation::choose_plan() {
  const plan::Topology& topology = team_->topology();
  const plan::Selection selection =
      plan::select(team_->shape(), topology, communicator_->preferences(false));
  if (selection.declined == Fallback::k_ipc) return leave_ipc();
  if (selection.declined != Fallback::kNone) return fall_back(selection.declined);
  algorithm_ = selection.algorithm;
  launchers_.clear();
  for (int gpu = 0; gpu < topology.gpus(); ++gpu) launchers_.push_back(topology.launcher_of(gpu));
  make_plan(selection.chunk_size);
  return enter(Phase::kAwaitLaunchers);
}

void Operation::make_plan(uint64_t chunk_size) {
  const std::vector<plan::RankShape>& ranks = team_->shape().ranks;
  through_scratch_ = std::any_of(ranks.begin(), ranks.end(),
                                 [](const plan::RankShape& rank) { return rank.uses_scratch(); });
  plan_is_new_ = true;
  verdict_ = {true};
  try {
    counters.plans.add();
    plan::build(team_->shape(), team_->topology(), algorithm_, chunk_size, team_->rank(),
                executor_.plan());
    executor_.bind(*team_, sequence_);
  } catch (const Declined& declined) {
    verdict_.declined = declined.reason();
    verdict_.unreachable_rank = static_cast<int16_t>(executor_.last_owner());
    verdict_.region = static_cast<uint16_t>(executor_.last_region());
    if (const auto* unmappable = dynamic_cast<const cuda::Unmappable*>(&declined)) {
      verdict_.mapping =
          unmappable->lasting() ? Verdict::kUnmappableForGood : Verdict::kUnmappableNow;
    }
    trouble_ = declined.what();
  } catch (const std::exception& error) {
    note_error(error);
  }
}

void Operation::cache_plan() {
  constexpr size_t kMostOperands = 1024;
  if (team_->links().has_cuts() || executor_.plan().operands.size() > kMostOperands) return;
  CachedPlan& cached = team_->plans().add(team_->channel(), sequence_);
  cached.algorithm = algorithm_;
  cached.launchers = launchers_;
  cached.through_scratch = through_scratch_;
  executor_.save(cached);
}

bool Operation::await_launchers() {
  if (verdict_.given) {
    // Other launchers take the verdict as leave to touch this rank's buffers.
    if (launchers_.size() > 1) fence();
    if (launchers_.size() > 1 && !queued_work_finished()) return false;
    verdict_.error = error_;
    team_->channel().set_verdict(sequence_, std::exchange(verdict_, {}).word());
  }
  const auto verdict_of = [&](int rank) {
    return Verdict::of(team_->channel().verdict(rank, sequence_));
  };
  for (const int launcher : launchers_) {
    if (!verdict_of(launcher).given) return false;
  }
  Fallback declined = Fallback::kNone;
  bool scratch_would_do = !net::Channel::is_second_round(sequence_);
  for (const int launcher : launchers_) {
    const Verdict verdict = verdict_of(launcher);
    const bool names_no_gpu =
        verdict.declined == Fallback::k_ipc && verdict.is_sound(team_->size()) &&
        team_->message(verdict.unreachable_rank, sequence_).header().presence != Presence::kDevice;
    if (!verdict.is_sound(team_->size()) || names_no_gpu) {
      throw Error(ErrorKind::kLibrary, team_->name_of(launcher) + "'s message is corrupt");
    }
    if (verdict.error != ErrorKind::kNone) {
      throw Error(verdict.error, "the call failed on " + team_->name_of(launcher));
    }
    if (verdict.declined == Fallback::k_ipc) {
      team_->survey(sequence_);
      const plan::Topology& topology = team_->topology();
      team_->cut(topology.gpu_of(launcher), topology.gpu_of(verdict.unreachable_rank), sequence_,
                 trouble_);
    } else if (deserves_notice(verdict.declined) && declined == Fallback::kNone &&
               launcher == team_->rank()) {
      notice(verdict.declined, trouble_);
    }
    if (verdict.declined != Fallback::kNone && verdict.mapping == Verdict::kMapped)
      scratch_would_do = false;
    if (verdict.mapping == Verdict::kUnmappableForGood &&
        verdict.unreachable_rank == team_->rank()) {
      offer_.shun(verdict.region);
    }
    if (declined == Fallback::kNone) declined = verdict.declined;
  }
  if (declined != Fallback::kNone && scratch_would_do) return post_scratch_instead();
  if (declined == Fallback::k_ipc) return leave_ipc();
  if (declined != Fallback::kNone) return fall_back(declined);
  // The launchers go ahead whatever has become of another rank's plan.
  committed_ = !persistent();
  if (error_ != ErrorKind::kNone && committed_) throw Error(error_, "it has no plan");
  committed_ = false;
  init_error_ = error_;

  if (plan_is_new_ && !persistent()) cache_plan();
  return commit();
}

bool Operation::post_scratch_instead() {
  executor_.release();
  offer_.release();
  offer_.withhold_buffers();
  offer_.make(*team_, remembers_device_, error_);
  sequence_ = team_->channel().start_second_round(sequence_);
  algorithm_ = Algorithm::kAuto;
  return enter(Phase::kPost);
}

bool Operation::commit() {
  pass_turn();
  if (persistent()) {
    initialised_ = true;
    leave_channel();
    return enter(Phase::kRest);
  }
  return enter(Phase::kStartRun);
}

void Operation::answer_key(bool device_anywhere) {
  if (key_ == nullptr) return;
  std::exchange(key_, nullptr)->answer(device_anywhere, Keys::longest_interval(call_.signature));
}

}  // namespace rondo::engine
