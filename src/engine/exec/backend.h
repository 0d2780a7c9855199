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
  bool device_sync = false;                             // the ranks' kernels meet on the GPU
  ScratchReason scratch_reason = ScratchReason::kNone;  // negotiation fills it in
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
  // After abandon(), once no peer's kernel runs either.
  virtual void recover() {}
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
  // In place of both: for a reason that only this rank may know, all go on to the next back end.
  bool declines = false;
};

struct Situation {
  CallState& state;
  const Survey* survey;  // staging may have none
  Fallback fallback;     // why the first back end does not serve the call
};

class Backend {
 public:
  virtual ~Backend() = default;
  // All ranks of a node must get the same answers from these two. A back end that is only a faster
  // way for some calls steps aside for the others, which is no fall-back.
  enum class Interest : uint8_t { kNone, kServes, kGivenScriptRoom };
  virtual Interest interest(const Situation& /*situation*/) const { return Interest::kServes; }
  // Why it cannot serve the call, or kNone.
  virtual Fallback rule_out(const Situation& /*situation*/) const { return Fallback::kNone; }
  // Secures all that this rank needs, and writes to no buffer. Throws NeedsFallback or Error.
  virtual Proposal propose(const Situation& situation) const = 0;
  // Whether it serves only ranks of one node, of which only those that launch can fail to propose.
  virtual bool stays_on_node() const { return false; }
  virtual bool launches(const Survey& survey, int rank) const {
    return survey.gpus.topology.launches(rank);
  }
};

// All by which the protocol reaches the GPU, so that tests can run it without one.
struct Backends {
  Residency (*locate)(const Call& call);
  Offer (*offer)(CallState& state, const OfferTerms& terms);
  Span<const Backend* const> list;
};

const Backends& standard_backends();

}  // namespace rondo::engine
