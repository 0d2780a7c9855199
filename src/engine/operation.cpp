// An operation's course as a whole, and its two ends: on kernels and with Open MPI.
#include "engine/operation.h"

#include "base/counters.h"
#include "base/log.h"
#include "engine/lock.h"
#include "engine/tally.h"

namespace rondo::engine {

void Operation::begin(Communicator& communicator, bool takes_turn) {
  communicator_ = &communicator;
  phase_ = Phase::kAdmit;
  error_ = ErrorKind::kNone;
  left_to_caller_ = remembers_device_ = false;
  algorithm_ = Algorithm::kAuto;
  fallback_ = Fallback::kNone;
  team_ = nullptr;
  takes_turn_ = awaits_admission_ = takes_turn;
  if (takes_turn) turn_ = communicator.turns.take();
  try {
    residency_.survey(call_);
  } catch (const std::exception& error) {
    note_error(error);
  }
  unfenced_ = on_device() && !persistent();
  const bool brief = call_.signature.form == Form::kBlocking || is_small();
  if (!brief || !communicator.team || !communicator.team->tends_to_launch_alone()) fence();
}

void Operation::restart() {
  error_ = ErrorKind::kNone;
  const bool on_kernels = algorithm_ != Algorithm::kAuto;
  phase_ = on_kernels ? Phase::kRepost : Phase::kStartPrevious;
  if (on_kernels) sequence_ = team_->channel().reserve();
  unfenced_ = on_device();
  if (!on_kernels || uses_network(algorithm_) || !is_small() || !team_->tends_to_launch_alone())
    fence();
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
  return true;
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
    case Phase::kDelegate: return in_mpi && delegate();
    case Phase::kStartPrevious: return in_mpi && start_previous();
    case Phase::kAwaitPrevious: return in_mpi && await_previous();
    case Phase::kRest: break;
  }
  return false;
}

void Operation::release() {
  unfenced_ = false;
  queued_work_.forget();
  probe_.release();
  executor_.release();
  offer_.release();
  staging_.release();
  own_team_.reset();
  call_.inputs.clear();
  call_.outputs.clear();
  call_.destinations.clear();
  residency_.clear();
}

// The GPU is done with such a call before a sleeping thread has woken.
bool Operation::is_small() const {
  constexpr uint64_t kLargeBytes = uint64_t{1} << 20;
  return std::max(call_.image_bytes[kSendSide], call_.image_bytes[kReceiveSide]) < kLargeBytes;
}

bool Operation::needs_driving() const {
  if (team_ == nullptr || phase_ >= Phase::kDelegate || !on_device() || is_small()) return false;
  return !posted_ || !team_->is_whole() || uses_network(algorithm_) || team_->tends_to_launch() ||
         offer_.has_scratch();
}

bool Operation::repost() {
  if (!team_->channel().can_post(sequence_) || !queued_work_finished()) return false;
  team_->channel().post(sequence_, {});
  posted_ = true;
  return enter(Phase::kAwaitReposts);
}

bool Operation::await_reposts() {
  if (error_ != ErrorKind::kNone) throw Error(error_, "its buffers are not ready");
  if (!team_->channel().all_posted(sequence_)) return false;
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
  tally_kernel_call(call_, algorithm_, through_scratch_);
  return enter(Phase::kRest);
}

bool Operation::fall_back(Fallback reason) {
  fence();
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
  if (!on_device() && call_.signature.form != Form::kNonblocking) {
    if (fallback_ == Fallback::kNone) counters.calls_host.add();
    if (fallback_ != Fallback::kNone && !persistent()) tally_staged_call(call_, fallback_);
    left_to_caller_ = true;
    return enter(Phase::kRest);
  }
  previous_.prepare(staging_.reserve());
  return enter(persistent() ? Phase::kRest : Phase::kStartPrevious);
}

bool Operation::start_previous() {
  if (!queued_work_finished()) return false;
  if (error_ != ErrorKind::kNone) throw Error(error_, "its buffers are not ready");
  staging_.copy_in();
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
    tally_staged_call(call_, fallback_);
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
  // Until the ranks have agreed, an error reaches them all and nothing is under way.
  if (phase_ >= Phase::kRepost && phase_ <= Phase::kRun) executor_.abandon(*team_, sequence_);
  if (posted_) team_->channel().set_tick(sequence_, kFailedTick + static_cast<uint64_t>(error_));
  leave_channel();
  // Ranks that met in error have most likely got device buffers, and must keep meeting.
  answer_key(true);
  pass_admission();
  pass_turn();
  phase_ = Phase::kRest;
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
