#include "engine/exec/script_executor.h"

#include <cstring>

namespace rondo::engine {
namespace {

constexpr plan::Tick kHasCome = 1;
// A larger call gains little by launching behind, and would keep more of the peers' GPUs waiting.
constexpr uint64_t kMostBytesBehind = uint64_t{16} << 20;

}  // namespace

ScriptExecutor::ScriptExecutor(CallState& state, Binding<BoundScript> binding)
    : state_(state),
      binding_(std::move(binding)),
      resources_(binding_.bound->argument.empty() ? nullptr
                                                  : &state.residency.context()->resources()),
      behind_(state, resources_ != nullptr && state.call.largest_buffer() <= kMostBytesBehind) {}

void ScriptExecutor::start() {
  has_launched_ = has_come_ = false;
  has_finished_ = resources_ == nullptr;
  if (has_finished_) return state_.slot->raise(plan::kFinished);
  if (resources_->flags.is_spoilt())
    throw Error(ErrorKind::kDevice, "its flags could not be cleared after an earlier failure");
}

// Peers read this rank's slots until they have finished.
bool ScriptExecutor::advance(Caller /*caller*/) {
  if (!has_finished_) drive_kernel();
  return has_finished_ && all_have_reached(plan::kFinished);
}

void ScriptExecutor::drive_kernel() {
  if (queue_) {
    const kernels::Outcome outcome = resources_->scripts.outcome(*queue_);
    const bool is_running = outcome == kernels::Outcome::kRunning;
    if (!has_come_ && (!is_running || resources_->scripts.has_started(*queue_))) {
      has_come_ = true;
      state_.slot->raise(kHasCome);
    }
    if (is_running) return;
    queue_.reset();
    has_finished_ = outcome == kernels::Outcome::kDone;
    if (has_finished_) return state_.slot->raise(plan::kFinished);
  }
  // A kernel that has paused stays off the GPU until all its peers have come. This is also where
  // the failure of one is noticed.
  if (!has_launched_ || all_have_reached(kHasCome)) launch();
}

void ScriptExecutor::launch() {
  const BoundScript& bound = *binding_.bound;
  kernels::Script script;
  std::memcpy(&script, bound.argument.data(), bound.argument.size());
  script.resumes = has_launched_;
  queue_ = resources_->scripts.launch(
      bound.kernel, script, bound.argument.size(),
      behind_ && !has_launched_ ? cuda::Stream::kAfterLegacy : cuda::Stream::kIndependent);
  if (!queue_ || std::exchange(has_launched_, true)) return;
  counters.bytes_moved.add(bound.bytes_moved);
}

// It looks at every rank, so that one which is late does not hide another's failure.
bool ScriptExecutor::all_have_reached(plan::Tick tick) const {
  const Slot& slot = *state_.slot;
  bool all = true;
  for (int rank = 0; rank < slot.team().size(); ++rank) all &= slot.has_reached(rank, tick);
  return all;
}

void ScriptExecutor::abandon(const std::exception& /*error*/) {
  if (queue_) resources_->scripts.abandon(*std::exchange(queue_, std::nullopt));
}

// Kernels that did not reach their end have left flags and packets behind.
void ScriptExecutor::recover() {
  if (resources_ == nullptr) return;
  try {
    cuda::zero(*state_.residency.context(), binding_.bound->flags, binding_.bound->flag_bytes);
  } catch (const std::exception&) {
    resources_->flags.spoil();
  }
}

}  // namespace rondo::engine
