#include "engine/executor.h"

#include <algorithm>

#include "base/random.h"
#include "base/test_switches.h"
#include "cuda/resources.h"

namespace rondo::engine {

static_assert(plan::kMaxOperands <= kernels::CombineBatch::kMaxAddresses);

namespace {

net::Tag tag_of_call(const Team& team, net::Sequence call) {
  return scrambled(team.roster().token + call);
}

}  // namespace

void Executor::rewind(bool on_legacy_stream) {
  if (resources_ != nullptr) {
    launcher_ = on_legacy_stream ? &resources_->legacy_launcher : &resources_->launcher;
  }
  closes_mappings_ = call_.form == Form::kBlocking &&
                     std::any_of(mappings_.begin(), mappings_.end(),
                                 [](const cuda::Mapping& mapping) { return !mapping->is_kept(); });
  next_stage_ = next_signal_ = 0;
  last_ticket_ = 0;
  signals_.clear();
  transfers_.rewind();
}

bool Executor::advance(Team& team, net::Sequence call) {
  raise_ticks(team, call);
  if (transfers_.attached()) transfers_.advance(tag_of_call(team, call), next_signal_);
  // Stages are queued as soon as their peers allow: the stream keeps this rank's own in order.
  for (; next_stage_ < bound_.plan.stages.size(); ++next_stage_) {
    const plan::Stage& stage = bound_.plan.stages[next_stage_];
    if (!transfers_.allow(stage) || !peers_reached(team, call, stage)) return false;
    if (stage.moves != 0) last_ticket_ = launch(stage);
    signals_.push_back({last_ticket_, stage.tick});
    raise_ticks(team, call);
  }
  return next_signal_ == signals_.size();
}

bool Executor::peers_reached(Team& team, net::Sequence call, const plan::Stage& stage) {
  for (const plan::Wait& wait : bound_.plan.waits_of(stage)) {
    if (wait.rank == team.rank()) continue;
    const plan::Tick tick = team.channel().tick(wait.rank, call);
    if (tick < wait.tick) return false;
    if (tick >= kFailedTick) {
      throw Error(error_kind_of(tick - kFailedTick),
                  "the call failed on " + team.name_of(wait.rank));
    }
  }
  return true;
}

cuda::Ticket Executor::launch(const plan::Stage& stage) {
  constexpr size_t kMostStagesOutsidePipelines = 16;
  const cuda::Scope scope(*residency_.context());
  cuda::Recording* const recording = bound_.recording.get();
  const bool replays = recording != nullptr && launcher_->can_replay(*recording);
  if (replays && !checking_caches()) return launcher_->replay(*recording);

  for (const plan::Move& move : bound_.plan.moves_of(stage)) enqueue(move);
  const bool pipelined = bound_.plan.stages.size() > kMostStagesOutsidePipelines;
  const cuda::Ticket ticket =
      launcher_->submit(pipelined ? cuda::Recurs::kInAPipeline : cuda::Recurs::kMaybe);
  if (replays) {
    check_cache_hit("a recorded launch", [&] { return launcher_->recording() == *recording; });
  }
  if (recording != nullptr) *recording = launcher_->recording();
  return ticket;
}

void Executor::enqueue(const plan::Move& move) {
  cuda::Launcher& launcher = *launcher_;
  const size_t first = move.first_operand;
  // Only exchanges have layouts, and their moves have one source.
  const bool source_contiguous = bound_.places[first].layout == Place::kContiguous;
  uint64_t addresses[plan::kMaxOperands];
  size_t count = 0;
  for (size_t operand = first; operand < first + move.sources + move.destinations; ++operand) {
    if (source_contiguous && bound_.places[operand].layout == Place::kContiguous) {
      addresses[count++] = bound_.places[operand].origin + bound_.plan.operands[operand].offset;
    } else if (operand != first) {
      launcher.reshape(cursor_at(first), cursor_at(operand), move.bytes);
    }
  }
  if (count <= move.sources) return;
  launcher.combine(call_.reduction, move.bytes, {addresses, count}, move.sources,
                   move.combine == plan::Combine::kPrefix);
}

kernels::Cursor Executor::cursor_at(size_t operand) const {
  const Place& place = bound_.places[operand];
  return {place.origin, bound_.plan.operands[operand].offset,
          place.layout == Place::kContiguous ? Layout{} : bound_.layouts[place.layout]};
}

void Executor::raise_ticks(Team& team, net::Sequence call) {
  const size_t first = next_signal_;
  for (; next_signal_ < signals_.size(); ++next_signal_) {
    const cuda::Ticket ticket = signals_[next_signal_].after;
    if (ticket != 0 && !launcher_->complete(ticket)) break;
  }
  if (next_signal_ == first) return;
  const plan::Tick tick = signals_[next_signal_ - 1].tick;
  // This tick lets the owners return, and they may then free their memory and want it back.
  if (tick == plan::kFinished && closes_mappings_) {
    mappings_.clear();
    residency_.context()->clear_backlog();
  }
  team.channel().set_tick(call, tick);
}

void Executor::abandon(const Team& team, net::Sequence call) {
  transfers_.abort(tag_of_call(team, call));
  if (launcher_ == nullptr) return;
  const cuda::Scope scope(*residency_.context());
  cuda::driver().cuStreamSynchronize(launcher_->stream());
}

}  // namespace rondo::engine
