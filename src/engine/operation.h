// The life of one call, as a state machine that never waits. A blocking call is begun and advanced
// until it rests; a nonblocking one is begun and left to progress; a persistent one rests once its
// path is settled, and is restarted from there.
//
//   admit -> [found] -> post -> agree -> [probe] -+-> await launchers -+-> run
//                                                 \-> cross (UCX) <----/
//
// Before it runs, it may turn off at any point: delegate -> await previous. A run that fails
// drains.
#pragma once

#include "cuda/queued_work.h"
#include "cuda/resources.h"
#include "engine/communicator.h"
#include "engine/crossing.h"
#include "engine/executor.h"
#include "engine/founding.h"
#include "engine/offer.h"
#include "engine/probe.h"
#include "engine/staging.h"
#include "engine/trace.h"
#include "engine/verdict.h"
#include "engine/watch.h"

namespace rondo::engine {

// Only a thread that the program sent into MPI may call Open MPI.
enum class Caller : uint8_t { kProgram, kProgressThread };

class Operation {
 public:
  explicit Operation(Previous& previous) : previous_(previous) {}
  ~Operation();
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;

  Call& call() { return call_; }
  Previous& previous() { return previous_; }

  // `takes_turn` is for nonblocking calls; any other needs the communicator's turns to be idle.
  void begin(Communicator& communicator, bool takes_turn);
  // It may come before the path is settled, and then takes effect after that.
  void restart();
  // Notes what the program has queued on its stream, if that was put off. Due before a call that
  // does not block returns.
  void fence();
  // True when the operation rests.
  bool advance(Caller caller);

  ErrorKind error() const { return error_; }
  cuda::Context* context() const { return residency_.context(); }
  bool default_stream_finished() {
    fence();
    return queued_work_finished();
  }
  // A blocking or persistent call with no device buffer here is for the caller to pass on as it is.
  bool left_to_caller() const { return left_to_caller_; }
  bool on_device() const { return residency_.presence() == Presence::kDevice; }
  // Whether only Open MPI's progress can move it on.
  bool waits_in_library() const {
    return phase_ == Phase::kFound || phase_ == Phase::kCross || phase_ == Phase::kAwaitPrevious;
  }
  const Communicator* communicator() const { return communicator_; }
  // Due now and then while it does not rest. It calls Open MPI.
  void watch(Clock::time_point now);
  // Whether there is enough work here for the GPU to warrant the progress thread.
  bool needs_driving() const;

 private:
  enum class Phase : uint8_t {
    kAdmit,
    kFound,
    kPost,
    kAgree,
    kProbe,
    kAwaitLaunchers,
    kCross,
    kRepost,
    kAwaitReposts,
    kStartRun,
    kRun,
    kDrain,
    kDelegate,
    kStartPrevious,
    kAwaitPrevious,
    kRest
  };

  // Each returns whether it moved on.
  bool step(Caller caller);
  bool admit(Caller caller);
  bool found();
  bool post();
  bool agree();
  bool probe();
  bool await_launchers();
  bool cross();
  bool repost();
  bool await_reposts();
  bool start_run();
  bool run();
  bool drain();
  bool delegate();
  bool start_previous();
  bool await_previous();

  void find_buffers();
  void start_request();
  bool copy_inputs_to_host();
  void join(Team& team);
  void survey();
  bool agree_across_nodes();
  bool start_crossing(Fallback reason_if_small);
  bool leave_ipc();
  bool commit();
  bool repeat_plan();
  bool plans_the_same(const CachedPlan& cached);
  bool post_scratch_instead();
  bool choose_plan();
  void make_plan(uint64_t chunk_size);
  void cache_plan();
  bool fall_back(Fallback reason);
  void fail(const std::exception& error);
  bool strands_peers(const std::exception& error) const;
  void note_error(const std::exception& error);
  bool is_small() const;
  bool queued_work_finished();
  void answer_key(bool device_anywhere);
  void leave_channel();
  bool has_turn() const { return !takes_turn_ || communicator_->turns.may_settle(turn_); }
  void pass_admission();
  void pass_turn();
  bool enter(Phase phase) {
    phase_ = phase;
    if (trace_.active()) trace_phase();
    return true;
  }
  void trace_phase();
  bool persistent() const { return call_.signature.form == Form::kPersistent; }

  Previous& previous_;
  Call call_;
  Residency residency_;
  cuda::QueuedWork queued_work_;
  Founding founding_;
  Probe probe_;
  Offer offer_{call_, residency_};
  Executor executor_{call_.signature, residency_};
  Crossing crossing_{call_, residency_, executor_};
  Staging staging_{call_, residency_};
  Watch watch_;
  Trace trace_;

  Communicator* communicator_ = nullptr;
  Phase phase_ = Phase::kRest;
  ErrorKind error_ = ErrorKind::kNone;
  bool left_to_caller_ = false;
  bool start_is_due_ = false;
  bool initialised_ = false;
  ErrorKind init_error_ = ErrorKind::kNone;  // which the peers hear of at each start
  bool committed_ = false;  // peers' kernels may touch this rank's buffers
  // Asking the driver about the program's stream takes a sixth of a small call. Rank 0, when it
  // expects to be the only launcher, puts that off in the hope of launching behind its work.
  // So does a rank that is sure to stage a small call.
  bool unfenced_ = false;

  bool takes_turn_ = false;  // until the turn is settled
  bool awaits_admission_ = false;
  Turns::Turn turn_ = 0;
  Key* key_ = nullptr;  // while an answer is owed to it
  bool remembers_device_ = false;

  Team* team_ = nullptr;
  std::unique_ptr<Team> own_team_;  // of a persistent request
  net::Sequence sequence_ = 0;
  bool posted_ = false;
  Verdict verdict_;  // until it is sent

  Algorithm algorithm_ = Algorithm::kAuto;  // until the call is sure to run on kernels
  Census census_;
  std::vector<int> launchers_;
  bool plan_is_new_ = false;
  bool through_scratch_ = false;
  Fallback fallback_ = Fallback::kNone;
  std::string trouble_;
};

}  // namespace rondo::engine
