#include "engine/exec/plan_executor.h"

#include <algorithm>

#include "cuda/resources.h"

namespace rondo::engine {

static_assert(plan::kMaxOperands <= kernels::CombineBatch::kMaxAddresses);

namespace {

// A grid as large as the message would fill the GPU, and keep the program's kernels out for as long
// as it waits on memory or a link.
uint32_t blocks_beside_the_program(const Survey& survey, int rank, const cuda::Context& context) {
  constexpr unsigned kBlocksPerMultiprocessor = 2048 / kernels::kThreads;
  unsigned launchers = 0;
  for (int gpu = 0; gpu < survey.gpus.topology.gpus(); ++gpu)
    launchers += survey.gpus.gpus[static_cast<size_t>(gpu)].first == context.gpu() ? 1 : 0;
  const unsigned share = context.multiprocessors() * kBlocksPerMultiprocessor *
                         static_cast<unsigned>(parameters.nonblocking_share) / 100;
  return std::max(share / (survey.gpus.topology.launches(rank) ? launchers : 1), 1U);
}

bool launches_for_all(const Survey& survey, const BoundPlan& bound) {
  return bound.algorithm == Algorithm::kFused && !survey.through_scratch &&
         !bound.plan.moves.empty();
}

}  // namespace

PlanExecutor::PlanExecutor(const Situation& situation, Binding<BoundPlan> binding,
                           std::unique_ptr<Transfers> transfers)
    : state_(situation.state),
      binding_(std::move(binding)),
      plan_(binding_.bound->plan),
      transfers_(std::move(transfers)),
      behind_(state_, launches_for_all(*situation.survey, *binding_.bound)),
      launcher_(plan_.moves.empty() ? nullptr : &state_.residency.context()->resources().launcher) {
  if (behind_) launcher_ = &launcher_->behind_legacy();
  if (launcher_ == nullptr || state_.call.blocking()) return;
  most_blocks_ = blocks_beside_the_program(*situation.survey, state_.slot->team().rank(),
                                           *state_.residency.context());
}

void PlanExecutor::start() {
  run_ = {};
  run_.tickets.reserve(plan_.stages.size());
  if (transfers_) transfers_->start();
}

bool PlanExecutor::advance(Caller /*caller*/) {
  raise_tick();
  if (transfers_) transfers_->advance(run_.stages_complete);
  // Stages are queued as soon as their peers allow: the stream keeps this rank's own in order.
  std::vector<cuda::Ticket>& tickets = run_.tickets;
  while (tickets.size() < plan_.stages.size() && may_begin(plan_.stages[tickets.size()])) {
    const plan::Stage& stage = plan_.stages[tickets.size()];
    tickets.push_back(stage.moves != 0 ? launch(stage) : 0);
    raise_tick();
  }
  return run_.stages_complete == plan_.stages.size();
}

bool PlanExecutor::may_begin(const plan::Stage& stage) const {
  const Slot& slot = *state_.slot;
  const auto is_over = [&](const plan::Wait& wait) {
    return wait.rank == slot.team().rank() || slot.has_reached(wait.rank, wait.tick);
  };
  const Span<const plan::Wait> waits = plan_.waits_of(stage);
  return (!transfers_ || transfers_->allow(stage)) &&
         std::all_of(waits.begin(), waits.end(), is_over);
}

cuda::Ticket PlanExecutor::launch(const plan::Stage& stage) {
  constexpr size_t kMostStagesOutsidePipelines = 16;
  const cuda::Scope scope(*state_.residency.context());
  launcher_->limit_grid(most_blocks_);
  if (plan_.interleaves) launcher_->interleave();
  for (const plan::Move& move : plan_.moves_of(stage)) enqueue(move);
  const bool pipelined = plan_.stages.size() > kMostStagesOutsidePipelines;
  return launcher_->submit(pipelined ? cuda::Recurs::kInAPipeline : cuda::Recurs::kMaybe);
}

void PlanExecutor::enqueue(const plan::Move& move) {
  const std::vector<Place>& places = binding_.bound->places;
  const size_t first = move.first_operand;
  // Only exchanges have layouts, and their moves have one source.
  const bool source_contiguous = places[first].layout == Place::kContiguous;
  uint64_t addresses[plan::kMaxOperands];
  size_t count = 0;
  for (size_t operand = first; operand < first + move.sources + move.destinations; ++operand) {
    if (source_contiguous && places[operand].layout == Place::kContiguous) {
      const kernels::Cursor at = cursor_at(operand);
      addresses[count++] = at.origin + at.offset;
    } else if (operand != first) {
      launcher_->reshape(cursor_at(first), cursor_at(operand), move.bytes);
    }
  }
  if (count <= move.sources) return;
  launcher_->combine(state_.call.signature.reduction, move.bytes, {addresses, count}, move.sources,
                     move.combine == plan::Combine::kPrefix);
}

kernels::Cursor PlanExecutor::cursor_at(size_t operand) const {
  const BoundPlan& bound = *binding_.bound;
  const Place& place = bound.places[operand];
  const bool on_wire = plan_.operands[operand].space == plan::Space::kWire;
  return {place.origin + (on_wire ? transfers_->kernel_address() : 0),
          plan_.operands[operand].offset,
          place.layout == Place::kContiguous ? Layout{} : bound.layouts[place.layout]};
}

void PlanExecutor::raise_tick() {
  size_t& complete = run_.stages_complete;
  const size_t before = complete;
  for (; complete < run_.tickets.size(); ++complete) {
    if (run_.tickets[complete] != 0 && !launcher_->complete(run_.tickets[complete])) break;
  }
  if (complete == before) return;
  const plan::Tick tick = plan_.stages[complete - 1].tick;
  // This tick lets the owners return, and they may then free their memory and want it back.
  const auto is_kept = [](const cuda::Mapping& mapping) { return mapping->is_kept(); };
  if (tick == plan::kFinished && state_.call.blocking() &&
      !std::all_of(binding_.mappings.begin(), binding_.mappings.end(), is_kept)) {
    binding_.mappings.clear();
    state_.residency.context()->clear_backlog();
  }
  state_.slot->raise(tick);
}

void PlanExecutor::abandon(const std::exception& /*error*/) {
  if (transfers_) transfers_->abort();
  if (launcher_ == nullptr) return;
  const cuda::Scope scope(*state_.residency.context());
  launcher_->discard();
  cuda::driver().cuStreamSynchronize(launcher_->stream());
}

}  // namespace rondo::engine
