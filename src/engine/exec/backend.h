// The ways of carrying out a call. Negotiation tries them in the order of their list, and the last,
// staging, serves every call. A back end keeps no state: that of a call is in its executor.
#pragma once

#include "base/algorithm.h"
#include "engine/agree/offer.h"

namespace rondo::engine {

// What the counters and the report say of a call.
struct Path {
  Algorithm algorithm = Algorithm::kAuto;  // none, if the call goes to Open MPI
  Fallback fallback = Fallback::kNone;     // why it does, if a rank has device buffers
  bool through_scratch = false;
};

// The third part of a call. None of these waits for another rank.
class Executor {
 public:
  virtual ~Executor() = default;
  // Due before each run, once the buffers are ready.
  virtual void start() = 0;
  // True when the run is over. Throws Error.
  virtual bool advance(Caller caller) = 0;
  // After an error, which may come before start(). On return none of its work touches a buffer.
  virtual void abandon(const std::exception& error) = 0;
  // Whether Open MPI has the call.
  virtual bool is_with_library() const { return false; }
};

// Something that ranks must do together before a back end can serve them, such as connecting.
class SetUp {
 public:
  virtual ~SetUp() = default;
  // True when it is over. It may call Open MPI. A failure is left for the next proposal to report.
  virtual bool advance() = 0;
};

struct Proposal {
  Path path;
  std::unique_ptr<Executor> executor;
  // In place of an executor. It runs only once all ranks have chosen this back end.
  std::unique_ptr<SetUp> set_up = {};
};

struct Situation {
  CallState& state;
  const Survey* survey;  // staging may have none
  Fallback fallback;     // why the first back end does not serve the call
};

class Backend {
 public:
  virtual ~Backend() = default;
  // Why it cannot serve the call, or kNone. All ranks of a node must get the same answer.
  virtual Fallback rule_out(const Situation& situation) const = 0;
  // Secures all that this rank needs, and writes to no buffer. Throws NeedsFallback or Error.
  virtual Proposal propose(const Situation& situation) const = 0;
  // Whether it serves only ranks of one node, of which only the launchers can fail to propose.
  virtual bool stays_on_node() const { return false; }
};

// All by which the protocol reaches the GPU, so that tests can run it without one.
struct Backends {
  Residency (*locate)(const Call& call);
  Offer (*offer)(const CallState& state, const OfferTerms& terms);
  Span<const Backend* const> list;
};

const Backends& standard_backends();

}  // namespace rondo::engine
