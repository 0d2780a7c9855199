// The second part of a call: the handshake in which all ranks come to one decision.
//
// Each rank posts its descriptor to the ranks of its node. From all of those it chooses the first
// back end that can serve the call, and has that secure what it needs. The ranks then combine their
// statuses. That either confirms the choice, or has them all go round again: after a probe of the
// links, after passing file descriptors, after connecting, with an offer on other terms, or with a
// later back end.
//
// A single node is the simple case: statuses are read in shared memory, and where the descriptors
// already rule kernels out, none are needed. No buffer is written before the decision, so the ranks
// can always fall back together.
#pragma once

#include "engine/admit/admission.h"
#include "engine/agree/vote.h"
#include "engine/exec/backend.h"
#include "engine/team/bootstrap.h"
#include "engine/team/file_exchange.h"
#include "engine/team/link_probe.h"

namespace rondo::engine {

// All that is particular to a call's path. It does not change, and serves every start of a request.
struct Decision {
  Path path;
  // Null for a call that passes through, and on a rank whose error comes too late to stop its
  // peers.
  std::unique_ptr<Executor> executor;
  // The call has no device buffer here, and goes to Open MPI as it is.
  bool passes_through = false;
  std::shared_ptr<Team> team = {};  // null unless the call runs on kernels
  Holdings holdings = {};
};

class Negotiation {
 public:
  Negotiation(CallState& state, Admission& admission, const Backends& backends);

  // Nothing until the ranks have decided. Throws Error, on all of them alike.
  std::optional<Decision> advance(Caller caller);
  // Whether only Open MPI's progress can move it on.
  bool waits_in_library() const { return needs_library_; }

 private:
  // Returns whether it moved on.
  using Step = bool (Negotiation::*)();

  bool begin();
  bool await_first_vote();
  bool await_team();
  bool post();
  bool await_descriptors();
  bool await_probe();
  bool offer_host_buffers();
  bool await_statuses();
  bool await_vote();
  bool await_set_up();
  bool await_files();
  bool stage();

  bool join(std::shared_ptr<Team> team);
  bool propose(Status status);
  bool may_offer_host_buffers(const Status& status) const;
  const Backend* first_backend();
  void secure(const Backend& backend, Status& status);
  bool resolve(const Status& status);
  bool go_round();
  bool offer_again(bool& term);
  bool fall_back(Fallback reason);
  bool go_to(Step step, bool needs_library = false);
  Team& team() const { return state_.slot->team(); }
  Situation situation() const { return {state_, survey_.get(), fallback_}; }

  CallState& state_;
  Admission& admission_;
  const Backends& backends_;
  Step step_ = &Negotiation::begin;
  bool needs_library_ = false;

  std::optional<Vote> vote_;
  std::optional<Bootstrap> bootstrap_;
  std::unique_ptr<LinkProbe> probe_;
  std::unique_ptr<FileExchange> files_;
  Offer offer_;
  OfferTerms terms_;
  std::shared_ptr<const Survey> survey_;
  size_t backend_ = 0;
  Fallback fallback_ = Fallback::kNone;  // why the first back end does not serve the call
  Proposal proposal_;
  std::optional<NeedsFallback> trouble_;  // that this rank has to tell the user
  std::optional<Decision> decision_;
};

}  // namespace rondo::engine
