#include "engine/operation.h"

#include "cuda/resources.h"
#include "engine/diag/statistics.h"
#include "engine/memory/upkeep.h"
#include "engine/progress.h"

namespace rondo::engine {

Operation::Operation(Call call, Communicator& communicator, Previous& previous,
                     const Backends& backends)
    : state_{std::move(call), communicator, previous}, backends_(backends), admission_(state_) {
  state_.trace.begin(state_.call, Phase::kAwaitRanks);
  try {
    state_.residency = backends.locate(state_.call);
  } catch (const std::exception& error) {
    state_.note(error);
  }
  if (!state_.call.persistent()) state_.mark_stream();
}

void Operation::run() {
  const Watched watched(*this);
  const cuda::IdleChecksAllowed allowed(state_.on_device());
  load_kernels();
  wait_until([&] { return advance(Caller::kProgram); }, [&] { return waits_in_library(); });
  if (state_.on_device()) do_upkeep();
}

// The upkeep comes first, before the call's own kernels make the context busy.
void Operation::run_in_background() {
  const cuda::IdleChecksAllowed allowed(state_.on_device());
  load_kernels();
  if (state_.on_device()) do_upkeep();
  leave_to_progress(*this);
}

void Operation::restart() {
  note_start();
  if (!is_left_to_progress(*this)) run_in_background();
}

void Operation::note_start() {
  start_is_due_ = true;
  state_.mark_stream();
}

bool Operation::advance(Caller caller) {
  while (step_ != nullptr || start_is_due_) {
    try {
      if (step_ == nullptr) {
        begin_start();
      } else if (!(this->*step_)(caller)) {
        return false;
      }
    } catch (const std::exception& error) {
      fail(error);
    }
  }
  return true;
}

bool Operation::go_to(Step step) {
  step_ = step;
  if (step != nullptr) return true;
  state_.slot.reset();
  state_.trace.end();
  return true;
}

bool Operation::admit(Caller /*caller*/) {
  if (!admission_.advance()) return false;
  negotiation_.emplace(state_, admission_, backends_);
  return go_to(&Operation::negotiate);
}

bool Operation::negotiate(Caller caller) {
  std::optional<Decision> decision = negotiation_->advance(caller);
  if (!decision) return false;
  decision_.emplace(std::move(*decision));
  negotiation_.reset();
  const bool rests = state_.call.persistent() || decision_->passes_through;
  if (rests || decision_->team) admission_.settle();
  // The starts of such a request pass Rondo by, so one that peers stage is not counted here.
  if (decision_->passes_through &&
      (state_.call.blocking() || decision_->path.fallback == Fallback::kNone))
    count_call(state_, decision_->path);
  initialisation_error_ = state_.error;
  return go_to(rests ? nullptr : &Operation::await_buffers);
}

void Operation::begin_start() {
  start_is_due_ = false;
  if (!decision_ || decision_->passes_through) return;
  state_.error = initialisation_error_;
  state_.trace.begin(state_.call, Phase::kAwaitStream);
  watchdog_ = {};
  if (decision_->team) state_.slot.emplace(decision_->team);
  go_to(&Operation::await_buffers);
}

// No back end touches a buffer before the work on the call's stream has finished: on this rank
// and, if kernels serve the call, on every rank of the node.
bool Operation::await_buffers(Caller /*caller*/) {
  std::optional<Slot>& slot = state_.slot;
  if (slot && !slot->is_posted() && !slot->try_post({}, false)) return false;
  if (!slot || !slot->is_ready()) {
    state_.trace.enter(Phase::kAwaitStream);
    if (!state_.stream_is_ready()) return false;
  }
  if (state_.error != ErrorKind::kNone) throw Error(state_.error, "it cannot be made here");
  if (slot && !slot->meet_when_ready()) {
    state_.trace.enter(Phase::kAwaitRanks);
    return false;
  }
  state_.trace.enter(slot ? Phase::kTransfer : Phase::kThroughHost);
  if (const auto& host = decision_->holdings.host_buffers) host->copy_in();
  decision_->executor->start();
  return go_to(&Operation::execute);
}

bool Operation::execute(Caller caller) {
  Executor& executor = *decision_->executor;
  const bool done = executor.advance(caller);
  // A staged call keeps its place in the order until Open MPI has it.
  if (done || executor.is_with_library()) admission_.settle();
  if (!done) return false;
  if (const auto& host = decision_->holdings.host_buffers) host->copy_out();
  count_call(state_, decision_->path);
  return go_to(nullptr);
}

// Until the ranks have decided, an error reaches them all and nothing is under way.
void Operation::fail(const std::exception& error) {
  state_.note(error);
  negotiation_.reset();
  admission_.settle();
  if (decision_ && decision_->executor) decision_->executor->abandon(error);
  const bool peers_may_run = decision_ && state_.slot;
  if (peers_may_run) state_.slot->fail(state_.error);
  go_to(peers_may_run ? &Operation::drain : nullptr);
}

// The call must not end while peers' kernels may still write to its buffers or its scratch.
bool Operation::drain(Caller /*caller*/) {
  if (!state_.slot->all_ended()) return false;
  if (decision_->executor) decision_->executor->recover();
  return go_to(nullptr);
}

void Operation::load_kernels() {
  if (state_.residency.context() == nullptr) return;
  try {
    cuda::KernelModule& kernels = state_.residency.context()->resources().kernels;
    if (kernels.loaded()) return;
    state_.trace.count_as_set_up();
    state_.trace.enter(Phase::kAwaitStream);
    if (state_.call.blocking()) wait_until([&] { return state_.stream_is_ready(); });
    state_.trace.enter(Phase::kSetUp);
    if (!kernels.try_to_load()) {
      const Clock::time_point deadline = kernels.next_deadline();
      wait_until([&] { return Clock::now() >= deadline || kernels.try_to_load(); });
    }
    state_.trace.enter(Phase::kAwaitRanks);
  } catch (const NeedsFallback&) {
    // Whatever needs the context's resources meets this again, and tells the peers.
  }
}

bool Operation::waits_in_library() const {
  if (negotiation_) return negotiation_->waits_in_library();
  return step_ == &Operation::execute && decision_->executor->is_with_library();
}

bool Operation::needs_driving() const {
  // The GPU is done with a smaller call before a sleeping thread has woken.
  constexpr uint64_t kLargeBytes = uint64_t{1} << 20;
  return state_.slot && state_.on_device() && state_.call.largest_buffer() >= kLargeBytes;
}

void Operation::watch(Clock::time_point now) {
  const bool is_staged = decision_ && !decision_->team;
  watchdog_.look({state_, !state_.stream_is_ready(), is_staged}, now);
}

}  // namespace rondo::engine
