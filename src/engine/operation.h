// The life of one call, in steps that never wait:
//
//   admit -> negotiate -> await buffers -> execute
//
// Admission says whether the ranks meet, and negotiation returns the decision that they share. A
// persistent request rests there, and each start runs the last two steps. A call that fails while
// its peers' kernels run drains them before it ends.
#pragma once

#include "engine/agree/negotiation.h"
#include "engine/diag/watchdog.h"

namespace rondo::engine {

// All of it needs the engine's lock.
class Operation {
 public:
  // A blocking call needs the communicator's earlier calls to be settled.
  Operation(Call call, Communicator& communicator, Previous& previous,
            const Backends& backends = standard_backends());

  // Runs a blocking call to its end.
  void run();
  // Leaves a nonblocking call, or the initialisation of a request, to Open MPI's progress loop.
  void run_in_background();
  // The same for a start of a persistent request, which may come before its initialisation is over.
  void restart();
  // The part of that for a caller that advances the operation itself.
  void note_start();
  // True when the operation rests.
  bool advance(Caller caller);

  const CallState& state() const { return state_; }
  // Whether the caller is to hand the call to Open MPI as it is.
  bool passes_through() const { return decision_ && decision_->passes_through; }
  // Whether there is enough work here for the GPU to warrant the progress thread.
  bool needs_driving() const;
  // Due now and then while it does not rest. It calls Open MPI.
  void watch(Clock::time_point now);

 private:
  // Returns whether it moved on.
  using Step = bool (Operation::*)(Caller);

  bool admit(Caller caller);
  bool negotiate(Caller caller);
  bool await_buffers(Caller caller);
  bool execute(Caller caller);
  bool drain(Caller caller);
  bool go_to(Step step);

  void load_kernels();
  void begin_start();
  void fail(const std::exception& error);
  bool waits_in_library() const;

  CallState state_;
  const Backends& backends_;
  Admission admission_;
  std::optional<Negotiation> negotiation_;
  std::optional<const Decision> decision_;
  Step step_ = &Operation::admit;  // null at rest
  Watchdog watchdog_;
  // Of a persistent request.
  bool start_is_due_ = false;
  ErrorKind initialisation_error_ = ErrorKind::kNone;
};

}  // namespace rondo::engine
