// The phases of an operation that lead to UCX, and back from the vote.
#include "engine/operation.h"

namespace rondo::engine {

// Nothing may end the call here, since the other nodes wait for this one's vote.
bool Operation::agree_across_nodes() {
  census_ = {};
  try {
    census_ = team_->count(sequence_);
  } catch (const Error& error) {
    // The vote shows a mismatch too, and to all the nodes.
    if (error.kind() == ErrorKind::kMismatch) {
      census_.obstacle = Fallback::k_nodes;
    } else if (error_ == ErrorKind::kNone) {
      note_error(error);
    }
    return start_crossing(Fallback::k_nodes);
  }
  if (census_.obstacle == Fallback::kNone) survey();
  if (census_.obstacle == Fallback::kNone && !team_->links().all_probed()) {
    probe_.start(*team_, residency_.context());
    return enter(Phase::kProbe);
  }
  return start_crossing(communicator_->known_to_span_nodes() ? Fallback::k_nodes
                                                             : Fallback::k_shared_memory);
}

bool Operation::leave_ipc() {
  // A plan from the cache has left the team as some other call had it.
  team_->survey(sequence_);
  census_ = {true, true};
  offer_.release();
  return start_crossing(Fallback::k_ipc);
}

bool Operation::start_crossing(Fallback reason_if_small) {
  fence();
  team_->tell_of_cuts();
  through_scratch_ = false;
  algorithm_ = Algorithm::kAuto;
  const bool obstructs = census_.obstructing_rank == team_->rank();
  crossing_.prepare(*communicator_, *team_, sequence_,
                    {census_, error_, reason_if_small, obstructs ? offer_.trouble() : ""});
  return enter(Phase::kCross);
}

bool Operation::cross() {
  if (!crossing_.advance()) return false;
  const Census& census = crossing_.census();
  answer_key(census.device_lately);
  if (!census.device_now) return fall_back(Fallback::kNone);
  if (census.obstacle != Fallback::kNone) return fall_back(census.obstacle);
  algorithm_ = crossing_.algorithm();
  return commit();
}

}  // namespace rondo::engine
