// An operation's course as a whole, and its two ends: on kernels and with Open MPI.
#include "engine/operation.h"

#include "base/counters.h"
#include "base/log.h"
#include "engine/library.h"
#include "engine/lock.h"
#include "engine/tally.h"

namespace rondo::engine {
namespace {

// The report tells the program's own GPU work from the transfer, and so must see it end.
bool may_launch_behind_program() { return !parameters.report && !parameters.wait_blocking_streams; }

bool may_put_off_fence(const Team& team) {
  return team.tends_to_launch_alone() && may_launch_behind_program();
}

}  // namespace

void Operation::begin(Communicator& communicator, bool takes_turn) {
  communicator_ = &communicator;
  phase_ = Phase::kAdmit;
  takes_turn_ = awaits_admission_ = takes_turn;
  if (takes_turn) turn_ = communicator.turns.take();
  trace_.begin(call_, Stage::kAwaitRanks);
  find_buffers();
  unfenced_ = on_device() && !persistent();
  const bool blocking = call_.signature.form == Form::kBlocking;
  if (blocking && communicator.too_small_to_ask(call_.signature) && may_launch_behind_program())
    return;
  const bool brief = blocking || is_small();
  if (!brief || !communicator.team || !may_put_off_fence(*communicator.team)) fence();
}

void Operation::find_buffers() {
  try {
    residency_.survey(call_);
  } catch (const std::exception& error) {
    note_error(error);
  }
}

void Operation::restart() {
  start_is_due_ = true;
  unfenced_ = on_device();
  if (phase_ == Phase::kRest) start_request();
  if (phase_ != Phase::kRepost || uses_network(algorithm_) || !is_small() ||
      !may_put_off_fence(*team_)) {
    fence();
  }
}

// A request whose initialisation has failed keeps that error.
void Operation::start_request() {
  start_is_due_ = false;
  if (!initialised_ || left_to_caller_) return;
  error_ = init_error_;
  watch_ = {};
  trace_.begin(call_, Stage::kAwaitStream);
  const bool on_kernels = algorithm_ != Algorithm::kAuto;
  phase_ = on_kernels ? Phase::kRepost : Phase::kStartPrevious;
  if (on_kernels) sequence_ = team_->channel().reserve();
}

void Operation::fence() {
  try {
    if (std::exchange(unfenced_, false)) queued_work_.mark(*residency_.context());
  } catch (const std::exception& error) {
    note_error(error);
  }
}

bool Operation::advance(Caller caller) {
  try {
    while (phase_ != Phase::kRest) {
      if (!step(caller)) return false;
    }
  } catch (const std::exception& error) {
    fail(error);
  }
  if (phase_ != Phase::kRest) return false;
  trace_.end();
  if (!start_is_due_) return true;
  start_request();
  return advance(caller);
}

void Operation::trace_phase() {
  switch (phase_) {
    case Phase::kPost:
    case Phase::kRepost:
    case Phase::kStartPrevious: return trace_.enter(Stage::kAwaitStream);
    case Phase::kAdmit:
    case Phase::kFound:
    case Phase::kAgree:
    case Phase::kCross:
    case Phase::kAwaitReposts: return trace_.enter(Stage::kAwaitRanks);
    case Phase::kProbe:
    case Phase::kAwaitLaunchers: return trace_.enter(Stage::kPlan);
    case Phase::kStartRun:
    case Phase::kRun:
    case Phase::kDrain: return trace_.enter(Stage::kTransfer);
    case Phase::kDelegate:
    case Phase::kAwaitPrevious:
    case Phase::kRest: return;
  }
}

bool Operation::step(Caller caller) {
  const bool in_mpi = caller == Caller::kProgram;
  switch (phase_) {
    case Phase::kAdmit: return admit(caller);
    case Phase::kFound: return in_mpi && found();
    case Phase::kPost: return post();
    case Phase::kAgree: return agree();
    case Phase::kProbe: return probe();
    case Phase::kAwaitLaunchers: return await_launchers();
    case Phase::kCross: return in_mpi && cross();
    case Phase::kRepost: return repost();
    case Phase::kAwaitReposts: return await_reposts();
    case Phase::kStartRun: return start_run();
    case Phase::kRun: return run();
    case Phase::kDrain: return drain();
    case Phase::kDelegate: return in_mpi && delegate();
    case Phase::kStartPrevious: return in_mpi && start_previous();
    case Phase::kAwaitPrevious: return in_mpi && await_previous();
    case Phase::kRest: break;
  }
  return false;
}

Operation::~Operation() {
  probe_.release();
  executor_.release();
  staging_.release();
}

// The GPU is done with such a call before a sleeping thread has woken.
bool Operation::is_small() const {
  constexpr uint64_t kLargeBytes = uint64_t{1} << 20;
  return call_.largest_buffer() < kLargeBytes;
}

bool Operation::needs_driving() const {
  if (team_ == nullptr || phase_ >= Phase::kDelegate || !on_device() || is_small()) return false;
  return !posted_ || !team_->is_whole() || uses_network(algorithm_) || team_->tends_to_launch() ||
         offer_.has_scratch();
}

void Operation::watch(Clock::time_point now) {
  const bool meeting = phase_ == Phase::kPost || phase_ == Phase::kAgree ||
                       phase_ == Phase::kRepost || phase_ == Phase::kAwaitReposts;
  watch_.look({*communicator_, call_.signature, meeting ? team_ : nullptr, sequence_,
               queued_work_.pending(), phase_ >= Phase::kDelegate},
              now);
}

// In place of a message, it posts its error.
bool Operation::repost() {
  if (!team_->channel().can_post(sequence_) || !queued_work_finished()) return false;
  team_->channel().post(sequence_, {}, static_cast<uint64_t>(error_));
  posted_ = true;
  return enter(Phase::kAwaitReposts);
}

bool Operation::await_reposts() {
  if (!team_->channel().all_posted(sequence_)) return false;
  for (int rank = 0; rank < team_->size(); ++rank) {
    const uint64_t error = team_->channel().edition(rank, sequence_);
    if (error != 0)
      throw Error(error_kind_of(error), team_->name_of(rank) + " cannot make the call");
  }
  return enter(Phase::kStartRun);
}

bool Operation::start_run() {
  // Its later stages might be launched behind work that the program queues after the call.
  if (through_scratch_) fence();
  if (!queued_work_finished()) return false;
  if (error_ != ErrorKind::kNone) throw Error(error_, "its buffers are not ready");
  executor_.rewind(std::exchange(unfenced_, false));
  return enter(Phase::kRun);
}

bool Operation::run() {
  if (!executor_.advance(*team_, sequence_)) return false;
  leave_channel();
  tally_kernel_call(call_, algorithm_, through_scratch_, trace_);
  return enter(Phase::kRest);
}

// The call must not end while peers' kernels may still write to its buffers or its scratch.
bool Operation::drain() {
  for (int rank = 0; rank < team_->size(); ++rank) {
    if (!team_->channel().has_posted(rank, sequence_) ||
        team_->channel().tick(rank, sequence_) < plan::kFinished) {
      return false;
    }
  }
  leave_channel();
  return enter(Phase::kRest);
}

bool Operation::fall_back(Fallback reason) {
  leave_channel();
  executor_.release();
  offer_.release();
  algorithm_ = Algorithm::kAuto;
  fallback_ = reason;
  return enter(Phase::kDelegate);
}

bool Operation::delegate() {
  if (!has_turn()) return false;
  if (error_ != ErrorKind::kNone) throw Error(error_, "its buffers cannot be staged");
  if (!on_device() && call_.signature.form != Form::kNonblocking && !call_.ordered) {
    if (fallback_ == Fallback::kNone) counters.calls_host.add();
    if (fallback_ != Fallback::kNone && !persistent()) tally_staged_call(call_, fallback_, trace_);
    if (persistent()) previous_.prepare({});
    left_to_caller_ = true;
    pass_turn();
    return enter(Phase::kRest);
  }
  previous_.prepare(staging_.reserve());
  if (!persistent()) return enter(Phase::kStartPrevious);
  initialised_ = true;
  pass_turn();
  return enter(Phase::kRest);
}

bool Operation::copy_inputs_to_host() {
  if (unfenced_ && call_.signature.form == Form::kBlocking && staging_.start_fetch())
    unfenced_ = false;
  if (staging_.fetching()) return staging_.fetched();
  fence();
  if (!queued_work_finished()) return false;
  if (error_ != ErrorKind::kNone) throw Error(error_, "its buffers are not ready");
  trace_.enter(Stage::kThroughHost);
  staging_.copy_in();
  return true;
}

bool Operation::start_previous() {
  if (!copy_inputs_to_host()) return false;
  trace_.enter(Stage::kThroughHost);
  {
    const Unlocked unlocked(call_.signature.form == Form::kBlocking);
    previous_.start();
  }
  pass_turn();
  return enter(Phase::kAwaitPrevious);
}

bool Operation::await_previous() {
  if (!previous_.test()) return false;
  staging_.copy_out();
  if (fallback_ == Fallback::kNone) {
    counters.calls_host.add();
  } else {
    tally_staged_call(call_, fallback_, trace_);
  }
  if (on_device()) refuse_if_strict(fallback_);
  return enter(Phase::kRest);
}

// Trouble before the ranks have met is kept until they do, so that all of them fail together.
void Operation::note_error(const std::exception& error) {
  error_ = report_error(call_.traits().name, error);
}

bool Operation::queued_work_finished() {
  try {
    return error_ != ErrorKind::kNone || queued_work_.finished();
  } catch (const std::exception& error) {
    note_error(error);
    return true;
  }
}

void Operation::fail(const std::exception& error) {
  if (error_ == ErrorKind::kNone) note_error(error);
  unfenced_ = false;
  if (strands_peers(error)) {
    say("ending the job, since the other ranks of a staged call cannot be told, and would wait");
    library.abort();
  }
  // Until the ranks have agreed, an error reaches them all and nothing is under way.
  const bool running =
      std::exchange(committed_, false) || (phase_ >= Phase::kRepost && phase_ <= Phase::kRun);
  if (running) executor_.abandon(*team_, sequence_);
  if (posted_) team_->channel().set_tick(sequence_, kFailedTick + static_cast<uint64_t>(error_));
  if (!running) leave_channel();
  if (key_ != nullptr) std::exchange(key_, nullptr)->withdraw();
  pass_admission();
  pass_turn();
  phase_ = posted_ ? Phase::kDrain : Phase::kRest;
}

// To take part without its data would give them a wrong result. Open MPI's own errors are left to
// Open MPI.
bool Operation::strands_peers(const std::exception& error) const {
  const auto* own = dynamic_cast<const Error*>(&error);
  const bool alone = communicator_->size == 1 && communicator_->obstacle == Fallback::kNone;
  return (phase_ == Phase::kDelegate || phase_ == Phase::kStartPrevious) && !alone &&
         (own == nullptr || own->kind() != ErrorKind::kLibrary);
}

void Operation::leave_channel() {
  if (std::exchange(posted_, false)) team_->channel().retire(sequence_);
}

void Operation::pass_admission() {
  if (std::exchange(awaits_admission_, false)) communicator_->turns.admit();
}

void Operation::pass_turn() {
  if (std::exchange(takes_turn_, false)) communicator_->turns.settle();
}

}  // namespace rondo::engine
